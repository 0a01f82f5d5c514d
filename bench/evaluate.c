/* Opens one task once, and evaluates the kernels that bench/faults.py or bench/sim.py sends.
 *
 *     bench-evaluate TASK [OPTION=VALUE]...
 *
 * Every line of input and output is a JSON object. The first output holds the task's start. After
 * that, each {"source", "confirm", "config", "best_us"} is answered with a verdict. Only the source
 * is required. */
#include <stdio.h>
#include <string.h>

#include "app/device.h"
#include "spec/kernel/kernel.h"

static void send_line(cJSON *object)
{
    char *text = cJSON_PrintUnformatted(object);
    puts(text);
    fflush(stdout);
    free(text);
    cJSON_Delete(object);
}

static void send_handshake(const kb_task *task, const kb_device_facts *device)
{
    cJSON *object = cJSON_CreateObject();
    kb_json_add_string(object, "start", task->start.text);
    kb_json_add_string(object, "file", task->start.name);
    kb_json_add_string(object, "device", device->name);
    send_line(object);
}

static void send_verdict(const kb_task *task, const kb_report *report)
{
    cJSON *object = cJSON_CreateObject();
    kb_json_add_string(object, "status", kb_status_names[report->verdict.status]);
    kb_json_add_string(object, "message", report->message ? report->message : "");
    kb_json_add_hash(object, "binary", report->verdict.binary);
    cJSON *times_us = cJSON_AddObjectToObject(object, "times_us");
    KB_EACH (measured, report->measurements) {
        if (measured->samples > 0)
            kb_json_add_number(times_us, task->sizes.items[measured->size].label,
                               measured->time_us);
    }
    kb_json_add_number(object, "registers", report->verdict.registers);
    cJSON_AddItemToObject(object, "details", kb_details_to_json(&report->details));
    send_line(object);
}

static int answer(const cJSON *request, const kb_task *task, kb_evaluator *evaluator,
                  kb_queue *inbox, kb_error *err)
{
    if (!cJSON_IsString(kb_json_get(request, "source")))
        return kb_fail(err, KB_EINPUT, "each line of input must be a JSON object with a source");
    kb_job job = {
        .kind = cJSON_IsTrue(kb_json_get(request, "confirm")) ? KB_JOB_CONFIRM : KB_JOB_EVALUATE,
        .file = KB_KERNEL_FILE,
        .source = kb_json_string(request, "source"),
        .config = kb_json_string(request, "config"),
        .best_us = kb_json_number(request, "best_us"),
    };
    kb_result *result;
    int status = kb_run_job(&result, evaluator, &job, inbox, err);
    if (status == KB_OK)
        send_verdict(task, &result->report);
    kb_result_free(result);
    return status;
}

static int serve(const kb_task *task, const kb_settings *settings, kb_queue *inbox, kb_error *err)
{
    kb_evaluator *evaluator;
    int status = kb_open_device_with_notices(&evaluator, task, settings, inbox, stderr, err);
    if (status != KB_OK)
        return status;
    send_handshake(task, evaluator->device);
    char *line = NULL;
    size_t capacity = 0;
    while (status == KB_OK && getline(&line, &capacity, stdin) > 0) {
        cJSON *request = cJSON_Parse(line);
        status = answer(request, task, evaluator, inbox, err);
        cJSON_Delete(request);
    }
    free(line);
    evaluator->close(evaluator);
    return status;
}

static int read_settings(kb_settings *out, char **words, kb_error *err)
{
    for (; *words; words++) {
        char *equals = strchr(*words, '=');
        if (!equals)
            return kb_fail(err, KB_EINPUT, "expected OPTION=VALUE, not '%s'", *words);
        *equals = '\0';
        kb_settings_set(out, *words, equals + 1);
    }
    return KB_OK;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: bench-evaluate TASK [OPTION=VALUE]...\n", stderr);
        return 2;
    }
    kb_settings settings = {0};
    kb_queue *inbox = kb_queue_new();
    kb_task *task = NULL;
    kb_error err;
    int status = read_settings(&settings, argv + 2, &err);
    if (status == KB_OK)
        status = kb_task_open(&task, argv[1], &err);
    if (status == KB_OK)
        status = serve(task, &settings, inbox, &err);
    if (status != KB_OK)
        fprintf(stderr, "%s: %s\n", argv[1], err.message);
    kb_task_free(task);
    kb_queue_free(inbox, kb_message_free);
    kb_settings_free(&settings);
    return status == KB_OK ? 0 : 1;
}
