/* A suite's tasks and options, which of its passes are due, and the settings of each pass. */
#include "app/suite/suite.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/file.h>
#include <unistd.h>

#include "app/options.h"
#include "app/suite/portions.h"
#include "app/trust.h"
#include "base/file.h"
#include "core/options.h"
#include "llm/llm.h"
#include "llm/options.h"
#include "spec/task/bundled.h"
#include "spec/task/variant.h"

#define LEAST_SECONDS 0.001 /* A --time of 0 would mean that there is no time budget. */

const kb_option kb_option_tune_start = {
    .name = "tune-start",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "32",
    .help = "with a model, also tune each start with N configurations, for comparison; 0 turns "
            "that off",
    .most = 1e9,
    .saved = true,
};

int kb_suite_read(kb_suite *out, const char *folder, kb_error *err)
{
    *out = (kb_suite){.lock = -1};
    return kb_manifest_read(&out->manifest, folder, err);
}

void kb_suite_close(kb_suite *suite)
{
    if (suite->lock >= 0)
        close(suite->lock);
    kb_settings_free(&suite->passed);
    kb_settings_free(&suite->settings);
    kb_manifest_free(&suite->manifest);
}

/* A task's path is made absolute, since the suite may be resumed from any folder. */
static char *source_of(const kb_task *task)
{
    if (!task->folder)
        return kb_strdup(task->name);
    char *path = kb_path_absolute(task->path);
    char *source = kb_format("%s%s", path, task->name + strcspn(task->name, ":"));
    free(path);
    return source;
}

static int add_task(kb_manifest *manifest, const char *where, kb_error *err)
{
    kb_task *task;
    if (kb_task_open(&task, where, err) != KB_OK)
        return KB_EINPUT;
    kb_trust_grant_build(task);
    kb_trust_grant_code(task);
    char *source = source_of(task);
    kb_suite_task *known = kb_manifest_find(manifest, task->name);
    int status = KB_OK;
    if (manifest->is_captured && (!known || strcmp(known->source, source) != 0)) {
        free(source);
        kb_task_free(task);
        return kb_fail(err, KB_EINPUT, "%s holds a program's kernels, and %s is not one of them",
                       manifest->folder, where);
    }
    if (!known) {
        KB_PUSH(manifest->tasks, (kb_suite_task){.name = kb_strdup(task->name)});
        known = &manifest->tasks.items[manifest->tasks.count - 1];
    } else if (strcmp(known->source, source) != 0) {
        /* If the known task cannot be opened any more, it has moved, and this is its new place. */
        kb_task *other;
        if (kb_task_open(&other, known->source, err) == KB_OK)
            status = kb_fail(err, KB_EINPUT, "%s and %s are both called %s; rename one",
                             known->source, source, task->name);
        kb_task_free(other);
    }
    free(known->source);
    known->source = source;
    kb_task_free(task);
    return status;
}

static bool is_in_set(const kb_task_info *listing, kb_span set)
{
    return set.size > 0 &&
           (kb_span_is_nocase(set, "all") || kb_span_is_nocase(set, kb_task_info_group(listing)) ||
            kb_span_is_nocase(set, listing->benchmark));
}

static void add_names(kb_words *out, const kb_task_info *listing, kb_variant wanted)
{
    if (wanted.is_large && !listing->has_large)
        return;
    kb_words names = {0};
    kb_task_info_add_names(&names, listing, wanted.is_large);
    for (size_t i = 0; i < names.count; i++) {
        if (!wanted.has_type ||
            (i < listing->types.count && listing->types.items[i] == wanted.type))
            KB_PUSH(*out, kb_strdup(names.items[i]));
    }
    kb_words_free(&names);
}

