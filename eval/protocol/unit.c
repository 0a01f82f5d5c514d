/* Puts together a unit: a kernel's source, the evaluator's declarations before it, and after it the
 * code that tells the worker the types of the kernel's parameters. */
#include "eval/protocol/unit.h"

#include <string.h>

#include "base/assets.h"

#include "eval/protocol/harness/passes.h"
#include "spec/cpp/tokens.h"
#include "spec/kernel/structs.h"
#include "spec/task/fields.h"
#include "spec/task/headers.h"

#define KERNEL_OPENING "extern \"C\" __global__ void " /* Of each kernel of the harness. */

void kb_number_functions(kb_function_numbers *out, const kb_kernel *kernel,
                         const kb_plan_summary *summary)
{
    out->count = 0;
    const kb_launch *launches = kernel->launches.items;
    for (size_t i = 0; i < kernel->launches.count; i++) {
        int number = -1;
        for (size_t earlier = 0; earlier < i && number < 0; earlier++) {
            if (strcmp(launches[earlier].function, launches[i].function) == 0)
                number = out->of_launch[earlier];
        }
        if (number < 0 && summary->used[i])
            number = (int)out->count++;
        out->of_launch[i] = number;
    }
    out->setup = kernel->setup ? (int)out->count++ : -1;
    out->teardown = kernel->teardown ? (int)out->count++ : -1;
}

static void add_asset(kb_buffer *text, const char *path)
{
    kb_buffer_puts(text, kb_asset_find(path)->data);
}

static void add_shared_declarations(kb_buffer *text)
{
    add_asset(text, "spec/task/dtype_codes.h");
    add_asset(text, "eval/protocol/harness/shared.h");
}

static void add_source(kb_unit_text *unit, const char *source, const kb_config *config)
{
    kb_tokens tokens = kb_tokens_of(source);
    for (kb_span header; kb_tokens_take_include(&header, &tokens);)
        kb_buffer_printf(&unit->includes, "#include <%.*s>\n", KB_SPAN_ARGS(header));
    kb_add_line_marker(&unit->text, unit->kernel->file, 1);
    kb_add_with_tunables(&unit->text, source, unit->kernel, config, true);
    kb_buffer_putc(&unit->text, '\n');
}

/* A kernel may have the name of the host function that launches it, so the overload has to be
 * picked. The caller frees the expression for the function's address. */
static char *address_of_entry(kb_unit_text *unit, const char *function)
{
    const char *overload = unit->kernel->overload;
    if (!overload)
        return kb_format("&%s", function);
    kb_buffer_printf(&unit->text,
                     "template <class kb_result> auto kb_pick(kb_result (*kb_function)(%s)) "
                     "{ return kb_function; } ",
                     overload);
    return kb_format("kb_pick(&%s)", function);
}

/* The host looks for the signature in the compiled code. In the host form it is a variable of the
 * host's, since the device's code may be compressed, or there may be none. */
static void add_signature(kb_unit_text *unit, size_t number, const char *maker, const char *type,
                          const char *looks)
{
    kb_label name = kb_label_format(KB_SIGNATURE_NAME, number);
    kb_buffer_printf(&unit->text,
                     "constexpr auto %s_value = %s<decltype(%s)>::kb_make<%s>(%zu); "
                     "using %s_type = kb_bare_of<decltype(%s_value)>; ",
                     name.text, maker, type, looks, number, name.text, name.text);
    kb_buffer_printf(&unit->text, "extern \"C\" { %s%s_type %s = %s_value; } ",
                     unit->kernel->is_host ? "" : "__device__ ", name.text, name.text, name.text);
}

/* Says how far signatures.cuh should look into the parameter that takes this argument. */
static void add_look(kb_buffer *out, const kb_kernel *kernel, const kb_launch_arg *arg)
{
    const kb_arg *first = kb_kernel_first_field(kernel, arg->buffer);
    bool is_number = arg->buffer == KB_NOT_A_BUFFER && !arg->structure;
    kb_buffer_puts(out, out->size > 0 ? ", " : "");
    if (arg->cast || is_number)
        kb_buffer_puts(out, "KB_LOOK_AT_NOTHING");
    else if (first)
        kb_buffer_printf(out, "%zu", kb_struct_layout_of(kernel->task, first).field_count);
    else
        kb_buffer_printf(out, "%zu", arg->fields.count);
}

static void add_type_test(kb_unit_text *unit, const kb_launch *launch, size_t index)
{
    const kb_launch_arg *arg = &launch->args.items[index];
    const char *type = arg->cast ? arg->cast : arg->structure;
    if (type && *type)
        kb_buffer_printf(&unit->text,
                         "static_assert(kb_takes<decltype(&%s), %zu, %s>::value, \"parameter %zu "
                         "of the kernel is not a %s\"); ",
                         launch->function, index, type, index + 1, type);
}

/* Each generated line gets the number of the launch line, so that a compiler's error points
 * there. */
static void add_launch(kb_unit_text *unit, size_t index)
{
    const kb_launch *launch = &unit->kernel->launches.items[index];
    kb_add_line_marker(&unit->text, unit->kernel->file, launch->line);
    kb_buffer looks = {0};
    for (size_t i = 0; i < launch->args.count; i++) {
        add_type_test(unit, launch, i);
        add_look(&looks, unit->kernel, &launch->args.items[i]);
    }
    char *address = kb_format("&%s", launch->function);
    add_signature(unit, index, "kb_signature_of", address, kb_buffer_text(&looks));
    free(address);
    kb_buffer_free(&looks);
}

