/* The kernel under triage, and the steps that look at it. */
#ifndef KB_EVAL_TRIAGE_SUBJECT_H
#define KB_EVAL_TRIAGE_SUBJECT_H

#include "eval/pool/runner.h"
#include "eval/pool/sharing.h"

typedef struct {
    const kb_site *site;
    const kb_build *build;
    kb_report *report; /* Accepted, and with details to add to. */
    size_t size;       /* The largest that was timed, */
    double time_us;    /* and the time there: NaN if nothing is to run. */
} kb_subject;

void kb_triage_sanitize(const kb_subject *subject, kb_sharing *sharing); /* Outside a turn. */
void kb_triage_launches(const kb_subject *subject);
void kb_triage_profile(const kb_subject *subject);

/* A run that does not count: in a worker of its own, and with a report of its own. */
typedef struct {
    kb_runner runner;
    kb_result *result;
    kb_entrant entrant;
    char *log_path; /* For a tool to write to; the worker cannot. */
} kb_rehearsal;

/* Set runner.worker's `tool` before the first step. */
void kb_rehearsal_init(kb_rehearsal *rehearsal, const kb_site *site, const kb_build *build);

/* These fail for the kernel's faults as for any other. */
int kb_rehearsal_enter(kb_rehearsal *rehearsal, kb_error *err);
int kb_rehearsal_play(kb_rehearsal *rehearsal, const kb_round *round, kb_error *err);
int kb_rehearsal_call(kb_frame *out, kb_rehearsal *rehearsal, cJSON *request, kb_error *err);

/* Releases it, and appends the tool's log unless `log` is NULL. */
void kb_rehearsal_end(kb_buffer *log, kb_rehearsal *rehearsal);

#endif
