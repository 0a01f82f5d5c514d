/* Opens a saved session so that its search can go on: takes it over from a process that holds it,
 * or copies it, and adopts its settings. */
#include <sys/eventfd.h>
#include <unistd.h>

#include "app/options.h"
#include "app/print.h"
#include "app/search.h"
#include "app/stop.h"
#include "app/suite/manifest.h"
#include "app/trust.h"
#include "base/clock.h"
#include "base/file.h"
#include "core/options.h"
#include "llm/llm.h"

#define ASKING_SECONDS 0.1
#define SECONDS_BEFORE_SHOWING 0.5

/* A thread follows the holder's events for the screen, while we wait for the holder to leave. */
typedef struct {
    const char *path;
    kb_saved view;
    int64_t seen;
    kb_feed *feed;
    int released; /* An eventfd, which is written when the thread ends. */
    atomic_bool abandoned;
} takeover_wait;

/* Asks a holder to leave every time, since the session may have passed to another meanwhile. */
static bool is_held(const char *path)
{
    kb_error ignored;
    if (kb_session_probe(path, &ignored) != KB_EBUSY)
        return false;
    kb_session_ask_to_leave(path, &ignored);
    return true;
}

static int publish_event(const kb_event *event, void *payload, kb_error *err)
{
    (void)err;
    takeover_wait *self = payload;
    kb_event *copy = kb_event_clone(event);
    self->seen = event->seq;
    kb_feed_publish(self->feed, &copy, 1);
    return KB_OK;
}

static void *follow(void *payload)
{
    takeover_wait *self = payload;
    while (!atomic_load(&self->abandoned) && is_held(self->path)) {
        kb_error ignored;
        kb_session_replay(self->view.session, self->seen, publish_event, self, &ignored);
        kb_clock_sleep(ASKING_SECONDS);
    }
    eventfd_write(self->released, 1);
    return NULL;
}

/* Shows the session read-only. Gives false if the user left before the holder did. */
static bool show_until_released(const char *path, const kb_search *search)
{
    takeover_wait self = {.path = path};
    kb_error err;
    if (kb_saved_read(&self.view, path, &err) != KB_OK) {
        kb_saved_close(&self.view);
        return true;
    }
    self.seen = self.view.state->seq;
    self.feed = kb_feed_new();
    self.released = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pthread_t follower = kb_thread_start("follow", follow, &self);

    kb_shown_session shown = {&self.view, .feed = self.feed,
                              .commands = kb_commands_new(&self.view, NULL)};
    bool is_closed = kb_search_show(search, shown, self.released);
    eventfd_t count;
    bool released = eventfd_read(self.released, &count) == 0;

    atomic_store(&self.abandoned, true);
    pthread_join(follower, NULL);
    kb_commands_free(shown.commands);
    close(self.released);
    kb_feed_free(self.feed);
    kb_saved_close(&self.view);
    return released || !is_closed;
}

/* Opens a session to write. If another process holds it, asks that one to save and leave. */
static int take_over(kb_session **out, const char *path, const kb_search *search, kb_error *err)
{
    int status = kb_session_open(out, path, KB_SESSION_WRITE, err);
    if (search->request->only_serves)
        return status;
    if (status == KB_EBUSY)
        kb_print(search->request->progress,
                 "%s\nAsking it to save what is in flight and hand over.\n", err->message);
    double show_at = search->request->show ? kb_clock_now() + SECONDS_BEFORE_SHOWING : INFINITY;
    while (status == KB_EBUSY) {
        bool stays = !atomic_load(kb_stop_flag());
        if (stays && kb_clock_now() > show_at) {
            stays = show_until_released(path, search);
            show_at = INFINITY;
        }
        if (!stays)
            return kb_fail(err, KB_ECLOSED, "left before %s was handed over", path);
        if (is_held(path))
            kb_clock_sleep(ASKING_SECONDS);
        else
            status = kb_session_open(out, path, KB_SESSION_WRITE, err);
    }
    return status;
}

/* A value that the user's own config.ini also has needs no other approval. */
static int check_approved(const kb_option *option, const kb_settings *session,
                          const kb_settings *configured, kb_error *err)
{
    char *approval = kb_model_approval(session, option);
    char *own = kb_model_approval(configured, option);
    bool is_own = own && strcmp(own, approval) == 0;
    int status = is_own ? KB_OK : kb_trust_check(option, approval, err);
    free(own);
    free(approval);
    return status;
}

