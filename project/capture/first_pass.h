/* Runs a CUDA program with our library injected, and ranks the kernels that it ran. */
#ifndef KB_PROJECT_CAPTURE_FIRST_PASS_H
#define KB_PROJECT_CAPTURE_FIRST_PASS_H

#include "project/capture/command.h"
#include "project/capture/ranking.h"
#include "project/capture/survey.h"

/* One run in which only the kernels' times are taken. If the program cannot be watched or launches
 * nothing, the ranking has no kernels. Neither that nor a program that fails is an error. Whatever
 * the result, release *out and outcome->output. */
int kb_time_kernels(kb_kernel_ranking *out, kb_program_outcome *outcome,
                    const kb_program_command *command, kb_error *err);

/* One run of any pass. `folder` is the absolute path of its work folder, which holds no log yet.
 * Whatever the result, release *out and outcome->output. */
int kb_watch_program(kb_program_survey *out, kb_program_outcome *outcome,
                     const kb_program_command *command, kb_watch_pass pass, const char *folder,
                     kb_error *err);

/* Fails with KB_EINPUT and the reason why a run showed no kernel. */
int kb_explain_no_kernels(const kb_program_survey *survey, const kb_program_command *command,
                          kb_error *err);

kb_kernel_ranking kb_rank_kernels(kb_program_survey *survey, const kb_program_outcome *outcome,
                                  const kb_program_command *command);

#endif
