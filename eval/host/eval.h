/* The main program's way to devices: the evaluator port, its options, and the list of devices. No
 * GPU library and no candidate's code is ever loaded into the calling process. */
#ifndef KB_EVAL_HOST_EVAL_H
#define KB_EVAL_HOST_EVAL_H

#include "core/ports/message.h"
#include "eval/host/options.h"

/* A kb_evaluator_open, which any thread may call. Evaluators with the same device of this machine
 * and the same options share one pool, and take turns on the device. At a far end, each has a
 * connection of its own for as long as it is open.
 *
 * Under kb_option_compile_only nothing is run, and only KB_JOB_COMPILE is taken. With
 * kb_option_arch too, the device need not be here. A far end takes no KB_JOB_COMPILE. */
int kb_eval_open(kb_evaluator **out, const kb_evaluator_request *request, kb_error *err);

/* Whether an open device is a single GPU of this machine. */
bool kb_eval_is_local_gpu(const kb_device_facts *device);

/* A pool or a connection usually ends with its last evaluator. Between these two calls it stays
 * ready for the next task instead. The calls may be nested. */
void kb_eval_keep_devices(void);
void kb_eval_release_devices(void);
bool kb_eval_is_keeping_devices(void);

typedef struct {
    char *spec;
    kb_device_facts *facts; /* NULL if the device is not there. */
    char *problem;          /* Why it cannot run kernels; NULL if it can. */
    cJSON *protections;     /* {name: whether it held} in a running worker; NULL if none started. */
} kb_device_entry;

typedef KB_ARRAY(kb_device_entry) kb_device_list;

/* This machine's GPUs, then the cpu device. A kind with no device has one entry that says so. */
kb_device_list kb_eval_list_devices(void);
void kb_device_list_free(kb_device_list *list);

/* Gives a task.ini for a KernelBench problem, which a worker runs in order to learn its shapes. The
 * caller frees *out even after a failure. */
int kb_eval_draft_task(char **out, const char *file, const char *source,
                       const kb_settings *settings, kb_error *err);

#endif
