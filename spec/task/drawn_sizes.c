/* A size is drawn by changing some dimensions of a listed one, and is kept if it fits the task. */
#include "spec/task/drawn_sizes.h"

#include <inttypes.h>
#include <math.h>

#include "base/random.h"
#include "spec/data/data.h"
#include "spec/task/chosen_sizes.h"

enum {
    DRAWN_SIZES = 6,
    TRIES_FOR_A_SIZE = 300,
    TRIES_TO_LOAD = 4,
    MOST_DIMENSIONS = 32,
};

/* A whole number that every size's line gives. */
typedef struct {
    const char *name;
    int64_t least;
    int64_t most;
    int64_t divisor;
    bool is_power_of_two;
    bool may_change; /* It shapes a buffer. Any other may be a flag or the number of a mode. */
} dimension;

typedef struct {
    const kb_task *task;
    dimension dimensions[MOST_DIMENSIONS];
    size_t count;
    bool is_never_above[MOST_DIMENSIONS][MOST_DIMENSIONS];
    bool always_divides[MOST_DIMENSIONS][MOST_DIMENSIONS];
    kb_random random;
} size_drawer;

/* Finds the digits after "NAME=" in the size's label. They are empty if there are none. */
static kb_span find_digits(const kb_size *size, const char *name)
{
    kb_span rest = kb_span_of(size->label);
    for (kb_span item; kb_span_next_item(&item, &rest, ' ');) {
        if (kb_span_is(kb_span_take_name(&item), name) && kb_span_take(&item, "=") &&
            item.size > 0 && strspn(item.data, "0123456789") == item.size)
            return item;
    }
    return (kb_span){"", 0};
}

static int64_t value_at(const kb_size *size, const char *name)
{
    return strtoll(find_digits(size, name).data, NULL, 10);
}

static bool mentions(const kb_expr *expr, const char *name)
{
    const char *text = kb_expr_text(expr);
    for (const char *found = text; (found = strstr(found, name)); found++) {
        if ((found == text || !kb_is_name_char(found[-1])) && !kb_is_name_char(found[strlen(name)]))
            return true;
    }
    return false;
}

