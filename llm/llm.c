/* The model port: it opens a provider for each model that the options name, and chooses one of them
 * for each request. */
#include "llm/llm.h"

#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/random.h"
#include "core/options.h"
#include "llm/model_list.h"
#include "llm/prompts.h"
#include "llm/providers/provider.h"
#include "llm/replies/reply.h"
#include "llm/services/dialect.h"
#include "llm/services/http.h"

#define AGENT "agent:"

typedef struct {
    kb_provider *provider;
    double share; /* Its share of the requests that are not the cheap model's. */
} router_member;

typedef struct {
    kb_model model; /* First, so that a pointer to it is a pointer to the whole. */
    kb_prompts prompts;
    KB_ARRAY(router_member) members; /* The cheap model, if any, is the last. */
    kb_provider *cheap;
} model_router;

typedef struct {
    const char *prefix;
    int (*open)(kb_provider **out, const kb_provider_setup *setup, kb_error *err);
    const kb_dialect *dialect;
} model_kind;

static const model_kind kinds[] = {
    {"openai:", kb_service_open, &kb_openai_dialect},
    {"anthropic:", kb_service_open, &kb_anthropic_dialect},
    {"harmony:", kb_service_open, &kb_harmony_dialect},
    {AGENT, kb_agent_open, NULL},
    {"exec:", kb_exec_open, NULL},
    {"folder:", kb_folder_open, NULL},
};

static const model_kind *kind_of(const char *spec)
{
    for (size_t i = 0; i < KB_COUNT(kinds); i++) {
        if (kb_span_starts(kb_span_of(spec), kinds[i].prefix) && spec[strlen(kinds[i].prefix)])
            return &kinds[i];
    }
    return NULL;
}

/* NULL for a model that is not on a server. */
static const kb_dialect *dialect_of(const kb_model_list *given, size_t model)
{
    const model_kind *kind = kind_of(given->specs.items[model]);
    return kind ? kind->dialect : NULL;
}

/* Whether the models are of services with different keys. One address for them all would send one
 * service's key to the other. */
static bool mixes_keys(const kb_model_list *given)
{
    const char *variable = NULL;
    for (size_t i = 0; i < given->specs.count; i++) {
        const kb_dialect *dialect = dialect_of(given, i);
        if (!dialect)
            continue;
        if (variable && strcmp(variable, dialect->key_variable) != 0)
            return true;
        variable = dialect->key_variable;
    }
    return false;
}

static bool has_several_servers(const kb_model_list *given)
{
    const char *first = NULL;
    for (size_t i = 0; i < given->specs.count; i++) {
        const kb_dialect *dialect = dialect_of(given, i);
        if (!dialect)
            continue;
        const char *url = kb_model_list_value(&given->urls, i);
        url = url ? url : dialect->default_url;
        if (first && url && !kb_url_has_same_server(first, url))
            return true;
        first = first ? first : url;
    }
    return false;
}

static bool is_agent(const char *spec)
{
    return kb_span_starts(kb_span_of(spec), AGENT);
}

/* The samples of a step share one prompt, and an agent's prompt is of no use to another model. */
static bool mixes_agents_with_others(const kb_model_list *given)
{
    for (size_t i = 1; i < given->main_count; i++) {
        if (is_agent(given->specs.items[i]) != is_agent(given->specs.items[0]))
            return true;
    }
    return false;
}

static int check_lists(const kb_model_list *given, kb_error *err)
{
    if (kb_model_list_check(given, err) != KB_OK)
        return KB_EINPUT;
    if (mixes_agents_with_others(given))
        return kb_fail(err, KB_EINPUT, "either every --model is an agent, or none is");
    if (given->urls.count == 1 && kb_model_list_value(&given->urls, 0) && mixes_keys(given))
        return kb_fail(err, KB_EINPUT,
                       "the models are of different services, so give --base-url once for each, "
                       "in their order; '" KB_UNSET "' stands for a service's own address");
    const char *lone_key = given->keys.count == 1 ? kb_model_list_value(&given->keys, 0) : NULL;
    if (lone_key && strcmp(lone_key, KB_NO_KEY) != 0 && has_several_servers(given))
        return kb_fail(err, KB_EINPUT,
                       "the models are on different servers, so give --key-env once for each, in "
                       "their order; '" KB_UNSET "' leaves one unset");
    return KB_OK;
}

