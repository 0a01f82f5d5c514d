/* From source to binary, through the cache or one of the pool's compilers. */
#ifndef KB_EVAL_HOST_POOL_COMPILE_H
#define KB_EVAL_HOST_POOL_COMPILE_H

#include "core/ports/evaluator.h"
#include "eval/host/pool/context.h"
#include "eval/protocol/unit.h"

typedef struct {
    const kb_task *task; /* The context's, or one that is derived from it. */
    const char *file;
    const char *source;
    const char *config;
    const kb_job *job; /* The job that a candidate comes with; NULL for the task's own code. */
    double deadline;   /* Above 0, the compiler is stopped then, and the result is KB_ETIMEOUT. */
} kb_build_request;

/* Writes the kernel's resources into the report, or rejects it. Release *out in any case. */
int kb_build_make(kb_build *out, kb_report *report, const kb_task_context *context,
                  const kb_build_request *order, kb_error *err);
void kb_build_release(kb_build *build);

int32_t kb_build_count_launches(const kb_build *build, const kb_task_context *context, size_t size);

/* Does nothing if the compiler is running. */
int kb_compile_start_worker(kb_worker *compiler, const kb_task_context *context, kb_error *err);

/* Any failure of these is KB_EVENDOR. `kernel` is as for kb_unit_of_harness(). */
int kb_compile_harness(kb_binary *out, const kb_task_context *context, kb_error *err);
int kb_compile_harness_part(kb_binary *out, const kb_task_context *context, int kernel,
                            kb_error *err);

cJSON *kb_compile_request(const kb_device_facts *facts, const kb_unit_text *unit);

#endif
