#ifndef KB_EVAL_POOL_OPENING_H
#define KB_EVAL_POOL_OPENING_H

#include "eval/pool/runner.h"

/* Finds the device, and compiles the harness, the reference and any verifier. The runner and the
 * compiler are left running, and the crew heeds the request's `cancel`. Release the site even
 * after a failure. */
int kb_site_open(kb_site *site, kb_runner *runner, kb_worker *compiler,
                 const kb_evaluator_request *request, kb_error *err);
void kb_site_release(kb_site *site);

/* The first step of opening, and the one that needs the facts and no device. */
int kb_site_configure(kb_site *site, const kb_evaluator_request *request, kb_error *err);
int kb_site_compile_answer_key(kb_site *site, kb_worker *compiler, kb_error *err);

/* Measures the device, and tries the task at every size, so that a faulty one is found before
 * anything is spent on it. */
int kb_site_try(kb_site *site, kb_runner *runner, bool is_warm, kb_error *err);

/* Compiles one of the task's own files. KB_EINPUT, naming its role, if it is at fault. */
int kb_site_build(kb_build *out, const kb_site *site, kb_worker *compiler, const char *role,
                  const kb_task_source *source, kb_error *err);

#endif
