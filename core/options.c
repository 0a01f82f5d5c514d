/* The options of the engine and of its strategies. */
#include "core/options.h"

#include <string.h>

#include "core/session/state.h"

bool kb_trust_always(const char *value)
{
    (void)value;
    return true;
}

static bool names_a_host(const char *device)
{
    return strstr(device, "://") != NULL;
}

static bool names_a_model(const char *model)
{
    return strcmp(model, "none") != 0;
}

const kb_option kb_option_device = {
    .name = "device",
    .type = KB_OPTION_LIST,
    .placeholder = "D",
    .fallback = "auto",
    .help = "where kernels run: auto (a GPU if there is one, or else sim), sim[:MODEL], cpu, "
            "cuda[:N], hip[:N], "
            "ssh://HOST/D or slurm://PARTITION/D; repeat it to use several GPUs of one model",
    .choices =
        (const char *const[]){"auto", "sim", "cpu", "cuda", "hip", "ssh://", "slurm://", NULL},
    .saved = true,
    .needs_trust = names_a_host,
};

const kb_option kb_option_model = {
    .name = "model",
    .type = KB_OPTION_LIST,
    .placeholder = "M",
    .fallback = "none",
    .help = "the language model that rewrites kernels: openai:NAME, anthropic:NAME, exec:COMMAND "
            "or folder:DIR, or a coding agent: agent:claude, agent:codex or agent:COMMAND; with "
            "none, the search only tunes",
    .choices =
        (const char *const[]){"none", "openai:", "anthropic:", "agent:", "exec:", "folder:", NULL},
    .saved = true,
    .needs_trust = names_a_model,
};

const kb_option kb_option_strategy = {
    .name = "strategy",
    .type = KB_OPTION_STRING,
    .placeholder = "S",
    .fallback = "chains",
    .help = "how to search: chains, islands or agents; or with a tuner alone: tune, de, "
            "de-surrogate, pattern, random or sweep",
    .choices = (const char *const[]){"chains", "islands", "agents", "tune", "de", "de-surrogate",
                                     "pattern", "random", "sweep", NULL},
    .saved = true,
    .fixed = true,
};

const kb_option kb_option_chains = {
    .name = "chains",
    .type = KB_OPTION_INTEGER,
    .placeholder = "C",
    .fallback = "4",
    .help = "lines of work that run side by side",
    .least = 1,
    .most = 1024,
    .saved = true,
    .fixed = true,
};

const kb_option kb_option_samples = {
    .name = "samples",
    .type = KB_OPTION_INTEGER,
    .placeholder = "K",
    .fallback = "4",
    .help = "candidates in each step of a chain",
    .least = 1,
    .most = KB_MAX_SAMPLES,
    .saved = true,
};

const kb_option kb_option_steps = {
    .name = "steps",
    .type = KB_OPTION_INTEGER,
    .placeholder = "L",
    .fallback = "8",
    .help = "steps of each chain, over the whole session",
    .most = 1000000,
    .saved = true,
};

const kb_option kb_option_budget = {
    .name = "budget",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .help = "stop after N more samples; by default, after chains x samples x steps",
    .most = 1e9,
};

const kb_option kb_option_time = {
    .name = "time",
    .type = KB_OPTION_DURATION,
    .placeholder = "T",
    .help = "stop after this long, such as 90s or 10m",
    .saved = true,
};

const kb_option kb_option_seed = {
    .name = "seed",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "1",
    .help = "the seed of the search's random choices",
    .saved = true,
};

const kb_option kb_option_dedup = {
    .name = "dedup",
    .type = KB_OPTION_FLAG,
    .fallback = "true",
    .help = "give a repeated kernel its first result instead of running it again",
    .saved = true,
};

const kb_option kb_option_bottleneck = {
    .name = "bottleneck",
    .type = KB_OPTION_FLAG,
    .fallback = "true",
    .help = "tell the model what limits each parent",
    .saved = true,
};

const kb_option kb_option_tune_trials = {
    .name = "tune-trials",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .help = "configurations to try of a promising rewrite before it is ranked; 0 for none "
            "(default: 8 to 64, by the number of compilers)",
    .most = 100000,
    .saved = true,
};

const kb_option kb_option_tune_within = {
    .name = "tune-within",
    .type = KB_OPTION_REAL,
    .placeholder = "F",
    .fallback = "2",
    .help = "a rewrite is promising if it takes at most F times as long as its parent",
    .saved = true,
};

const kb_option kb_option_preset = {
    .name = "preset",
    .type = KB_OPTION_CHOICE,
    .placeholder = "P",
    .fallback = "none",
    .help = "the settings of a published search; other options override them",
    .choices = (const char *const[]){"none", "simpletes", "geak", "cudamaster", NULL},
    .saved = true,
    .fixed = true,
};

const kb_option kb_option_max_cost = {
    .name = "max-cost",
    .type = KB_OPTION_REAL,
    .placeholder = "D",
    .help = "stop before the model costs more than D more dollars; a service needs --price",
    .saved = true,
};

const kb_option kb_option_agent_submissions = {
    .name = "agent-submissions",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "12",
    .help = "the most kernels that each agent of an agent: model may submit",
    .least = 1,
    .most = 10000,
    .saved = true,
};

