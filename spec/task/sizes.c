/* The [sizes] section of a task, and each buffer's layout in memory at a size. */
#include "base/text.h"
#include "spec/data/data.h"
#include "spec/data/stored.h"
#include "spec/task/fields.h"
#include "spec/task/parse.h"
#include <inttypes.h>
#include <string.h>

#define MAX_BUFFER_BYTES ((int64_t)1 << 38)

int kb_shape_parse(kb_shape *out, kb_span *rest, kb_error *err)
{
    *out = (kb_shape){0};
    if (kb_dtype_parse(&out->type, kb_span_take_name(rest), err) != KB_OK)
        return KB_EINPUT;
    kb_span extents;
    if (!kb_span_take_group(&extents, rest, '[') || kb_span_trim(extents).size == 0)
        return kb_fail(err, KB_EINPUT, "a buffer needs a shape after its type, as in %s[M,N]",
                       kb_dtype_name(out->type));
    do {
        for (kb_span extent; kb_span_next_item(&extent, &extents, ',');) {
            if (out->rank == KB_MAX_RANK)
                return kb_fail(err, KB_EINPUT, "a shape may have at most %d extents", KB_MAX_RANK);
            if (kb_expr_parse(&out->extents[out->rank++], extent, err) != KB_OK)
                return KB_EINPUT;
        }
    } while (kb_span_take_group(&extents, rest, '['));
    return KB_OK;
}

int kb_shape_parse_strides(kb_shape *shape, kb_span *rest, kb_error *err)
{
    if (shape->is_strided)
        return kb_fail(err, KB_EINPUT, "strides is given twice");
    kb_span strides;
    if (!kb_span_take_group(&strides, rest, '('))
        return kb_fail(err, KB_EINPUT, "write this as strides(1, M)");
    shape->is_strided = true;
    size_t count = 0;
    for (kb_span stride; kb_span_next_item(&stride, &strides, ','); count++) {
        if (count < shape->rank && kb_expr_parse(&shape->strides[count], stride, err) != KB_OK)
            return KB_EINPUT;
    }
    if (count != shape->rank)
        return kb_fail(err, KB_EINPUT, "strides needs one number for each extent: %zu, not %zu",
                       shape->rank, count);
    return KB_OK;
}

void kb_shape_free(kb_shape *shape)
{
    for (size_t i = 0; i < shape->rank; i++) {
        kb_expr_free(shape->extents[i]);
        kb_expr_free(shape->strides[i]);
    }
}

static int resolve_each(int64_t *out, kb_expr *const *exprs, size_t rank, const char *what,
                        const kb_scope *scope, kb_error *err)
{
    for (size_t i = 0; i < rank; i++) {
        if (kb_expr_integer(&out[i], exprs[i], scope, err) != KB_OK)
            return KB_EINPUT;
        if (out[i] < 0)
            return kb_fail(err, KB_EINPUT, "the %s '%s' is %" PRId64 ", which is negative", what,
                           kb_expr_text(exprs[i]), out[i]);
    }
    return KB_OK;
}

/* The axes along which the address changes, from the shortest stride to the longest. */
typedef struct {
    size_t items[KB_MAX_RANK];
    size_t count;
} axis_order;

static axis_order order_axes(const kb_layout *layout, size_t rank)
{
    axis_order order = {0};
    for (size_t axis = 0; axis < rank; axis++) {
        int64_t stride = layout->strides[axis];
        if (layout->extents[axis] < 2 || stride == 0)
            continue;
        size_t place = order.count++;
        for (; place > 0 && layout->strides[order.items[place - 1]] > stride; place--)
            order.items[place] = order.items[place - 1];
        order.items[place] = axis;
    }
    return order;
}

/* False if there are more than `most` elements. */
static bool lay_out_rows(kb_layout *layout, size_t rank, int64_t most)
{
    for (size_t axis = rank; axis-- > 0;) {
        layout->strides[axis] = layout->count;
        if (__builtin_mul_overflow(layout->count, layout->extents[axis], &layout->count) ||
            layout->count > most)
            return false;
    }
    layout->width = rank > 0 ? KB_MAX(layout->extents[rank - 1], 1) : 1;
    return true;
}

/* Replaces the count of elements by that of the storage. False if it is more than `most`. */
static bool measure_storage(kb_layout *layout, size_t rank, int64_t most)
{
    if (layout->count == 0)
        return true;
    axis_order order = order_axes(layout, rank);
    int64_t span = 1;
    for (size_t i = 0; i < order.count; i++) {
        size_t axis = order.items[i];
        if (layout->strides[axis] > (most - span) / (layout->extents[axis] - 1))
            return false;
        span += (layout->extents[axis] - 1) * layout->strides[axis];
    }
    layout->width = order.count > 1 ? layout->strides[order.items[1]] : span;
    layout->count = (span + layout->width - 1) / layout->width * layout->width;
    return layout->count <= most;
}

