/* The table of actions, and the actions that only change what the screen shows. */
#include "tui/actions/actions.h"

#include <string.h>

#include "tui/ui.h"

static void do_zoom(kb_ui *ui, KB_UNUSED const char *argument)
{
    if (!kb_windows_close(&ui->windows))
        kb_windows_push(&ui->windows, kb_windows_focus(&ui->windows));
}

static void do_next_pane(kb_ui *ui, KB_UNUSED const char *argument)
{
    kb_windows_cycle(&ui->windows, 1);
}

static void do_previous_pane(kb_ui *ui, KB_UNUSED const char *argument)
{
    kb_windows_cycle(&ui->windows, -1);
}

static void do_best(kb_ui *ui, KB_UNUSED const char *argument)
{
    kb_ui_follow_best(ui);
}

static void do_parent(kb_ui *ui, KB_UNUSED const char *argument)
{
    kb_ui_select(ui, kb_state_candidate(ui->state, ui->selected)->parent);
}

static void do_select(kb_ui *ui, const char *argument)
{
    kb_id count = KB_LAST_ID(ui->state->candidates);
    if (argument)
        kb_ui_select(ui, kb_ui_read_id(ui, argument, "candidate", count));
    else
        kb_dialog_ask(&ui->dialog, &(kb_question){.label = {"Select #"}, .run = do_select});
}

/* Selects the next candidate by number that passes the filter, and wraps around at the ends. */
static void select_match(kb_ui *ui, int direction)
{
    const bool *passes = kb_ui_passes(ui);
    kb_id count = KB_LAST_ID(ui->state->candidates);
    for (kb_id distance = 1; distance <= count; distance++) {
        kb_id id = (ui->selected - 1 + direction * distance + count) % count + 1;
        if (!passes || passes[id]) {
            kb_ui_select(ui, id);
            return;
        }
    }
    kb_ui_say(ui, KB_ROLE_WARNING, "No candidate matches the filter.");
}

static void do_filter(kb_ui *ui, const char *argument)
{
    if (!argument) {
        kb_dialog_ask(&ui->dialog,
                      &(kb_question){
                          .label = {"Filter: "},
                          .run = do_filter,
                          .text = ui->filter.words,
                          .advice = "for example: ok failed user pinned chain:2 <90us VEC=4",
                      });
        return;
    }
    free(ui->filter.words);
    ui->filter.words = *argument ? kb_strdup(argument) : NULL;
    kb_ui_refilter(ui);
    const bool *passes = kb_ui_passes(ui);
    if (passes && !passes[ui->selected])
        select_match(ui, 1);
}

static void do_next(kb_ui *ui, KB_UNUSED const char *argument)
{
    select_match(ui, 1);
}

static void do_previous(kb_ui *ui, KB_UNUSED const char *argument)
{
    select_match(ui, -1);
}

static void do_against(kb_ui *ui, const char *argument)
{
    int count = ui->marked != KB_NONE ? KB_AGAINST_COUNT : KB_AGAINST_MARK;
    int chosen = ((int)ui->against + 1) % count;
    kb_error err;
    if (argument && kb_name_choose(&chosen, kb_span_of(argument), kb_against_names, (size_t)count,
                                   "candidate to diff against", &err) != KB_OK)
        kb_ui_say(ui, KB_ROLE_WARNING, "%s", err.message);
    else
        ui->against = (kb_against)chosen;
}

static void do_mark(kb_ui *ui, KB_UNUSED const char *argument)
{
    ui->marked = ui->marked == ui->selected ? KB_NONE : ui->selected;
    ui->against = ui->marked != KB_NONE ? KB_AGAINST_MARK : KB_AGAINST_PARENT;
    if (ui->marked != KB_NONE)
        kb_ui_say(ui, KB_ROLE_TEXT, "#%d is marked. Select another to see their diff.", ui->marked);
}

static void do_split(kb_ui *ui, KB_UNUSED const char *argument)
{
    ui->flips_split = !ui->flips_split;
}

static void do_quit(kb_ui *ui, KB_UNUSED const char *argument)
{
    ui->is_over = true;
}

static void complete_action(kb_words *out, const char *typed)
{
    for (size_t i = 0; i < kb_action_count; i++) {
        if (kb_span_starts(kb_span_of(kb_actions[i].name), typed))
            KB_PUSH(*out, kb_strdup(kb_actions[i].name));
    }
}

