/* How a changed program tells of its calls, and how it is told to run the originals. Nothing here
 * depends on the program's language.
 *
 * The program appends lines to the file that KB_CALL_LOG_VARIABLE names. Tabs separate their
 * fields: the change's key, how many calls the line stands for, the microseconds since 1970, the
 * outcome, the call's values as on a size's line, and its grid, block and shared bytes. The outcome
 * is "faster", "original" or an objection. A comparison has the outcome "same" or "differs", and a
 * description in the place of the values. */
#ifndef KB_PROJECT_APPLY_CALL_LOG_H
#define KB_PROJECT_APPLY_CALL_LOG_H

#include "base/hash.h"
#include "base/text.h"

#define KB_CALL_LOG_VARIABLE "KBENCH_CALL_LOG"
#define KB_ORIGINAL_VARIABLE "KBENCH_ORIGINAL" /* Keys with commas between them, or "all". */

/* The two objections that a further check can remove. */
#define KB_UNCHECKED_VALUES "the search did not check these sizes or scalars"
#define KB_UNCHECKED_LAUNCH "the task's //@ launch line does not match it"

enum {
    KB_LAUNCH_NUMBERS = 7 /* The extents of the grid and of the block, and the shared bytes. */
};

kb_label kb_change_key(const char *task, kb_span kernel);

/* Calls that were alike, and that the faster code has not been checked for. */
typedef struct {
    char *values;
    bool has_other_launch;
    uint32_t launch[KB_LAUNCH_NUMBERS];
    int64_t count;
    bool is_settled; /* It has been checked, or a check of another call has covered it. */
} kb_unchecked_call;

typedef KB_ARRAY(kb_unchecked_call) kb_unchecked_calls;

void kb_unchecked_calls_free(kb_unchecked_calls *calls);

/* What a log says of one change. Empty when zeroed. */
typedef struct {
    int64_t faster; /* These two count calls. Beyond a few thousand, they are estimates. */
    int64_t original;
    int64_t compared; /* Of the faster ones. */
    char *objection;  /* The first of each; or NULL. */
    char *difference;
    kb_unchecked_calls unchecked;
    bool is_misaligned; /* A buffer was less aligned than the task says. */
} kb_call_counts;

/* A line that makes no sense is skipped, since the program may have been killed while it wrote. */
kb_call_counts kb_call_log_count(kb_span log, const char *key);
void kb_call_counts_free(kb_call_counts *counts);

/* The unsettled call that is most worth a check, or NULL: the largest, or else the commonest. */
const kb_unchecked_call *kb_call_counts_choose(const kb_call_counts *counts, bool by_size);

/* A call that has passed its check also settles those that differ only in smaller whole numbers. */
void kb_call_counts_settle(kb_call_counts *counts, const kb_unchecked_call *call, bool has_passed);

/* How far a program had come at some moment. */
typedef struct {
    int64_t calls; /* Of all changes together. */
    double time;   /* In seconds since 1970. */
} kb_program_step;

typedef KB_ARRAY(kb_program_step) kb_program_steps;

kb_program_steps kb_call_log_steps(kb_span log); /* The caller frees the items. */

#endif
