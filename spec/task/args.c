/* The [args] section of a task: scalars, and buffers with their fills and their options, such as a
 * tolerance or an alignment. */
#include "base/text.h"
#include "spec/data/data.h"
#include "spec/data/stored.h"
#include "spec/task/fields.h"
#include "spec/task/parse.h"
#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char *const fill_names[] = {"normal", "uniform", "int",   "const",
                                         "cauchy", "file",    "stored"};

static const struct {
    size_t parameters;
    bool optional;
    double defaults[2];
    const char *example;
} fills[] = {
    [KB_FILL_NORMAL] = {2, true, {0, 1}, "normal or normal(mean, deviation)"},
    [KB_FILL_UNIFORM] = {2, true, {0, 1}, "uniform(low, high)"},
    [KB_FILL_INT] = {2, false, {0, 0}, "int(lowest, highest)"},
    [KB_FILL_CONST] = {1, false, {0, 0}, "const(value)"},
    [KB_FILL_CAUCHY] = {2, true, {0, 1}, "cauchy or cauchy(centre, scale)"},
    [KB_FILL_DATA] = {0, false, {0, 0}, "file(x.npy)"},
    [KB_FILL_STORED] = {0, false, {0, 0}, "stored(NAME), with a name that capture gave"},
};

bool kb_starts_fill(kb_span text)
{
    kb_span name = kb_span_take_name(&text);
    int kind = kb_name_index(name, fill_names, KB_COUNT(fill_names));
    kb_span parameters;
    kb_span first;
    /* int(x) is a cast, and int(a, b) a fill. */
    if (kind == KB_FILL_INT && kb_span_take_group(&parameters, &text, '('))
        return kb_span_next_item(&first, &parameters, ',') && parameters.size > 0;
    return kind >= 0 || kb_is_generator(name);
}

static int parse_file(kb_fill *out, kb_task *task, kb_span path, kb_error *err)
{
    char *file = kb_span_dup(kb_unquote(path));
    int status = *file ? kb_data_open(&out->data, task, file, err)
                       : kb_fail(err, KB_EINPUT, "write this fill as %s", fills[out->kind].example);
    free(file);
    return status;
}

static int parse_stored(kb_fill *out, kb_task *task, kb_span name, kb_error *err)
{
    if (name.size == 0)
        return KB_OK;
    if (!kb_is_stored_name(name))
        return kb_fail(err, KB_EINPUT, "write this fill as %s", fills[out->kind].example);
    kb_stored *stored = KB_NEW(kb_stored);
    stored->name = kb_span_dup(name);
    KB_PUSH(task->stored, stored);
    out->stored = stored;
    return KB_OK;
}

static int parse_numbers(kb_fill *out, kb_span parameters, kb_error *err)
{
    size_t wanted = fills[out->kind].parameters;
    size_t count = 0;
    for (kb_span text; kb_span_next_item(&text, &parameters, ','); count++) {
        if (count < wanted && kb_expr_parse(&out->parameters[count], text, err) != KB_OK)
            return KB_EINPUT;
    }
    if (count != wanted && !(count == 0 && fills[out->kind].optional))
        return kb_fail(err, KB_EINPUT, "write this fill as %s", fills[out->kind].example);
    return KB_OK;
}

int kb_fill_parse(kb_fill *out, kb_task *task, kb_span *rest, const kb_scope *sizes, kb_error *err)
{
    *out = (kb_fill){.kind = KB_FILL_DATA, .part = kb_part_dense()};
    kb_span name = kb_span_take_name(rest);
    if (!sizes && kb_span_take(rest, ".")) {
        out->matrix = kb_span_dup(name);
        return kb_part_parse(&out->part, kb_span_take_name(rest), err);
    }
    kb_span parameters = {"", 0};
    kb_span_take_group(&parameters, rest, '(');
    if (kb_is_generator(name) && !sizes)
        return kb_fail(
            err, KB_EINPUT,
            "put 'A=%.*s(...)' on each line of [sizes], and a part such as A.columns here",
            KB_SPAN_ARGS(name));
    if (kb_is_generator(name))
        return kb_data_generate(&out->data, task, name, parameters, sizes, err);

    int kind;
    if (kb_name_choose(&kind, name, fill_names, KB_COUNT(fill_names), "fill", err) != KB_OK)
        return KB_EINPUT;
    out->kind = (kb_fill_kind)kind;
    if (kind == KB_FILL_STORED)
        return parse_stored(out, task, kb_span_trim(parameters), err);
    return kind == KB_FILL_DATA ? parse_file(out, task, parameters, err)
                                : parse_numbers(out, parameters, err);
}