static void do_command(kb_ui *ui, const char *argument)
{
    if (!argument) {
        kb_dialog_ask(&ui->dialog, &(kb_question){.label = {":"},
                                                  .run = do_command,
                                                  .complete = complete_action,
                                                  .advice = "for example: extend 64, theme light"});
        return;
    }
    const char *start = argument + strspn(argument, " ");
    kb_span name = {start, strcspn(start, " ")};
    char *rest = kb_span_dup(kb_span_trim(kb_span_of(start + name.size)));
    const kb_action *action;
    kb_error err;
    if (kb_action_choose(&action, name, &err) == KB_OK)
        kb_action_perform(action, ui, *rest ? rest : NULL);
    else if (kb_span_is(name, "q"))
        do_quit(ui, NULL);
    else if (name.size > 0)
        kb_ui_say(ui, KB_ROLE_WARNING, "%s", err.message);
    free(rest);
}

static void do_theme(kb_ui *ui, const char *argument)
{
    kb_preferences *preferences = &ui->preferences;
    char *name = argument ? kb_strdup(argument) : kb_theme_after(preferences->theme_name.text);
    kb_error err;
    if (kb_preferences_set_theme(preferences, name, &err) == KB_OK)
        kb_ui_say(ui, KB_ROLE_TEXT, "To keep this theme, put 'theme = %s' in config.ini.", name);
    else
        kb_ui_say(ui, KB_ROLE_WARNING, "%s", err.message);
    free(name);
}

static void do_redraw(KB_UNUSED kb_ui *ui, KB_UNUSED const char *argument)
{
    kb_terminal_repaint();
}

static void do_suspend(KB_UNUSED kb_ui *ui, KB_UNUSED const char *argument)
{
    kb_terminal_suspend();
}

static void do_detach(kb_ui *ui, KB_UNUSED const char *argument)
{
    ui->is_over = true;
    ui->ending = KB_TUI_DETACH;
}

static void do_fork(kb_ui *ui, KB_UNUSED const char *argument)
{
    const kb_candidate *selected = kb_state_candidate(ui->state, ui->selected);
    if (selected->source == 0 || selected->status == KB_STATUS_PENDING) {
        kb_ui_say(ui, KB_ROLE_WARNING, "Only a kernel that has a verdict can be forked.");
        return;
    }
    *ui->session->forked = ui->selected;
    ui->is_over = true;
}

static void do_cancel(kb_ui *ui, KB_UNUSED const char *argument)
{
    if (kb_windows_close(&ui->windows))
        return;
    kb_filter_clear(&ui->filter);
    kb_ui_refilter(ui);
}

static void do_back(kb_ui *ui, KB_UNUSED const char *argument)
{
    ui->is_over = !kb_windows_close(&ui->windows);
    if (ui->is_over && ui->session->is_nested)
        ui->ending = KB_TUI_BACK;
}

extern const kb_view kb_candidate_view, kb_chains_view, kb_comparison_view, kb_devices_view,
    kb_diff_view, kb_failures_view, kb_heat_view, kb_help_view, kb_histogram_view, kb_lineage_view,
    kb_lines_view, kb_log_view, kb_map_view, kb_roofline_view, kb_versus_view, kb_progress_view,
    kb_table_view, kb_tuning_view;

enum {
    FAR = INT32_MAX / 2, /* More rows than any list has. */
    SELECTION = KB_NEEDS_SELECTION,
    ENGINE = KB_NEEDS_ENGINE,
    PLAYER = KB_NEEDS_PLAYER,
    EITHER = KB_NEEDS_ENGINE_OR_PLAYER,
};