static int inherit(kb_settings *settings, const kb_option *option, const kb_settings *session,
                   const kb_search_request *request, kb_error *err)
{
    const char *saved = kb_settings_find(session, option->name);
    const char *given = kb_settings_find(request->given, option->name);
    if (given && option->fixed && strcmp(given, saved) != 0)
        return kb_fail(err, KB_EINPUT, "--%s is %s in this session, and cannot change",
                       option->name, saved);
    if (given)
        return KB_OK;
    if (check_approved(option, session, request->configured, err) != KB_OK)
        return KB_EINPUT;
    kb_settings_set(settings, option->name, saved);
    return KB_OK;
}

/* A session that only serves asks no model, so it needs no approval of one. */
static bool is_unused(const kb_search_request *request, const kb_option *option)
{
    return request->only_serves &&
           (option == &kb_option_model || kb_options_include(kb_llm_options, option));
}

/* The command line overrides the session's settings, which override config.ini. */
static int inherit_settings(kb_search *search, kb_error *err)
{
    const kb_search_request *request = search->request;
    bool has_new_time = kb_settings_find(&search->settings, kb_option_time.name);
    kb_option_list options = kb_option_list_make(NULL);
    int status = KB_OK;
    const kb_settings *session = &search->saved.state->settings;
    KB_EACH (setting, *session) {
        const kb_option *option = kb_option_find(&options, setting->name);
        if (status == KB_OK && option && option->saved && !is_unused(request, option))
            status = inherit(&search->settings, option, session, request, err);
    }
    kb_model_inherit(&search->settings, request->given, session, request->configured);
    free(options.items);
    /* An earlier run's time budget must not cut short a budget of samples that is given now. */
    if (kb_settings_find(request->given, kb_option_budget.name) && !has_new_time &&
        kb_settings_find(&search->settings, kb_option_time.name))
        kb_settings_set(&search->settings, kb_option_time.name, "0");
    return status;
}

static int fork_session(kb_session **out, const char *path, kb_id from, const kb_search *search,
                        kb_error *err)
{
    kb_saved original;
    int status = kb_saved_read(&original, path, err);
    bool exists = status == KB_OK && from <= KB_LAST_ID(original.state->candidates);
    if (status == KB_OK && !(exists && kb_state_candidate(original.state, from)->source != 0))
        status = kb_fail(err, KB_EINPUT, "%s has no kernel #%d to go on from", path, from);
    if (status == KB_OK) {
        char *new_path = kb_search_new_path(&search->settings, original.task->name);
        status = kb_session_fork(out, new_path, original.session, from, err);
        free(new_path);
    }
    kb_saved_close(&original);
    return status;
}

static int refuse_suite(const char *path, kb_error *err)
{
    if (!kb_is_suite(path))
        return KB_OK;
    return kb_fail(err, KB_EINPUT,
                   "%s is a suite, and its sessions are in %s/searches; to go on with them all: "
                   "kbench-tui %s %s",
                   path, path, kb_is_captured_folder(path) ? "optimize" : "suite",
                   kb_shell_path(path).text);
}

static int refuse_vacant(const char *path, kb_error *err)
{
    kb_error holder;
    if (!kb_path_exists(path) || !kb_session_is_vacant(path) ||
        kb_session_probe(path, &holder) != KB_OK)
        return KB_OK;
    return kb_fail(err, KB_EINPUT,
                   "%s is not a session yet, since no run has saved anything in it; start one "
                   "there with: kbench-tui run TASK --session %s",
                   path, kb_shell_path(path).text);
}

int kb_search_reopen(kb_search *search, kb_error *err)
{
    kb_id from = search->request->from;
    char *path = kb_saved_locate(search->request->session);
    kb_session *session = NULL;
    int status = refuse_suite(path, err);
    if (status == KB_OK)
        status = refuse_vacant(path, err);
    if (status == KB_OK)
        status = from != KB_NONE ? fork_session(&session, path, from, search, err)
                                 : take_over(&session, path, search, err);
    free(path);
    if (status != KB_OK)
        return status;
    kb_search_attach(search, session);
    status = kb_saved_load(&search->saved, kb_engine_restore, search->engine, err);
    return status == KB_OK ? inherit_settings(search, err) : status;
}