static int parse_weight(double *out, const char *text, kb_error *err)
{
    char *end = NULL;
    *out = text ? strtod(text, &end) : 1;
    if (text && (*end || !(*out > 0 && isfinite(*out))))
        return kb_fail(err, KB_EINPUT, "--weight takes a number above 0, not '%s'", text);
    return KB_OK;
}

static int add_member(model_router *router, const kb_model_list *given, kb_provider_setup setup,
                      kb_error *err)
{
    size_t index = router->members.count;
    const char *spec = given->specs.items[index];
    const model_kind *kind = kind_of(spec);
    if (!kind)
        return kb_fail(err, KB_EINPUT,
                       "'%s' is not a model; write openai:NAME, anthropic:NAME, harmony:NAME, "
                       "agent:COMMAND, exec:COMMAND or folder:DIR, or 'none' alone",
                       spec);
    router_member member = {0};
    bool is_main = index < given->main_count;
    if (is_main &&
        parse_weight(&member.share, kb_model_list_value(&given->weights, index), err) != KB_OK)
        return KB_EINPUT;

    setup.name = spec + strlen(kind->prefix);
    setup.dialect = kind->dialect;
    setup.base_url = kb_model_list_value(&given->urls, index);
    setup.key_variable = kb_model_list_value(&given->keys, index);
    setup.price = kb_model_list_value(&given->prices, index);
    if (kind->open(&member.provider, &setup, err) != KB_OK)
        return KB_EINPUT;
    KB_PUSH(router->members, member);
    router->model.capacity += KB_MIN(member.provider->capacity, SIZE_MAX - router->model.capacity);
    router->cheap = is_main ? NULL : member.provider;
    return KB_OK;
}

static void normalise_shares(model_router *router)
{
    double total = 0;
    KB_EACH (member, router->members)
        total += member->share;
    KB_EACH (member, router->members)
        member->share /= total;
}

static int add_members(model_router *router, const kb_settings *settings, kb_queue *inbox,
                       kb_error *err)
{
    kb_model_list given = kb_model_list_read(settings);
    int status = check_lists(&given, err);
    kb_provider_setup setup = {
        .settings = settings,
        .inbox = inbox,
        .has_other_servers = has_several_servers(&given),
    };
    while (status == KB_OK && router->members.count < given.specs.count)
        status = add_member(router, &given, setup, err);
    normalise_shares(router);
    kb_model_list_free(&given);
    return status;
}

/* The provider is drawn by the request's name, so that a resume sends a request where it went
 * before. */
static kb_provider *choose_provider(const model_router *router, const kb_request *request)
{
    if (router->cheap && kb_role_is_cheap(request->role))
        return router->cheap;
    kb_random random = {kb_hash_text(request->name, 0)};
    double draw = kb_random_unit(&random);
    KB_EACH (member, router->members) {
        draw -= member->share;
        if (draw < 0)
            return member->provider;
    }
    return router->members.items[0].provider;
}

static kb_cost quote_of(const kb_provider *provider, const kb_request *request)
{
    return provider->quote ? provider->quote(provider, request) : (kb_cost){0};
}

static kb_cost quote(kb_model *model, const kb_request *request)
{
    const model_router *router = (model_router *)model;
    if (request->name)
        return quote_of(choose_provider(router, request), request);
    if (router->cheap && kb_role_is_cheap(request->role))
        return quote_of(router->cheap, request);

    kb_cost blend = {0};
    KB_EACH (member, router->members) {
        if (member->provider == router->cheap)
            continue;
        kb_cost own = quote_of(member->provider, request);
        blend.likely_cost += member->share * own.likely_cost;
        blend.most_cost += member->share * own.most_cost;
    }
    return blend;
}

static int compose(char **out, kb_model *model, const kb_prompt_request *request, kb_error *err)
{
    kb_prompt_request worded = *request;
    if (model->is_agent && kb_json_bool(request->facts, "wants_kernel"))
        worded.role = "agent";
    return kb_prompts_compose(out, &((model_router *)model)->prompts, &worded, err);
}

