/* The actions that steer the search, and the answers to their commands. An
 * action only says that work has begun. What came of it is said when the answer arrives. */
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "core/options.h"
#include "core/session/cause.h"
#include "spec/kernel/source.h"
#include "tui/ui.h"

/* Takes over `success`, the message for when the command has been carried out. */
static void send_command(kb_ui *ui, kb_command command, char *success)
{
    kb_commands *commands = ui->session->commands;
    kb_sent_command sent = {.ticket = commands->send(commands, &command)};
    sent.success = success;
    KB_PUSH(ui->unanswered, sent);
}

static void report_verdict(kb_ui *ui, kb_id candidate)
{
    const kb_state *state = ui->state;
    const kb_candidate *row = kb_state_candidate(state, candidate);
    char *message = kb_texts_get(ui->session->texts, kb_verdict_of(state, candidate)->message);
    double gain = kb_state_candidate(state, row->parent)->time_us / row->time_us;
    kb_label against_parent = {""};
    if (row->parent != KB_START && isfinite(gain))
        against_parent =
            kb_label_format(", %s that of #%d", kb_label_speedup(gain).text, row->parent);
    if (kb_has_failed(row))
        kb_ui_say(ui, KB_ROLE_BAD, "#%d failed (%s); to fix it, press %s: %.*s", candidate,
                  kb_status_names[row->status], kb_ui_key(ui, "edit").text,
                  KB_SPAN_ARGS(kb_main_error_line(message)));
    else if (row->status == KB_STATUS_OK)
        kb_ui_say(ui, KB_ROLE_GOOD, "#%d is correct: %s%s, %s the start's speed%s.", candidate,
                  kb_label_time(row->time_us).text, kb_time_note(state),
                  kb_label_speedup(kb_state_speedup(state, candidate)).text, against_parent.text);
    free(message);
}

static void show_answer(kb_ui *ui, const kb_answer *answer, const char *success)
{
    if (answer->has_failed && answer->candidate != KB_NONE)
        kb_ui_say(ui, KB_ROLE_WARNING, "#%d: %s", answer->candidate, answer->text);
    else if (answer->has_failed)
        kb_ui_say(ui, KB_ROLE_WARNING, "%s", answer->text);
    else if (answer->kind == KB_COMMAND_SUBMIT || answer->kind == KB_COMMAND_RETIME)
        report_verdict(ui, answer->candidate);
    else if (answer->kind == KB_COMMAND_APPLY)
        kb_ui_say(ui, KB_ROLE_TEXT, "%s", answer->text);
    else if (success)
        kb_ui_say(ui, *answer->text ? KB_ROLE_WARNING : KB_ROLE_TEXT, "%s %s", success,
                  answer->text);

    /* An open dialog is about the present selection, which therefore has to stay. */
    if (answer->kind == KB_COMMAND_SUBMIT && !kb_dialog_is_open(&ui->dialog))
        kb_ui_select(ui, answer->candidate);
}

/* Forgets a command that has been answered. The caller frees the message that this returns. */
static char *take_success(kb_ui *ui, uint64_t ticket)
{
    KB_EACH (sent, ui->unanswered) {
        if (sent->ticket != ticket)
            continue;
        char *success = sent->success;
        sent->success = NULL;
        *sent = ui->unanswered.items[--ui->unanswered.count];
        return success;
    }
    return NULL;
}

bool kb_ui_take_answers(kb_ui *ui)
{
    size_t waiting = ui->unanswered.count;
    kb_answers *answers = ui->session->commands->answers;
    for (kb_answer *answer; (answer = kb_answers_take(answers, ui->state->seq));) {
        char *success = take_success(ui, answer->ticket);
        show_answer(ui, answer, success);
        free(success);
        kb_answer_free(answer);
    }
    return ui->unanswered.count < waiting;
}

void kb_submit(kb_ui *ui, const char *source, kb_id parent)
{
    if (kb_span_trim(kb_span_of(source)).size == 0) {
        kb_ui_say(ui, KB_ROLE_WARNING, "The file is empty, so nothing was added.");
        return;
    }
    send_command(ui, (kb_command){KB_COMMAND_SUBMIT, .candidate = parent, .text = source}, NULL);
    kb_ui_say(ui, KB_ROLE_TEXT, "Evaluating your kernel as a child of #%d…", parent);
}

static const kb_candidate *selection(const kb_ui *ui)
{
    return kb_state_candidate(ui->state, ui->selected);
}

