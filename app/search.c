/* Wires an engine to its session, its model and its device, and runs it to its end. */
#include "app/search.h"

#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#include "app/apply/apply.h"
#include "app/device.h"
#include "app/options.h"
#include "app/print.h"
#include "app/stop.h"
#include "app/trust.h"
#include "base/clock.h"
#include "base/file.h"
#include "core/options.h"
#include "core/search/strategy.h"
#include "eval/host/eval.h"
#include "llm/llm.h"
#include "spec/data/stored.h"

char *kb_search_new_path(const kb_settings *settings, const char *task_name)
{
    const char *chosen = kb_setting_string(settings, &kb_option_session);
    if (chosen)
        return kb_strdup(chosen);
    char stamp[32];
    struct tm local;
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &local));
    kb_label name = kb_task_file_name(task_name);
    char *path = kb_format(KB_SESSIONS_FOLDER "/%s-%s", name.text, stamp);
    for (int copy = 2; kb_path_exists(path); copy++) {
        free(path);
        path = kb_format(KB_SESSIONS_FOLDER "/%s-%s-%d", name.text, stamp, copy);
    }
    return path;
}

int kb_search_check_model(const kb_settings *settings, kb_error *err)
{
    const kb_strategy *strategy;
    int status = kb_strategy_find(&strategy, kb_setting_string(settings, &kb_option_strategy), err);
    if (status != KB_OK || !strategy->needs_model ||
        strcmp(kb_setting_string(settings, &kb_option_model), "none") != 0)
        return status;
    return kb_fail(err, KB_EINPUT,
                   "--strategy %s needs a model: name one with --model, such as openai:NAME or "
                   "folder:DIR",
                   strategy->name);
}

void kb_search_make_portable(kb_settings *settings)
{
    static const struct {
        const char *name;
        char *(*convert)(const char *value);
    } places[] = {
        {"model", kb_model_portable_spec},
        {"cheap-model", kb_model_portable_spec},
        {"prompts", kb_path_absolute},
    };
    for (size_t i = 0; i < KB_COUNT(places); i++) {
        const char *value = kb_settings_find(settings, places[i].name);
        char *portable = value && *value ? places[i].convert(value) : NULL;
        if (portable)
            kb_settings_set(settings, places[i].name, portable);
        free(portable);
    }
}

void kb_search_attach(kb_search *search, kb_session *session)
{
    kb_saved_adopt(&search->saved, session);
    search->engine =
        kb_engine_new(search->inbox, kb_session_store(session), search->saved.texts, search->feed);
}

/* Code that a model or another person wrote runs only in the sandbox, unless the user waives it. */
static void decide_on_sandbox(kb_search *search)
{
    const kb_search_request *request = search->request;
    bool is_own = request->task ? !kb_setting_flag(&search->settings, &kb_option_untrusted)
                                : kb_trust_has_only_own_code(&search->saved);
    if (request->task && is_own && !request->is_dry_run)
        kb_trust_grant_code(search->saved.task);
    if (!is_own || (search->model && !request->is_dry_run))
        kb_settings_set(&search->settings, kb_option_needs_sandbox.name, "true");
}

static int open_adapters(kb_search *search, kb_error *err)
{
    const kb_search_request *request = search->request;
    kb_search_make_portable(&search->settings);
    int status = request->only_serves
                     ? KB_OK
                     : kb_model_open(&search->model, &search->settings, search->inbox, err);
    decide_on_sandbox(search);
    /* A resumed session has something to show at once, so the engine opens its device later. */
    if (status != KB_OK || (request->show && !request->task))
        return status;

    const kb_task *task = search->saved.task;
    bool has_python = task->start.is_python || task->reference.is_python || task->verify.is_python;
    /* The screen opens only once the device has checked the task, which may take seconds. */
    if (request->show)
        kb_print(request->progress, "opening the device%s and checking the task %s...\n",
                 has_python ? ", loading PyTorch" : "", task->name);
    return kb_open_device_with_notices(&search->evaluator, task, &search->settings, search->inbox,
                                       request->progress, err);
}