/* Gives a line of the template `directions`, or NULL if it has none. The caller frees it. */
static char *choose_direction(const model_router *router, int32_t number)
{
    char *text;
    kb_error ignored;
    if (kb_prompts_render(&text, &router->prompts, "directions", NULL, &ignored) != KB_OK)
        return NULL;
    KB_ARRAY(kb_span) lines = {0};
    kb_span rest = kb_span_of(text);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        if (kb_span_trim(line).size > 0)
            KB_PUSH(lines, line);
    }
    char *direction =
        lines.count > 0 ? kb_span_dup(lines.items[(size_t)number % lines.count]) : NULL;
    free(lines.items);
    free(text);
    return direction;
}

static void ask(kb_model *model, const kb_request *request)
{
    const model_router *router = (model_router *)model;
    bool needs_direction = request->parent && !request->has_direction;
    char *direction = needs_direction ? choose_direction(router, request->number) : NULL;
    char *prompt =
        direction ? kb_format("%s\n# Your direction\n\n%s\n", request->prompt, direction) : NULL;
    kb_request directed = *request;
    directed.prompt = prompt ? prompt : request->prompt;
    directed.direction = direction;
    kb_provider *provider = choose_provider(router, request);
    provider->ask(provider, &directed);
    free(prompt);
    free(direction);
}

static int read_kernel(char **out, kb_model *model, const char *reply, bool truncated,
                       const char *base, kb_error *err)
{
    (void)model;
    return kb_reply_read(out, reply, truncated, base, err);
}

static void close_model(kb_model *model)
{
    model_router *self = (model_router *)model;
    KB_EACH (member, self->members)
        member->provider->close(member->provider);
    free(self->members.items);
    kb_prompts_free(&self->prompts);
    free(self);
}

int kb_model_open(kb_model **out, const kb_settings *settings, kb_queue *inbox, kb_error *err)
{
    *out = NULL;
    const char *spec = kb_setting_string(settings, &kb_option_model);
    if (strcmp(spec, "none") == 0)
        return KB_OK;

    model_router *self = KB_NEW(model_router);
    self->model = (kb_model){
        .compose = compose, .quote = quote, .ask = ask, .read = read_kernel, .close = close_model};
    self->model.is_agent =
        kb_model_is_agent(settings) || kb_setting_flag(settings, &kb_option_prompts_agent);
    int status = kb_prompts_load(&self->prompts, settings, err);
    if (status == KB_OK)
        status = add_members(self, settings, inbox, err);
    if (status != KB_OK) {
        close_model(&self->model);
        return status;
    }
    *out = &self->model;
    return KB_OK;
}

const char *kb_model_missing_key(const kb_model *model)
{
    KB_EACH (member, ((const model_router *)model)->members) {
        if (member->provider->missing_key)
            return member->provider->missing_key;
    }
    return NULL;
}

char *kb_model_portable_spec(const char *spec)
{
    kb_buffer portable = {0};
    kb_span rest = kb_span_of(spec);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        if (portable.size > 0)
            kb_buffer_putc(&portable, '\n');
        if (kb_span_take(&line, AGENT)) {
            kb_buffer_puts(&portable, AGENT);
            kb_agent_add_portable_command(&portable, line);
            continue;
        }
        kb_span folder = line;
        if (!kb_span_take(&folder, "folder:") || folder.size == 0) {
            kb_buffer_add(&portable, line.data, line.size);
            continue;
        }
        char *given = kb_span_dup(folder);
        char *absolute = kb_path_absolute(given);
        kb_buffer_printf(&portable, "folder:%s", absolute);
        free(absolute);
        free(given);
    }
    return kb_buffer_take(&portable);
}

bool kb_model_is_agent(const kb_settings *settings)
{
    return is_agent(kb_setting_string(settings, &kb_option_model));
}

bool kb_model_still_waits(const kb_settings *settings, const char *request)
{
    kb_span folder = kb_span_of(kb_setting_string(settings, &kb_option_model));
    return kb_span_take(&folder, "folder:") && kb_folder_awaits(folder.data, request);
}