bool kb_ui_is_paused(const kb_ui *ui)
{
    if (ui->player)
        return !kb_player_is_playing(ui->player);
    return ui->state->mode != KB_MODE_RUNNING || ui->state->phase == KB_PHASE_BLOCKED;
}

void kb_do_pause(kb_ui *ui, KB_UNUSED const char *argument)
{
    kb_mode mode = kb_ui_is_paused(ui) ? KB_MODE_RUNNING : KB_MODE_PAUSED;
    if (ui->player)
        kb_player_toggle(ui);
    else
        send_command(ui, (kb_command){KB_COMMAND_SET_MODE, .mode = mode}, NULL);
}

/* Returns the chain that the argument names, or else the selected one. If there is no such chain,
 * tells the user and returns KB_NONE. */
static kb_id chosen_chain(kb_ui *ui, const char *argument)
{
    kb_label selected = kb_label_format("%d", ui->chain);
    kb_id count = KB_LAST_ID(ui->state->chains);
    return kb_ui_read_id(ui, argument ? argument : selected.text, "chain", count);
}

void kb_do_step(kb_ui *ui, const char *argument)
{
    if (ui->player) {
        kb_player_step(ui, 1);
        return;
    }
    kb_id chain = argument ? chosen_chain(ui, argument) : KB_NONE;
    if (!argument || chain != KB_NONE)
        send_command(ui, (kb_command){KB_COMMAND_STEP, .chain = chain}, NULL);
}

static void set_chain_mode(kb_ui *ui, kb_id chain, kb_mode mode)
{
    if (chain == KB_NONE)
        return;
    char *success = mode == KB_MODE_RUNNING
                        ? kb_format("Chain %d continues.", chain)
                        : kb_format("Chain %d is %s after this step. Press %s to continue it.",
                                    chain, kb_mode_names[mode], kb_ui_key(ui, "pause-chain").text);
    send_command(ui, (kb_command){KB_COMMAND_SET_MODE, .chain = chain, .mode = mode}, success);
}

void kb_do_pause_chain(kb_ui *ui, const char *argument)
{
    kb_id chain = chosen_chain(ui, argument);
    bool runs = kb_state_chain(ui->state, chain)->mode == KB_MODE_RUNNING;
    set_chain_mode(ui, chain, runs ? KB_MODE_PAUSED : KB_MODE_RUNNING);
}

void kb_do_stop_chain(kb_ui *ui, const char *argument)
{
    set_chain_mode(ui, chosen_chain(ui, argument), KB_MODE_STOPPED);
}

static int32_t default_extra_samples(const kb_ui *ui)
{
    const int64_t steps = 4;
    int64_t samples = kb_setting_integer(ui->session->settings, &kb_option_samples);
    return (int32_t)(steps * samples * KB_MAX(KB_LAST_ID(ui->state->chains), 1));
}

void kb_do_extend(kb_ui *ui, const char *argument)
{
    if (!argument) {
        kb_label label = kb_label_format("How many more samples? [%d] ", default_extra_samples(ui));
        kb_dialog_ask(&ui->dialog, &(kb_question){.label = label, .run = kb_do_extend});
        return;
    }
    char *end;
    long amount = strtol(argument, &end, 10);
    amount = *argument ? amount : default_extra_samples(ui);
    if (*end || amount < 1 || amount > (long)kb_option_budget.most) {
        kb_ui_say(ui, KB_ROLE_WARNING, "'%s' is not a number of samples, such as 64.", argument);
        return;
    }
    send_command(ui, (kb_command){KB_COMMAND_EXTEND, .amount = (int32_t)amount},
                 kb_format("The budget has grown by %ld.", amount));
}

static void ask_for_hint(kb_ui *ui)
{
    const kb_note_event *note = kb_state_note(ui->state, KB_NONE, KB_TOPIC_HINT);
    char *hint = kb_texts_get(ui->session->texts, note ? note->text : 0);
    kb_dialog_ask(&ui->dialog, &(kb_question){.label = {"Hint: "},
                                              .run = kb_do_hint,
                                              .text = hint,
                                              .advice = "leave it empty for no hint"});
    free(hint);
}

void kb_do_hint(kb_ui *ui, const char *argument)
{
    if (!argument) {
        ask_for_hint(ui);
        return;
    }
    send_command(ui, (kb_command){KB_COMMAND_HINT, .text = argument},
                 kb_format("Later prompts will carry %s hint.", *argument ? "this" : "no"));
}

