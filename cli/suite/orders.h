/* What a suite has still to do, as command lines of `run` and `resume`. A limit holds for a task's
 * whole search, however often the suite is resumed. */
#ifndef KB_CLI_SUITE_ORDERS_H
#define KB_CLI_SUITE_ORDERS_H

#include "cli/command.h"
#include "cli/suite/ledger.h"
#include "core/task/task.h"

extern const kb_option kb_option_tune_start;

typedef struct {
    kb_ledger *ledger;    /* Borrowed. */
    kb_settings passed;   /* What each search is told: the ledger's options, and those given now. */
    kb_settings settings; /* The same over config.ini. */
} kb_orders;

/* Records the options given now in the ledger. Free *out even after a failure. */
int kb_orders_make(kb_orders *out, kb_ledger *ledger, const kb_invocation *invocation,
                   kb_error *err);
void kb_orders_free(kb_orders *orders);

bool kb_orders_have_model(const kb_orders *orders);
int32_t kb_orders_budget(const kb_orders *orders, kb_leg leg); /* Of each task, in all. */

/* Whether running it could change anything. It opens no device. */
bool kb_orders_is_due(const kb_orders *orders, const kb_suite_task *task, kb_leg leg);

/* Adds the words after the program's name. */
int kb_orders_write(kb_words *out, const kb_orders *orders, const kb_suite_task *task, kb_leg leg,
                    kb_error *err);

#endif