int kb_suite_choose(kb_suite *suite, const char *word, kb_error *err)
{
    kb_variant wanted;
    kb_span set = kb_variant_split(&wanted, kb_span_of(word));
    kb_catalogue catalogue = kb_catalogue_read();
    kb_words names = {0};
    bool is_set = false;
    KB_EACH (listing, catalogue) {
        if (!is_in_set(listing, set))
            continue;
        is_set = true;
        add_names(&names, listing, wanted);
    }
    kb_catalogue_free(&catalogue);

    int status = is_set ? KB_OK : add_task(&suite->manifest, word, err);
    if (is_set && names.count == 0)
        status = kb_fail(err, KB_EINPUT, "no task of %.*s has the variant '%s'", KB_SPAN_ARGS(set),
                         word + set.size + 1);
    for (size_t i = 0; status == KB_OK && i < names.count; i++)
        status = add_task(&suite->manifest, names.items[i], err);
    kb_words_free(&names);
    return status;
}

static const kb_option *const budgets[] = {
    &kb_option_budget, &kb_option_steps,    &kb_option_samples,
    &kb_option_time,   &kb_option_max_cost, NULL,
};

/* A changed budget may let a finished pass go on. One that failed is tried again in any case. */
static void reopen(kb_manifest *manifest, kb_pass pass)
{
    if (pass == KB_PASS_SEARCH)
        manifest->portions_given = 0;
    KB_EACH (task, manifest->tasks) {
        if (task->statuses[pass] != KB_PASS_STATUS_FAILED)
            task->statuses[pass] = KB_PASS_STATUS_PENDING;
    }
}

int kb_suite_read_search(kb_saved *out, const kb_manifest *manifest, const kb_suite_task *task)
{
    char *path = kb_manifest_session_path(manifest, task, KB_PASS_SEARCH);
    kb_error ignored; /* Running the task will say what is wrong. */
    int status = kb_saved_read(out, path, &ignored);
    free(path);
    return status;
}

/* The manifest does not hold a value that came from a default, a preset or config.ini, so the value
 * is compared with that of the first search that has begun. */
static int check_unchanged(const kb_manifest *manifest, const kb_option *option, const char *value,
                           kb_error *err)
{
    int status = KB_OK;
    bool has_begun = false;
    for (size_t i = 0; !has_begun && i < manifest->tasks.count; i++) {
        kb_saved saved;
        has_begun = kb_suite_read_search(&saved, manifest, &manifest->tasks.items[i]) == KB_OK;
        const char *held =
            has_begun ? kb_settings_find(&saved.state->settings, option->name) : NULL;
        if (held && strcmp(held, value) != 0)
            status = kb_fail(err, KB_EINPUT, "--%s is %s in this suite, and cannot change",
                             option->name, held);
        kb_saved_close(&saved);
    }
    return status;
}

static int record(kb_manifest *manifest, const kb_option *option, const char *value, kb_error *err)
{
    const char *before = kb_settings_find(&manifest->options, option->name);
    bool changes = !before || strcmp(before, value) != 0;
    if (changes && option->fixed && check_unchanged(manifest, option, value, err) != KB_OK)
        return KB_EINPUT;
    if (changes && kb_options_include(budgets, option))
        reopen(manifest, KB_PASS_SEARCH);
    if (changes && option == &kb_option_tune_start)
        reopen(manifest, KB_PASS_TUNING);
    kb_settings_set(&manifest->options, option->name, value);
    return KB_OK;
}

static int check_approved(const kb_settings *settings, const kb_option *option, kb_error *err)
{
    char *approval = kb_model_approval(settings, option);
    int status = kb_trust_check(option, approval, err);
    free(approval);
    return status;
}

/* The manifest may be someone else's, so it can set only the options that a session could, and
 * their values need the same approval. */
static int adopt_option(kb_suite *self, const kb_option *option, const kb_settings *given,
                        const kb_settings *earlier, kb_error *err)
{
    bool is_kept = option->saved || kb_options_include(budgets, option);
    const char *value = kb_settings_find(given, option->name);
    if (value && is_kept && record(&self->manifest, option, value, err) != KB_OK)
        return KB_EINPUT;
    if (!value && is_kept) {
        value = kb_settings_find(earlier, option->name);
        if (value && check_approved(earlier, option, err) != KB_OK)
            return KB_EINPUT;
    }
    return value ? kb_settings_read_value(&self->passed, option, value, err) : KB_OK;
}