void kb_fill_free(kb_fill *fill)
{
    kb_expr_free(fill->parameters[0]);
    kb_expr_free(fill->parameters[1]);
    free(fill->matrix);
}

static void add_expr_list(kb_buffer *out, kb_expr *const *items, size_t count, const char *brackets)
{
    for (size_t i = 0; i < count; i++)
        kb_buffer_printf(out, "%c%s", i == 0 ? brackets[0] : ',', kb_expr_text(items[i]));
    kb_buffer_putc(out, brackets[1]);
}

static void describe_fill(kb_buffer *out, const kb_fill *fill)
{
    if (fill->matrix) {
        kb_buffer_printf(out, "%s.%s", fill->matrix, kb_part_name(fill->part));
        return;
    }
    if (kb_data_is_function(fill->data)) {
        kb_buffer_printf(out, "from %s", kb_data_file(fill->data));
        return;
    }
    kb_buffer_puts(out, fill_names[fill->kind]);
    if (fill->data)
        kb_buffer_printf(out, "(%s)", kb_data_file(fill->data));
    else if (fill->parameters[0])
        add_expr_list(out, fill->parameters, fills[fill->kind].parameters, "()");
}

int kb_fill_resolve(double out[2], const kb_fill *fill, const kb_scope *scope, kb_error *err)
{
    for (size_t i = 0; i < 2; i++) {
        kb_value value = kb_value_real(fills[fill->kind].defaults[i]);
        if (fill->parameters[i] && kb_expr_value(&value, fill->parameters[i], scope, err) != KB_OK)
            return KB_EINPUT;
        out[i] = value.real;
    }
    bool is_range = fill->kind == KB_FILL_UNIFORM || fill->kind == KB_FILL_INT;
    if (is_range && out[0] > out[1])
        return kb_fail(err, KB_EINPUT, "the range from %g to %g is empty", out[0], out[1]);
    return KB_OK;
}

const kb_fill *kb_size_find_fill(const kb_size *size, const char *name)
{
    KB_EACH (given, size->fills) {
        if (strcmp(given->name, name) == 0)
            return &given->fill;
    }
    return NULL;
}

kb_fill kb_fill_at(const kb_arg *arg, const kb_size *size)
{
    kb_scope scope = kb_size_scope(size);
    if (kb_shape_is_null(&arg->shape, &scope))
        return (kb_fill){.kind = KB_FILL_CONST};
    const kb_fill *instead = kb_size_find_fill(size, arg->name);
    const kb_fill *whole = arg->fill.matrix ? kb_size_find_fill(size, arg->fill.matrix) : NULL;
    /* "A = in f32[A.nnz] A.values" names the buffer after its matrix, and replaces nothing. */
    kb_fill fill = instead && instead != whole ? *instead : arg->fill;
    if (fill.matrix && whole)
        fill.data = whole->data;
    return fill;
}

static int check_numbers(const kb_fill *fill, kb_dtype type, const kb_scope *scope, kb_error *err)
{
    double numbers[2] = {0};
    if (kb_fill_resolve(numbers, fill, scope, err) != KB_OK)
        return KB_EINPUT;
    if (type == KB_BOOL && fill->kind != KB_FILL_INT && fill->kind != KB_FILL_CONST)
        return kb_fail(err, KB_EINPUT, "a bool is filled by int(0, 1), const or file, not by %s",
                       fill_names[fill->kind]);
    bool is_bounded =
        fill->kind == KB_FILL_UNIFORM || fill->kind == KB_FILL_INT || fill->kind == KB_FILL_CONST;
    for (size_t i = 0; is_bounded && i < KB_COUNT(numbers); i++) {
        double number = fill->kind == KB_FILL_UNIFORM ? trunc(numbers[i]) : numbers[i];
        uint64_t unused;
        if (!kb_dtype_encode(&unused, type, kb_value_real(number)))
            return kb_fail(err, KB_EINPUT, "the fill's %.15g does not fit %s", numbers[i],
                           kb_dtype_name(type));
    }
    return KB_OK;
}