static int refuse_large(kb_error *err)
{
    return kb_fail(err, KB_EINPUT, "the buffer is larger than the limit of %s",
                   kb_label_bytes((double)MAX_BUFFER_BYTES).text);
}

bool kb_shape_is_null(const kb_shape *shape, const kb_scope *scope)
{
    const kb_value *is_given = shape->owner ? kb_scope_find(scope, shape->owner) : NULL;
    return is_given && is_given->real == 0;
}

int kb_shape_resolve(kb_layout *out, const kb_shape *shape, const kb_scope *scope, kb_error *err)
{
    int64_t element_size = (int64_t)kb_dtype_size(shape->type);
    int64_t most = MAX_BUFFER_BYTES / element_size;
    *out = (kb_layout){.count = 1};
    if (resolve_each(out->extents, shape->extents, shape->rank, "extent", scope, err) != KB_OK)
        return KB_EINPUT;
    if (kb_shape_is_null(shape, scope))
        out->extents[0] = 0;
    if (!lay_out_rows(out, shape->rank, most))
        return refuse_large(err);
    if (shape->is_strided) {
        if (resolve_each(out->strides, shape->strides, shape->rank, "stride", scope, err) != KB_OK)
            return KB_EINPUT;
        if (!measure_storage(out, shape->rank, most))
            return refuse_large(err);
    }
    out->bytes = (size_t)(out->count * element_size);
    return KB_OK;
}

int64_t kb_task_largest_count(const kb_task *task, const kb_arg *arg)
{
    int64_t largest = 0;
    KB_EACH (size, task->sizes) {
        kb_scope scope = kb_size_scope(size);
        kb_layout layout;
        kb_error ignored;
        if (kb_shape_resolve(&layout, &arg->shape, &scope, &ignored) == KB_OK)
            largest = KB_MAX(largest, layout.count);
    }
    return largest;
}

void kb_layout_locate(int64_t out[KB_MAX_RANK], const kb_layout *layout, size_t rank, int64_t place)
{
    for (size_t axis = 0; axis < rank; axis++)
        out[axis] = 0;
    axis_order order = order_axes(layout, rank);
    for (size_t i = order.count; i-- > 0;) {
        size_t axis = order.items[i];
        out[axis] = KB_MIN(place / layout->strides[axis], layout->extents[axis] - 1);
        place -= out[axis] * layout->strides[axis];
    }
}

/* Whether two elements may lie at one place. Axes that interleave count as overlapping. */
static bool may_overlap(const kb_layout *layout, size_t rank)
{
    if (layout->count == 0)
        return false;
    for (size_t axis = 0; axis < rank; axis++) {
        if (layout->extents[axis] > 1 && layout->strides[axis] == 0)
            return true;
    }
    axis_order order = order_axes(layout, rank);
    int64_t span = 1;
    for (size_t i = 0; i < order.count; i++) {
        size_t axis = order.items[i];
        if (layout->strides[axis] < span)
            return true;
        span += (layout->extents[axis] - 1) * layout->strides[axis];
    }
    return false;
}

enum {
    MAX_NAMES = 256
};

enum {
    LARGE_LINE = KB_SIZE_TIME + 1
};

static const char *const kind_names[] = {"check", "hidden", "time", "large"};

kb_scope kb_size_scope(const kb_size *size)
{
    return (kb_scope){size->bindings.items, size->bindings.count, NULL};
}

static bool starts_assignment(kb_span text)
{
    return kb_take_arg_name(&text).size > 0 && !kb_span_take(&text, "==") &&
           kb_span_take(&text, "=");
}

kb_span kb_take_value(kb_span *rest, bool (*ends)(kb_span ahead))
{
    kb_span value = {rest->data, 0};
    while (rest->size > 0) {
        kb_span group;
        if (kb_span_take_group(&group, rest, '(')) {
            value.size = (size_t)(rest->data - value.data);
            continue;
        }
        bool is_separator = strchr(" \t,", rest->data[0]) != NULL;
        *rest = kb_span_from(*rest, 1);
        if (is_separator && ends(*rest))
            break;
        if (!is_separator)
            value.size = (size_t)(rest->data - value.data);
    }
    return value;
}

