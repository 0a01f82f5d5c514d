/* What the sim device needs of the cpu device, beside its backend. */
#ifndef KB_EVAL_WORKER_CPU_CPU_H
#define KB_EVAL_WORKER_CPU_CPU_H

#include "eval/worker/backend.h"
#include "eval/worker/cpu/include/kb_link.h"

const kb_cpu_link *kb_cpu_link_of(const kb_module *module);

/* Changes the assembly of a watched module before it is built. */
typedef int (*kb_assembly_editor)(kb_buffer *out, const char *assembly, const void *payload,
                                  kb_error *err);

typedef struct {
    int sm_count; /* What host code is told. */
    kb_assembly_editor edit;
    const void *payload;
} kb_simulated_build;

/* As kb_cpu_compile(), but the module may use tensor cores. If the unit is watched, the module
 * reports all the events of kb_link.h. */
int kb_cpu_compile_simulated(kb_binary *out, kb_buffer *log, const kb_unit *unit,
                             const kb_simulated_build *build_options, kb_error *err);

#endif
