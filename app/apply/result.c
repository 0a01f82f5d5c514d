/* What apply has done, as text and as JSON. */
#include <inttypes.h>
#include <math.h>

#include "app/apply/apply.h"

void kb_apply_result_free(kb_apply_result *result)
{
    KB_EACH (applied, result->applied) {
        free(applied->name);
        kb_words_free(&applied->files);
        free(applied->why_not);
        kb_call_counts_free(&applied->calls);
    }
    free(result->applied.items);
    kb_buffer_free(&result->patch);
    kb_buffer_free(&result->notices);
}

static double predicted_speedup(const kb_apply_result *result, const kb_gain *gain)
{
    double after_s = gain->before_s - result->saved_s;
    return after_s > 0 ? gain->before_s / after_s : NAN;
}

static void describe_files(kb_buffer *out, const kb_applied *applied, bool is_undo)
{
    if (applied->files.count == 0 && is_undo)
        kb_buffer_puts(out, "Your files no longer held the change");
    else if (applied->files.count == 0)
        kb_buffer_printf(out, "Your files have candidate %d already", applied->candidate);
    else if (is_undo)
        kb_buffer_puts(out, "Took the change out of ");
    else
        kb_buffer_printf(out, "Put candidate %d into ", applied->candidate);
    KB_EACH (file, applied->files)
        kb_buffer_printf(out, "%s%s", file > applied->files.items ? ", " : "", *file);
    kb_buffer_putc(out, '.');
}

static void describe_calls(kb_buffer *out, const kb_call_counts *calls, bool was_compared)
{
    int64_t all = calls->faster + calls->original;
    if (all == 0) {
        kb_buffer_puts(out, " The verify command never reached it, and so has not tested it.");
        return;
    }
    kb_buffer_printf(out, " It ran in %" PRId64 " of %s.", calls->faster,
                     kb_label_counted(all, "call", "calls").text);
    if (calls->objection)
        kb_buffer_printf(out, " The original ran where %s.", calls->objection);
    if (was_compared && calls->compared > 0)
        kb_buffer_printf(
            out, " Its outputs matched the original's in the %s compared.",
            kb_label_counted(calls->compared, "call that was", "calls that were").text);
    else if (was_compared)
        kb_buffer_puts(out, " Its outputs could not be compared inside the program.");
}

static void describe_gain(kb_buffer *out, const char *title, const kb_apply_result *result,
                          const kb_gain *gain)
{
    if (isnan(gain->speedup))
        return;
    kb_buffer_printf(out, "\n%s %s", title, kb_gain_describe(gain).text);
    if (!isnan(predicted_speedup(result, gain)))
        kb_buffer_printf(out, "; predicted %.3fx", predicted_speedup(result, gain));
}

char *kb_apply_describe(const kb_apply_result *result, const kb_apply_request *request)
{
    kb_buffer text = {0};
    KB_EACH (applied, result->applied) {
        if (result->applied.count > 1)
            kb_buffer_printf(&text, "%s%s: ", text.size > 0 ? "\n" : "", applied->name);
        if (applied->why_not) {
            kb_buffer_printf(&text, "Left as it was: %s", applied->why_not);
            continue;
        }
        describe_files(&text, applied, request->is_undo);
        if (applied->has_calls)
            describe_calls(&text, &applied->calls, result->runs > 0);
    }
    describe_gain(&text, "GPU time: ", result, &result->gains.device);
    describe_gain(&text, "Wall time:", result, &result->gains.wall);
    return kb_buffer_take(&text);
}

static void add_applied(cJSON *entry, const kb_applied *applied)
{
    kb_json_add_string(entry, "name", applied->name);
    kb_json_add_id(entry, "candidate", applied->candidate);
    cJSON *files = cJSON_AddArrayToObject(entry, "files");
    KB_EACH (file, applied->files)
        cJSON_AddItemToArray(files, cJSON_CreateString(*file));
    cJSON_AddBoolToObject(entry, "kept", applied->is_kept);
    kb_json_add_string(entry, "why_not", applied->why_not);
    kb_json_add_number(entry, "kernel_speedup", applied->kernel_speedup);
    const kb_call_counts *calls = &applied->calls;
    kb_json_add_number(entry, "faster_calls", applied->has_calls ? (double)calls->faster : NAN);
    kb_json_add_number(entry, "original_calls", applied->has_calls ? (double)calls->original : NAN);
    kb_json_add_number(entry, "compared_calls", applied->has_calls ? (double)calls->compared : NAN);
}

static void add_gain(cJSON *object, const kb_apply_result *result, const kb_gain *gain)
{
    kb_json_add_number(object, "before_s", gain->before_s);
    kb_json_add_number(object, "after_s", gain->after_s);
    kb_json_add_number(object, "speedup", gain->speedup);
    kb_json_add_number(object, "speedup_low", gain->low);
    kb_json_add_number(object, "speedup_high", gain->high);
    kb_json_add_number(object, "predicted_speedup", predicted_speedup(result, gain));
}

cJSON *kb_apply_json(const kb_apply_result *result, const kb_apply_request *request,
                     const char *failure)
{
    cJSON *object = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(object, "applied");
    KB_EACH (applied, result->applied)
        add_applied(kb_json_append_object(list), applied);
    add_gain(object, result, &result->gains.wall);
    add_gain(cJSON_AddObjectToObject(object, "gpu"), result, &result->gains.device);
    kb_json_add_integer(object, "runs", (int64_t)result->runs);
    if (request->is_dry_run)
        kb_json_add_string(object, "patch", kb_buffer_text(&result->patch));
    kb_json_add_string(object, "error", failure);
    return object;
}