static int add_number(kb_size *size, const char *name, kb_span text, kb_buffer *label,
                      kb_error *err)
{
    kb_scope earlier = kb_size_scope(size);
    kb_value value;
    if (kb_expr_evaluate_text(&value, text, &earlier, err) != KB_OK)
        return KB_EINPUT;
    int64_t whole;
    if (kb_value_to_integer(&whole, value)) {
        value = kb_value_integer(whole);
        kb_buffer_printf(label, "%" PRId64, whole);
    } else {
        kb_buffer_printf(label, "%g", value.real);
    }
    KB_PUSH(size->bindings, (kb_binding){kb_strdup(name), value});
    return KB_OK;
}

static int add_fill(kb_size *size, kb_task *task, const char *name, kb_span text, kb_error *err)
{
    kb_scope earlier = kb_size_scope(size);
    kb_named_fill given = {.name = kb_strdup(name)};
    int status = kb_fill_parse(&given.fill, task, &text, &earlier, err);
    KB_PUSH(size->fills, given);
    if (status == KB_OK && kb_span_trim(text).size > 0)
        return kb_fail(err, KB_EINPUT, "unexpected '%.*s'", KB_SPAN_ARGS(kb_span_trim(text)));
    if (status == KB_OK && given.fill.data)
        kb_data_bind_dimensions(size, name, given.fill.data);
    return status;
}

/* A size may be called "mesh" or "normal", so an earlier size's name is no fill. */
static bool is_fill(kb_span text, const kb_size *size)
{
    kb_span rest = text;
    kb_span word = kb_span_take_name(&rest);
    KB_EACH (binding, size->bindings) {
        if (kb_span_is(word, binding->name) && !kb_span_take(&rest, "("))
            return false;
    }
    return kb_starts_fill(text) && !kb_span_take(&rest, ".");
}

static bool makes_null(const kb_size *size, const char *name)
{
    KB_EACH (given, size->nulls) {
        if (strcmp(*given, name) == 0)
            return true;
    }
    return false;
}

bool kb_task_may_be_null(const kb_task *task, const char *name)
{
    KB_EACH (size, task->sizes) {
        if (makes_null(size, name))
            return true;
    }
    return false;
}

static int add_binding(kb_size *size, kb_task *task, kb_buffer *label, kb_span *rest, kb_error *err)
{
    if (!starts_assignment(*rest))
        return kb_fail(err, KB_EINPUT, "expected NAME=VALUE at '%.*s'", KB_SPAN_ARGS(*rest));
    if (size->bindings.count + size->fills.count + size->nulls.count >= MAX_NAMES)
        return kb_fail(err, KB_EINPUT, "a size may have at most %d names", MAX_NAMES);
    char *name = kb_span_dup(kb_take_arg_name(rest));
    kb_span_take(rest, "=");
    kb_span text = kb_span_trim(kb_take_value(rest, starts_assignment));
    size_t label_size = label->size;
    kb_buffer_printf(label, "%s%s=", label->size > 0 ? " " : "", name);

    kb_scope earlier = kb_size_scope(size);
    int status;
    if (kb_scope_find(&earlier, name) || kb_size_find_fill(size, name) || makes_null(size, name)) {
        status = kb_fail(err, KB_EINPUT, "'%s' is given twice", name);
    } else if (kb_span_is_nocase(text, "null")) {
        kb_buffer_puts(label, "null");
        KB_PUSH(size->nulls, kb_strdup(name));
        status = KB_OK;
    } else if (is_fill(text, size)) {
        kb_buffer_add(label, text.data, text.size);
        status = add_fill(size, task, name, text, err);
        /* A hash tells a reader nothing. */
        if (size->fills.items[size->fills.count - 1].fill.stored)
            kb_buffer_truncate(label, label_size);
    } else if (strchr(name, '.')) {
        status = kb_fail(err, KB_EINPUT, "the field '%s' can only be given a fill", name);
    } else {
        status = add_number(size, name, text, label, err);
    }
    free(name);
    return status;
}

static int add_one(kb_task *task, kb_size size, kb_span rest, kb_error *err)
{
    if (task->sizes.count == KB_MAX_SIZES)
        return kb_fail(err, KB_EINPUT, "a task may have at most %d sizes", KB_MAX_SIZES);
    kb_buffer label = {0};
    int status = KB_OK;
    while (status == KB_OK && rest.size > 0)
        status = add_binding(&size, task, &label, &rest, err);
    if (label.size == 0 && size.fills.count > 0)
        kb_buffer_printf(&label, "%s=stored", size.fills.items[size.fills.count - 1].name);
    size.label = kb_buffer_take(&label);
    KB_PUSH(task->sizes, size);
    return status;
}

