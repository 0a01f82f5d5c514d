/* The library that the CUDA driver loads into the user's program, because CUDA_INJECTION64_PATH
 * names it. It writes down what it sees, and the main program decides what that means.
 *
 * It is built apart from the rest, and uses only the C library. It never prints, never ends the
 * program, and never writes to the GPU's memory. */
#ifndef KB_PROJECT_CAPTURE_INJECT_INJECT_H
#define KB_PROJECT_CAPTURE_INJECT_INJECT_H

#include <stdbool.h>

#include "project/capture/inject/vendor.h"

extern kb_cupti_calls kb_cupti;
extern kb_driver_calls kb_driver;

/* log.c: the files in the work folder. Any thread may call these. */

bool kb_log_open(const char *folder);
int kb_log_create(const char *name); /* A new file's descriptor; -1 if it exists already. */
bool kb_log_write_all(int file, const void *bytes, size_t size);
void kb_log_add(kb_fact_kind kind, const void *first, size_t first_size, const void *second,
                size_t second_size);
void kb_log_flush(void);
bool kb_log_is_ours(void); /* False in a child that was forked after the log was opened. */

/* Logs the name unless it was logged lately, and gives its hash. */
uint64_t kb_log_name(const char *name);

/* launches.c */

typedef struct {
    kb_launch_fact fact;
    kb_parameter_fact parameters[KB_MAX_PARAMETERS];
    kb_pointer_fact pointers[KB_MAX_POINTERS];
    unsigned char bytes[KB_MAX_PARAMETER_BYTES];
    void *function;
} kb_seen_launch;

void kb_launches_start(kb_watch_pass pass, void *subscriber);
void kb_launches_callback(void *payload, int domain, uint32_t id, const void *data);

/* record.c. The caller holds the lock of launches.c for the first two. */

void kb_orders_read(const char *folder);
bool kb_orders_name(uint64_t name); /* Whether any order is for this kernel. */

/* Counts the call. Gives the order that this process now has to carry out for it, or -1. */
int kb_orders_claim(const kb_seen_launch *launch);

/* Finds the addresses of an order's regions. `number` is the launch's in the log. */
void kb_record_begin(int order, const kb_seen_launch *launch, uint32_t number);
void kb_record_save(int order, void *stream, bool is_after);
void kb_record_end(int order, const char *problem); /* The problem is NULL for none. */

/* An order for a launch in a graph is carried out after one of the first runs of that graph. */
void kb_record_defer(int order, void *runnable);
void kb_record_deferred(void *runnable, void *stream);

#endif
