/* What all providers share: the user's keys, and posting replies that hold none of them. */
#include "llm/providers/provider.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "llm/replies/reply.h"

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
    KB_FIELD(kb_request, ticket, HASH),
    KB_FIELD(kb_request, name, STRING),
    KB_FIELD(kb_request, role, STRING),
    KB_FIELD(kb_request, prompt, STRING),
    KB_FIELD(kb_request, parent, STRING),
    KB_FIELD(kb_request, session, STRING),
    {0},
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
