/* The options of the model adapter. docs/models.md describes them. */
#ifndef KB_LLM_OPTIONS_H
#define KB_LLM_OPTIONS_H

#include "base/settings.h"

/* Holds a model's place in an option that is given once for each, and leaves its value unset. */
#define KB_UNSET "default"

#define KB_USUAL_AGENT_COST 2.0 /* In dollars; see --agent-cost. */

extern const kb_option kb_option_base_url;
extern const kb_option kb_option_key_env;
extern const kb_option kb_option_weight;
extern const kb_option kb_option_cheap_model;
extern const kb_option kb_option_price;
extern const kb_option kb_option_agent_cost;
extern const kb_option kb_option_parallel;
extern const kb_option kb_option_max_tokens;
extern const kb_option kb_option_temperature;
extern const kb_option kb_option_top_p;
extern const kb_option kb_option_effort;
extern const kb_option kb_option_cheap_max_tokens;
extern const kb_option kb_option_cheap_temperature;
extern const kb_option kb_option_context_tokens;
extern const kb_option kb_option_reasoning_tokens;
extern const kb_option kb_option_answer_tokens;
extern const kb_option kb_option_retries;
extern const kb_option kb_option_model_timeout;
extern const kb_option kb_option_proxy;
extern const kb_option kb_option_ca_file;
extern const kb_option kb_option_prompts;
extern const kb_option kb_option_edits;

/* No user gives this one. --dry-run sets it, so that its stand-in model gets an agent's prompt. */
extern const kb_option kb_option_prompts_agent;

#endif