/* A change of model may have changed the address, the key or the price, so they are saved again. */
static void keep_and_approve(kb_suite *self, const kb_option *option)
{
    if (!option->saved || !kb_settings_find(&self->passed, option->name))
        return;
    const char *value = kb_settings_find(&self->settings, option->name);
    kb_settings_set(&self->passed, option->name, value);
    kb_settings_set(&self->manifest.options, option->name, value);
    kb_trust_grant_setting(&self->settings, option);
}

static int adopt_options(kb_suite *suite, const kb_settings *as_given, kb_error *err)
{
    kb_settings given = {0};
    kb_settings_merge(&given, as_given);
    kb_search_make_portable(&given);
    kb_settings earlier = {0};
    kb_settings_merge(&earlier, &suite->manifest.options);
    kb_option_list options = kb_option_list_make(NULL);
    int status = adopt_option(suite, &kb_option_tune_start, &given, &earlier, err);
    for (size_t i = 0; status == KB_OK && i < options.count; i++)
        status = adopt_option(suite, options.items[i].option, &given, &earlier, err);
    kb_settings_merge(&suite->settings, suite->configured);
    kb_settings_merge(&suite->settings, &suite->passed);
    kb_model_inherit(&suite->settings, &given, &earlier, suite->configured);
    for (size_t i = 0; status == KB_OK && i < options.count; i++)
        keep_and_approve(suite, options.items[i].option);
    free(options.items);
    kb_settings_free(&earlier);
    kb_settings_free(&given);
    return status;
}

/* A bad strategy or model would fail every task, so it is reported once, before any of them runs.
 */
static int check_search(kb_suite *suite, kb_error *err)
{
    const kb_settings *settings = &suite->settings;
    kb_queue *inbox = kb_queue_new();
    kb_model *model = NULL;
    int status = kb_search_check_model(settings, err);
    if (status == KB_OK)
        status = kb_model_open(&model, settings, inbox, err);
    if (model && model->quote)
        suite->request_dollars =
            model->quote(model, &(kb_request){.role = KB_ROLE_REWRITE, .prompt = ""}).most_cost;
    if (model)
        model->close(model);
    kb_queue_free(inbox, kb_message_free);
    return status;
}

