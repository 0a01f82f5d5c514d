/* A supervisor is a process between this program and a command, which sees to it that nothing the
 * command has started outlives it. That also holds for a process that has left its group, and if
 * this program is killed. */
#ifndef KB_BASE_SUPERVISOR_H
#define KB_BASE_SUPERVISOR_H

#include "base/process.h"

/* The word after which kbench-tui becomes a supervisor. */
#define KB_SUPERVISE "__supervise"

/* Runs a shell command in a temporary folder, with no input and no terminal. Closing out->input
 * ends it, and removes the folder. */
int kb_supervisor_start(kb_process *out, const char *command, const char *folder, kb_error *err);
int kb_supervisor_end(kb_process *process); /* Gives the wait status. */

/* The supervisor's own work. It gives the exit status for its process. */
int kb_supervise(const char *folder, const char *command);

#endif
