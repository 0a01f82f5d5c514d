/* How each kind of device compiles. The functions that are named after a device are members of
 * its kb_backend. None of them needs a GPU. */
#ifndef KB_EVAL_WORKER_COMPILE_COMPILERS_H
#define KB_EVAL_WORKER_COMPILE_COMPILERS_H

#include "eval/worker/backend.h"

int kb_cuda_find_compiler(kb_buffer *out, kb_error *err);
void kb_cuda_stamp_host_compiler(kb_buffer *out);
int kb_cuda_compile(kb_binary *out, kb_buffer *log, const kb_unit *unit, kb_error *err);
int kb_cuda_compile_with_nvrtc(kb_binary *out, kb_buffer *log, const kb_unit *unit, kb_error *err);

int kb_hip_find_compiler(kb_buffer *out, kb_error *err);
void kb_hip_stamp_host_compiler(kb_buffer *out);
int kb_hip_compile(kb_binary *out, kb_buffer *log, const kb_unit *unit, kb_error *err);

int kb_cpu_find_compiler(kb_buffer *out, kb_error *err);
int kb_cpu_compile(kb_binary *out, kb_buffer *log, const kb_unit *unit, kb_error *err);

/* Demangles the names of the binary's kernels, and adds the given host functions to it. A host
 * function is credited with a kernel's registers only if the file has just one kernel. */
void kb_host_kernels_finish(kb_binary *binary, const char *const *functions, size_t count);

#endif