/* The runner reaches a host function through a wrapper whose name is `call`. */
static void add_host_function(kb_unit_text *unit, size_t number, const char *function,
                              const char *call)
{
    kb_add_line_marker(&unit->text, unit->kernel->file, unit->kernel->launches.items[0].line);
    char *address = number == 0 ? address_of_entry(unit, function) : kb_format("&%s", function);
    add_signature(unit, number, "kb_signature_of", address, "");
    kb_buffer_printf(&unit->text,
                     "extern \"C\" kb_outcome %s(void **kb_args) { return kb_call(%s, kb_args); }",
                     call, address);
    free(address);
    KB_PUSH(unit->functions, call);
}

static void add_symbol(kb_unit_text *unit, size_t index)
{
    const kb_task *task = unit->kernel->task;
    const kb_arg *arg = &task->args.items[index];
    size_t fields = arg->array ? kb_struct_layout_of(task, arg).field_count : 0;
    kb_add_line_marker(&unit->text, unit->kernel->file, unit->kernel->launches.items[0].line);
    add_signature(unit, KB_FIRST_SYMBOL_SIGNATURE + index, "kb_variable", kb_arg_passed_name(arg),
                  kb_label_format("%zu", fields).text);
    kb_buffer_printf(&unit->text, "KB_EXPOSE(%s)", kb_arg_passed_name(arg));
}

static void add_launches(kb_unit_text *unit, const kb_plan_summary *summary)
{
    const kb_kernel *kernel = unit->kernel;
    kb_function_numbers numbers;
    kb_number_functions(&numbers, kernel, summary);
    for (size_t i = 0; i < kernel->launches.count; i++) {
        if (numbers.of_launch[i] == (int)unit->functions.count)
            KB_PUSH(unit->functions, kernel->launches.items[i].function);
        if (summary->used[i])
            add_launch(unit, i);
    }
}

static void add_signatures(kb_unit_text *unit, const kb_plan_summary *summary)
{
    const kb_kernel *kernel = unit->kernel;
    if (kernel->is_host)
        add_host_function(unit, 0, kernel->launches.items[0].function, "kb_call_entry");
    else
        add_launches(unit, summary);
    if (kernel->setup)
        add_host_function(unit, KB_SETUP_SIGNATURE, kernel->setup, "kb_call_setup");
    if (kernel->teardown)
        add_host_function(unit, KB_TEARDOWN_SIGNATURE, kernel->teardown, "kb_call_teardown");
    for (size_t i = 0; i < kernel->task->args.count; i++) {
        if (kernel->task->args.items[i].field == 0 && kb_kernel_has_symbol(kernel, i))
            add_symbol(unit, i);
    }
    kb_buffer_putc(&unit->text, '\n');
}

void kb_unit_of_kernel(kb_unit_text *out, const kb_kernel *kernel, const kb_config *config,
                       const kb_plan_summary *summary)
{
    out->kernel = kernel;
    add_shared_declarations(&out->text);
    kb_add_field_visitor(&out->text, "kb_structs", "__host__ __device__",
                         kb_kernel_most_fields(kernel));
    add_asset(&out->text, "eval/protocol/harness/signatures.cuh");
    if (kernel->is_host)
        add_asset(&out->text, "eval/protocol/harness/host.cuh");

    kb_bundle bundle = kb_task_bundle(kernel->task, kernel->source, kernel->file);
    add_source(out, bundle.source, config);
    KB_EACH (header, bundle.headers)
        kb_files_add(&out->headers, header->name, (kb_span){header->data, header->size});
    kb_bundle_free(&bundle);
    kb_task_bundle_sources(&out->sources, &out->headers, kernel->task);
    add_signatures(out, summary);
}

/* The other kernels become functions that nothing calls, for which no code is made. */
static void add_harness_file(kb_buffer *out, const char *path, const char *only_kernel)
{
    kb_source_editor editor = {.uncopied = kb_asset_find(path)->data};
    for (const char *rest = editor.uncopied;
         only_kernel && (rest = strstr(rest, KERNEL_OPENING));) {
        kb_span opening = {rest, strlen(KERNEL_OPENING)};
        rest += opening.size;
        if (!kb_span_is((kb_span){rest, strcspn(rest, "(")}, only_kernel))
            kb_source_replace(&editor, opening, "inline __device__ void ");
    }
    char *text = kb_source_finish(&editor);
    kb_add_line_marker(out, path, 1);
    kb_buffer_puts(out, text);
    free(text);
}

void kb_unit_of_harness(kb_unit_text *out, int kernel)
{
    static const char *const names[] = {KB_HARNESS_NAMES};
    static const char *const files[] = {
        "eval/protocol/harness/numbers.cuh", "eval/protocol/harness/inputs.cuh",
        "eval/protocol/harness/checks.cuh", "eval/protocol/harness/caches.cuh"};
    add_shared_declarations(&out->text);
    add_asset(&out->text, "eval/protocol/harness/passes.h");
    for (size_t i = 0; i < KB_COUNT(files); i++)
        add_harness_file(&out->text, files[i], kernel == KB_WHOLE_HARNESS ? NULL : names[kernel]);
    for (int i = 0; i < KB_HARNESS_COUNT; i++) {
        if (kernel == KB_WHOLE_HARNESS || kernel == i)
            KB_PUSH(out->functions, names[i]);
    }
}

void kb_unit_text_free(kb_unit_text *unit)
{
    kb_buffer_free(&unit->text);
    kb_buffer_free(&unit->includes);
    kb_files_free(&unit->headers);
    kb_files_free(&unit->sources);
    free(unit->functions.items);
}