int kb_fill_check(const kb_arg *arg, const kb_size *size, const kb_layout *layout, kb_error *err)
{
    kb_fill fill = kb_fill_at(arg, size);
    kb_scope scope = kb_size_scope(size);
    /* A task opens without its stored data, so it is the runner that checks the data's size. */
    if (fill.kind == KB_FILL_STORED)
        return fill.stored ? KB_OK
                           : kb_fail(err, KB_EINPUT, "the size needs %s=stored(NAME)", arg->name);
    if (fill.kind != KB_FILL_DATA)
        return check_numbers(&fill, arg->shape.type, &scope, err);
    if (arg->shape.is_strided)
        return kb_fail(err, KB_EINPUT,
                       "a buffer with strides cannot take a file, a matrix or 'inputs'; declare "
                       "the buffer as it lies in memory, and take the view in the reference");
    if (!fill.data)
        return kb_fail(err, KB_EINPUT,
                       "the size needs %s=file(m.mtx) or %s=sparse(rows, columns, density)",
                       fill.matrix, fill.matrix);
    return kb_data_check(fill.data, fill.part, &arg->shape, layout, err);
}

enum {
    OPTION_EXACT,
    OPTION_RTOL,
    OPTION_ATOL,
    OPTION_ALIGN,
    OPTION_SYMBOL,
    OPTION_PARTIAL,
    OPTION_STRIDES,
};

static const char *const option_names[] = {"exact",  "rtol",    "atol",   "align",
                                           "symbol", "partial", "strides"};

static bool starts_option(kb_span text)
{
    return kb_name_index(kb_span_take_name(&text), option_names, KB_COUNT(option_names)) >= 0;
}

static void offer_options(kb_speller *speller)
{
    for (size_t i = 0; i < KB_COUNT(option_names); i++)
        kb_speller_offer(speller, option_names[i]);
}

static int parse_bound(kb_expr **out, const char *name, kb_span *rest, kb_error *err)
{
    if (*out)
        return kb_fail(err, KB_EINPUT, "%s is given twice ('exact' sets it to 0)", name);
    if (!kb_span_take(rest, "="))
        return kb_fail(err, KB_EINPUT, "write this as %s=1e-3", name);
    return kb_expr_parse(out, kb_take_value(rest, starts_option), err);
}

static int parse_exact(kb_tolerance *out, kb_error *err)
{
    kb_span rtol = kb_span_of("=0");
    kb_span atol = rtol;
    if (parse_bound(&out->rtol, "rtol", &rtol, err) != KB_OK)
        return KB_EINPUT;
    return parse_bound(&out->atol, "atol", &atol, err);
}

static int parse_alignment(kb_arg *arg, kb_span *rest, kb_error *err)
{
    kb_span text;
    kb_value value;
    if (!kb_span_take_group(&text, rest, '('))
        return kb_fail(err, KB_EINPUT, "write this as align(16)");
    if (kb_expr_evaluate_text(&value, text, NULL, err) != KB_OK)
        return KB_EINPUT;
    int64_t least = (int64_t)kb_dtype_size(arg->shape.type);
    int64_t bytes = 0;
    if (!kb_value_to_integer(&bytes, value) || bytes < least || bytes > KB_DEFAULT_ALIGNMENT ||
        (bytes & (bytes - 1)) != 0)
        return kb_fail(err, KB_EINPUT, "align needs a power of two from %" PRId64 " to %d bytes",
                       least, KB_DEFAULT_ALIGNMENT);
    if (arg->array)
        arg->field_alignment = (size_t)bytes;
    else
        arg->alignment = (size_t)bytes;
    return KB_OK;
}

static int parse_option(kb_arg *arg, kb_span *rest, kb_error *err)
{
    int option = kb_name_index(kb_span_take_name(rest), option_names, KB_COUNT(option_names));
    if (option == OPTION_ALIGN)
        return parse_alignment(arg, rest, err);
    if (option == OPTION_STRIDES)
        return kb_shape_parse_strides(&arg->shape, rest, err);
    if (option == OPTION_SYMBOL) {
        arg->is_symbol = true;
        return KB_OK;
    }
    if (option == OPTION_PARTIAL) {
        arg->is_partial = true;
        return kb_arg_is_output(arg)
                   ? KB_OK
                   : kb_fail(err, KB_EINPUT,
                             "an in buffer is not written, so it cannot be partial");
    }
    if (!kb_arg_is_output(arg))
        return kb_fail(err, KB_EINPUT, "an in buffer is not compared, so it has no tolerance");
    if (option == OPTION_EXACT)
        return parse_exact(&arg->tolerance, err);
    kb_expr **bound = option == OPTION_RTOL ? &arg->tolerance.rtol : &arg->tolerance.atol;
    return parse_bound(bound, option_names[option], rest, err);
}