/* The first "={…}" of a line, from its brace on, or NULL. */
static const char *find_list(kb_span line)
{
    for (const char *sign; (sign = kb_span_find(line, "="));) {
        line = kb_span_trim(kb_span_from(line, (size_t)(sign + 1 - line.data)));
        if (kb_span_starts(line, "{"))
            return line.data;
    }
    return NULL;
}

/* Adds a size for every combination of the values in the line's lists. */
static int add_each(kb_task *task, kb_size blank, kb_span line, int depth, kb_error *err)
{
    const char *brace = find_list(line);
    if (!brace)
        return add_one(task, blank, line, err);
    if (depth == MAX_NAMES)
        return kb_fail(err, KB_EINPUT, "a size may have at most %d names", MAX_NAMES);

    kb_span before = {line.data, (size_t)(brace - line.data)};
    kb_span after = kb_span_from(line, before.size);
    kb_span values;
    if (!kb_span_take_group(&values, &after, '{') || kb_span_trim(values).size == 0)
        return kb_fail(err, KB_EINPUT, "write a list of values as N={256, 1024}");
    int status = KB_OK;
    for (kb_span value; status == KB_OK && kb_span_next_item(&value, &values, ',');) {
        char *chosen = kb_format("%.*s%.*s%.*s", KB_SPAN_ARGS(before), KB_SPAN_ARGS(value),
                                 KB_SPAN_ARGS(after));
        status = add_each(task, blank, kb_span_of(chosen), depth + 1, err);
        free(chosen);
    }
    return status;
}

int kb_task_add_size(kb_task *task, const kb_ini_entry *entry, kb_error *err)
{
    int kind;
    if (kb_name_choose(&kind, kb_span_of(entry->key), kind_names, KB_COUNT(kind_names),
                       "kind of size", err) != KB_OK)
        return KB_EINPUT;
    if (kind == KB_SIZE_TIME && task->variant.is_large)
        return KB_OK;
    kb_size blank = {
        .kind = kind == LARGE_LINE ? KB_SIZE_TIME : (kb_size_kind)kind,
        .is_large = kind == LARGE_LINE,
        .line = entry->line,
    };
    return add_each(task, blank, kb_unquote(kb_span_of(entry->value)), 0, err);
}

void kb_size_free(kb_size *size)
{
    KB_EACH (binding, size->bindings)
        free((char *)binding->name);
    KB_EACH (given, size->fills) {
        free(given->name);
        kb_fill_free(&given->fill);
    }
    KB_EACH (name, size->nulls)
        free(*name);
    free(size->nulls.items);
    free(size->fills.items);
    free(size->bindings.items);
    free(size->label);
}

/* A value on the size's line wins over the one in [args]. */
static int bind_scalar(kb_size *size, const kb_arg *arg, kb_error *err)
{
    kb_scope scope = kb_size_scope(size);
    kb_value *value = (kb_value *)kb_scope_find(&scope, arg->name);
    if (!value && !arg->value)
        return kb_fail(err, KB_EINPUT, "it has no value; give it one here or in every size");
    if (!value) {
        kb_value given;
        if (kb_expr_value(&given, arg->value, &scope, err) != KB_OK)
            return KB_EINPUT;
        KB_PUSH(size->bindings, (kb_binding){kb_strdup(arg->name), given});
        value = &size->bindings.items[size->bindings.count - 1].value;
    }

    uint64_t encoded;
    if (!kb_dtype_encode(&encoded, arg->shape.type, *value))
        return kb_fail(err, KB_EINPUT, "%.17g does not fit %s", value->real,
                       kb_dtype_name(arg->shape.type));
    int64_t whole;
    if (!kb_dtype_is_real(arg->shape.type) && kb_value_to_integer(&whole, *value))
        *value = kb_value_integer(whole);
    else
        *value = kb_value_real(value->real);
    return KB_OK;
}

/* Expressions can test a buffer that is null at some size, as C tests a pointer. */
static int bind_buffer(kb_size *size, const kb_task *task, const kb_arg *arg, kb_error *err)
{
    const char *name = kb_arg_passed_name(arg);
    kb_scope scope = kb_size_scope(size);
    if (kb_scope_find(&scope, name))
        return kb_fail(err, KB_EINPUT, "a size has the same name as this buffer");
    if (kb_task_may_be_null(task, name))
        KB_PUSH(size->bindings,
                (kb_binding){kb_strdup(name), kb_value_integer(!makes_null(size, name))});
    return KB_OK;
}

