/* One source of replies: a service, a command or a folder. Each works on threads of its own. */
#ifndef KB_LLM_PROVIDERS_PROVIDER_H
#define KB_LLM_PROVIDERS_PROVIDER_H

#include "base/error.h"
#include "base/process.h"
#include "base/secrets.h"
#include "core/ports/message.h"

/* All but the inbox is borrowed during the opening only. */
typedef struct {
    const char *name; /* What follows the colon. */
    const kb_settings *settings;
    kb_queue *inbox;

    /* For a service. The strings are NULL if unset. */
    const struct kb_dialect *dialect;
    const char *base_url;
    const char *key_variable;
    const char *price;
    bool has_other_servers; /* Whether another of the models is on another server. */
} kb_provider_setup;

typedef struct kb_provider kb_provider;

/* As in kb_model, except that requests beyond the capacity wait their turn. */
struct kb_provider {
    size_t capacity;
    void (*ask)(kb_provider *provider, const kb_request *request);
    kb_cost (*quote)(const kb_provider *provider, const kb_request *request); /* Optional. */
    void (*close)(kb_provider *provider);
    const char *missing_key; /* As kb_model_missing_key() gives it. */
};

int kb_service_open(kb_provider **out, const kb_provider_setup *setup, kb_error *err);
int kb_exec_open(kb_provider **out, const kb_provider_setup *setup, kb_error *err);
int kb_folder_open(kb_provider **out, const kb_provider_setup *setup, kb_error *err);
int kb_agent_open(kb_provider **out, const kb_provider_setup *setup, kb_error *err);

/* An agent runs in a folder of its own, so this makes the paths in its command absolute. */
void kb_agent_add_portable_command(kb_buffer *out, kb_span command);

/* The first member of a provider that runs a program for each request, on up to --parallel threads.
 * Such a provider sets its own `close`, which has to release this. */
typedef struct kb_threaded_provider kb_threaded_provider;
typedef void (*kb_request_answer)(kb_threaded_provider *self, const kb_request *request);

struct kb_threaded_provider {
    kb_provider provider;
    kb_request_answer answer;
    kb_queue *inbox;
    kb_queue *requests;
    KB_ARRAY(pthread_t) threads;
    atomic_bool is_closing;
};

void kb_threaded_provider_init(kb_threaded_provider *out, const kb_provider_setup *setup,
                               kb_request_answer answer);
void kb_threaded_provider_release(kb_threaded_provider *self);

/* Gives KB_EVENDOR, with how the program ended and the last of what it printed. */
int kb_provider_explain_exit(const kb_run_output *output, kb_error *err);

bool kb_role_is_cheap(const char *role);                 /* Whether it is one for --cheap-model. */
kb_request *kb_request_clone(const kb_request *request); /* Release with free(). */
kb_reply kb_reply_without_usage(const char *model, const char *text);

/* Providers post through these, which keep the user's keys out of whatever is stored or shown.
 * The first also moves a <think> block from the text to the reasoning, and notices a refusal in
 * plain words. */
void kb_provider_reply(kb_queue *inbox, uint64_t ticket, kb_reply reply);
void kb_provider_post(kb_queue *inbox, kb_message_kind kind, uint64_t ticket, const char *text);

/* Whether the folder holds the prompt of this request, and no reply. */
bool kb_folder_awaits(const char *folder, const char *request);

/* The user's keys come from the environment, and must never be stored or shown. Any thread may call
 * these. */

#define KB_OPENAI_KEY "OPENAI_API_KEY"
#define KB_ANTHROPIC_KEY "ANTHROPIC_API_KEY"
#define KB_NO_KEY "none" /* The value of --key-env that sends no key. */

/* Checks a variable that --key-env names, and masks its value from now on. */
int kb_key_register(const char *variable, kb_error *err);

int kb_key_check(const char *variable, kb_error *err); /* Fails unless it fits in a header. */

void kb_mask_keys(char *text); /* Overwrites each key with stars. */

#endif
