/* An evaluator that runs nothing, and answers from words in the source:
 *
 *   time=N   it takes N us, plus the sum of its configuration's values
 *   truly=N  a confirmation finds N instead
 *   contrary on the slow device, that sum is subtracted
 *   wrong    it is rejected
 *   cheat    it is rejected only by a confirmation */
#ifndef KB_TESTS_SUPPORT_FAKE_EVALUATOR_H
#define KB_TESTS_SUPPORT_FAKE_EVALUATOR_H

#include "core/ports/message.h"

typedef struct {
    kb_evaluator port;
    kb_device_facts facts;
    const kb_task *task;
    kb_queue *outbox;       /* The engine's inbox, or a queue that holds the answers back. */
    double slowness;        /* Multiplies every time. */
    const char *failure;    /* If set, the device fails every job with it. */
    const char *inspection; /* The details that it gives for one, as JSON. Optional. */
    size_t jobs[KB_JOB_INSPECT + 1]; /* How many it was given, by kind. */
    double rival_us;                 /* That of the last job. */
} fake_evaluator;

/* The device "fast". Closing it frees nothing. */
fake_evaluator fake_evaluator_make(const kb_task *task, kb_queue *outbox);

/* A kb_evaluator_open for "fast", and for "slow", which takes twice as long. "never" goes on
 * opening until it is cancelled. */
int fake_evaluator_open(kb_evaluator **out, const kb_evaluator_request *request, kb_error *err);

#endif
