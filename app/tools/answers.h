/* The texts that the tools answer with. They hold no hidden size and no right answer. The caller
 * frees each. */
#ifndef KB_APP_TOOLS_ANSWERS_H
#define KB_APP_TOOLS_ANSWERS_H

#include "app/saved.h"

int kb_answer_task(char **out, const kb_saved *saved, kb_error *err);

/* The lineage, or with a candidate its verdict and its source. */
char *kb_answer_history(const kb_saved *saved, kb_id candidate);

char *kb_answer_progress(const kb_state *state, kb_id candidate); /* Accepts KB_NONE. */
char *kb_answer_first_verdict(const kb_saved *saved, kb_id candidate);
char *kb_answer_verdict(const kb_saved *saved, kb_id candidate);
char *kb_answer_profile(const kb_saved *saved, kb_id candidate, bool with_assembly);

/* Whether an inspection would add findings to the candidate's verdict. */
bool kb_answer_lacks_findings(const kb_saved *saved, kb_id candidate);

/* Why the trial failed, as an agent may know it. */
char *kb_answer_failure(const kb_saved *saved, kb_id trial);

const char *kb_answer_instructions(void); /* The instruction file for agents. Borrowed. */

#endif
