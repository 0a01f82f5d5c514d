/* How a program's budget is split among its kernels. The budget is handed out in a few portions,
 * and each portion is split by the time that each kernel can still give. So a kernel that has
 * become fast, or has nothing left to try, leaves the later portions to the others. */
#ifndef KB_APP_SUITE_PORTIONS_H
#define KB_APP_SUITE_PORTIONS_H

#include "app/suite/suite.h"

/* One task's claim to the next portion. */
typedef struct {
    double gain_us; /* What it can still give; 0 if it is to get nothing. */
    kb_budgets spent;
    kb_budgets allowed; /* What it may spend in all. The split sets this, if there is a gain. */
} kb_claim;

/* What a kernel that took `time_us` in the original program can still give. The other two figures
 * are those of its search so far, and may be NaN. */
double kb_gain_left_us(double time_us, double speedup, double limit_share);

/* Splits an equal part of what is left of the total, where `portions` parts are still to come. No
 * claim gets less time or money than `least`, unless it is the only one, so there may be fewer
 * parts and some claims may lose their gain. Gives the number of parts that remain. */
int kb_portion_split(kb_claim *claims, size_t count, kb_budgets total, kb_budgets least,
                     int portions);

kb_budgets kb_program_budgets(const kb_suite *suite); /* For all its searches together. */

bool kb_portion_is_due(const kb_suite *suite); /* The searches have spent the one before. */

/* If a portion is due, hands it out, and makes those that get some
 * of it pending again. Gives a line that says who got what, which the caller frees; or else NULL.
 */
char *kb_portion_hand_out(kb_suite *suite);

#endif
