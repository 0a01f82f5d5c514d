/* Times a program with and without its changes, in alternation, and decides whether a change helps.
 * It knows nothing of how the program is run, or of how a change is turned off. */
#ifndef KB_PROJECT_APPLY_TIMING_H
#define KB_PROJECT_APPLY_TIMING_H

#include "project/apply/call_log.h"

enum {
    KB_LEAST_ROUNDS = 3 /* Fewer give no interval. */
};

typedef struct {
    double wall_s;
    double device_s; /* NaN if it is unknown. */
    bool was_stopped;
    kb_program_steps steps; /* Their times count from the run's start. They may be missing. */
} kb_timed_run;

/* Runs the program once in one of its versions, which are numbered from 0. */
typedef int (*kb_run_version)(kb_timed_run *out, size_t version, void *payload, kb_error *err);

typedef struct {
    size_t versions;
    size_t rounds;
    kb_timed_run *runs; /* Round after round. */
} kb_program_timing;

/* Each round runs every version. If any run was stopped at its limit, the wall times become those
 * until the furthest step that all runs reached. Release *out even after a failure. */
int kb_program_timing_measure(kb_program_timing *out, size_t versions, size_t rounds,
                              kb_run_version run, void *payload, kb_error *err);
void kb_program_timing_free(kb_program_timing *timing);

/* Each of these is NaN if it is unknown. */
typedef struct {
    double before_s;
    double after_s;
    double speedup;
    double low; /* The ends of its 95% interval. */
    double high;
} kb_gain;

typedef struct {
    kb_gain wall;
    kb_gain device;
} kb_gains;

kb_gains kb_gains_unknown(void);
kb_gains kb_program_timing_compare(const kb_program_timing *timing, size_t before, size_t after);

/* The wall time decides where its interval is clear, and otherwise the device's time does. */
bool kb_gains_are_real(const kb_gains *gains);

kb_label kb_gain_describe(const kb_gain *gain); /* "1.20 s -> 0.80 s, 1.50x (1.45 to 1.55)". */

#endif
