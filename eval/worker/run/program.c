#include "eval/worker/run/program.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "eval/worker/run/guarded.h"

/* timed_launches.c uses the marks below FIRST_TRACE_MARK. */
enum {
    FIRST_TRACE_MARK = 2,
    MOST_TRACED = (KB_MAX_MARKS - FIRST_TRACE_MARK) / 2,
};

typedef struct {
    const kb_backend *backend;
    kb_module *module;
    bool is_host; /* Its signatures then lie in the host's memory. */
} loaded_code;

static int read_bytes(void *out, const loaded_code *code, kb_address from, size_t bytes,
                      kb_error *err)
{
    if (!code->is_host)
        return code->backend->download(out, from, bytes, err);
    memcpy(out, (const void *)(uintptr_t)from, bytes); // NOLINT(performance-no-int-to-ptr)
    return KB_OK;
}

static int read_signature(kb_signature *out, size_t number, void *payload, kb_error *err)
{
    const loaded_code *code = payload;
    kb_label name = kb_label_format(KB_SIGNATURE_NAME, number);
    kb_address address;
    int status = code->backend->find_variable(&address, code->module, name.text, err);
    kb_signature_head head = {0};
    if (status == KB_OK)
        status = read_bytes(&head, code, address, sizeof head, err);
    out->count = head.count;
    if (status != KB_OK || head.count == 0 || head.count > KB_MAX_TYPE_NODES)
        return status;
    return read_bytes(out->nodes, code, address + sizeof head, head.count * sizeof(kb_type_node),
                      err);
}

static int read_module(kb_program *program, kb_harness *harness,
                       const kb_plan_summary *plan_summary, kb_error *err)
{
    loaded_code code = {harness->backend, program->module, program->kernel->is_host};
    kb_compiled_kernel compiled = {program->kernel, &program->config, plan_summary,
                                   &harness->facts, read_signature,   &code};
    int status = kb_launch_calls_match(&program->calls, &compiled, err);
    if (status != KB_OK)
        return status;
    return kb_staging_find_symbols(&program->staging, harness, program->kernel, program->module,
                                   err);
}

static int run_function(const kb_program *program, kb_harness *harness, int function, size_t index,
                        kb_error *err)
{
    const kb_planned_launch *planned = &program->plan.launches.items[index];
    const kb_grouping *grouping = &planned->grouping;
    void *args[KB_MAX_ARGS];
    kb_arguments_point(args, &program->arguments, index);
    int status = grouping->cooperative || grouping->cluster[0] > 0
                     ? harness->backend->launch_grouped(program->module, (size_t)function,
                                                        &planned->geometry, grouping, args, err)
                     : harness->backend->launch(program->module, (size_t)function,
                                                &planned->geometry, args, err);
    if (status != KB_EINPUT && status != KB_EUNSUPPORTED)
        return status;
    const kb_kernel *kernel = program->kernel;
    return kb_fail_at(err, status, kernel->file, kernel->launches.items[planned->launch].line);
}

static int set_up(kb_program *program, kb_harness *harness, kb_error *err)
{
    int setup = program->functions.setup;
    int status =
        setup < 0 || program->is_set_up ? KB_OK : run_function(program, harness, setup, 0, err);
    program->is_set_up = status == KB_OK;
    return status;
}

/* An error is ignored here, since a fault is reported by the next call to the device. */
static void tear_down(kb_program *program, kb_harness *harness)
{
    kb_error ignored;
    if (program->is_set_up && program->functions.teardown >= 0)
        run_function(program, harness, program->functions.teardown, 0, &ignored);
    program->is_set_up = false;
}

static void release_size(kb_program *program, kb_harness *harness)
{
    tear_down(program, harness);
    for (size_t i = 0; i < KB_MAX_SCRATCH; i++)
        kb_guarded_release(&program->scratch[i], harness);
    kb_staging_release(&program->staging, harness);
    kb_plan_free(&program->plan);
    program->plan = (kb_plan){0};
    kb_arguments_free(&program->arguments);
    program->size = NULL;
}

static int plan_size(kb_program *program, kb_harness *harness, const kb_size *size, kb_error *err)
{
    release_size(program, harness);
    return kb_plan_make(&program->plan, program->kernel, &program->config, size, &harness->facts,
                        err);
}

