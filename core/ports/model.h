/* What the engine needs of a language model. llm/ provides it. Only the engine thread calls. */
#ifndef KB_CORE_PORTS_MODEL_H
#define KB_CORE_PORTS_MODEL_H

#include "core/session/texts.h"

#define KB_ROLE_REWRITE "rewrite"

/* What the engine has decided that a prompt is about. The model's adapter finds the words. */
typedef struct {
    const char *role;
    kb_ids parents;     /* Edits apply to the first. */
    kb_id failed;       /* A failed kernel to show beside the parents, or KB_NONE. */
    const cJSON *facts; /* The strategy's own, or NULL. */

    const kb_state *state;
    const kb_task *task;
    kb_texts *texts;
    bool tells_bottleneck;
    bool rewrites_are_tuned;
    int32_t tuning_trials; /* How many trials the tuning of a rewrite gets. */
} kb_prompt_request;

typedef struct {
    uint64_t ticket;  /* Comes back with every message about the request. */
    const char *name; /* A file name that no other request has, and that a resume gives again. */
    const char *role;
    const char *prompt;

    /* The rest is for a coding agent. */
    const char *parent;    /* The source to start from. NULL if the request is for advice. */
    bool is_python;        /* The language of that source. */
    int32_t number;        /* It differs between the samples of a step, and between nearby steps. */
    bool has_direction;    /* The prompt holds a direction from the user. */
    const char *direction; /* The one that the model's adapter has added to the prompt, or NULL. */
    const char *session;   /* The folder of the session whose tools the agent calls. */
} kb_request;

typedef struct {
    const char *text;
    const char *reasoning; /* Optional. */
    const char *model;
    bool truncated;
    double input_tokens; /* These four are NaN if unknown. */
    double cached_tokens;
    double output_tokens;
    double cost;
    const char *refusal; /* Why the model or its service turned the prompt down; otherwise NULL. */

    /* Why an agent ended badly, or NULL. Unless it has submitted a kernel, this counts as
     * MODEL_FAILED. */
    const char *failure;

    /* If this is set, there is no reply yet: a try has failed after the service may have billed it.
     * Only the tokens and the cost are set, as estimates, and the most that the try can have cost.
     * The request is still out. */
    bool is_lost;
    double most_cost;
} kb_reply;

/* What a request will cost, in dollars. NaN if the price is unknown. */
typedef struct {
    double likely_cost; /* A rough guess, from the prompt's length and a usual reply. */
    double most_cost;   /* A bound, from the most tokens that the reply may have. */
} kb_cost;

typedef struct kb_model kb_model;

struct kb_model {
    size_t capacity; /* How many requests may be out at once. */

    /* A coding agent takes each sample. It gets one parent, and submits its kernels by itself. */
    bool is_agent;
    const char *session; /* The session's folder. It is set before the first request. */

    /* The caller frees *out. */
    int (*compose)(char **out, kb_model *model, const kb_prompt_request *request, kb_error *err);

    /* Sends nothing. A request with no name stands for the mean over a mix of models. May be NULL
     * in a model that costs nothing. */
    kb_cost (*quote)(kb_model *model, const kb_request *request);

    /* Copies the request, and returns at once. Any number of STREAM and PARKED messages follow, and
     * then either one REPLY, or MODEL_FAILED, which blocks the search and spends no budget. With no
     * text, MODEL_FAILED only hands the request back, so that --max-cost decides on the next
     * try. */
    void (*ask)(kb_model *model, const kb_request *request);

    /* Finds the kernel in a reply; edits apply to `base`. Fails with a reason that the model can
     * act on. The caller frees *out. */
    int (*read)(char **out, kb_model *model, const char *reply, bool truncated, const char *base,
                kb_error *err);

    /* Drops unanswered requests and frees the model. It posts nothing afterwards. */
    void (*close)(kb_model *model);
};

#endif
