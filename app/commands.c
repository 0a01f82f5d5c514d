/* The one table of commands, which says who carries out each of them. */
#include "app/commands.h"

#include "app/apply/apply.h"
#include "app/export.h"
#include "app/tools/answers.h"
#include "core/ports/message.h"

typedef struct {
    kb_commands port;
    const kb_saved *saved;
    kb_queue *inbox;
    uint64_t last_ticket;
} session_commands;

static void pass_to_engine(const session_commands *self, const kb_command *command);
static void export_candidate(const session_commands *self, const kb_command *command);
static void apply_candidate(const session_commands *self, const kb_command *command);
static void describe_task(const session_commands *self, const kb_command *command);
static void describe_history(const session_commands *self, const kb_command *command);

/* Each `run` sees to it that the command gets exactly one answer. A command with a `tool` is also
 * offered to coding agents. */
static const struct {
    const char *name;
    void (*run)(const session_commands *self, const kb_command *command);
    const kb_tool *tool;
} command_table[] = {
    [KB_COMMAND_SET_MODE] = {"pause", pass_to_engine, NULL},
    [KB_COMMAND_STEP] = {"step", pass_to_engine, NULL},
    [KB_COMMAND_EXTEND] = {"extend", pass_to_engine, NULL},
    [KB_COMMAND_SUBMIT] = {"submit", pass_to_engine, &kb_tool_submit},
    [KB_COMMAND_PIN] = {"pin", pass_to_engine, NULL},
    [KB_COMMAND_BAN] = {"ban", pass_to_engine, NULL},
    [KB_COMMAND_HINT] = {"hint", pass_to_engine, NULL},
    [KB_COMMAND_RESTART] = {"restart", pass_to_engine, NULL},
    [KB_COMMAND_DEVICE] = {"device", pass_to_engine, NULL},
    [KB_COMMAND_RETIME] = {"retime", pass_to_engine, NULL},
    [KB_COMMAND_INSPECT] = {"profile", pass_to_engine, &kb_tool_profile},
    [KB_COMMAND_TUNE] = {"tune", pass_to_engine, NULL},
    [KB_COMMAND_WIND_DOWN] = {"wind-down", pass_to_engine, NULL},
    [KB_COMMAND_EXPORT] = {"export", export_candidate, NULL},
    [KB_COMMAND_APPLY] = {"apply", apply_candidate, NULL},
    [KB_COMMAND_AWAIT] = {"await", pass_to_engine, NULL},
    [KB_COMMAND_PROBE] = {"probe", pass_to_engine, &kb_tool_probe},
    [KB_COMMAND_TASK] = {"task", describe_task, &kb_tool_task},
    [KB_COMMAND_HISTORY] = {"history", describe_history, &kb_tool_history},
};

const kb_tool *kb_commands_tool(size_t index)
{
    for (size_t i = 0; i < KB_COUNT(command_table); i++) {
        if (command_table[i].tool && index-- == 0)
            return command_table[i].tool;
    }
    return NULL;
}

const kb_tool *kb_commands_find_tool(const char *name)
{
    for (size_t i = 0; name && i < KB_COUNT(command_table); i++) {
        if (strcmp(command_table[i].name, name) == 0)
            return command_table[i].tool;
    }
    return NULL;
}

static void pass_to_engine(const session_commands *self, const kb_command *command)
{
    if (self->inbox) {
        kb_post_command(self->inbox, command);
        return;
    }
    kb_label why = kb_label_format("%s needs a running search", command_table[command->kind].name);
    kb_command_answer(
        command,
        (kb_answer){.has_failed = true, .candidate = command->candidate, .text = why.text});
}

static void export_candidate(const session_commands *self, const kb_command *command)
{
    kb_export_request request = {
        .output = command->text,
        .candidate = command->candidate,
        .force = command->is_set,
    };
    kb_buffer notices = {0};
    kb_error err;
    int status = kb_export_prepare(&request, &err);
    if (status == KB_OK)
        status = kb_export_write(&notices, self->saved, &request, &err);
    kb_command_answer(command, (kb_answer){.has_failed = status != KB_OK,
                                           .candidate = command->candidate,
                                           .text = status == KB_OK ? notices.data : err.message});
    kb_buffer_free(&notices);
}

static void apply_candidate(const session_commands *self, const kb_command *command)
{
    kb_apply_request request = {.candidate = command->candidate, .is_undo = command->is_set};
    kb_apply_result result;
    kb_error err;
    int status = kb_apply(&result, self->saved, &request, &err);
    char *outcome = kb_apply_describe(&result, &request);
    char *text = kb_format("%s %s", outcome, kb_buffer_text(&result.notices));
    kb_command_answer(command, (kb_answer){.has_failed = status != KB_OK,
                                           .candidate = command->candidate,
                                           .text = status == KB_OK ? text : err.message});
    free(text);
    free(outcome);
    kb_apply_result_free(&result);
}

static void describe_task(const session_commands *self, const kb_command *command)
{
    char *text;
    kb_error err;
    int status = kb_answer_task(&text, self->saved, &err);
    kb_command_answer(command, (kb_answer){.has_failed = status != KB_OK,
                                           .text = status == KB_OK ? text : err.message});
    free(text);
}

static void describe_history(const session_commands *self, const kb_command *command)
{
    char *text = kb_answer_history(self->saved, command->candidate);
    kb_command_answer(command, (kb_answer){.candidate = command->candidate, .text = text});
    free(text);
}

static uint64_t send_command(kb_commands *port, const kb_command *command)
{
    session_commands *self = (session_commands *)port;
    kb_command sent = *command;
    sent.ticket = ++self->last_ticket;
    sent.answers = port->answers;
    command_table[sent.kind].run(self, &sent);
    return sent.ticket;
}

kb_commands *kb_commands_new(const kb_saved *saved, kb_queue *inbox)
{
    session_commands *self = KB_NEW(session_commands);
    self->port = (kb_commands){send_command, kb_answers_new(), .is_live = inbox != NULL};
    self->saved = saved;
    self->inbox = inbox;
    return &self->port;
}

void kb_commands_free(kb_commands *commands)
{
    if (commands)
        kb_answers_free(commands->answers);
    free(commands);
}
