/* The options of the model adapter. */
#include "llm/options.h"

#include "core/options.h"
#include "llm/llm.h"

#define MOST_TOKENS 1e8

static bool names_a_model(const char *spec)
{
    return kb_option_model.needs_trust(spec);
}

static bool is_set(const char *value)
{
    return strcmp(value, KB_UNSET) != 0;
}

const kb_option kb_option_base_url = {
    .name = "base-url",
    .type = KB_OPTION_LIST,
    .placeholder = "URL",
    .help = "the model's server, such as http://localhost:8000/v1",
    .saved = true,
    .needs_trust = is_set,
};

const kb_option kb_option_key_env = {
    .name = "key-env",
    .type = KB_OPTION_LIST,
    .placeholder = "NAME",
    .help = "the environment variable that holds the model's key, or none to send no key",
    .saved = true,
    .needs_trust = is_set,
};

const kb_option kb_option_weight = {
    .name = "weight",
    .type = KB_OPTION_LIST,
    .placeholder = "W",
    .help = "with several --model: how often each is asked, in their order",
    .saved = true,
};

const kb_option kb_option_cheap_model = {
    .name = "cheap-model",
    .type = KB_OPTION_STRING,
    .placeholder = "M",
    .fallback = "none",
    .help = "a model of its own for reflecting and judging",
    .saved = true,
    .needs_trust = names_a_model,
};

const kb_option kb_option_price = {
    .name = "price",
    .type = KB_OPTION_LIST,
    .placeholder = "IN,OUT",
    .help = "dollars for a million tokens: input, output and, optionally, cached input",
    .saved = true,
};

const kb_option kb_option_agent_cost = {
    .name = "agent-cost",
    .type = KB_OPTION_REAL,
    .placeholder = "D",
    .help = "the dollars that each agent of an agent: model may spend (default: 2, and at most a "
            "quarter of --max-cost)",
    .least = 0.0001,
    .saved = true,
};

const kb_option kb_option_prompts_agent = {
    .name = "prompts-agent",
    .type = KB_OPTION_FLAG,
};

const kb_option kb_option_parallel = {
    .name = "parallel",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "8",
    .help = "requests that each model works on at once",
    .least = 1,
    .most = 1024,
    .saved = true,
};

const kb_option kb_option_max_tokens = {
    .name = "max-tokens",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "32000",
    .help = "the most tokens in a reply, reasoning included",
    .least = 1,
    .most = MOST_TOKENS,
    .saved = true,
};

const kb_option kb_option_temperature = {
    .name = "temperature",
    .type = KB_OPTION_REAL,
    .placeholder = "T",
    .help = "the sampling temperature, instead of the server's own",
    .most = 2,
    .saved = true,
};

const kb_option kb_option_top_p = {
    .name = "top-p",
    .type = KB_OPTION_REAL,
    .placeholder = "P",
    .help = "the nucleus to sample from, instead of the server's own",
    .most = 1,
    .saved = true,
};

const kb_option kb_option_effort = {
    .name = "effort",
    .type = KB_OPTION_STRING,
    .placeholder = "E",
    .help = "how hard a reasoning model thinks, such as low, medium or high",
    .saved = true,
};

const kb_option kb_option_cheap_max_tokens = {
    .name = "cheap-max-tokens",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .help = "--max-tokens for reflecting and judging",
    .least = 1,
    .most = MOST_TOKENS,
    .saved = true,
};

const kb_option kb_option_cheap_temperature = {
    .name = "cheap-temperature",
    .type = KB_OPTION_REAL,
    .placeholder = "T",
    .help = "--temperature for reflecting and judging",
    .most = 2,
    .saved = true,
};

const kb_option kb_option_context_tokens = {
    .name = "context-tokens",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "49152",
    .help = "token forcing: the model's context",
    .least = 1,
    .most = MOST_TOKENS,
    .saved = true,
};

const kb_option kb_option_reasoning_tokens = {
    .name = "reasoning-tokens",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "33616",
    .help = "token forcing: the share of the prompt and the reasoning",
    .least = 1,
    .most = MOST_TOKENS,
    .saved = true,
};

const kb_option kb_option_answer_tokens = {
    .name = "answer-tokens",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "15536",
    .help = "token forcing: the share of the answer",
    .least = 1,
    .most = MOST_TOKENS,
    .saved = true,
};

const kb_option kb_option_retries = {
    .name = "retries",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "120",
    .help = "tries after a server's failure, before the run pauses; 120 last about 50 minutes",
    .most = 1000,
    .saved = true,
};

const kb_option kb_option_model_timeout = {
    .name = "model-timeout",
    .type = KB_OPTION_DURATION,
    .placeholder = "T",
    .fallback = "20m",
    .help = "how long a server may send nothing of a reply, or a command or an agent may run",
    .least = 0.1,
    .saved = true,
};

const kb_option kb_option_proxy = {
    .name = "proxy",
    .type = KB_OPTION_STRING,
    .placeholder = "URL",
    .help = "a proxy for the model's server, instead of $https_proxy",
};

const kb_option kb_option_ca_file = {
    .name = "ca-file",
    .type = KB_OPTION_STRING,
    .placeholder = "FILE",
    .help = "the certificate authorities to trust, instead of the system's",
};

const kb_option kb_option_prompts = {
    .name = "prompts",
    .type = KB_OPTION_STRING,
    .placeholder = "DIR",
    .help = "a folder of templates that replace the built-in prompts",
    .saved = true,
    .needs_trust = kb_trust_always,
};

const kb_option kb_option_edits = {
    .name = "edits",
    .type = KB_OPTION_FLAG,
    .fallback = "false",
    .help = "ask for SEARCH/REPLACE edits instead of whole files",
    .saved = true,
};

const kb_option *const kb_llm_options[] = {
    &kb_option_base_url,
    &kb_option_key_env,
    &kb_option_weight,
    &kb_option_cheap_model,
    &kb_option_price,
    &kb_option_max_cost,
    &kb_option_agent_cost,
    &kb_option_agent_submissions,
    &kb_option_parallel,
    &kb_option_max_tokens,
    &kb_option_temperature,
    &kb_option_top_p,
    &kb_option_effort,
    &kb_option_cheap_max_tokens,
    &kb_option_cheap_temperature,
    &kb_option_context_tokens,
    &kb_option_reasoning_tokens,
    &kb_option_answer_tokens,
    &kb_option_retries,
    &kb_option_model_timeout,
    &kb_option_proxy,
    &kb_option_ca_file,
    &kb_option_prompts,
    &kb_option_edits,
    NULL,
};
