#include "tests/support/model_fixture.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "llm/prompts.h"
#include "tests/unit/unit.h"

#define PATIENCE_SECONDS 60.0

int fixture_set_up(void **state)
{
    static const char *const private[] = {
        "NODE_AUTH", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "http_proxy",
        "all_proxy", "ALL_PROXY",      "no_proxy",
    };
    for (size_t i = 0; i < KB_COUNT(private); i++)
        unsetenv(private[i]);
    model_fixture *fixture = KB_NEW(model_fixture);
    *state = fixture;
    if (kb_folder_make_temporary(&fixture->folder, &fixture->err) != KB_OK ||
        chdir(fixture->folder) != 0)
        return -1;
    setenv("XDG_CONFIG_HOME", fixture->folder, 1);
    fixture->server = mock_start();
    fixture->inbox = kb_queue_new();
    fixture_set(fixture, "model", "openai:m");
    fixture_set(fixture, "base-url", mock_url(fixture->server));
    return 0;
}

static void close_model(model_fixture *fixture)
{
    if (fixture->model)
        fixture->model->close(fixture->model);
    fixture->model = NULL;
}

static void forget_last(model_fixture *fixture)
{
    if (fixture->last)
        kb_message_free(fixture->last);
    fixture->last = NULL;
}

int fixture_tear_down(void **state)
{
    model_fixture *fixture = *state;
    close_model(fixture);
    forget_last(fixture);
    mock_stop(fixture->server);
    kb_queue_free(fixture->inbox, kb_message_free);
    kb_settings_free(&fixture->settings);
    kb_buffer_free(&fixture->notices);
    kb_folder_remove(fixture->folder);
    free(fixture->folder);
    free(fixture);
    return chdir("/");
}

void fixture_set(model_fixture *fixture, const char *option, const char *value)
{
    kb_settings_set(&fixture->settings, option, value);
}

int fixture_try_open(model_fixture *fixture)
{
    close_model(fixture);
    return kb_model_open(&fixture->model, &fixture->settings, fixture->inbox, &fixture->err);
}

kb_model *fixture_model(model_fixture *fixture)
{
    if (!fixture->model && fixture_try_open(fixture) != KB_OK)
        fail_msg("%s", fixture->err.message);
    return fixture->model;
}

static void send_request(model_fixture *fixture, uint64_t ticket, const char *role,
                         const char *prompt)
{
    kb_model *model = fixture_model(fixture);
    char *name = kb_format("r%d", (int)ticket);
    model->ask(model, &(kb_request){ticket, name, role, .prompt = prompt});
    free(name);
}

char *fixture_render(model_fixture *fixture, const char *role, const cJSON *facts)
{
    kb_prompts prompts;
    char *prompt = NULL;
    if (kb_prompts_load(&prompts, &fixture->settings, &fixture->err) == KB_OK)
        kb_prompts_render(&prompt, &prompts, role, facts, &fixture->err);
    kb_prompts_free(&prompts);
    return prompt;
}

void fixture_ask(model_fixture *fixture, const char *role, const char *prompt)
{
    send_request(fixture, ++fixture->tickets, role, prompt);
}

/* Does with a message what the engine would, and says whether that is all there is to it. */
static bool handle_as_engine(model_fixture *fixture, const kb_message *message)
{
    if (message->kind == KB_MESSAGE_NOTICE)
        kb_buffer_printf(&fixture->notices, "%s\n", message->text);
    else if (message->reply && message->reply->is_lost)
        fixture->lost += message->reply->most_cost;
    else if (message->kind == KB_MESSAGE_MODEL_FAILED && !message->text)
        send_request(fixture, message->ticket, KB_ROLE_REWRITE, "The prompt was given before.");
    else
        return false;
    return true;
}

const kb_message *fixture_next(model_fixture *fixture)
{
    do {
        forget_last(fixture);
        fixture->last = kb_queue_pop(fixture->inbox, kb_clock_now() + PATIENCE_SECONDS);
        if (!fixture->last)
            abort();
    } while (handle_as_engine(fixture, fixture->last));
    return fixture->last;
}

static const kb_message *expect_end(model_fixture *fixture, kb_message_kind kind)
{
    const kb_message *message = fixture_next(fixture);
    while (message->kind == KB_MESSAGE_STREAM)
        message = fixture_next(fixture);
    if (message->kind != kind)
        fail_msg("unexpected: %s", message->reply ? message->reply->text : message->text);
    return message;
}

const kb_reply *fixture_reply(model_fixture *fixture)
{
    return expect_end(fixture, KB_MESSAGE_REPLY)->reply;
}

const char *fixture_failure(model_fixture *fixture)
{
    return expect_end(fixture, KB_MESSAGE_MODEL_FAILED)->text;
}

const kb_reply *fixture_ask_for_reply(model_fixture *fixture)
{
    fixture_ask(fixture, KB_ROLE_REWRITE, "Make it fast.");
    return fixture_reply(fixture);
}

const char *fixture_ask_for_failure(model_fixture *fixture)
{
    fixture_ask(fixture, KB_ROLE_REWRITE, "Make it fast.");
    return fixture_failure(fixture);
}

void fixture_serve(model_fixture *fixture, int status, const char *body)
{
    mock_script(fixture->server, (mock_response){.status = status, .body = body});
}

void fixture_serve_text(model_fixture *fixture, const char *text, const char *finish_reason)
{
    cJSON *event = cJSON_CreateObject();
    cJSON *choice = kb_json_append_object(cJSON_AddArrayToObject(event, "choices"));
    kb_json_add_string(cJSON_AddObjectToObject(choice, "delta"), "content", text);
    kb_json_add_string(choice, "finish_reason", finish_reason);
    char *json = cJSON_PrintUnformatted(event);
    char *body = kb_format("data: %s\n\n" DONE, json);
    fixture_serve(fixture, 200, body);
    free(body);
    free(json);
    cJSON_Delete(event);
}

const cJSON *fixture_sent(model_fixture *fixture, size_t request, const char *field)
{
    return kb_json_get(mock_seen(fixture->server, request).body, field);
}

const char *fixture_sent_prompt(model_fixture *fixture, size_t request)
{
    return kb_json_string(cJSON_GetArrayItem(fixture_sent(fixture, request, "messages"), 0),
                          "content");
}

void fixture_write(const char *path, const char *text)
{
    kb_error err;
    char *folder = kb_path_folder(path);
    assert_int_equal(kb_folder_make(folder, &err), KB_OK);
    assert_int_equal(kb_file_write(path, kb_span_of(text), &err), KB_OK);
    free(folder);
}