kb_array kb_program_memory(const kb_program *program, const kb_array *buffers, size_t buffer)
{
    size_t args = program->kernel->task->args.count;
    if (buffer >= args)
        return program->scratch[buffer - args];
    return program->staging.structs[buffer].address ? program->staging.structs[buffer]
                                                    : buffers[buffer];
}

static int encode_arguments(kb_program *program, kb_harness *harness, kb_error *err)
{
    const kb_kernel *kernel = program->kernel;
    kb_scope scope = kb_size_scope(program->size);
    kb_array passed[KB_MAX_ARGS + KB_MAX_SCRATCH];
    for (size_t i = 0; i < kernel->task->args.count + kernel->scratch.count; i++) {
        passed[i] = kb_program_memory(program, program->buffers, i);
        if (kb_shape_is_null(kb_kernel_buffer_shape(kernel, (int)i), &scope))
            passed[i].address = 0;
    }
    kb_arguments_free(&program->arguments);
    kb_argument_source source = {kernel, &program->plan, &program->calls, passed, harness->backend};
    return kb_arguments_encode(&program->arguments, &source, err);
}

/* Puts the program's own compiled kernel in the place of the reference's source. On a device that
 * cannot load it, the source stays, which was shown to give the same outputs. */
static void prefer_compiled(kb_program *program, kb_harness *harness)
{
    const kb_task *task = program->kernel->task;
    if (task->compiled.size == 0 || task->is_float64_copy || program->kernel->is_host ||
        program->functions.count != 1 || strcmp(harness->backend->name, "cuda") != 0 ||
        strcmp(program->kernel->source, task->reference.text) != 0)
        return;
    kb_function function = {.symbol = task->compiled_function};
    kb_binary binary = {.image = {(char *)task->compiled.data, task->compiled.size},
                        .functions = {&function, 1}};
    kb_module *module;
    kb_error ignored;
    if (harness->backend->load(&module, &binary, &ignored) != KB_OK)
        return;
    kb_staging staging = program->staging;
    if (kb_staging_find_symbols(&staging, harness, program->kernel, module, &ignored) != KB_OK) {
        harness->backend->unload(module);
        return;
    }
    harness->backend->unload(program->module);
    program->module = module;
    program->staging = staging;
}

int kb_program_load(kb_program *program, kb_harness *harness, const kb_program_source *source,
                    kb_error *err)
{
    kb_plan_summary plan_summary;
    if (kb_kernel_parse(&program->kernel, source->source, source->file, source->task, err) ||
        kb_config_parse(&program->config, program->kernel, source->config, err) ||
        kb_plan_check(&plan_summary, program->kernel, &program->config, &harness->facts, err))
        return KB_EINPUT;
    kb_number_functions(&program->functions, program->kernel, &plan_summary);
    if (program->kernel->is_python)
        return kb_script_load(&program->script, program->kernel, &program->config, source->binary,
                              source->is_answer_key, source->seed, err);

    int status = harness->backend->load(&program->module, source->binary, err);
    if (status == KB_OK)
        status = read_module(program, harness, &plan_summary, err);
    if (status == KB_OK)
        prefer_compiled(program, harness);
    return status;
}

void kb_program_release(kb_program *program, kb_harness *harness)
{
    release_size(program, harness);
    kb_script_free(program->script);
    if (program->module)
        harness->backend->unload(program->module);
    kb_launch_calls_free(&program->calls);
    kb_kernel_free(program->kernel);
    *program = (kb_program){0};
}

static int allocate_scratch(kb_program *program, kb_harness *harness, kb_error *err)
{
    const kb_kernel *kernel = program->kernel;
    for (size_t i = 0; i < kernel->scratch.count; i++) {
        const kb_scratch *scratch = &kernel->scratch.items[i];
        int status = kb_guarded_allocate(&program->scratch[i], harness, scratch->shape.type,
                                         &program->plan.scratch[i], err);
        if (status == KB_ENOMEM)
            return kb_fail(err, KB_EINPUT, "%s:%d: the scratch buffer %s does not fit the device",
                           kernel->file, scratch->line, scratch->name);
        if (status != KB_OK)
            return status;
    }
    return KB_OK;
}

static bool has_moved(const kb_program *program, const kb_array *buffers)
{
    for (size_t i = 0; i < program->kernel->task->args.count; i++) {
        if (buffers[i].address != program->buffers[i].address)
            return true;
    }
    return false;
}

