/* Writes an evaluator's messages as JSON, and reads them back without trusting the far end. */
#include "eval/host/remote/link.h"

#include <math.h>
#include <string.h>

static const char *const kind_names[] = {
    [KB_MESSAGE_NOTICE] = "notice",        [KB_MESSAGE_ACTIVITY] = "activity",
    [KB_MESSAGE_RESULT] = "result",        [KB_MESSAGE_DEVICE_FAILED] = "failed",
    [KB_MESSAGE_DEVICE_QUEUED] = "queued", [KB_MESSAGE_DEVICE_MOVED] = "moved",
    [KB_MESSAGE_DEVICE_OPENED] = "opened",
};

void kb_wire_send(const kb_stream *stream, cJSON *head)
{
    kb_error ignored;
    kb_frame_write(stream, head, (kb_span){0}, &ignored);
    cJSON_Delete(head);
}

void kb_wire_hand_over(const kb_stream *stream)
{
    cJSON *head = cJSON_CreateObject();
    cJSON_AddTrueToObject(head, "hand_over");
    kb_wire_send(stream, head);
}

bool kb_wire_is_hand_over(const kb_frame *frame)
{
    return kb_json_bool(frame->head, "hand_over");
}

static const kb_field *fields_of(kb_event_kind kind)
{
    return kb_event_types[kind].fields;
}

static void encode_report(cJSON *json, const kb_report *report)
{
    kb_record_to_json(cJSON_AddObjectToObject(json, "verdict"), &report->verdict,
                      fields_of(KB_EVENT_VERDICT));
    cJSON *measurements = cJSON_AddArrayToObject(json, "measurements");
    KB_EACH (measured, report->measurements)
        kb_record_to_json(kb_json_append_object(measurements), measured,
                          fields_of(KB_EVENT_MEASUREMENT));
    kb_json_add_string(json, "message", report->message);
    kb_json_add_string(json, "feedback", report->feedback);
    cJSON_AddItemToObject(json, "details", kb_details_to_json(&report->details));
}

cJSON *kb_wire_encode(const kb_message *message)
{
    cJSON *json = cJSON_CreateObject();
    kb_json_add_string(json, "kind", kind_names[message->kind]);
    kb_json_add_bits(json, "ticket", message->ticket);
    kb_json_add_string(json, "text", message->text);
    kb_json_add_string(json, "activity", kb_activity_names[message->activity]);
    if (message->device)
        kb_record_to_json(cJSON_AddObjectToObject(json, "device"), message->device,
                          kb_device_fields);
    const kb_result *result = message->result;
    if (result) {
        encode_report(cJSON_AddObjectToObject(json, "report"), &result->report);
        encode_report(cJSON_AddObjectToObject(json, "rival"), &result->rival);
        kb_json_add_number(json, "gain", result->gain);
        kb_json_add_number(json, "least_gain", result->least_gain);
    }
    return json;
}

static bool decode_report(kb_report *report, const cJSON *json, const kb_task *task)
{
    kb_verdict_event *verdict = &report->verdict;
    bool is_sound =
        kb_record_from_json(verdict, kb_json_get(json, "verdict"), fields_of(KB_EVENT_VERDICT));
    verdict->cause = NULL;
    verdict->copy_of = KB_NONE;

    const cJSON *measurements = kb_json_get(json, "measurements");
    const cJSON *item;
    cJSON_ArrayForEach (item, measurements) {
        kb_measurement_event measured;
        is_sound &= kb_record_from_json(&measured, item, fields_of(KB_EVENT_MEASUREMENT));
        is_sound &= measured.size >= 0 && (size_t)measured.size < task->sizes.count;
        KB_PUSH(report->measurements, measured);
    }
    report->message = kb_json_copy_string(json, "message");
    report->feedback = kb_json_copy_string(json, "feedback");
    report->details = kb_details_from_json(kb_json_get(json, "details"));
    return is_sound && (verdict->status <= KB_STATUS_OK || report->message);
}

static bool decode_result(kb_message *message, const cJSON *json, const kb_task *task)
{
    kb_result *result = message->result = kb_result_new();
    result->gain = kb_json_number(json, "gain");
    result->least_gain = kb_json_number(json, "least_gain");
    return decode_report(&result->report, kb_json_get(json, "report"), task) &&
           decode_report(&result->rival, kb_json_get(json, "rival"), task);
}

static bool decode_device(kb_message *message, const cJSON *json)
{
    kb_device_facts facts;
    kb_record_from_json(&facts, kb_json_get(json, "device"), kb_device_fields);
    if (facts.name && facts.spec && facts.kind)
        message->device = kb_device_clone(&facts);
    return message->device != NULL;
}

static bool decode_content(kb_message *message, const cJSON *json, const kb_task *task)
{
    int activity = kb_enum_find(kb_activity_names, kb_json_string(json, "activity"));
    message->activity = (kb_activity)KB_MAX(activity, 0);
    message->ticket = kb_json_bits(json, "ticket");
    message->text = kb_json_copy_string(json, "text");
    switch (message->kind) {
    case KB_MESSAGE_RESULT:
        return decode_result(message, json, task);
    case KB_MESSAGE_DEVICE_OPENED:
        return message->text || decode_device(message, json);
    case KB_MESSAGE_DEVICE_MOVED:
        return decode_device(message, json);
    case KB_MESSAGE_NOTICE:
    case KB_MESSAGE_DEVICE_FAILED:
        return message->text != NULL;
    default:
        return true;
    }
}

static bool has_its_time(const kb_report *report)
{
    const kb_verdict_event *verdict = &report->verdict;
    return verdict->status != KB_STATUS_OK || (isfinite(verdict->time_us) && verdict->time_us > 0);
}

static bool has_its_times(const kb_result *result)
{
    return !result || (has_its_time(&result->report) && has_its_time(&result->rival));
}

int kb_wire_decode(kb_message **out, const cJSON *json, const kb_task *task, bool is_timed,
                   kb_error *err)
{
    *out = KB_NEW(kb_message);
    const char *name = kb_json_string(json, "kind");
    for (size_t kind = 0; kind < KB_COUNT(kind_names); kind++) {
        (*out)->kind = (kb_message_kind)kind;
        if (kind_names[kind] && strcmp(kind_names[kind], name) == 0 &&
            decode_content(*out, json, task) && (!is_timed || has_its_times((*out)->result)))
            return KB_OK;
    }
    kb_message_free(*out);
    *out = NULL;
    return kb_fail(err, KB_EVENDOR, "the worker sent a '%s' message that makes no sense", name);
}