const kb_option *const kb_core_options[] = {
    &kb_option_device,      &kb_option_model,       &kb_option_preset,
    &kb_option_strategy,    &kb_option_chains,      &kb_option_samples,
    &kb_option_steps,       &kb_option_budget,      &kb_option_time,
    &kb_option_seed,        &kb_option_dedup,       &kb_option_bottleneck,
    &kb_option_tune_trials, &kb_option_tune_within, NULL,
};

/* The options of the strategies. */

const kb_option kb_option_inspirations = {
    .name = "inspirations",
    .type = KB_OPTION_INTEGER,
    .placeholder = "M",
    .fallback = "3",
    .help = "kernels in each prompt; with islands, besides the parent",
    .least = 1,
    .most = 8,
    .saved = true,
};

const kb_option kb_option_backpressure = {
    .name = "backpressure",
    .type = KB_OPTION_INTEGER,
    .placeholder = "B",
    .fallback = "0",
    .help = "unfinished steps that a chain may have when it starts another",
    .most = 256,
    .saved = true,
};

const kb_option kb_option_selector = {
    .name = "selector",
    .type = KB_OPTION_CHOICE,
    .placeholder = "S",
    .fallback = "rpucg",
    .help = "chains: how parents are picked",
    .saved = true,
    .choices = (const char *const[]){"rpucg", "puct", "balance", NULL},
};

const kb_option kb_option_exploration = {
    .name = "exploration",
    .type = KB_OPTION_REAL,
    .placeholder = "X",
    .fallback = "1",
    .help = "chains: how much a selector favours what it has seldom picked",
    .most = 100,
    .saved = true,
};

const kb_option kb_option_discount = {
    .name = "discount",
    .type = KB_OPTION_REAL,
    .placeholder = "G",
    .fallback = "0.8",
    .help = "chains: the share of a child's value that counts for its parents",
    .most = 1,
    .saved = true,
    .fixed = true,
};

const kb_option kb_option_reflect = {
    .name = "reflect",
    .type = KB_OPTION_FLAG,
    .fallback = "false",
    .help = "chains: ask the model what each step's winner teaches",
    .saved = true,
};

const kb_option kb_option_failure_patterns = {
    .name = "failure-patterns",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "10",
    .help = "chains: how many of its commonest failures a prompt lists",
    .most = 100,
    .saved = true,
};

const kb_option kb_option_mend = {
    .name = "mend",
    .type = KB_OPTION_FLAG,
    .fallback = "true",
    .help = "chains: after a step with no correct kernel, show the model one that failed",
    .saved = true,
};

const kb_option kb_option_reset_every = {
    .name = "reset-every",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "50",
    .help = "chains: shrink a chain to its best after N joins; 0 for never",
    .most = 1e6,
    .saved = true,
};

const kb_option kb_option_restarts = {
    .name = "restarts",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "0",
    .help = "chains: run N more times, each from the best so far",
    .most = 1000,
    .saved = true,
    .fixed = true,
};

const kb_option kb_option_judge = {
    .name = "judge",
    .type = KB_OPTION_FLAG,
    .fallback = "false",
    .help = "islands: place kernels by a model's nine scores, not by measured features",
    .saved = true,
    .fixed = true,
};

const kb_option kb_option_bins = {
    .name = "bins",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "3",
    .help = "islands: levels of each judged axis",
    .least = 2,
    .most = 10,
    .saved = true,
    .fixed = true,
};

const kb_option kb_option_cells = {
    .name = "cells",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "64",
    .help = "islands: the most cells in an island's map",
    .least = 1,
    .most = 1e6,
    .saved = true,
    .fixed = true,
};

const kb_option kb_option_population = {
    .name = "population",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "1000",
    .help = "islands: the most kernels on all islands together",
    .least = 2,
    .most = 1e5,
    .saved = true,
};

const kb_option kb_option_migrate_every = {
    .name = "migrate-every",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "50",
    .help = "islands: migrate whenever one has had N more children; 0 for never",
    .most = 1e6,
    .saved = true,
};

const kb_option kb_option_exemplars = {
    .name = "exemplars",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "0",
    .help = "islands: more kernels in each prompt; three in five are the fastest",
    .most = 7,
    .saved = true,
};

const kb_option kb_option_rounds = {
    .name = "rounds",
    .type = KB_OPTION_INTEGER,
    .placeholder = "R",
    .fallback = "3",
    .help = "agents: rounds of planning and coding in each chain",
    .least = 1,
    .most = 1e5,
    .saved = true,
    .fixed = true,
};

const kb_option kb_option_debug_rounds = {
    .name = "debug-rounds",
    .type = KB_OPTION_INTEGER,
    .placeholder = "D",
    .fallback = "3",
    .help = "agents: repairs of a failed kernel in each round",
    .most = 100,
    .saved = true,
    .fixed = true,
};

const kb_option kb_option_plan_history = {
    .name = "plan-history",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "5",
    .help = "agents: earlier plans and outcomes that the planner sees",
    .most = 50,
    .saved = true,
};
