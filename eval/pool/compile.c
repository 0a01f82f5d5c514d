#include "eval/pool/compile.h"

#include "core/kernel/dialect.h"
#include "core/util/hash.h"
#include "eval/pool/python.h"
#include "eval/pool/recipe.h"
#include "eval/pool/report.h"
#include "eval/unit.h"

int kb_compile_start_worker(kb_worker *compiler, const kb_site *site, kb_error *err)
{
    if (kb_worker_is_running(compiler))
        return KB_OK;
    kb_frame reply;
    int status = kb_worker_greet(&reply, compiler, "compile", site->target.backend, 0, err);
    kb_frame_free(&reply);
    return status == KB_OK || status == KB_ECLOSED ? status : KB_EVENDOR;
}

static void add_words(cJSON *list, const kb_words *words)
{
    KB_EACH (word, *words)
        cJSON_AddItemToArray(list, cJSON_CreateString(*word));
}

static void add_build_options(cJSON *request, const kb_kernel *kernel)
{
    const kb_task *task = kernel->task;
    add_words(cJSON_AddArrayToObject(request, "flags"), &task->flags);
    cJSON *libs = cJSON_AddArrayToObject(request, "libs");
    add_words(libs, &task->libs);
    if (kb_task_is_baseline(task, kernel->source))
        add_words(libs, &task->baseline_libs);
}

static cJSON *request_for(const kb_site *site, const kb_unit_text *unit)
{
    cJSON *request = kb_request_new("compile");
    kb_json_add_string(request, "arch", site->facts->arch);
    cJSON_AddItemToObject(
        request, "functions",
        cJSON_CreateStringArray(unit->functions.items, (int)unit->functions.count));
    cJSON *headers = cJSON_AddObjectToObject(request, "headers");
    KB_EACH (header, unit->headers)
        kb_json_add_string(headers, header->name, header->data);
    kb_json_add_string(request, "includes", kb_buffer_text(&unit->includes));
    if (unit->kernel) {
        cJSON_AddBoolToObject(request, "is_host", kb_kernel_is_host(unit->kernel));
        add_build_options(request, unit->kernel);
    }
    return request;
}

static int compile_once(kb_binary *out, kb_buffer *log, const kb_site *site, kb_worker *compiler,
                        const kb_unit_text *unit, kb_error *err)
{
    int status = kb_compile_start_worker(compiler, site, err);
    if (status != KB_OK)
        return status;
    cJSON *request = request_for(site, unit);
    kb_frame reply;
    kb_span text = {unit->text.data, unit->text.size};
    status = kb_worker_call(&reply, compiler, request, text, site->compile_timeout, err);
    if (status == KB_OK) {
        kb_binary_from_json(out, reply.head);
        kb_buffer_add(&out->image, reply.blob.data, reply.blob.size);
    }
    kb_buffer_puts(log, kb_json_string(reply.head, "log"));
    kb_frame_free(&reply);
    return status;
}

static int compile_unit(kb_binary *out, kb_buffer *log, const kb_site *site, kb_worker *compiler,
                        const kb_unit_text *unit, kb_error *err)
{
    cJSON *request = request_for(site, unit);
    char *key = site->cache ? kb_recipe_of(site, unit, request) : NULL;
    cJSON_Delete(request);
    int status = KB_OK;
    if (!kb_cache_find(out, site->cache, key)) {
        status = compile_once(out, log, site, compiler, unit, err);
        /* A worker may have died of something else, so only a second death is the source's. */
        if (status == KB_ECRASH)
            status = compile_once(out, log, site, compiler, unit, err);
        if (status == KB_OK)
            kb_cache_keep(site->cache, key, out);
    }
    free(key);
    return status;
}

static void note_resources(kb_verdict_event *verdict, const kb_binary *binary)
{
    KB_EACH (function, binary->functions) {
        verdict->registers = KB_MAX(verdict->registers, function->registers);
        verdict->shared_bytes = KB_MAX(verdict->shared_bytes, function->shared_bytes);
        verdict->spill_bytes = KB_MAX(verdict->spill_bytes, function->spill_bytes);
    }
    verdict->binary = kb_hash(binary->image.data, binary->image.size, 0);
}

static int judge_failure(kb_report *report, int status, const kb_site *site, const char *log,
                         kb_error *err)
{
    if (status == KB_ECOMPILE || status == KB_EUNSUPPORTED) {
        kb_status verdict = status == KB_ECOMPILE ? KB_STATUS_COMPILE : KB_STATUS_UNSUPPORTED;
        kb_report_reject(report, verdict, NULL, *log ? log : err->message);
    } else if (status == KB_ETIMEOUT) {
        kb_error_set(err, status, "compiling took more than %g s (--compile-timeout)",
                     site->compile_timeout);
        kb_report_reject(report, KB_STATUS_TIMEOUT, NULL, err->message);
    } else if (status == KB_ECRASH) {
        kb_error_set(err, status, "the compiler crashed: %s", err->message);
        kb_report_reject(report, KB_STATUS_COMPILE, NULL, err->message);
    }
    return kb_report_is_rejected(report) ? KB_OK : status;
}

int kb_build_make(kb_build *out, kb_report *report, const kb_site *site, kb_worker *compiler,
                  const kb_build_order *order, kb_error *err)
{
    kb_plan_survey survey = {0};
    if (kb_kernel_parse(&out->kernel, order->source, order->file, site->task, err) != KB_OK ||
        kb_config_parse(&out->config, out->kernel, order->config, err) != KB_OK ||
        kb_plan_check(&survey, out->kernel, &out->config, site->facts, err) != KB_OK) {
        kb_report_reject(report, KB_STATUS_INVALID, survey.failed_at, err->message);
        return KB_OK;
    }
    if (kb_kernel_check_portable(out->kernel, &survey, site->facts, err) != KB_OK)
        return judge_failure(report, KB_EUNSUPPORTED, site, "", err);

    kb_unit_text unit = {0};
    kb_buffer log = {0};
    int status;
    if (out->kernel->is_python) {
        status = kb_compile_python(out, site, compiler, order, err);
    } else {
        kb_unit_of_kernel(&unit, out->kernel, &out->config, &survey);
        status = compile_unit(&out->binary, &log, site, compiler, &unit, err);
    }
    if (status == KB_OK)
        note_resources(&report->verdict, &out->binary);
    else
        status = judge_failure(report, status, site, kb_buffer_text(&log), err);
    kb_buffer_free(&log);
    kb_unit_text_free(&unit);
    return status;
}

void kb_build_release(kb_build *build)
{
    kb_kernel_free(build->kernel);
    build->kernel = NULL;
    kb_binary_free(&build->binary);
}

int kb_compile_harness(kb_binary *out, const kb_site *site, kb_worker *compiler, kb_error *err)
{
    kb_unit_text unit = {0};
    kb_buffer log = {0};
    kb_unit_of_harness(&unit);
    int status = compile_unit(out, &log, site, compiler, &unit, err);
    if (status != KB_OK)
        status = kb_fail(err, KB_EVENDOR, "cannot compile for %s: %s", site->facts->name,
                         log.size > 0 ? log.data : err->message);
    kb_buffer_free(&log);
    kb_unit_text_free(&unit);
    return status;
}

int32_t kb_build_count_launches(const kb_build *build, const kb_site *site, size_t size)
{
    kb_plan plan;
    kb_error ignored;
    kb_plan_make(&plan, build->kernel, &build->config, &site->task->sizes.items[size], site->facts,
                 &ignored);
    int32_t count = (int32_t)plan.launches.count;
    kb_plan_free(&plan);
    return count;
}