void kb_do_direct(kb_ui *ui, const char *argument)
{
    const kb_state *state = ui->state;
    if (!argument) {
        ui->follows_best = false; /* A new best would select its own chain while the user types. */
        kb_dialog_ask(&ui->dialog,
                      &(kb_question){.label = kb_label_format("To chain %d: ", ui->chain),
                                     .run = kb_do_direct,
                                     .advice = "a direction or a question"});
        return;
    }
    char *success;
    if (!*argument)
        success = kb_format("Chain %d has no direction from you.", ui->chain);
    else if (state->spent >= state->budget)
        success =
            kb_format("Chain %d will follow this if it gets a step. Press %s for more budget.",
                      ui->chain, kb_ui_key(ui, "extend").text);
    else
        success = kb_format("Chain %d follows this in its next step.", ui->chain);
    send_command(ui, (kb_command){KB_COMMAND_HINT, .chain = ui->chain, .text = argument}, success);
}

/* Each choice holds its candidate's number, since the best may change before the user answers. */
static void ask_to_restart(kb_ui *ui)
{
    kb_id best = ui->state->best != KB_NONE ? ui->state->best : KB_START;
    kb_question question = {
        .label = {"Restart every chain from one kernel? All candidates are kept."},
        .run = kb_do_restart,
        .choices = {{'y', kb_label_format("from the best, #%d", best), best}},
    };
    if (ui->selected != best && kb_candidate_is_usable(selection(ui)))
        question.choices[1] = (kb_dialog_choice){
            's', kb_label_format("from the selection, #%d", ui->selected), ui->selected};
    kb_dialog_ask(&ui->dialog, &question);
}

void kb_do_restart(kb_ui *ui, const char *argument)
{
    if (!argument) {
        ask_to_restart(ui);
        return;
    }
    kb_id from = kb_ui_read_id(ui, argument, "candidate", KB_LAST_ID(ui->state->candidates));
    if (from == KB_NONE)
        return;
    send_command(ui, (kb_command){KB_COMMAND_RESTART, .candidate = from},
                 kb_format("Every chain starts again from #%d.", from));
}

void kb_do_device(kb_ui *ui, const char *argument)
{
    if (!argument) {
        kb_windows_show(&ui->windows, kb_view_named("device"));
    } else if (*argument) {
        send_command(ui, (kb_command){KB_COMMAND_DEVICE, .text = argument},
                     kb_format("The search now runs on %s.", argument));
        kb_ui_say(ui, KB_ROLE_TEXT, "Opening %s…", argument);
    }
}

/* A kernel of the user's that failed is only a draft, so the next attempt gets the same parent. */
static kb_id parent_for_user(const kb_ui *ui)
{
    const kb_candidate *selected = selection(ui);
    bool is_draft = selected->origin == KB_ORIGIN_USER && kb_has_failed(selected);
    return is_draft ? selected->parent : selected->id;
}

static char *with_home(const char *path)
{
    const char *home = getenv("HOME");
    return home && strncmp(path, "~/", 2) == 0 ? kb_path_join(home, path + 2) : kb_strdup(path);
}

void kb_do_import(kb_ui *ui, const char *argument)
{
    if (!argument || !*argument) {
        kb_ui_select(ui, ui->selected);
        kb_label label = kb_label_format("Import as a child of #%d: ", parent_for_user(ui));
        kb_dialog_ask(
            &ui->dialog,
            &(kb_question){.label = label, .run = kb_do_import, .complete = kb_complete_path});
        return;
    }
    char *path = with_home(argument);
    char *source = NULL;
    kb_error err;
    if (kb_file_read_text(&source, path, &err) == KB_OK)
        kb_submit(ui, source, parent_for_user(ui));
    else
        kb_ui_say(ui, KB_ROLE_WARNING, "%s", err.message);
    free(source);
    free(path);
}

void kb_do_edit(kb_ui *ui, KB_UNUSED const char *argument)
{
    if (selection(ui)->source == 0)
        kb_ui_say(ui, KB_ROLE_WARNING, "#%d has no source to edit.", ui->selected);
    else
        kb_editor_open(ui, ui->selected, parent_for_user(ui));
}