static int check_buffer(kb_size *size, const kb_task *task, const kb_arg *arg, kb_error *err)
{
    kb_scope scope = kb_size_scope(size);
    kb_layout layout;
    if (kb_shape_resolve(&layout, &arg->shape, &scope, err) != KB_OK ||
        (arg->array && kb_field_check(task, arg, size, err) != KB_OK))
        return KB_EINPUT;
    if (kb_arg_is_output(arg) && may_overlap(&layout, arg->shape.rank))
        return kb_fail(err, KB_EINPUT, "its strides overlap, which only those of an in buffer may");
    size->footprint += layout.bytes;
    double bound;
    if (kb_amount_resolve(&bound, arg->tolerance.rtol, &scope, err) != KB_OK ||
        kb_amount_resolve(&bound, arg->tolerance.atol, &scope, err) != KB_OK)
        return KB_EINPUT;
    return kb_arg_is_filled(arg) ? kb_fill_check(arg, size, &layout, err) : KB_OK;
}

static int fail_at_size(const kb_task *task, const kb_arg *arg, const kb_size *size, kb_error *err)
{
    return kb_fail(err, KB_EINPUT, "%s:%d: %s, at the size on line %d (%s): %s", task->path,
                   arg->line, arg->name, size->line, size->label, err->message);
}

static int check_assumption(const kb_size *size, const kb_expr *condition, kb_error *err)
{
    kb_scope scope = kb_size_scope(size);
    kb_value value;
    if (kb_expr_check_names(condition, &scope, err) != KB_OK ||
        kb_expr_value(&value, condition, &scope, err) != KB_OK)
        return KB_EINPUT;
    if (value.real == 0)
        return kb_fail(err, KB_EINPUT,
                       "'%s' is false at the size on line %d (%s); change one of the two",
                       kb_expr_text(condition), size->line, size->label);
    return KB_OK;
}

/* A fill that no buffer takes is probably misspelt, and would leave the default in force
 * unnoticed. */
static int check_use(const kb_named_fill *given, const kb_size *size, const kb_task *task,
                     kb_error *err)
{
    kb_speller speller = {.word = kb_span_of(given->name)};
    KB_EACH (arg, task->args) {
        const char *matrix = arg->fill.matrix ? arg->fill.matrix : arg->name;
        if (kb_stored_recording(arg, size, KB_EXPECTED_SUFFIX) == &given->fill ||
            kb_stored_recording(arg, size, KB_BEFORE_SUFFIX) == &given->fill)
            return KB_OK;
        if (!kb_arg_is_filled(arg))
            continue;
        if (strcmp(arg->name, given->name) == 0 || strcmp(matrix, given->name) == 0)
            return KB_OK;
        kb_speller_offer(&speller, matrix);
    }
    return kb_fail(err, KB_EINPUT, "no in or inout buffer is called '%s' or takes a part of it%s",
                   given->name, kb_speller_hint(&speller).text);
}

static int check_null(const char *name, const kb_task *task, kb_error *err)
{
    kb_speller speller = {.word = kb_span_of(name)};
    KB_EACH (arg, task->args) {
        if (arg->access == KB_ACCESS_SCALAR || !kb_arg_is_passed(arg))
            continue;
        if (strcmp(kb_arg_passed_name(arg), name) == 0)
            return KB_OK;
        kb_speller_offer(&speller, kb_arg_passed_name(arg));
    }
    return kb_fail(err, KB_EINPUT, "'%s' cannot be null, since it is no pointer that is passed%s",
                   name, kb_speller_hint(&speller).text);
}

int kb_size_complete(kb_size *size, const kb_task *task, kb_error *err)
{
    KB_EACH (name, size->nulls) {
        if (check_null(*name, task, err) != KB_OK)
            return kb_fail_at(err, KB_EINPUT, task->path, size->line);
    }
    KB_EACH (arg, task->args) {
        if (arg->access != KB_ACCESS_SCALAR && arg->field == 0 &&
            bind_buffer(size, task, arg, err) != KB_OK)
            return fail_at_size(task, arg, size, err);
    }
    KB_EACH (given, size->fills) {
        if (check_use(given, size, task, err) != KB_OK)
            return kb_fail_at(err, KB_EINPUT, task->path, size->line);
    }
    KB_EACH (arg, task->args) {
        if (arg->access == KB_ACCESS_SCALAR && bind_scalar(size, arg, err) != KB_OK)
            return fail_at_size(task, arg, size, err);
    }
    KB_EACH (arg, task->args) {
        if (arg->access != KB_ACCESS_SCALAR && check_buffer(size, task, arg, err) != KB_OK)
            return fail_at_size(task, arg, size, err);
    }
    KB_EACH (assumption, task->assumptions) {
        if (check_assumption(size, assumption->condition, err) != KB_OK)
            return kb_fail_at(err, KB_EINPUT, task->path, assumption->line);
    }
    return KB_OK;
}
