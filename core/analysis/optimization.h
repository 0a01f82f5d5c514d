/* What `optimize` is doing at one moment, as the program view shows it. */
#ifndef KB_CORE_ANALYSIS_OPTIMIZATION_H
#define KB_CORE_ANALYSIS_OPTIMIZATION_H

#include "core/analysis/overview.h"

typedef enum {
    KB_STAGE_CAPTURE,
    KB_STAGE_SEARCH,
    KB_STAGE_PROOF,
    KB_STAGE_COUNT,
} kb_optimize_stage;

/* It owns the overview and the strings. */
typedef struct {
    kb_overview overview;
    kb_optimize_stage stage; /* The one that is under way, or in which the work has ended. */
    bool has_proof_stage;
    bool is_over;
    bool is_complete; /* It is over, and there is nothing to go on with. */
    bool has_failed;
    kb_words news; /* The latest messages, the oldest first. */
} kb_optimize_status;

kb_optimize_status kb_optimize_status_copy(const kb_optimize_status *status);
void kb_optimize_status_free(kb_optimize_status *status);

#endif
