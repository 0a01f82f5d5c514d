#include "tests/support/fake_model.h"

#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "llm/prompt_facts.h"

#define LAUNCH_LINE "//@ launch copy<<<N, 1>>>(x, y)\n"

char *fake_kernel(const char *words)
{
    return kb_format(LAUNCH_LINE "// %s\n", words);
}

static int compose(char **out, kb_model *model, const kb_prompt_request *request, kb_error *err)
{
    (void)err;
    fake_model *self = (fake_model *)model;
    cJSON *facts = kb_prompt_facts(request);
    if (self->keeps_facts) {
        char *json = cJSON_PrintUnformatted(facts);
        kb_buffer_puts(&self->facts, json);
        free(json);
    }
    kb_buffer prompt = {0};
    kb_buffer_puts(&prompt, request->role);
    const cJSON *parents = kb_json_get(facts, "parents");
    const cJSON *parent;
    cJSON_ArrayForEach (parent, parents)
        kb_buffer_printf(&prompt, "\n%s", kb_json_string(parent, "source"));
    cJSON_Delete(facts);
    *out = kb_buffer_take(&prompt);
    return KB_OK;
}

static char *make_up_reply(const fake_model *self, const kb_request *request)
{
    /* The name ends in "-STEP-SAMPLE"; what stands before differs between sessions. */
    const char *last_dash = strrchr(request->name, '-');
    const char *place = memrchr(request->name, '-', (size_t)(last_dash - request->name));
    uint64_t hash = kb_hash_text(request->prompt, kb_hash_text(place, 0));
    bool fails = (int)(hash >> 32 & 0xFFFF) % 100 < self->failing_percent;
    return kb_format(LAUNCH_LINE "// time=%.3f %s%s\n%s", 20 + (double)(hash % 100000) / 1000,
                     place, fails ? " wrong" : "", self->postscript ? self->postscript : "");
}

static char *scripted_reply(const fake_model *self)
{
    size_t lines = 1;
    while (self->script[lines])
        lines++;
    const char *words = self->script[(self->asked - self->advised) % lines];
    return *words ? fake_kernel(words) : kb_strdup("I would rather not.");
}

/* Scores for a judge, which serve as any other advice too. */
static char *advise(const kb_request *request)
{
    uint64_t hash = kb_hash_text(request->prompt, 0);
    return kb_format("%s: {\"fusion\": 0.%d, \"memory\": 0.%d}", request->role, (int)(hash % 10),
                     (int)(hash / 10 % 10));
}

static char *answer(fake_model *self, const kb_request *request)
{
    static const char *const advisers[] = {"reflect", "judge", "plan", "code"};
    if (kb_name_index(kb_span_of(request->role), advisers, KB_COUNT(advisers)) >= 0) {
        self->advised++;
        return advise(request);
    }
    return self->script ? scripted_reply(self) : make_up_reply(self, request);
}

static void ask(kb_model *model, const kb_request *request)
{
    fake_model *self = (fake_model *)model;
    if (self->failure) {
        kb_post_text(self->outbox, KB_MESSAGE_MODEL_FAILED, request->ticket, self->failure);
        return;
    }
    if (self->parks)
        kb_post_text(self->parks, KB_MESSAGE_PARKED, request->ticket, "see the folder");
    char *text = answer(self, request);
    kb_reply reply = {
        .text = text,
        .model = "fake",
        .input_tokens = 100,
        .cached_tokens = NAN,
        .output_tokens = 10,
        .cost = NAN,
        .most_cost = NAN,
    };
    kb_post_reply(self->outbox, request->ticket, &reply);
    free(text);
    self->asked++;
}

static int read_reply(char **out, kb_model *model, const char *reply, bool truncated,
                      const char *base, kb_error *err)
{
    (void)model;
    (void)truncated;
    (void)base;
    if (!strstr(reply, LAUNCH_LINE))
        return kb_fail(err, KB_EINPUT, "the reply holds no kernel");
    *out = kb_strdup(reply);
    return KB_OK;
}

static void close_model(kb_model *model)
{
    kb_buffer_free(&((fake_model *)model)->facts);
}

fake_model fake_model_make(kb_queue *outbox)
{
    kb_model port = {
        .capacity = 256, .compose = compose, .ask = ask, .read = read_reply, .close = close_model};
    return (fake_model){.port = port, .outbox = outbox};
}