/* A search goes on without its socket, which a few file systems cannot hold. */
static int listen_for_tools(kb_search *search, kb_error *err)
{
    const kb_search_request *request = search->request;
    if (request->is_dry_run ||
        kb_tool_server_open(&search->tools, kb_session_path(search->saved.session), err) == KB_OK)
        return KB_OK;
    if (request->only_serves || (search->model && search->model->is_agent))
        return KB_EIO;
    kb_print(request->progress, "kbench-tui: warning: no agent can call this search: %s\n",
             err->message);
    return KB_OK;
}

/* The session is created last, so that a bad task, model or device leaves no folder behind. */
static int open_new(kb_search *search, kb_error *err)
{
    const kb_search_request *request = search->request;
    search->settings = kb_settings_of_new_search(request->given, request->configured);
    int status = kb_search_check_model(&search->settings, err);
    if (status == KB_OK)
        status = kb_task_open(&search->saved.task, request->task, err);
    if (status == KB_OK)
        status = open_adapters(search, err);
    if (status != KB_OK)
        return status;
    char *path = kb_search_new_path(&search->settings, search->saved.task->name);
    kb_session *session;
    status = kb_session_open(&session, path, KB_SESSION_CREATE, err);
    free(path);
    if (status != KB_OK)
        return status;
    kb_search_attach(search, session);
    return listen_for_tools(search, err);
}

static void discard_session(kb_search *search)
{
    kb_tool_server_stop(search->tools);
    kb_session_discard(search->saved.session);
    search->saved.session = NULL;
}

static int open_resumed(kb_search *search, kb_error *err)
{
    const kb_search_request *request = search->request;
    search->settings = kb_settings_combine(request->given, request->configured);
    const kb_strategy *strategy;
    int status =
        kb_strategy_find(&strategy, kb_setting_string(&search->settings, &kb_option_strategy), err);
    if (status == KB_OK)
        status = kb_search_reopen(search, err);
    if (status == KB_OK && !request->approves_flags)
        status = kb_trust_check_build(search->saved.task, err);
    /* The socket opens before the device does, so that a caller meanwhile knows to wait. */
    if (status == KB_OK)
        status = listen_for_tools(search, err);
    if (status == KB_OK)
        status = open_adapters(search, err);
    if (status != KB_OK && request->from != KB_NONE)
        discard_session(search);
    return status;
}

/* Defaults are saved too, so that a later version's defaults cannot change this search. The device
 * is left out, since the engine records it once it has opened. */
static kb_settings settings_to_save(const kb_search *search)
{
    kb_settings saved = {0};
    kb_option_list options = kb_option_list_make(NULL);
    KB_EACH (listed, options) {
        const char *value = kb_setting_string(&search->settings, listed->option);
        if (!listed->option->saved || !value || listed->option == &kb_option_device)
            continue;
        kb_settings_set(&saved, listed->option->name, value);
        if (!search->request->is_dry_run)
            kb_trust_grant_setting(&search->settings, listed->option);
    }
    free(options.items);
    return saved;
}

/* The search can go on with the data where it is, so a failure to keep it is only a warning. */
static void keep_data(const kb_search *search)
{
    char *folder = kb_path_join(kb_session_path(search->saved.session), KB_DATA_FOLDER);
    int64_t bytes = kb_stored_bytes_to_copy(search->saved.task, folder);
    if (bytes > 0)
        kb_print(search->request->progress, "copying %s of recorded inputs into %s...\n",
                 kb_label_bytes((double)bytes).text, folder);
    kb_error failure;
    if (kb_stored_keep(search->saved.task, folder, &failure) != KB_OK)
        kb_print(search->request->progress,
                 "kbench-tui: warning: the session has no copy of its inputs: %s\n",
                 failure.message);
    free(folder);
}

