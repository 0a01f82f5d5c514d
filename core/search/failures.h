/* The ways in which a chain's samples have failed, counted for its prompts. */
#ifndef KB_CORE_SEARCH_FAILURES_H
#define KB_CORE_SEARCH_FAILURES_H

#include "core/session/state.h"

/* Empty when zeroed. */
typedef struct {
    KB_ARRAY(struct kb_failure) causes; /* The commonest first. */
    int32_t samples;
} kb_failures;

/* Counts the step's candidates. Borrows their causes from the state. */
void kb_failures_count(kb_failures *failures, const kb_state *state, const kb_step *step);

/* If no kernel of the step was correct, the first that has a source; else KB_NONE. */
kb_id kb_failures_pick(const kb_state *state, const kb_step *step);

/* Adds `failures`: [{cause, share}], the commonest few, each in whole percent. */
void kb_failures_describe(cJSON *facts, const kb_failures *failures, int32_t most);
void kb_failures_free(kb_failures *failures); /* Leaves it empty and usable. */

#endif
