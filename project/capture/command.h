/* The user's program, and running it once under a limit. */
#ifndef KB_PROJECT_CAPTURE_COMMAND_H
#define KB_PROJECT_CAPTURE_COMMAND_H

#include "base/process.h"

/* All of it is borrowed. */
typedef struct {
    const char *const *argv;
    const char *folder;             /* Where it runs; NULL for the current folder. */
    const char *const *environment; /* "NAME=VALUE" each, on top of ours. May be NULL. */
    double limit_s;                 /* It is stopped after this long; 0 for never. */
    const atomic_bool *cancel;      /* Optional. */
} kb_program_command;

typedef struct {
    int wait_status;  /* 0 for success. */
    bool was_stopped; /* It reached the limit, so its status says nothing. */
    double wall_s;
    kb_buffer output; /* The last mebibyte or so of its standard output and error together. */
} kb_program_outcome;

/* The program reads no input. At the limit its process group gets SIGTERM, and soon after SIGKILL.
 * A program that fails is no error here, but one that cannot start is KB_EINPUT, and a cancelled
 * one is KB_ECLOSED. Whatever the result, release out->output. */
int kb_program_run(kb_program_outcome *out, const kb_program_command *command, kb_error *err);

/* Fails with KB_EINPUT and the end of its output, unless it succeeded or reached the limit. */
int kb_program_check(const kb_program_outcome *outcome, const kb_program_command *command,
                     kb_error *err);

/* The command as a shell would take it. The caller frees it. */
char *kb_program_describe(const char *const *argv);

#endif
