/* The scratch programs that agents run on the device. A probe is no candidate, so the session keeps
 * nothing of it but a line in the log. */
#include "core/engine/internal.h"

typedef struct kb_probe {
    kb_command command; /* Its text is the probe's own copy. */
    uint64_t job;       /* The job's ticket. */
    bool is_sent;
    uint64_t device; /* The ticket of the device that the job was sent to. */
} probe;

void kb_probes_add(kb_engine *engine, const kb_command *command)
{
    probe added = {.command = *command};
    added.command.text = kb_strdup(command->text);
    KB_PUSH(engine->probes, added);
    kb_search_log(engine, KB_LOG_INFO, "%s runs a probe", command->author.text);
}

/* A probe is sent again if its device has been left, since that dropped the job. */
void kb_probes_dispatch(kb_engine *engine)
{
    const kb_devices *devices = &engine->devices;
    if (engine->failure.code != KB_OK)
        kb_probes_fail(engine, engine->failure.message);
    KB_EACH (each, engine->probes) {
        if (!devices->evaluator || (each->is_sent && each->device == devices->ticket))
            continue;
        *each = (probe){each->command, ++engine->last_ticket, true, devices->ticket};
        kb_job job = {
            .ticket = each->job,
            .kind = KB_JOB_PROBE,
            .urgent = true,
            .source = each->command.text,
            .config = "",
            .is_from_agent = true,
        };
        devices->evaluator->submit(devices->evaluator, &job);
    }
}

static void finish(kb_engine *engine, probe *ended, bool has_failed, const char *text)
{
    kb_command_answer(&ended->command, (kb_answer){.has_failed = has_failed, .text = (char *)text});
    free((char *)ended->command.text);
    *ended = engine->probes.items[--engine->probes.count];
}

bool kb_probes_handle(kb_engine *engine, const kb_message *message)
{
    KB_EACH (each, engine->probes) {
        if (!each->is_sent || each->job != message->ticket)
            continue;
        if (message->kind == KB_MESSAGE_DEVICE_FAILED) {
            finish(engine, each, true, message->text);
        } else if (message->kind == KB_MESSAGE_RESULT) {
            const kb_report *report = &message->result->report;
            finish(engine, each, report->verdict.status != KB_STATUS_OK, report->message);
        }
        return true;
    }
    return false;
}

void kb_probes_fail(kb_engine *engine, const char *reason)
{
    while (engine->probes.count > 0)
        finish(engine, &engine->probes.items[0], true, reason);
}
