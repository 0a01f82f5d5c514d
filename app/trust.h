/* A session may come from someone else, so a command, host or place that it names is used only if
 * this user has given the same one before. That record lies in the user's own state folder. */
#ifndef KB_APP_TRUST_H
#define KB_APP_TRUST_H

#include "app/saved.h"
#include "base/settings.h"
#include "project/capture/ranking.h"

/* These record the user's approval. The second approves a model's address together with its key. */
void kb_trust_grant(const kb_option *option, const char *value);
void kb_trust_grant_setting(const kb_settings *settings, const kb_option *option);

/* Fails if the value needs an approval that it lacks, and says how to give that. */
int kb_trust_check(const kb_option *option, const char *value, kb_error *err);

/* A task's compiler flags and libraries need approval too: they can make a compiler run anything.
 */
void kb_trust_grant_build(const kb_task *task);
int kb_trust_check_build(const kb_task *task, kb_error *err);

/* So does the command of a captured folder, together with the folder in which it runs. */
void kb_trust_grant_program(const kb_kernel_ranking *ranking);
int kb_trust_check_program(const kb_kernel_ranking *ranking, kb_error *err);

/* Records that the user named this task, so that its code counts as their own. */
void kb_trust_grant_code(const kb_task *task);

/* Whether the task has the code of one that the user named. */
bool kb_trust_is_own_task(const kb_task *task);

/* Tells `run` that its task is not the user's own, although the command line names it. */
extern const kb_option kb_option_untrusted;

/* Whether the user named the session's task, and every candidate has the source of its start. */
bool kb_trust_has_only_own_code(const kb_saved *saved);

#endif