/* clang-format off */
const kb_action kb_actions[] = {
    {"pause", "Space", "Pause or continue", "Steer the search", EITHER, .run = kb_do_pause},
    {"step", "s .", "Take one step, then pause", .needs = EITHER, .run = kb_do_step},
    {"extend", "+", "Add samples to the budget", .needs = ENGINE, .run = kb_do_extend},
    {"hint", "H", "Type a hint for later prompts", .needs = ENGINE, .run = kb_do_hint},
    {"restart", "R", "Restart all chains from the best or selection",
     .needs = ENGINE | SELECTION, .run = kb_do_restart},
    {"device", "d", "Move the search to another device", .needs = ENGINE, .run = kb_do_device,
     .view = &kb_devices_view},
    {"pause-chain", "c", "Pause or continue the selected chain", .needs = ENGINE,
     .run = kb_do_pause_chain},
    {"direct", "!", "Give the selected chain a direction or a question", .needs = ENGINE,
     .run = kb_do_direct},
    {"stop-chain", "C", "Stop the selected chain", .needs = ENGINE, .run = kb_do_stop_chain},
    {"import", "i", "Add a file as a candidate", .needs = ENGINE | SELECTION, .run = kb_do_import},

    {"edit", "e", "Edit it in $VISUAL or $EDITOR", "Act on the selected candidate",
     ENGINE | SELECTION, .run = kb_do_edit},
    {"pin", "p", "Pin it as a parent for every step, or unpin it", .needs = ENGINE | SELECTION,
     .run = kb_do_pin},
    {"ban", "x", "Ban it and its descendants, or lift the ban", .needs = ENGINE | SELECTION,
     .run = kb_do_ban},
    {"retime", "r", "Time it again, against the best", .needs = ENGINE | SELECTION,
     .run = kb_do_retime},
    {"profile", "P", "Profile it and get its assembly", .needs = ENGINE | SELECTION,
     .run = kb_do_profile},
    {"tune", "t", "Try more values of its tunables", .needs = ENGINE | SELECTION,
     .run = kb_do_tune},
    {"export", "w", "Export it to a file", .needs = SELECTION, .run = kb_do_export},
    {"apply", "A", "Put it into your own files, or take it out", .needs = SELECTION,
     .run = kb_do_apply},

    {"chains", "1", "What each chain is doing", "Views", .view = &kb_chains_view},
    {"lineage", "2", "Which candidate came from which", .view = &kb_lineage_view},
    {"histogram", "3", "How the times are spread", .view = &kb_histogram_view},
    {"diff", "4", "What the selection changed", .view = &kb_diff_view},
    {"progress", "5", "How the best has improved over time", .view = &kb_progress_view},
    {"table", "6", "All candidates, sorted", .view = &kb_table_view},
    {"candidate", "7", "Everything about the selection", .view = &kb_candidate_view},
    {"failures", "8", "Failures, by cause", .view = &kb_failures_view},
    {"log", "9", "The session's messages", .view = &kb_log_view},
    {"tuning", "0", "The selection's configurations, compared", .view = &kb_tuning_view},
    {"lines", "L", "What each line of the selection costs, and why", .view = &kb_lines_view},
    {"roofline", "O", "How near the selection is to the device's limits", .view = &kb_roofline_view},
    {"versus", "V", "The findings of two candidates, side by side", .view = &kb_versus_view},
    {"heat", "W", "The selection's times by two tunables", .view = &kb_heat_view},
    {"map", "M", "Each island's fastest kernel of each kind", .view = &kb_map_view},
    {"compare", "=", "The times on each device, side by side", .view = &kb_comparison_view},
    {"zoom", "z", "Fill the screen with this pane, or go back", .run = do_zoom},
    {"next-pane", "Tab", "Go to the next pane", .run = do_next_pane},
    {"previous-pane", "Shift-Tab", "Go to the previous pane", .run = do_previous_pane},

    {"best", "b F", "Select the best, also when it changes", "Select and compare", .run = do_best},
    {"parent", "u", "Select the parent", .needs = SELECTION, .run = do_parent},
    {"select", "Hash", "Select a candidate by its number", .run = do_select},
    {"filter", "/ F4", "Filter the lineage and the table", .run = do_filter},
    {"next", "n", "Select the filter's next match", .run = do_next},
    {"previous", "N", "Select the filter's previous match", .run = do_previous},
    {"against", "a", "Diff against the parent, start, best or mark", .run = do_against},
    {"mark", "m", "Mark the selection, to diff against it", .needs = SELECTION, .run = do_mark},
    {"split", "v", "Switch the diff between one column and two", .run = do_split},
    {"reverse", "o", "Reverse the table's order", .input = {KB_INPUT_REVERSE}},
    {"x-axis", "X", "Change the tunable of the heat map's columns",
     .input = {KB_INPUT_NEXT_CHOICE, 0}},
    {"y-axis", "Y", "Change the tunable of the heat map's rows",
     .input = {KB_INPUT_NEXT_CHOICE, 1}},
    {"size", "Z", "Change the heat map's size or device", .input = {KB_INPUT_NEXT_CHOICE, 2}},

    {"down", "j Down", "One line down", "Move", .input = {KB_INPUT_MOVE, 1}},
    {"up", "k Up", "One line up", .input = {KB_INPUT_MOVE, -1}},
    {"left", "Left h", "Go left, or fold a branch of the lineage",
     .input = {KB_INPUT_SIDEWAYS, -1}},
    {"right", "Right l", "Go right, or unfold a branch", .input = {KB_INPUT_SIDEWAYS, 1}},
    {"page-down", "PgDn Ctrl-F", "A page down", .input = {KB_INPUT_MOVE}, .half_pages = 2},
    {"page-up", "PgUp Ctrl-B", "A page up", .input = {KB_INPUT_MOVE}, .half_pages = -2},
    {"half-down", "Ctrl-D", "Half a page down", .input = {KB_INPUT_MOVE}, .half_pages = 1},
    {"half-up", "Ctrl-U", "Half a page up", .input = {KB_INPUT_MOVE}, .half_pages = -1},
    {"top", "g Home", "To the top", .input = {KB_INPUT_MOVE, -FAR}},
    {"bottom", "G End", "To the bottom", .input = {KB_INPUT_MOVE, FAR}},
    {"open", "Enter", "Open or choose what is selected", .input = {KB_INPUT_OPEN}},

    {"step-back", ",", "Go back one verdict", "Replay", PLAYER, .run = kb_do_step_back},
    {"faster", "]", "Play faster", .needs = PLAYER, .run = kb_do_faster},
    {"slower", "[", "Play slower", .needs = PLAYER, .run = kb_do_slower},
    {"forward", ">", "Skip ahead by a tenth of the replay", .needs = PLAYER, .run = kb_do_forward},
    {"rewind", "<", "Skip back by a tenth of the replay", .needs = PLAYER, .run = kb_do_rewind},
    {"seek", "S", "Go to a percentage, or to a #candidate", .needs = PLAYER, .run = kb_do_seek},
    {"fork", "f", "Go on from the selection in a session of your own",
     .needs = PLAYER | SELECTION, .run = do_fork},

    {"help", "? F1", "List the keys", "Program", .view = &kb_help_view},
    {"command", ":", "Run an action by its name", .run = do_command},
    {"theme", "T", "Switch to the next theme", .run = do_theme},
    {"redraw", "Ctrl-L", "Draw the screen again", .run = do_redraw},
    {"suspend", "Ctrl-Z", "Suspend to the shell", .run = do_suspend},
    {"detach", "D", "Leave, and keep the search running", .needs = ENGINE, .run = do_detach},
    {"cancel", "Esc", "Close the view, or clear the filter", .run = do_cancel},
    {"back", "q", "Close the view, or quit from the dashboard", .run = do_back},
    {"quit", "Q Ctrl-C F10", "Save and quit", .run = do_quit},
};
/* clang-format on */