void kb_do_pin(kb_ui *ui, KB_UNUSED const char *argument)
{
    bool is_set = !selection(ui)->pinned;
    send_command(
        ui, (kb_command){KB_COMMAND_PIN, .candidate = ui->selected, .is_set = is_set},
        kb_format("#%d is %s.", ui->selected,
                  is_set ? "pinned: it is always offered as a parent" : "no longer pinned"));
}

void kb_do_ban(kb_ui *ui, KB_UNUSED const char *argument)
{
    bool is_set = !selection(ui)->ban_mark;
    /* Stop following the best, so that the selection stays and the same key can lift the ban. */
    kb_ui_select(ui, ui->selected);
    char *success = is_set ? kb_format("#%d and its descendants are banned. Press %s to undo that.",
                                       ui->selected, kb_ui_key(ui, "ban").text)
                           : kb_format("The ban on #%d is lifted.", ui->selected);
    send_command(ui, (kb_command){KB_COMMAND_BAN, .candidate = ui->selected, .is_set = is_set},
                 success);
}

static void start_work(kb_ui *ui, kb_command_kind kind, const char *doing, char *success)
{
    send_command(ui, (kb_command){kind, .candidate = ui->selected}, success);
    kb_ui_say(ui, KB_ROLE_TEXT, "%s #%d…", doing, ui->selected);
}

void kb_do_retime(kb_ui *ui, KB_UNUSED const char *argument)
{
    start_work(ui, KB_COMMAND_RETIME, "Timing", NULL);
}

void kb_do_profile(kb_ui *ui, KB_UNUSED const char *argument)
{
    start_work(ui, KB_COMMAND_INSPECT, "Profiling",
               kb_format("#%d is profiled. Press %s for its lines, or %s for its assembly.",
                         ui->selected, kb_ui_key(ui, "lines").text,
                         kb_ui_key(ui, "candidate").text));
}

void kb_do_tune(kb_ui *ui, KB_UNUSED const char *argument)
{
    start_work(ui, KB_COMMAND_TUNE, "Tuning",
               kb_format("#%d is tuned. Press %s to compare its configurations.", ui->selected,
                         kb_ui_key(ui, "tuning").text));
}

/* This may replace the file, since the user has been asked if it exists. */
static void write_export(kb_ui *ui, const char *path)
{
    kb_command export = {KB_COMMAND_EXPORT, .candidate = ui->selected, .text = path,
                         .is_set = true};
    send_command(ui, export, kb_format("Wrote #%d to %s.", ui->selected, path));
}

static void ask_where_to_export(kb_ui *ui)
{
    const kb_task *task = ui->session->task;
    kb_label name = kb_label_format("%s-%d%s", task->name, ui->selected,
                                    strrchr(kb_kernel_file_name(task->start.is_python), '.'));
    kb_ui_select(ui, ui->selected);
    kb_dialog_ask(&ui->dialog,
                  &(kb_question){.label = kb_label_format("Export #%d to: ", ui->selected),
                                 .run = kb_do_export,
                                 .text = name.text,
                                 .advice = "the extension sets the format: .cu .py .patch .html",
                                 .complete = kb_complete_path});
}

void kb_do_export(kb_ui *ui, const char *argument)
{
    char *path = with_home(argument ? argument : "");
    if (!*path)
        ask_where_to_export(ui);
    else if (!kb_path_exists(path))
        write_export(ui, path);
    else
        kb_dialog_ask(&ui->dialog,
                      &(kb_question){.label = kb_label_format("Replace %s?", kb_path_name(path)),
                                     .run = write_export,
                                     .text = path,
                                     .choices = {{.key = 'y', .meaning = {"replace it"}}}});
    free(path);
}

static void ask_to_apply(kb_ui *ui)
{
    kb_question question = {
        .label = {"Change your own source files?"},
        .run = kb_do_apply,
        .text = "undo",
        .choices = {{'y', kb_label_format("put #%d in", ui->selected), ui->selected},
                    {'u', {"undo the last apply"}}},
    };
    kb_dialog_ask(&ui->dialog, &question);
}

void kb_do_apply(kb_ui *ui, const char *argument)
{
    if (!argument) {
        ask_to_apply(ui);
        return;
    }
    kb_command apply = {KB_COMMAND_APPLY, .is_set = strcmp(argument, "undo") == 0};
    if (!apply.is_set)
        apply.candidate =
            kb_ui_read_id(ui, argument, "candidate", KB_LAST_ID(ui->state->candidates));
    if (apply.is_set || apply.candidate != KB_NONE)
        send_command(ui, apply, NULL);
}
