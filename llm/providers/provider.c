/* What providers share: the user's keys, posting replies that hold none of them, and the threads of
 * those that run a program. */
#include "llm/providers/provider.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "llm/options.h"
#include "llm/replies/reply.h"

enum {
    SHOWN_ERROR_BYTES = 1000
};

int kb_key_check(const char *variable, kb_error *err)
{
    kb_span key = kb_secret_in(variable);
    for (size_t i = 0; i < key.size; i++) {
        if (key.data[i] < ' ' || key.data[i] > '~')
            return kb_fail(err, KB_EINPUT,
                           "%s holds a line break or another character that no key has; set it "
                           "again",
                           variable);
    }
    return KB_OK;
}

/* A user may have given the key itself in place of its variable, so the message only repeats a
 * value that looks like the name of a variable. */
static int reject_unset(const char *variable, kb_error *err)
{
    if (variable[0] && !variable[strspn(variable, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")])
        return kb_fail(err, KB_EINPUT, "--key-env: %s is not set; export the key in it", variable);
    return kb_fail(err, KB_EINPUT,
                   "--key-env names no variable that is set; export the key, and give the "
                   "variable's name without a $");
}

int kb_key_register(const char *variable, kb_error *err)
{
    if (kb_secret_in(variable).size == 0)
        return reject_unset(variable, err);
    kb_secrets_add(variable);
    return KB_OK;
}

void kb_mask_keys(char *text)
{
    kb_secret_mask(text, KB_OPENAI_KEY);
    kb_secret_mask(text, KB_ANTHROPIC_KEY);
    kb_secrets_mask(text);
}

static const kb_field request_fields[] = {
    KB_FIELD(kb_request, ticket, HASH),    KB_FIELD(kb_request, name, STRING),
    KB_FIELD(kb_request, role, STRING),    KB_FIELD(kb_request, prompt, STRING),
    KB_FIELD(kb_request, parent, STRING),  KB_FIELD(kb_request, direction, STRING),
    KB_FIELD(kb_request, session, STRING), {0},
};

bool kb_role_is_cheap(const char *role)
{
    return strcmp(role, "reflect") == 0 || strcmp(role, "judge") == 0;
}

kb_request *kb_request_clone(const kb_request *request)
{
    return kb_record_clone(request, sizeof *request, request_fields);
}

kb_reply kb_reply_without_usage(const char *model, const char *text)
{
    return (kb_reply){
        .text = text,
        .model = model,
        .input_tokens = NAN,
        .cached_tokens = NAN,
        .output_tokens = NAN,
        .cost = NAN,
    };
}

static char *without_keys(kb_span text)
{
    char *copy = kb_span_dup(text);
    kb_mask_keys(copy);
    return copy;
}

void kb_provider_reply(kb_queue *inbox, uint64_t ticket, kb_reply reply)
{
    kb_reply_parts parts = kb_reply_split(kb_span_of(reply.text));
    char *all_reasoning =
        kb_format("%s%.*s", reply.reasoning ? reply.reasoning : "", KB_SPAN_ARGS(parts.thinking));
    char *reasoning = without_keys(kb_span_of(all_reasoning));
    char *text = without_keys(parts.answer);
    char *model = without_keys(kb_span_of(reply.model));
    char *refusal = reply.refusal ? without_keys(kb_span_of(reply.refusal)) : NULL;
    reply.refusal = !refusal && kb_reply_declines(text) ? text : refusal;
    reply.reasoning = *reasoning ? reasoning : NULL;
    reply.text = text;
    reply.model = model;
    kb_post_reply(inbox, ticket, &reply);
    free(refusal);
    free(model);
    free(text);
    free(reasoning);
    free(all_reasoning);
}

void kb_provider_post(kb_queue *inbox, kb_message_kind kind, uint64_t ticket, const char *text)
{
    char *masked = text ? without_keys(kb_span_of(text)) : NULL;
    kb_post_text(inbox, kind, ticket, masked);
    free(masked);
}

int kb_provider_explain_exit(const kb_run_output *output, kb_error *err)
{
    const kb_buffer *stream = output->errors.size > 0 ? &output->errors : &output->output;
    char *all = kb_strdup(kb_buffer_text(stream));
    kb_mask_keys(all);
    kb_span said = kb_span_trim(kb_span_of(all));
    said = kb_span_from(said, said.size - KB_MIN(said.size, SHOWN_ERROR_BYTES));
    kb_error_set(err, KB_EVENDOR, "%s%s%.*s", kb_process_describe(output->wait_status).text,
                 said.size > 0 ? ": " : "", KB_SPAN_ARGS(said));
    free(all);
    return KB_EVENDOR;
}

static void *serve_requests(void *payload)
{
    kb_threaded_provider *self = payload;
    for (kb_request *request; (request = kb_queue_pop(self->requests, INFINITY));) {
        if (!self->is_closing)
            self->answer(self, request);
        free(request);
    }
    return NULL;
}

static void queue_request(kb_provider *provider, const kb_request *request)
{
    kb_threaded_provider *self = (kb_threaded_provider *)provider;
    kb_queue_push(self->requests, kb_request_clone(request));
    if (self->threads.count < provider->capacity)
        KB_PUSH(self->threads, kb_thread_start("model", serve_requests, self));
}

void kb_threaded_provider_init(kb_threaded_provider *out, const kb_provider_setup *setup,
                               kb_request_answer answer)
{
    size_t parallel = (size_t)kb_setting_integer(setup->settings, &kb_option_parallel);
    out->provider = (kb_provider){.capacity = parallel, .ask = queue_request};
    out->answer = answer;
    out->inbox = setup->inbox;
    out->requests = kb_queue_new();
}

void kb_threaded_provider_release(kb_threaded_provider *self)
{
    self->is_closing = true;
    kb_queue_close(self->requests);
    KB_EACH (thread, self->threads)
        pthread_join(*thread, NULL);
    kb_queue_free(self->requests, free);
    free(self->threads.items);
}