const size_t kb_action_count = KB_COUNT(kb_actions);

const kb_action *kb_action_find(kb_span name)
{
    for (size_t i = 0; i < kb_action_count; i++) {
        if (kb_span_is_nocase(name, kb_actions[i].name))
            return &kb_actions[i];
    }
    return NULL;
}

int kb_action_choose(const kb_action **out, kb_span name, kb_error *err)
{
    *out = kb_action_find(name);
    if (*out)
        return KB_OK;
    kb_speller speller = {.word = name};
    for (size_t i = 0; i < kb_action_count; i++)
        kb_speller_offer(&speller, kb_actions[i].name);
    return kb_fail(err, KB_EINPUT, "unknown action '%.*s'%s", KB_SPAN_ARGS(name),
                   speller.nearest ? kb_speller_hint(&speller).text : "; the help lists them");
}

const kb_view *kb_view_named(const char *name)
{
    return kb_action_find(kb_span_of(name))->view;
}

const kb_action *kb_action_of_view(const kb_view *view)
{
    const kb_action *action = kb_actions;
    while (action->view != view)
        action++;
    return action;
}

const char *kb_action_why_unavailable(const kb_action *action, const kb_ui *ui)
{
    bool has_engine = ui->session->commands->is_live;
    if ((action->needs & ENGINE) && ui->player)
        return "A replay cannot be steered. Fork it, or resume the session, for that.";
    if ((action->needs & (ENGINE | EITHER)) && !has_engine && !ui->player)
        return "The search is not running here, so it cannot be steered.";
    if ((action->needs & PLAYER) && !ui->player)
        return "That works only in a replay.";
    if ((action->needs & SELECTION) && ui->selected == KB_NONE)
        return "There is no candidate yet.";
    return NULL;
}

void kb_action_perform(const kb_action *action, kb_ui *ui, const char *argument)
{
    const char *obstacle = kb_action_why_unavailable(action, ui);
    if (obstacle) {
        kb_ui_say(ui, KB_ROLE_WARNING, "%s", obstacle);
    } else if (action->run) {
        action->run(ui, argument);
    } else if (action->view) {
        kb_windows_show(&ui->windows, action->view);
    } else {
        kb_input input = action->input;
        input.amount += action->half_pages * KB_MAX(kb_windows_page(&ui->windows), 2) / 2;
        kb_windows_send(ui, &input);
    }
}
