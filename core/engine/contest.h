/* Who is best. The fastest of many noisy times is partly luck, so a faster trial is only a
 * challenger until it has beaten the best in paired timing. One challenge runs at a time. */
#ifndef KB_CORE_ENGINE_CONTEST_H
#define KB_CORE_ENGINE_CONTEST_H

#include "core/engine/engine.h"

/* A challenger must be surely faster by at least this factor. */
#define KB_LEAST_GAIN 1.01

/* Whether a time from the filter earns a confirmation, and whether that earns the crown. */
bool kb_contest_is_promising(double time_us, double best_us);
bool kb_contest_is_won(const kb_result *result);

typedef struct {
    kb_id_list challengers; /* Trials. */
    kb_id running;
    double leader_us; /* The least filter time among them all; 0 for none. */

    /* Those that came close to this best and lost, and the least of their filter times. */
    int finalists;
    double finalist_us;
} kb_contest;

void kb_contest_enter(kb_engine *engine, kb_id trial);

/* Looks at every trial again, after a resume, a ban or a change of device. */
void kb_contest_reopen(kb_engine *engine);

/* A trial that is clearly slower than this needs no fine timing. NaN if there is no such time. */
double kb_contest_time_to_beat(const kb_engine *engine);

void kb_contest_advance(kb_engine *engine);

/* If the device has sped up or slowed down since the start was timed, and is free, pairs the start
 * with the best again. */
void kb_contest_renew_start(kb_engine *engine);
void kb_contest_decide(kb_engine *engine, kb_id trial, kb_id rival, const kb_result *result);
void kb_contest_free(kb_contest *contest);

#endif