static bool shapes_a_buffer(const kb_task *task, const char *name)
{
    KB_EACH (arg, task->args) {
        for (size_t axis = 0; axis < arg->shape.rank; axis++) {
            if (mentions(arg->shape.extents[axis], name))
                return true;
        }
    }
    return false;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

static void add_dimension(size_drawer *self, const char *name)
{
    dimension found = {name, .least = INT64_MAX, .is_power_of_two = true};
    KB_EACH (size, self->task->sizes) {
        if (find_digits(size, name).size == 0)
            return;
        int64_t value = value_at(size, name);
        found.least = KB_MIN(found.least, value);
        found.most = KB_MAX(found.most, value);
        found.divisor = common_divisor(found.divisor, value);
        found.is_power_of_two &= value > 0 && (value & (value - 1)) == 0;
    }
    found.may_change = found.least < found.most && shapes_a_buffer(self->task, name);
    if (self->count < MOST_DIMENSIONS)
        self->dimensions[self->count++] = found;
}

static bool divides(int64_t a, int64_t b)
{
    return a == 0 ? b == 0 : b % a == 0;
}

static void find_relation(size_drawer *self, size_t a, size_t b)
{
    self->is_never_above[a][b] = true;
    self->always_divides[a][b] = true;
    KB_EACH (size, self->task->sizes) {
        int64_t first = value_at(size, self->dimensions[a].name);
        int64_t second = value_at(size, self->dimensions[b].name);
        self->is_never_above[a][b] &= first <= second;
        self->always_divides[a][b] &= divides(first, second);
    }
}

static void study_sizes(size_drawer *self)
{
    KB_EACH (binding, self->task->sizes.items[0].bindings)
        add_dimension(self, binding->name);
    for (size_t a = 0; a < self->count; a++) {
        for (size_t b = 0; b < self->count; b++)
            find_relation(self, a, b);
    }
}

/* Every order of magnitude is as likely as any other. */
static int64_t draw_value(size_drawer *self, const dimension *drawn)
{
    double low = log2((double)KB_MAX(drawn->least, 1));
    double power = low + kb_random_unit(&self->random) * (log2((double)drawn->most) - low);
    double unit = (double)drawn->divisor;
    double value = drawn->is_power_of_two ? exp2(round(power)) : unit * round(exp2(power) / unit);
    return value < (double)drawn->most ? KB_MAX((int64_t)value, drawn->least) : drawn->most;
}

/* A dimension that another has always divided is made a multiple of it, since chance seldom would
 * make it one. That also keeps equal dimensions equal. */
static void draw_values(int64_t *values, size_drawer *self, const kb_size *base)
{
    for (size_t i = 0; i < self->count; i++) {
        const dimension *each = &self->dimensions[i];
        bool changes = each->may_change && kb_random_below(&self->random, 4) > 0;
        values[i] = changes ? draw_value(self, each) : value_at(base, each->name);
    }
    for (size_t a = 0; a < self->count; a++) {
        for (size_t b = 0; b < self->count; b++) {
            if (!self->always_divides[a][b] || !self->dimensions[b].may_change || values[a] == 0)
                continue;
            int64_t factor = self->always_divides[b][a] ? 1 : KB_MAX(values[b] / values[a], 1);
            values[b] = factor * values[a];
        }
    }
}

static bool is_like_listed_sizes(const size_drawer *self, const int64_t *values)
{
    for (size_t a = 0; a < self->count; a++) {
        const dimension *each = &self->dimensions[a];
        if (values[a] < each->least || values[a] > each->most || !divides(each->divisor, values[a]))
            return false;
        if (each->is_power_of_two && (values[a] & (values[a] - 1)) != 0)
            return false;
        for (size_t b = 0; b < self->count; b++) {
            if ((self->is_never_above[a][b] && values[a] > values[b]) ||
                (self->always_divides[a][b] && !divides(values[a], values[b])))
                return false;
        }
    }
    return true;
}

static bool is_listed(const size_drawer *self, const int64_t *values)
{
    KB_EACH (size, self->task->sizes) {
        size_t same = 0;
        while (same < self->count && values[same] == value_at(size, self->dimensions[same].name))
            same++;
        if (same == self->count)
            return true;
    }
    return false;
}

static bool has_inputs_from_files(const kb_task *task, const kb_size *size)
{
    KB_EACH (arg, task->args) {
        kb_fill fill = kb_fill_at(arg, size);
        if (kb_arg_is_filled(arg) && (fill.stored || (fill.data && kb_data_file(fill.data))))
            return true;
    }
    return false;
}

/* Loading the task has the last word. This spares most of the loads that would fail. */
static bool fits_task(const size_drawer *self, const kb_size *base, const int64_t *values,
                      size_t most_bytes)
{
    kb_binding bindings[MOST_DIMENSIONS];
    for (size_t i = 0; i < self->count; i++)
        bindings[i] = (kb_binding){self->dimensions[i].name, kb_value_integer(values[i])};
    kb_scope others = kb_size_scope(base);
    kb_scope scope = {bindings, self->count, &others};
    kb_error ignored;
    KB_EACH (assumption, self->task->assumptions) {
        kb_value holds;
        if (kb_expr_value(&holds, assumption->condition, &scope, &ignored) != KB_OK ||
            holds.real == 0)
            return false;
    }
    size_t bytes = 0;
    KB_EACH (arg, self->task->args) {
        kb_layout layout;
        if (kb_shape_resolve(&layout, &arg->shape, &scope, &ignored) != KB_OK ||
            (layout.count == 0 && !kb_shape_is_null(&arg->shape, &scope)))
            return false;
        bytes += layout.bytes;
    }
    return bytes <= most_bytes;
}

/* The line keeps the rest of the base's label: its fills, its null buffers and its scalars. */
static void add_line(kb_buffer *lines, const size_drawer *self, const kb_size *base,
                     const int64_t *values)
{
    for (const char *next = base->label; *next;) {
        size_t i = 0;
        while (i < self->count && find_digits(base, self->dimensions[i].name).data != next)
            i++;
        if (i == self->count) {
            kb_buffer_putc(lines, *next++);
            continue;
        }
        kb_buffer_printf(lines, "%" PRId64, values[i]);
        next += strspn(next, "0123456789");
    }
    kb_buffer_putc(lines, '\n');
}

static void draw_size(kb_buffer *lines, size_drawer *self, size_t most_bytes)
{
    const kb_task *task = self->task;
    for (int tries = 0; tries < TRIES_FOR_A_SIZE; tries++) {
        const kb_size *base = &task->sizes.items[kb_random_below(&self->random, task->sizes.count)];
        int64_t values[MOST_DIMENSIONS];
        draw_values(values, self, base);
        if (is_like_listed_sizes(self, values) && !has_inputs_from_files(task, base) &&
            fits_task(self, base, values, most_bytes) && !is_listed(self, values)) {
            add_line(lines, self, base, values);
            return;
        }
    }
}

static size_t largest_check_bytes(const kb_task *task)
{
    size_t bytes = 0;
    KB_EACH (size, task->sizes) {
        if (size->kind != KB_SIZE_TIME)
            bytes = KB_MAX(bytes, size->footprint);
    }
    return bytes;
}

/* One size that the task refuses spoils the whole copy, so each try draws fewer. */
kb_task *kb_task_with_drawn_sizes(const kb_task *task, size_t most_bytes, uint64_t seed)
{
    size_drawer self = {.task = task, .random = {seed}};
    study_sizes(&self);
    size_t small_bytes = 2 * largest_check_bytes(task);
    kb_task *copy = NULL;
    for (int tries = 0; tries < TRIES_TO_LOAD && !copy; tries++) {
        kb_buffer lines = {0};
        for (int i = 0; i < KB_MAX(DRAWN_SIZES >> tries, 1); i++)
            draw_size(&lines, &self, i % 3 < 2 ? small_bytes : KB_MAX(most_bytes, small_bytes));
        kb_error ignored;
        if (lines.size > 0)
            kb_task_with_checks(&copy, task, lines.data, &ignored);
        kb_buffer_free(&lines);
    }
    return copy;
}