static void describe_options(kb_buffer *out, const kb_arg *arg)
{
    const char *rtol = arg->tolerance.rtol ? kb_expr_text(arg->tolerance.rtol) : NULL;
    const char *atol = arg->tolerance.atol ? kb_expr_text(arg->tolerance.atol) : NULL;
    bool is_exact =
        rtol && atol && kb_span_is(kb_span_of(rtol), "0") && kb_span_is(kb_span_of(atol), "0");
    if (is_exact)
        kb_buffer_puts(out, " exact");
    if (rtol && !is_exact)
        kb_buffer_printf(out, " rtol=%s", rtol);
    if (atol && !is_exact)
        kb_buffer_printf(out, " atol=%s", atol);
    if (arg->shape.is_strided) {
        kb_buffer_puts(out, " strides");
        add_expr_list(out, arg->shape.strides, arg->shape.rank, "()");
    }
    if (arg->alignment != KB_DEFAULT_ALIGNMENT)
        kb_buffer_printf(out, " align(%zu)", arg->alignment);
    if (arg->field_alignment > 0)
        kb_buffer_printf(out, " align(%zu)", arg->field_alignment);
    if (arg->is_symbol)
        kb_buffer_puts(out, " symbol");
    if (arg->is_partial)
        kb_buffer_puts(out, " partial");
}

int kb_amount_resolve(double *out, const kb_expr *expr, const kb_scope *scope, kb_error *err)
{
    if (!expr)
        return KB_OK;
    kb_value value;
    if (kb_expr_value(&value, expr, scope, err) != KB_OK)
        return KB_EINPUT;
    if (value.real < 0)
        return kb_fail(err, KB_EINPUT, "'%.200s' is %g, but cannot be negative", kb_expr_text(expr),
                       value.real);
    *out = value.real;
    return KB_OK;
}

kb_bounds kb_task_tolerance(const kb_task *task, const kb_arg *output, const kb_size *size)
{
    kb_bounds bounds = {NAN, NAN};
    kb_scope scope = kb_size_scope(size);
    kb_error unused; /* Every tolerance was evaluated when the task was loaded. */
    if (kb_dtype_is_real(output->shape.type)) {
        if (task->precision_rtol > kb_dtype_default_rtol(output->shape.type))
            bounds.rtol = task->precision_rtol;
        kb_amount_resolve(&bounds.rtol, task->tolerance.rtol, &scope, &unused);
        kb_amount_resolve(&bounds.atol, task->tolerance.atol, &scope, &unused);
    }
    kb_amount_resolve(&bounds.rtol, output->tolerance.rtol, &scope, &unused);
    kb_amount_resolve(&bounds.atol, output->tolerance.atol, &scope, &unused);
    return bounds;
}

#define BOOL_FILL "int(0, 1)" /* The default. */

static const char *const access_names[] = {"in", "out", "inout", "zeroed"};

static int reject_rest(kb_span rest, bool is_filled, kb_error *err)
{
    kb_span ahead = rest;
    kb_speller speller = {.word = kb_span_take_name(&ahead)};
    offer_options(&speller);
    const char *rule =
        is_filled ? ": a buffer has one fill" : ": only in and inout buffers have a fill";
    return kb_fail(err, KB_EINPUT, "unexpected '%.*s'%s", KB_SPAN_ARGS(rest),
                   kb_starts_fill(rest) ? rule : kb_speller_hint(&speller).text);
}

static int parse_buffer(kb_arg *arg, kb_task *task, kb_span rest, kb_error *err)
{
    bool is_filled = kb_arg_is_filled(arg);
    bool wants_fill = is_filled;
    int status = kb_shape_parse(&arg->shape, &rest, err);
    arg->shape.owner = kb_arg_passed_name(arg);
    while (status == KB_OK && (rest = kb_span_trim(rest)).size > 0) {
        if (starts_option(rest)) {
            status = parse_option(arg, &rest, err);
        } else if (wants_fill) {
            status = kb_fill_parse(&arg->fill, task, &rest, NULL, err);
            wants_fill = false;
        } else {
            status = reject_rest(rest, is_filled, err);
        }
        kb_span_take(&rest, ",");
    }
    if (wants_fill && task->inputs)
        arg->fill = (kb_fill){.kind = KB_FILL_DATA, .data = task->inputs, .part = kb_part_dense()};
    else if (status == KB_OK && wants_fill && arg->shape.type == KB_BOOL)
        return kb_fill_parse(&arg->fill, task, &(kb_span){BOOL_FILL, strlen(BOOL_FILL)}, NULL, err);
    return status;
}

