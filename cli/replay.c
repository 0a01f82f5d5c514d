/* `replay` plays a saved session back on the screen, and forks it where the user asks. */
#include "app/stop.h"
#include "cli/screen.h"
#include "core/options.h"

static int record(const kb_event *event, void *payload, kb_error *err)
{
    (void)err;
    kb_event_list *recording = payload;
    KB_PUSH(*recording, kb_event_clone(event));
    return KB_OK;
}

static int play(kb_id *forked, const kb_invocation *invocation, kb_error *err)
{
    kb_saved saved = {0};
    kb_event_list recording = {0};
    int status = kb_tui_check(&invocation->settings, err);
    if (status == KB_OK)
        status = kb_saved_open(&saved, invocation->operands.items[0], err);
    if (status == KB_OK)
        status = kb_saved_load(&saved, record, &recording, err);
    if (status == KB_OK) {
        kb_shown_session shown = {&saved, &invocation->settings,
                                  .commands = kb_commands_new(&saved, NULL),
                                  .stop_descriptor = kb_stop_descriptor()};
        kb_tui_session screen = kb_screen_session(&shown);
        screen.replay = &recording;
        screen.is_lesson = kb_is_lesson(invocation->operands.items[0]);
        screen.forked = forked;
        kb_tui_ending ending;
        status = kb_tui_run(&ending, &screen, err);
        kb_commands_free(screen.commands);
    }
    KB_EACH (event, recording)
        free(*event);
    free(recording.items);
    kb_saved_close(&saved);
    return status;
}

/* The fork takes this machine's device, asks no model and searches no further, so that it costs
 * nothing and waits for the user's edits. */
static int fork_at(kb_id candidate, const kb_invocation *invocation, kb_error *err)
{
    kb_words words = {0};
    KB_PUSH(words, kb_strdup("resume"));
    KB_PUSH(words, kb_format("--from=%d", candidate));
    KB_PUSH(words,
            kb_format("--device=%s", kb_setting_string(&invocation->settings, &kb_option_device)));
    KB_PUSH(words, kb_strdup("--model=none"));
    KB_PUSH(words, kb_strdup("--budget=0"));
    KB_EACH (setting, invocation->given)
        KB_PUSH(words, kb_format("--%s=%s", setting->name, setting->value));
    KB_PUSH(words, kb_strdup("--"));
    KB_PUSH(words, kb_strdup(invocation->operands.items[0]));
    int status = kb_cli_dispatch((int)words.count, (const char *const *)words.items, err);
    kb_words_free(&words);
    return status;
}

static int replay(const kb_invocation *invocation, kb_error *err)
{
    kb_id forked = KB_NONE;
    int status = play(&forked, invocation, err);
    return status == KB_OK && forked != KB_NONE ? fork_at(forked, invocation, err) : status;
}

const kb_subcommand kb_subcommand_replay = {
    .name = "replay",
    .operands = "SESSION",
    .about = "play a session or a recording back on the screen, with no GPU or model",
    .example = "replay demo --theme high-contrast",
    .groups = KB_GROUP_SCREEN,
    .run = replay,
};
