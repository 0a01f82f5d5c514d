/* usage: run-references TASK...
 *
 * Runs each task's reference on the cpu device at its check and hidden sizes, for
 * test_references.py. A run gives one line of JSON, and then the bytes of its buffers: first the
 * filled ones as the reference got them, and then the outputs as it left them. */
#include <stdio.h>

#include "base/json.h"
#include "eval/worker/run/workspace.h"

enum {
    SEED = 1
};

static int compile(kb_binary *out, const kb_unit_text *text, kb_error *err)
{
    kb_unit unit = {
        .text = text->text.data,
        .functions = text->functions.items,
        .function_count = text->functions.count,
        .is_host = text->kernel && text->kernel->is_host,
        .headers = &text->headers,
    };
    kb_buffer log = {0};
    int status = kb_backend_cpu.compile(out, &log, &unit, err);
    fputs(kb_buffer_text(&log), stderr);
    kb_buffer_free(&log);
    return status;
}

static int open_harness(kb_harness *harness, kb_error *err)
{
    kb_unit_text text = {0};
    kb_binary binary = {0};
    kb_unit_of_harness(&text, KB_WHOLE_HARNESS);
    int status = harness->backend->open(&harness->facts, 0, err);
    if (status == KB_OK)
        status = compile(&binary, &text, err);
    if (status == KB_OK)
        status = kb_harness_load(harness, &binary, err);
    kb_binary_free(&binary);
    kb_unit_text_free(&text);
    return status;
}

static int compile_reference(kb_binary *out, const kb_task *task, const kb_harness *harness,
                             kb_error *err)
{
    kb_kernel *kernel;
    if (kb_kernel_parse(&kernel, task->reference.text, task->reference.name, task, err) != KB_OK)
        return KB_EINPUT;
    kb_config defaults = {0};
    kb_plan_summary plan_summary;
    kb_unit_text text = {0};
    int status = kb_plan_check(&plan_summary, kernel, &defaults, &harness->facts, err);
    if (status == KB_OK) {
        kb_unit_of_kernel(&text, kernel, &defaults, &plan_summary);
        status = compile(out, &text, err);
    }
    kb_unit_text_free(&text);
    kb_kernel_free(kernel);
    return status;
}

static int add_buffer(cJSON *buffers, const kb_arg *arg, const kb_size *size, kb_error *err)
{
    cJSON *buffer = kb_json_append_object(buffers);
    kb_json_add_string(buffer, "name", arg->name);
    kb_json_add_string(buffer, "type", kb_dtype_name(arg->shape.type));
    cJSON_AddBoolToObject(buffer, "filled", kb_arg_is_filled(arg));
    cJSON_AddBoolToObject(buffer, "output", kb_arg_is_output(arg));

    cJSON *shape = cJSON_AddArrayToObject(buffer, "shape");
    kb_scope scope = kb_size_scope(size);
    kb_layout layout;
    int status = kb_shape_resolve(&layout, &arg->shape, &scope, err);
    for (size_t i = 0; status == KB_OK && i < arg->shape.rank; i++)
        cJSON_AddItemToArray(shape, cJSON_CreateNumber((double)layout.extents[i]));
    return status;
}

static int write_heading(const kb_task *task, const kb_size *size, kb_error *err)
{
    cJSON *heading = cJSON_CreateObject();
    kb_json_add_string(heading, "task", task->name);
    kb_json_add_string(heading, "size", size->label);
    cJSON *numbers = cJSON_AddObjectToObject(heading, "numbers");
    KB_EACH (binding, size->bindings)
        kb_json_add_number(numbers, binding->name, binding->value.real);
    cJSON *buffers = cJSON_AddArrayToObject(heading, "buffers");
    int status = KB_OK;
    KB_EACH (arg, task->args) {
        if (status == KB_OK && arg->access != KB_ACCESS_SCALAR)
            status = add_buffer(buffers, arg, size, err);
    }
    char *line = cJSON_PrintUnformatted(heading);
    puts(line);
    free(line);
    cJSON_Delete(heading);
    return status;
}

static int write_buffers(const kb_workspace *workspace, bool (*is_wanted)(const kb_arg *),
                         kb_error *err)
{
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < workspace->task->args.count; i++) {
        if (!is_wanted(&workspace->task->args.items[i]))
            continue;
        size_t bytes = kb_array_bytes(workspace->buffers[i]);
        char *data = kb_alloc(bytes + 1, 1);
        status = kb_backend_cpu.download(data, workspace->buffers[i].address, bytes, err);
        fwrite(data, 1, bytes, stdout);
        free(data);
    }
    return status;
}

static int run_at(const kb_size *size, const kb_task *task, kb_program *reference,
                  kb_harness *harness, kb_error *err)
{
    kb_workspace *workspace;
    if (kb_workspace_new(&workspace, harness, task, size, SEED, err) != KB_OK)
        return KB_EINPUT;
    bool has_failed = kb_workspace_enter(workspace, harness, reference, (kb_input_set){0}, err) ||
                      kb_workspace_reset(workspace, harness, reference, (kb_input_set){0}, err) ||
                      write_heading(task, size, err) ||
                      write_buffers(workspace, kb_arg_is_filled, err) ||
                      kb_program_launch(reference, harness, err) ||
                      write_buffers(workspace, kb_arg_is_output, err);
    kb_workspace_free(workspace, harness);
    return has_failed ? KB_ECRASH : KB_OK;
}

static int run_task(const char *name, kb_harness *harness, kb_error *err)
{
    kb_task *task;
    if (kb_task_open(&task, name, err) != KB_OK)
        return KB_EINPUT;
    kb_binary binary = {0};
    kb_program reference = {0};
    kb_program_source source = {
        .task = task,
        .file = task->reference.name,
        .source = task->reference.text,
        .config = "",
        .binary = &binary,
    };
    int status = compile_reference(&binary, task, harness, err);
    if (status == KB_OK)
        status = kb_program_load(&reference, harness, &source, err);
    KB_EACH (size, task->sizes) {
        if (status == KB_OK && size->kind != KB_SIZE_TIME)
            status = run_at(size, task, &reference, harness, err);
    }
    kb_program_release(&reference, harness);
    kb_binary_free(&binary);
    kb_task_free(task);
    return status;
}

int main(int argc, char **argv)
{
    static kb_harness harness = {.backend = &kb_backend_cpu};
    kb_error err = {0};
    if (open_harness(&harness, &err) != KB_OK) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    for (int i = 1; i < argc; i++) {
        if (run_task(argv[i], &harness, &err) != KB_OK) {
            fprintf(stderr, "%s: %s\n", argv[i], err.message);
            return 1;
        }
    }
    return 0;
}