static int start_engine(kb_search *search, double began, kb_error *err)
{
    const kb_search_request *request = search->request;
    const kb_settings *settings = &search->settings;
    kb_settings saved = request->only_serves ? (kb_settings){0} : settings_to_save(search);
    if (!request->is_dry_run)
        kb_trust_grant_build(search->saved.task);
    if (!request->is_dry_run && request->task)
        kb_apply_remember_folder(&search->saved);
    if (!request->is_dry_run)
        keep_data(search);
    kb_engine_setup setup = {
        .task = search->saved.task,
        .settings = settings,
        .saved = &saved,
        .budget = request->task ? kb_engine_budget(NULL, settings, settings)
                                : kb_engine_budget(search->saved.state, settings, request->given),
        .model = search->model,
        .evaluator = search->evaluator,
        .open_evaluator = kb_open_device,
        .seconds_spent = kb_clock_now() - began,
        .forked_at = request->from,
        .only_serves = request->only_serves,
    };
    if (search->model)
        search->model->session = kb_session_path(search->saved.session);
    search->model = NULL;
    search->evaluator = NULL;
    int status = kb_engine_start(search->engine, &setup, err);
    kb_settings_free(&saved);
    return status;
}

bool kb_search_show(const kb_search *search, kb_shown_session shown, int descriptor)
{
    /* An epoll descriptor is readable while any of those that it watches is. */
    shown.stop_descriptor = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event readable = {.events = EPOLLIN};
    epoll_ctl(shown.stop_descriptor, EPOLL_CTL_ADD, kb_stop_descriptor(), &readable);
    epoll_ctl(shown.stop_descriptor, EPOLL_CTL_ADD, descriptor, &readable);
    shown.settings = &search->settings;
    shown.forked_at = search->request->from;
    bool is_closed = search->request->show(&shown);
    close(shown.stop_descriptor);
    return is_closed;
}

static int watch(kb_search *search, kb_error *err)
{
    if (!search->request->show)
        return kb_search_watch_headless(search, err);
    search->commands = kb_commands_new(&search->saved, search->inbox);
    kb_shown_session shown = {&search->saved, .feed = search->feed, .commands = search->commands};
    bool is_closed =
        kb_search_show(search, shown, kb_session_leave_descriptor(search->saved.session));
    if (!is_closed || kb_search_must_hand_over(search))
        return kb_search_watch_headless(search, err);
    kb_search_say_how_to_go_on(search);
    return KB_OK;
}

/* A failure of the engine replaces any earlier one in `err`, since it is the likelier cause. */
static int finish_engine(kb_search *search, kb_error *err)
{
    kb_error failure;
    int status = kb_engine_finish(search->engine, &failure);
    search->engine = NULL;
    if (status != KB_OK)
        *err = failure;
    kb_state *state = search->saved.state;
    kb_feed_drain(search->feed, state, SIZE_MAX, search->request->on_event,
                  search->request->payload);

    bool holds_nothing = state->made == 0 && state->replies == 0 && state->best == KB_NONE;
    search->has_result = status == KB_OK || !search->request->task || !holds_nothing;
    if (!search->has_result)
        discard_session(search);
    else if (kb_session_sync_mirror(search->saved.session, &failure) != KB_OK)
        kb_print(search->request->progress, "kbench-tui: warning: %s\n", failure.message);
    return status;
}

int kb_search_run(kb_search *out, const kb_search_request *request, kb_error *err)
{
    double began = kb_clock_now();
    kb_stop_descriptor();
    *out = (kb_search){.request = request, .inbox = kb_queue_new(), .feed = kb_feed_new()};
    int status = request->task ? open_new(out, err) : open_resumed(out, err);
    if (status != KB_OK)
        return status;
    status = start_engine(out, began, err);
    if (status == KB_OK) {
        kb_tool_server_start(out->tools, &out->saved, out->feed, out->inbox);
        status = watch(out, err);
    }
    kb_tool_server_stop(out->tools);
    int finished = finish_engine(out, err);
    return finished == KB_OK ? status : finished;
}

void kb_search_release(kb_search *search)
{
    kb_error ignored;
    if (search->engine)
        kb_engine_finish(search->engine, &ignored);
    if (search->model)
        search->model->close(search->model);
    if (search->evaluator)
        search->evaluator->close(search->evaluator);
    kb_commands_free(search->commands);
    kb_tool_server_free(search->tools);
    kb_saved_close(&search->saved);
    kb_feed_free(search->feed);
    kb_queue_free(search->inbox, kb_message_free);
    kb_settings_free(&search->settings);
}
