/* Language models behind the engine's model port. */
#ifndef KB_LLM_LLM_H
#define KB_LLM_LLM_H

#include "core/ports/message.h"

extern const kb_option *const kb_llm_options[]; /* Ended by NULL. */

/* Opens what --model names, without sending anything yet. *out is NULL for "none". KB_EINPUT for
 * a name that is not valid. The settings are borrowed during the call only. */
int kb_model_open(kb_model **out, const kb_settings *settings, kb_queue *inbox, kb_error *err);

/* `settings` is the merger of the other three. An address, a key or a price that was not given now
 * belongs to the model that it stood beside in the session or in config.ini. This makes sure that
 * no other model gets it. */
void kb_model_inherit(kb_settings *settings, const kb_settings *given, const kb_settings *saved,
                      const kb_settings *configured);

/* What a user approves by giving an option among these settings. It is the option's value, except
 * that an address and its key are approved only together. NULL if the option has no value. The
 * caller frees it. */
char *kb_model_approval(const kb_settings *settings, const kb_option *option);

/* The variable that a service is known to need and that is not set; otherwise NULL. */
const char *kb_model_missing_key(const kb_model *model);

/* The value of --model as a session should save it: a folder's path and those in an agent's
 * command are made absolute, so that it means the same from anywhere. The caller frees it. */
char *kb_model_portable_spec(const char *spec);

bool kb_model_is_agent(const kb_settings *settings); /* Whether --model names coding agents. */

/* Whether asking again would be useless, because the model is one folder, and that holds this
 * request's prompt but no reply. */
bool kb_model_still_waits(const kb_settings *settings, const char *request);

#endif