int kb_program_bind(kb_program *program, kb_harness *harness, const kb_size *size,
                    const kb_array *buffers, kb_error *err)
{
    if (program->size != size) {
        int status = plan_size(program, harness, size, err);
        if (status == KB_OK)
            status = allocate_scratch(program, harness, err);
        if (status == KB_OK)
            status = kb_staging_allocate(&program->staging, harness, program->kernel->task, buffers,
                                         err);
        if (status != KB_OK)
            return status;
        program->size = size;
    }
    if (has_moved(program, buffers))
        tear_down(program, harness);

    memcpy(program->buffers, buffers, program->kernel->task->args.count * sizeof *buffers);
    if (program->script)
        return kb_script_bind(program->script, size, program->buffers, err);
    int status = encode_arguments(program, harness, err);
    return status == KB_OK ? set_up(program, harness, err) : status;
}

static int set_scratch(const kb_program *program, kb_harness *harness, bool zeroed, int variant,
                       kb_error *err)
{
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < program->kernel->scratch.count; i++) {
        kb_array scratch = program->scratch[i];
        uint8_t byte = zeroed ? 0 : kb_poison_byte(scratch.type, variant);
        if (program->kernel->scratch.items[i].zeroed == zeroed)
            status = harness->backend->set(scratch.address, byte, kb_array_bytes(scratch), err);
    }
    return status;
}

int kb_program_poison_scratch(const kb_program *program, kb_harness *harness, int variant,
                              kb_error *err)
{
    int status = set_scratch(program, harness, false, variant, err);
    if (status != KB_OK)
        return status;
    return kb_staging_copy(&program->staging, harness, program->kernel->task, program->buffers,
                           KB_TO_KERNEL, err);
}

int kb_program_collect(const kb_program *program, kb_harness *harness, kb_error *err)
{
    return kb_staging_copy(&program->staging, harness, program->kernel->task, program->buffers,
                           KB_FROM_KERNEL, err);
}

static int run_launch(const kb_program *program, kb_harness *harness, size_t index, kb_error *err)
{
    int function = program->functions.of_launch[program->plan.launches.items[index].launch];
    return run_function(program, harness, function, index, err);
}

static int run_between_marks(const kb_program *program, kb_harness *harness, size_t index,
                             kb_error *err)
{
    size_t mark = FIRST_TRACE_MARK + 2 * index;
    int status = harness->backend->mark(mark, err);
    if (status == KB_OK)
        status = run_launch(program, harness, index, err);
    return status == KB_OK ? harness->backend->mark(mark + 1, err) : status;
}

/* Adds the time of one launch line. There are marks for only MOST_TRACED launches, so later
 * launches of the line are assumed to take the mean time of the marked ones. */
static int add_part(cJSON *parts, const kb_program *program, kb_harness *harness, size_t line,
                    kb_error *err)
{
    double sum_us = 0;
    int count = 0;
    int marked = 0;
    for (size_t i = 0; i < program->plan.launches.count; i++) {
        if (program->plan.launches.items[i].launch != line)
            continue;
        count++;
        if (i >= MOST_TRACED)
            continue;
        double time_us;
        size_t mark = FIRST_TRACE_MARK + 2 * i;
        int status = harness->backend->elapsed(&time_us, mark, mark + 1, err);
        if (status != KB_OK)
            return status;
        sum_us += time_us;
        marked++;
    }
    if (count == 0)
        return KB_OK;
    cJSON *part = kb_json_append_object(parts);
    kb_json_add_string(part, "kernel", program->kernel->launches.items[line].function);
    kb_json_add_number(part, "time_us", marked > 0 ? sum_us / marked * count : NAN);
    return KB_OK;
}

int kb_program_launch_traced(cJSON *parts, const kb_program *program, kb_harness *harness,
                             kb_error *err)
{
    if (program->script)
        return kb_script_launch(program->script, parts, err);
    int status = set_scratch(program, harness, true, 0, err);
    for (size_t i = 0; status == KB_OK && i < program->plan.launches.count; i++) {
        bool is_marked = parts && i < MOST_TRACED;
        status = is_marked ? run_between_marks(program, harness, i, err)
                           : run_launch(program, harness, i, err);
    }
    for (size_t line = 0; status == KB_OK && parts && line < program->kernel->launches.count;
         line++)
        status = add_part(parts, program, harness, line, err);
    return status;
}

int kb_program_launch(const kb_program *program, kb_harness *harness, kb_error *err)
{
    int status = kb_program_launch_traced(NULL, program, harness, err);
    return status == KB_OK ? kb_program_collect(program, harness, err) : status;
}
