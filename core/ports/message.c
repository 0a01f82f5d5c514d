/* Making and freeing the messages of the engine's inbox. */
#include "core/ports/message.h"

static const kb_field reply_fields[] = {
    KB_FIELD(kb_reply, text, STRING),
    KB_FIELD(kb_reply, reasoning, STRING),
    KB_FIELD(kb_reply, model, STRING),
    KB_FIELD(kb_reply, truncated, BOOL),
    KB_FIELD(kb_reply, input_tokens, REAL),
    KB_FIELD(kb_reply, cached_tokens, REAL),
    KB_FIELD(kb_reply, output_tokens, REAL),
    KB_FIELD(kb_reply, cost, REAL),
    KB_FIELD(kb_reply, refusal, STRING),
    KB_FIELD(kb_reply, is_lost, BOOL),
    KB_FIELD(kb_reply, most_cost, REAL),
    KB_FIELD(kb_reply, failure, STRING),
    {0},
};

void kb_message_free(void *message)
{
    kb_message *self = message;
    free(self->text);
    free(self->reply);
    kb_result_free(self->result);
    free(self->device);
    free(self);
}

static void post(kb_queue *inbox, kb_message message)
{
    kb_queue_push(inbox, kb_memdup(&message, sizeof message));
}

void kb_post_text(kb_queue *inbox, kb_message_kind kind, uint64_t ticket, const char *text)
{
    post(inbox, (kb_message){.kind = kind, .ticket = ticket, .text = kb_strdup(text)});
}

void kb_post_notice(kb_queue *inbox, char *text)
{
    post(inbox, (kb_message){.kind = KB_MESSAGE_NOTICE, .text = text});
}

void kb_post_command(kb_queue *inbox, const kb_command *command)
{
    kb_message message = {.kind = KB_MESSAGE_COMMAND, .command = *command};
    message.text = kb_strdup(command->text ? command->text : "");
    message.command.text = message.text;
    post(inbox, message);
}

void kb_post_reply(kb_queue *inbox, uint64_t ticket, const kb_reply *reply)
{
    kb_reply *copy = kb_record_clone(reply, sizeof *reply, reply_fields);
    post(inbox, (kb_message){.kind = KB_MESSAGE_REPLY, .ticket = ticket, .reply = copy});
}

void kb_post_activity(kb_queue *inbox, uint64_t ticket, kb_activity activity)
{
    post(inbox, (kb_message){.kind = KB_MESSAGE_ACTIVITY, .ticket = ticket, .activity = activity});
}

void kb_post_stall(kb_queue *inbox, uint64_t ticket, const char *cause)
{
    post(inbox, (kb_message){.kind = KB_MESSAGE_ACTIVITY,
                             .ticket = ticket,
                             .activity = KB_ACTIVITY_QUEUED,
                             .text = kb_strdup(cause)});
}

void kb_post_result(kb_queue *inbox, uint64_t ticket, kb_result *result)
{
    post(inbox, (kb_message){.kind = KB_MESSAGE_RESULT, .ticket = ticket, .result = result});
}

void kb_post_move(kb_queue *inbox, uint64_t ticket, const kb_device_facts *device)
{
    kb_device_facts *copy = kb_device_clone(device);
    post(inbox, (kb_message){.kind = KB_MESSAGE_DEVICE_MOVED, .ticket = ticket, .device = copy});
}
