/* The facts that a prompt is written from. This is the one place that decides what a model may
 * know, and therefore the one that keeps the hidden sizes from it.
 *
 *   task      {name, about, reference, starts_from_reference, reached_code,
 *              args: [{name, declaration, c_type}],
 *              assumptions: [text], precision, checked: [{label}], timed: [{label}]}
 *   device    every field of kb_device_facts, is_cpu or is_sim, and limit (a time, if it is known)
 *   start     {time}
 *   parents   [{id, time, speedup, share_of_limit, config, registers, shared_bytes, spill_bytes,
 *               times: [{label, time, parts}], bottleneck, feedback,
 *               findings (as text), is_simulated,
 *               tuning: {tried, failed, untuned, effects: [{name, value, spread, edge}]},
 *               reflection, source, is_base}], fastest first;
 *             is_base marks the one that edits apply to
 *   lacks_reference  the reference is the start, and is not among the parents
 *   failed_kernel  {id, status, feedback, source}: one to mend or to learn from, if any
 *   baseline_time, and the versions torch and triton
 *   rewrites_are_tuned, and tuning_trials: how many each gets
 *   hint      the user's, if any
 *
 * Times are text with a unit. What is unknown is left out. Each source is a kb_text_reference(),
 * unless parts of it are left out. */
#ifndef KB_LLM_PROMPT_FACTS_H
#define KB_LLM_PROMPT_FACTS_H

#include "core/ports/model.h"

/* Gives the facts above, together with the strategy's own. The caller deletes the result. */
cJSON *kb_prompt_facts(const kb_prompt_request *request);

#endif