static int parse_arg(kb_arg *arg, kb_task *task, kb_span text, kb_error *err)
{
    kb_span rest = text;
    kb_span word = kb_span_take_name(&rest);
    if (task->variant.has_type && kb_span_is(word, "T"))
        word = kb_span_of(kb_dtype_name(task->variant.type));
    bool is_type = kb_dtype_parse(&arg->shape.type, word, err) == KB_OK;
    if (!is_type && kb_span_find(rest, "[")) {
        int access;
        if (kb_name_choose(&access, word, access_names, KB_COUNT(access_names), "kind of buffer",
                           err) != KB_OK)
            return KB_EINPUT;
        arg->access = (kb_access)access;
        return parse_buffer(arg, task, rest, err);
    }
    if (kb_name_index(word, access_names, KB_COUNT(access_names)) >= 0)
        return parse_buffer(arg, task, rest, err);
    if (!is_type)
        return KB_EINPUT;

    rest = kb_span_trim(rest);
    if (kb_span_starts(rest, "["))
        return kb_fail(err, KB_EINPUT, "put in, out, inout or zeroed before '%.*s'",
                       KB_SPAN_ARGS(text));
    arg->access = KB_ACCESS_SCALAR;
    return rest.size > 0 ? kb_expr_parse(&arg->value, rest, err) : KB_OK;
}

kb_span kb_take_arg_name(kb_span *rest)
{
    kb_span name = kb_span_take_name(rest);
    if (name.size == 0 || !kb_span_starts(*rest, "."))
        return name;
    kb_span ahead = kb_span_from(*rest, 1);
    kb_span field = kb_span_take_name(&ahead);
    if (field.size == 0 || field.data != rest->data + 1)
        return name;
    *rest = ahead;
    return (kb_span){name.data, name.size + 1 + field.size};
}

int kb_task_add_arg(kb_task *task, const kb_ini_entry *entry, kb_error *err)
{
    kb_span after_name = kb_span_of(entry->key);
    if (kb_take_arg_name(&after_name).size == 0 || after_name.size > 0)
        return kb_fail(err, KB_EINPUT, "'%s' is not a C name", entry->key);
    int earlier = kb_task_find_arg(task, entry->key);
    if (earlier >= 0)
        return kb_fail(err, KB_EINPUT, "the argument '%s' is already on line %d", entry->key,
                       task->args.items[earlier].line);
    if (task->args.count == KB_MAX_ARGS)
        return kb_fail(err, KB_EINPUT, "a task may have at most %d arguments", KB_MAX_ARGS);

    const char *dot = strchr(entry->key, '.');
    KB_PUSH(task->args,
            (kb_arg){.name = kb_strdup(entry->key),
                     .line = entry->line,
                     .alignment = KB_DEFAULT_ALIGNMENT,
                     .array = dot ? kb_memdup(entry->key, (size_t)(dot - entry->key)) : NULL});
    int status = parse_arg(&task->args.items[task->args.count - 1], task,
                           kb_unquote(kb_span_of(entry->value)), err);
    return status == KB_OK ? kb_task_join_field(task, err) : status;
}

void kb_arg_free(kb_arg *arg)
{
    free(arg->name);
    free(arg->array);
    kb_shape_free(&arg->shape);
    kb_fill_free(&arg->fill);
    kb_expr_free(arg->value);
    kb_expr_free(arg->tolerance.rtol);
    kb_expr_free(arg->tolerance.atol);
}

int kb_task_find_arg(const kb_task *task, const char *name)
{
    for (size_t i = 0; i < task->args.count; i++) {
        if (strcmp(task->args.items[i].name, name) == 0)
            return (int)i;
    }
    return -1;
}

bool kb_arg_is_output(const kb_arg *arg)
{
    return arg->access != KB_ACCESS_IN && arg->access != KB_ACCESS_SCALAR;
}

bool kb_arg_is_filled(const kb_arg *arg)
{
    return arg->access == KB_ACCESS_IN || arg->access == KB_ACCESS_INOUT;
}

char *kb_arg_describe(const kb_arg *arg)
{
    const char *type = kb_dtype_name(arg->shape.type);
    if (arg->access == KB_ACCESS_SCALAR)
        return arg->value ? kb_format("%s %s", type, kb_expr_text(arg->value)) : kb_strdup(type);

    kb_buffer out = {0};
    kb_buffer_printf(&out, "%s %s", access_names[arg->access], type);
    add_expr_list(&out, arg->shape.extents, arg->shape.rank, "[]");
    if (kb_arg_is_filled(arg)) {
        kb_buffer_putc(&out, ' ');
        describe_fill(&out, &arg->fill);
    }
    describe_options(&out, arg);
    return kb_buffer_take(&out);
}