/* A file system without flock() is accepted, since each session still has a lock of its own. */
static int claim_folder(int *lock, const char *folder, kb_error *err)
{
    if (kb_is_session_folder(folder))
        return kb_fail(err, KB_EINPUT, "%s is a session; give the suite a folder of its own",
                       folder);
    if (kb_folder_make(folder, err) != KB_OK)
        return KB_EINPUT;
    *lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (flock(*lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return kb_fail(err, KB_EBUSY, "the suite in %s is running; to look: kbench-tui show %s",
                       folder, kb_shell_path(folder).text);
    return KB_OK;
}

int kb_suite_prepare(kb_suite *suite, const kb_settings *given, const kb_settings *configured,
                     kb_error *err)
{
    suite->configured = configured;
    int status = adopt_options(suite, given, err);
    if (status == KB_OK)
        status = check_search(suite, err);
    if (status == KB_OK)
        status = claim_folder(&suite->lock, suite->manifest.folder, err);
    return status == KB_OK ? kb_manifest_write(&suite->manifest, err) : status;
}

bool kb_suite_has_model(const kb_suite *suite)
{
    return strcmp(kb_setting_string(&suite->settings, &kb_option_model), "none") != 0;
}

/* The requests of a task's search that have no reply yet. The caller frees them. */
static kb_words awaited_by(const kb_suite *suite, const kb_suite_task *task)
{
    kb_saved saved;
    bool is_read = kb_suite_read_search(&saved, &suite->manifest, task) == KB_OK;
    kb_words names = is_read ? kb_replies_awaited(saved.state) : (kb_words){0};
    kb_saved_close(&saved);
    return names;
}

/* A search that waits for replies must not run with no model. It would count as finished with its
 * steps still open, and the suite would never resume it. */
static bool lacks_its_model(const kb_suite *suite, const kb_suite_task *task)
{
    if (kb_suite_has_model(suite))
        return false;
    kb_words names = awaited_by(suite, task);
    bool lacks = names.count > 0;
    kb_words_free(&names);
    return lacks;
}

static bool may_have_replies(const kb_suite *suite, const kb_suite_task *task)
{
    kb_words names = awaited_by(suite, task);
    bool may = names.count == 0 || kb_setting_real(&suite->settings, &kb_option_wait) > 0;
    KB_EACH (name, names)
        may = may || !kb_model_still_waits(&suite->settings, *name);
    kb_words_free(&names);
    return may;
}

bool kb_suite_is_due(const kb_suite *suite, const kb_suite_task *task, kb_pass pass)
{
    if (task->statuses[pass] == KB_PASS_STATUS_FINISHED)
        return false;
    if (pass == KB_PASS_TUNING)
        return kb_suite_has_model(suite) && kb_suite_budget(suite, task, pass) > 0;
    if (lacks_its_model(suite, task))
        return false;
    return task->statuses[pass] != KB_PASS_STATUS_WAITING || may_have_replies(suite, task);
}

bool kb_suite_is_spent(const kb_suite *suite)
{
    KB_EACH (task, suite->manifest.tasks) {
        kb_pass_status status = task->statuses[KB_PASS_SEARCH];
        if (status == KB_PASS_STATUS_PENDING || status == KB_PASS_STATUS_WAITING)
            return false;
    }
    return true;
}

char *kb_suite_describe_wait(const kb_suite *suite)
{
    if (!kb_manifest_is_waiting(&suite->manifest))
        return kb_strdup("");
    if (!kb_suite_has_model(suite))
        return kb_strdup("a task that waits for replies goes on only with a --model\n");
    return kb_format("waiting for %s: answer each NAME.prompt.md by saving the reply beside it as "
                     "NAME.reply.md\n",
                     kb_setting_string(&suite->settings, &kb_option_model));
}

int kb_suite_check_failures(const kb_suite *suite, kb_error *err)
{
    int failed = 0;
    KB_EACH (task, suite->manifest.tasks)
        failed += task->statuses[KB_PASS_SEARCH] == KB_PASS_STATUS_FAILED ||
                  task->statuses[KB_PASS_TUNING] == KB_PASS_STATUS_FAILED;
    if (failed == 0)
        return KB_OK;
    return kb_fail(err, KB_EVENDOR, "%d of the tasks failed; %s/logs says more", failed,
                   suite->manifest.folder);
}

/* What a task's search may spend in all. */
static kb_budgets budgets_of(const kb_suite *suite, const kb_suite_task *task)
{
    const kb_settings *settings = &suite->settings;
    if (suite->manifest.is_captured) {
        /* The manifest may be someone else's, so it cannot allow more than the options do. */
        kb_budgets most = kb_program_budgets(suite);
        return (kb_budgets){fmin(fmin(task->allowed.samples, most.samples), KB_UNLIMITED),
                            fmin(task->allowed.seconds, most.seconds),
                            fmin(task->allowed.dollars, most.dollars)};
    }
    double seconds = kb_setting_real(settings, &kb_option_time);
    return (kb_budgets){
        kb_settings_find(settings, kb_option_budget.name)
            ? kb_setting_real(settings, &kb_option_budget)
            : NAN,
        seconds > 0 ? seconds : NAN,
        kb_setting_real(settings, &kb_option_max_cost) / (double)suite->manifest.tasks.count,
    };
}

/* The owner of a program wants it faster, and has no use for a comparison unless they ask. */
int32_t kb_suite_budget(const kb_suite *suite, const kb_suite_task *task, kb_pass pass)
{
    bool is_captured = suite->manifest.is_captured;
    if (pass == KB_PASS_SEARCH)
        return is_captured ? (int32_t)fmax(budgets_of(suite, task).samples, 0)
                           : kb_engine_budget(NULL, &suite->settings, &suite->passed);
    if (is_captured && !kb_settings_find(&suite->settings, kb_option_tune_start.name))
        return 0;
    return (int32_t)kb_setting_integer(&suite->settings, &kb_option_tune_start);
}

static void set_budget(kb_settings *given, double total, const kb_state *state)
{
    kb_settings_set_number(given, &kb_option_budget, floor(fmax(total - state->made, 0)));
}

/* The suite's budgets are totals, and a search takes them as what it may spend from now on. */
static void give_search_settings(kb_settings *given, const kb_suite *suite,
                                 const kb_suite_task *task, const kb_state *state)
{
    kb_budgets total = budgets_of(suite, task);
    kb_settings_merge(given, &suite->passed);
    if (total.samples < KB_UNLIMITED)
        set_budget(given, total.samples, state);
    if (!isnan(total.seconds))
        kb_settings_set(
            given, kb_option_time.name,
            kb_label_format("%.3f", fmax(total.seconds - state->elapsed, LEAST_SECONDS)).text);
    if (!isnan(total.dollars))
        kb_settings_set(
            given, kb_option_max_cost.name,
            kb_label_format("%.6f", fmax(total.dollars - fmax(state->cost, 0), 0)).text);
}

static void give_tuning_settings(kb_settings *given, const kb_suite *suite,
                                 const kb_suite_task *task, const kb_state *state)
{
    kb_option_list options = kb_option_list_make(NULL);
    KB_EACH (listed, options) {
        const char *value = kb_settings_find(&suite->passed, listed->option->name);
        if (value && listed->group == KB_GROUP_DEVICE)
            kb_settings_set(given, listed->option->name, value);
    }
    free(options.items);
    /* No model is asked, but a far end must still be denied the variables that hold keys. */
    const char *keys = kb_setting_string(&suite->settings, &kb_option_key_env);
    if (keys)
        kb_settings_set(given, kb_option_key_env.name, keys);
    kb_settings_set(given, kb_option_model.name, "none");
    kb_settings_set(given, kb_option_preset.name, "none");
    kb_settings_set(given, kb_option_strategy.name, "tune");
    kb_settings_set(given, kb_option_time.name, "0");
    kb_settings_set(given, kb_option_seed.name,
                    kb_setting_string(&suite->settings, &kb_option_seed));
    set_budget(given, kb_suite_budget(suite, task, KB_PASS_TUNING), state);
}

/* A new search trusts its task as one that the user named. A manifest may be someone else's, so its
 * tasks are checked here first. */
static int check_source(bool *is_foreign, const kb_suite_task *task, kb_error *err)
{
    kb_task *opened;
    int status = kb_task_open(&opened, task->source, err);
    if (status == KB_OK && kb_trust_check_build(opened, err) != KB_OK)
        status = kb_fail(err, KB_EINPUT,
                         "%s has compiler flags that you have not used on this account; if they "
                         "are harmless, name the task on the command line",
                         task->source);
    bool is_bundled = status == KB_OK && !opened->folder;
    *is_foreign = status == KB_OK && !is_bundled && !kb_trust_is_own_task(opened);
    kb_task_free(opened);
    return status;
}

int kb_suite_make_request(kb_search_request *out, kb_settings *given, const kb_suite *suite,
                          const kb_suite_task *task, kb_pass pass, kb_error *err)
{
    char *path = kb_manifest_session_path(&suite->manifest, task, pass);
    bool is_new = kb_session_is_vacant(path);
    kb_saved saved = {0};
    bool is_foreign = false;
    int status = is_new ? check_source(&is_foreign, task, err) : kb_saved_read(&saved, path, err);
    const kb_state *state = is_new ? &(kb_state){0} : saved.state;
    if (status == KB_OK && pass == KB_PASS_TUNING)
        give_tuning_settings(given, suite, task, state);
    else if (status == KB_OK)
        give_search_settings(given, suite, task, state);
    if (is_foreign)
        kb_settings_set(given, kb_option_untrusted.name, "true");
    kb_settings_set(given, kb_option_session.name, path);
    *out = (kb_search_request){
        .task = is_new ? task->source : NULL,
        .session = kb_settings_find(given, kb_option_session.name),
        .given = given,
        .configured = suite->configured,
    };
    kb_saved_close(&saved);
    free(path);
    return status;
}
