/* Processes: starting children, reading what /proc says about any process, and being suspended. A
 * child has a process group of its own, and no shell reads its arguments. */
#ifndef KB_BASE_PROCESS_H
#define KB_BASE_PROCESS_H

#include <stdatomic.h>
#include <sys/types.h>

#include "base/text.h"

/* The descriptors are the parent's ends of the child's standard streams; none of them blocks. */
typedef struct {
    pid_t pid; /* 0 when there is no child. */
    int input;
    int output;
    int errors;
} kb_process;

/* Searches PATH for argv[0], and gives KB_ENOTFOUND if it is not there. With a NULL environment or
 * working folder, the child inherits ours. */
int kb_process_start(kb_process *out, const char *const *argv, const char *const *environment,
                     const char *folder, kb_error *err);

/* The same, but the child's input is a Unix socket, through which it can send descriptors back. */
int kb_process_start_on_socket(kb_process *out, const char *const *argv,
                               const char *const *environment, const char *folder, kb_error *err);

/* Both ends of a child's three standard streams. An end that is not open is -1. */
typedef struct {
    int of_parent[3]; /* These do not block. */
    int of_child[3];
} kb_pipes;

/* Gives an errno value. Close *out whatever the result. */
int kb_pipes_open(kb_pipes *out, bool input_is_socket);
void kb_pipes_close(kb_pipes *pipes);

/* Unlike other children, this one shares our terminal and process group. Gives an errno value. */
int kb_process_start_on_terminal(pid_t *out, const char *const *argv);

/* Closes the streams, lets the child end by itself for `grace` seconds, then kills its group.
 * Returns the wait status. Accepts a process that has no child. */
int kb_process_end(kb_process *process, double grace);

/* Kills the child's group at once, and leaves it to another thread to wait for its end. */
void kb_process_abandon(kb_process *process);

kb_label kb_process_describe(int wait_status); /* "exit status 1", "signal 11 (…)". */

typedef struct {
    const char *const *argv;
    const char *const *environment;
    kb_span input;
    double timeout;            /* In seconds; 0 for none. */
    const atomic_bool *cancel; /* Optional. */
} kb_run;

typedef struct {
    int wait_status; /* 0 for success. */
    kb_buffer output;
    kb_buffer errors;
} kb_run_output;

/* Runs a program to its end, keeping up to 64 MiB of each stream. KB_ETIMEOUT or KB_ECLOSED
 * (cancelled) after killing it. Whatever the result, release *out with kb_run_output_free(). */
int kb_process_run(kb_run_output *out, const kb_run *run, kb_error *err);
void kb_run_output_free(kb_run_output *output);

/* Appends what can be read now, dropping what goes past `limit`. False at the end of the stream. */
bool kb_read_available(kb_buffer *out, int descriptor, size_t limit);

/* These two take from the front of what has been read. The second gives the first line without its
 * end, or NULL if there is no whole line yet. The caller frees it. */
void kb_buffer_drop_front(kb_buffer *buffer, size_t size);
char *kb_buffer_take_line(kb_buffer *buffer);

/* What /proc says about other processes. What it hides reads as zero. */

bool kb_procfs_is_stopped(pid_t pid);
kb_label kb_procfs_user(pid_t pid);

/* Facts about a process together with its living descendants. */
typedef struct {
    bool has_stopped_member;
    double starved_seconds; /* How long they have waited for a core, in total. */
} kb_process_tree;

kb_process_tree kb_procfs_tree(pid_t root);

pid_t kb_procfs_flock_holder(int file); /* Who holds the flock() on this open file. */

/* Suspension of this process. Any thread may delay a Ctrl-Z to release what others need. */

/* From now on, a signal of job control stops the process only once no thread defers it, or after a
 * few seconds. The thread that gets the signal waits meanwhile, so it must not itself defer. */
void kb_suspension_catch(void);

/* A thread that defers suspension must ask at once, and then often, whether one is due. */
void kb_suspension_defer(void);
void kb_suspension_allow(void);
bool kb_suspension_is_due(void); /* True from the signal until the process goes on. */

/* A timeout that pauses while this process is suspended, by whatever means. It takes a long gap
 * between two readings for a suspension, so read it at least ten times a second. */
typedef struct {
    double seconds_left;
    double read_at;
    bool was_suspended;
} kb_countdown;

kb_countdown kb_countdown_start(double seconds);
bool kb_countdown_is_over(kb_countdown *countdown);

#endif
