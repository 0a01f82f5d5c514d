/* The options of a search. Tuners and adapters declare their own. */
#ifndef KB_CORE_OPTIONS_H
#define KB_CORE_OPTIONS_H

#include "base/settings.h"

extern const kb_option kb_option_device;
extern const kb_option kb_option_model;
extern const kb_option kb_option_strategy;
extern const kb_option kb_option_chains;
extern const kb_option kb_option_samples;
extern const kb_option kb_option_steps;
extern const kb_option kb_option_budget;
extern const kb_option kb_option_time;
extern const kb_option kb_option_seed;
extern const kb_option kb_option_dedup;
extern const kb_option kb_option_bottleneck;
extern const kb_option kb_option_tune_trials;
extern const kb_option kb_option_tune_within;
extern const kb_option kb_option_preset;

extern const kb_option *const kb_core_options[]; /* All of the above; ended by NULL. */

/* The engine enforces this option, and --help lists it with those of the model. */
extern const kb_option kb_option_max_cost;
extern const kb_option kb_option_agent_submissions;

/* The options of the strategies chains, islands and agents. Each strategy lists its own. */
extern const kb_option kb_option_inspirations;
extern const kb_option kb_option_backpressure;
extern const kb_option kb_option_selector;
extern const kb_option kb_option_exploration;
extern const kb_option kb_option_discount;
extern const kb_option kb_option_reflect;
extern const kb_option kb_option_failure_patterns;
extern const kb_option kb_option_mend;
extern const kb_option kb_option_reset_every;
extern const kb_option kb_option_restarts;
extern const kb_option kb_option_judge;
extern const kb_option kb_option_bins;
extern const kb_option kb_option_cells;
extern const kb_option kb_option_population;
extern const kb_option kb_option_migrate_every;
extern const kb_option kb_option_exemplars;
extern const kb_option kb_option_rounds;
extern const kb_option kb_option_debug_rounds;
extern const kb_option kb_option_plan_history;

bool kb_trust_always(const char *value); /* For kb_option.needs_trust. */

#endif
