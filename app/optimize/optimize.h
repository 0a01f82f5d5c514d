/* `optimize`: captures a program, searches its kernels as a suite, and proves the results in it.
 * The folder holds the outcome of each stage, so a later call goes on with the first that is not
 * done. */
#ifndef KB_APP_OPTIMIZE_OPTIMIZE_H
#define KB_APP_OPTIMIZE_OPTIMIZE_H

#include "app/optimize/recipe.h"
#include "app/optimize/relay.h"

/* All of it is borrowed. */
typedef struct {
    const char *folder;
    const char *const *command; /* NULL for the saved one. */
    const kb_settings *given;
    const kb_settings *configured;
} kb_optimize_request;

/* It owns all but the configured settings. */
typedef struct {
    char *folder;
    kb_recipe recipe;
    kb_suite suite;
    kb_settings given;
    const kb_settings *configured;
    kb_settings settings;   /* All that are in force. */
    bool is_new;            /* The folder did not exist before. */
    kb_relay *relay;        /* NULL until it is prepared. */
    atomic_bool is_steered; /* The caller sets this while a screen is open. */
    char *stop_notice;      /* What a proof that was stopped has left behind; or NULL. */
} kb_optimization;

/* Reads the folder and the options, and changes nothing on disk. If the program belongs in another
 * folder, that becomes the current one. Close *out even after a failure. */
int kb_optimization_read(kb_optimization *out, const kb_optimize_request *request, kb_error *err);
void kb_optimization_close(kb_optimization *self);

/* How often the program will run. */
typedef struct {
    size_t capture; /* At the most. */
    size_t kernels; /* The other two figures assume a faster version of this many. */
    size_t proof;   /* If nothing goes wrong. */
    size_t most_proof;
} kb_planned_runs;

kb_planned_runs kb_optimization_runs(const kb_optimization *self);
char *
kb_optimization_announce(const kb_optimization *self); /* In sentences; the caller frees it. */

/* Checks the options and takes the folder, if need be from an `optimize` that is running in it.
 * `progress` may be NULL. */
int kb_optimization_prepare(kb_optimization *self, FILE *progress, kb_error *err);

/* Blocks until all is done, a search waits for replies, or the program is asked to end. It may run
 * on any thread. Being stopped is no failure. */
int kb_optimization_run(kb_optimization *self, kb_error *err);

#endif
