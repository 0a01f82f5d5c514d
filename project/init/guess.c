/* Guesses from a function's text what it does with its buffers. The guesses stand only if the
 * function cannot run on the cpu device. */
#include "project/init/guess.h"
#include "base/memory.h"
#include "base/text.h"
#include <string.h>

/* Each of these may read the whole source, so their numbers are limited. */
enum {
    MAX_VISITS = 64,
    MAX_INDICES_TRIED = 64,
};

typedef struct {
    bool is_read; /* Before anything is written to it. */
    bool is_written;
    bool is_added_to; /* By an atomic. */
    bool escapes;     /* Into code that we do not follow. */
    bool is_indexed;  /* By anything but 0. */
    char *shape;      /* "M,N" if an index shows it, else NULL. The caller frees it. */
} pointer_usage;

typedef struct {
    const kb_outline *outline;
    const kb_words *sizes;
    pointer_usage usage;
    int visits;
    int indices_tried;
} follower;

static bool is_size(kb_span token, const kb_words *sizes)
{
    KB_EACH (size, *sizes) {
        if (kb_span_is(token, *size))
            return true;
    }
    return false;
}

/* The text from here to the end of a condition, if it is arithmetic over the sizes. */
static char *read_bound(kb_slice rest, const kb_words *sizes)
{
    kb_buffer bound = {0};
    bool has_size = false;
    const kb_span *place = rest.first;
    for (; place < rest.end && !strchr(");&|?", place->data[0]); place++) {
        has_size |= is_size(*place, sizes);
        if (!is_size(*place, sizes) && !strchr("0123456789+-*/", place->data[0]))
            break;
        kb_buffer_add(&bound, place->data, place->size);
    }
    if (has_size && place < rest.end && strchr(");&|?", place->data[0]))
        return kb_buffer_take(&bound);
    kb_buffer_free(&bound);
    return NULL;
}

/* Finds a variable's bound in the first "v < BOUND" or "v >= BOUND". */
static char *bound_of(kb_slice body, kb_span variable, const kb_words *sizes)
{
    char *bound = NULL;
    for (const kb_span *place = body.first; !bound && place + 3 < body.end; place++) {
        bool is_below = kb_span_is(place[1], "<");
        bool is_beyond = kb_span_is(place[1], ">") && kb_span_is(place[2], "=");
        if (kb_same_token(*place, variable) && (is_below || is_beyond) &&
            !strchr("+-*", place[-1].data[0]))
            bound = read_bound((kb_slice){place + (is_below ? 2 : 3), body.end}, sizes);
    }
    return bound;
}

/* Infers a buffer's shape from an index such as "i" or "row * N + …". */
static char *shape_of(kb_slice body, kb_slice index, const kb_words *sizes)
{
    if (index.end - index.first == 1)
        return bound_of(body, *index.first, sizes);
    for (const kb_span *place = index.first; place + 2 < index.end; place++) {
        if (!kb_span_is(place[1], "*") || !is_size(place[2], sizes) ||
            kb_slice_is_at(index, place + 3, "*"))
            continue;
        char *rows = bound_of(body, *place, sizes);
        char *shape = rows ? kb_format("%s,%.*s", rows, KB_SPAN_ARGS(place[2])) : NULL;
        free(rows);
        return shape;
    }
    return NULL;
}

static bool recurs_in_statement(kb_slice body, const kb_span *place)
{
    for (const kb_span *later = place + 1; later < body.end && !kb_span_is(*later, ";"); later++) {
        if (kb_same_token(*later, *place))
            return true;
    }
    return false;
}

static void note_access(follower *self, kb_slice body, const kb_span *place, const kb_span *after)
{
    bool assigns = kb_slice_is_at(body, after, "=") && !kb_slice_is_at(body, after + 1, "=");
    bool updates = after + 1 < body.end && strchr("+-*/|&^", after->data[0]) &&
                   (kb_span_is(after[1], "=") ||
                    (strchr("+-", after->data[0]) && kb_same_token(after[0], after[1])));
    if (!self->usage.is_written && (!assigns || recurs_in_statement(body, place)))
        self->usage.is_read = true;
    self->usage.is_written |= assigns || updates;
}

/* The name of the function in whose brackets the token stands, and which argument it is. */
static const kb_span *find_callee(size_t *argument, kb_slice body, const kb_span *place)
{
    *argument = 0;
    for (int depth = 0; place > body.first && depth >= 0;) {
        place--;
        depth += kb_span_is(*place, ")") - kb_span_is(*place, "(");
        *argument += depth == 0 && kb_span_is(*place, ",");
        if (strchr(";{}", place->data[0]))
            return NULL;
    }
    /* The name stands before any <<<…>>> and any template arguments. */
    for (int depth = 0; place > body.first;) {
        place--;
        depth += kb_span_is(*place, ">") - kb_span_is(*place, "<");
        if (depth == 0 && !kb_span_is(*place, "<"))
            return place;
    }
    return NULL;
}

static void follow(follower *self, const kb_declaration *function, kb_span name);

/* Follows an argument into the first function of that name which has such a parameter. */
static bool follow_call(follower *self, kb_span callee, size_t argument)
{
    const kb_declaration *function = kb_outline_find(self->outline, callee);
    if (!function || self->visits++ >= MAX_VISITS)
        return false;
    const kb_declaration *end =
        self->outline->declarations.items + self->outline->declarations.count;
    for (; function < end; function++) {
        if (function->kind != KB_DECLARES_FUNCTION || function->presence != KB_COMPILED ||
            !kb_same_token(*function->name, callee))
            continue;
        kb_slice rest = function->parameters;
        kb_parameter parameter;
        for (size_t i = 0; kb_parameter_next(&parameter, &rest); i++) {
            if (i == argument) {
                follow(self, function, parameter.name);
                return true;
            }
        }
    }
    return false;
}

static void note_mention(follower *self, kb_slice body, const kb_span *place)
{
    size_t argument;
    const kb_span *callee = find_callee(&argument, body, place);
    bool is_atomic = callee && argument == 0 && kb_span_starts(*callee, "atomic");
    self->usage.is_added_to |= is_atomic;

    if (kb_slice_is_at(body, place + 1, "[")) {
        kb_slice index = kb_slice_inside(body, place + 1);
        self->usage.is_indexed |= index.end - index.first != 1 || !kb_span_is(*index.first, "0");
        self->usage.escapes |=
            !is_atomic && kb_span_is(place[-1], "&") && !kb_span_is(place[-2], "&");
        if (!self->usage.shape && self->indices_tried++ < MAX_INDICES_TRIED)
            self->usage.shape = shape_of(body, index, self->sizes);
        note_access(self, body, place, index.end + 1);
    } else if (kb_span_is(place[-1], "*")) {
        note_access(self, body, place, place + 1);
    } else if (is_atomic) {
        self->usage.is_indexed |= !kb_span_is(place[1], ",");
    } else if (callee && kb_span_starts(*callee, "cudaMemset")) {
        self->usage.is_written = true;
    } else if (!callee || !strchr(",)", place[1].data[0]) ||
               !follow_call(self, *callee, argument)) {
        self->usage.escapes = true;
    }
}

static void follow(follower *self, const kb_declaration *function, kb_span name)
{
    for (const kb_span *place = function->body.first; place < function->body.end; place++) {
        if (kb_same_token(*place, name) && !kb_span_is(place[-1], "."))
            note_mention(self, function->body, place);
    }
}

/* Follows the pointer into the functions that it is passed to. */
static pointer_usage follow_pointer(const kb_outline *outline, const kb_declaration *function,
                                    kb_span name, const kb_words *sizes)
{
    follower self = {.outline = outline, .sizes = sizes};
    follow(&self, function, name);
    return self.usage;
}

static const kb_span *find_member(kb_slice body, const char *variable, const char *axis)
{
    for (const kb_span *place = body.first; place + 2 < body.end; place++) {
        if (kb_span_is(*place, variable) && kb_span_is(place[2], axis))
            return place;
    }
    return NULL;
}

bool kb_uses_member(const kb_declaration *kernel, const char *variable, const char *axis)
{
    return find_member(kernel->body, variable, axis);
}

char *kb_axis_bound(bool *counts_threads, const kb_declaration *kernel, const char *axis,
                    const kb_words *sizes)
{
    kb_slice body = kernel->body;
    kb_slice value = {find_member(body, "blockIdx", axis), NULL};
    *counts_threads = true;
    if (!value.first)
        return NULL;
    const kb_span *place = value.first;
    value.end = value.first;
    while (value.first > body.first && !strchr("=;", value.first[-1].data[0]))
        value.first--;
    while (value.end < body.end && !strchr(",;", value.end->data[0]))
        value.end++;
    *counts_threads =
        value.end - value.first > 3 && !(kb_span_is(place[-1], "[") && kb_span_is(place[3], "]"));
    return kb_slice_is_at(body, value.first - 1, "=") ? bound_of(body, value.first[-2], sizes)
                                                      : NULL;
}

bool kb_name_mentions(kb_span name, const char *part)
{
    char *text = kb_span_dup(name);
    bool found = strcasestr(text, part) != NULL;
    free(text);
    return found;
}

const kb_dimension *kb_guess_find_dimension(const kb_guess *guess, const char *name)
{
    KB_EACH (dimension, guess->call->dimensions) {
        if (strcmp(dimension->name, name) == 0)
            return dimension;
    }
    return NULL;
}

static void put_rows_first(kb_words *sizes)
{
    static const char *const across[] = {"w", "nx", "width"};
    kb_span first = kb_span_of(sizes->items[0]);
    if (sizes->count == 2 &&
        (kb_name_mentions(first, "col") || kb_name_index(first, across, KB_COUNT(across)) >= 0)) {
        char *columns = sizes->items[0];
        sizes->items[0] = sizes->items[1];
        sizes->items[1] = columns;
    }
}

static kb_access guess_access(const kb_guessed_arg *arg, const pointer_usage *usage)
{
    static const char *const outputs[] = {"o", "dst", "dest", "result"};
    kb_span name = arg->declared;
    if (arg->is_const)
        return KB_ACCESS_IN;
    if (usage->is_added_to)
        return KB_ACCESS_INOUT;
    if (usage->is_written && !usage->escapes)
        return usage->is_read ? KB_ACCESS_INOUT : KB_ACCESS_OUT;
    if (!usage->escapes)
        return KB_ACCESS_IN;
    bool sounds_written = kb_name_index(name, outputs, KB_COUNT(outputs)) >= 0 ||
                          (kb_name_mentions(name, "out") && !kb_name_mentions(name, "in"));
    return sounds_written && !usage->is_read ? KB_ACCESS_OUT : KB_ACCESS_INOUT;
}

static char *every_size(const kb_words *sizes)
{
    kb_buffer shape = {0};
    for (size_t i = 0; i < KB_MIN(sizes->count, (size_t)KB_MAX_RANK - 1); i++)
        kb_buffer_printf(&shape, "%s%s", i > 0 ? "," : "", sizes->items[i]);
    return kb_buffer_take(&shape);
}

/* Positive reals suit roots and logarithms, and small integers may be used as indices. */
static kb_guessed_fill guess_fill(kb_dtype type, const kb_guess *guess)
{
    bool needs_positive = kb_slice_find(guess->outline->code.source,
                                        "log logf __logf log2f log10f pow powf sqrt sqrtf rsqrtf");
    if (kb_dtype_is_real(type))
        return needs_positive ? kb_fill_between(KB_FILL_UNIFORM, "0.1", "1")
                              : kb_fill_between(KB_FILL_NORMAL, "-1", "1");
    if (kb_dtype_size(type) == 1)
        return kb_fill_between(KB_FILL_INT, "0", type == KB_BOOL ? "1" : "100");
    const char *last = guess->sizes.items[guess->sizes.count - 1];
    return kb_fill_between(KB_FILL_INT, "0", kb_label_format("min(%s - 1, 1000)", last).text);
}

char *kb_guess_allocated_shape(const kb_guess *guess, const kb_guessed_arg *arg)
{
    const char *bytes = kb_call_passed(guess->call, arg->name)->bytes;
    size_t item = (size_t)arg->lanes * kb_dtype_size(arg->type);
    return bytes ? kb_format("(%s)/%zu", bytes, item) : NULL;
}

static void guess_buffer(kb_guessed_arg *arg, kb_guess *guess)
{
    arg->fill = guess_fill(arg->type, guess);
    arg->remark = "GUESS: the fill";
    if (arg->is_symbol)
        return;
    pointer_usage usage =
        follow_pointer(guess->outline, guess->function, arg->declared, &guess->sizes);
    arg->access = guess_access(arg, &usage);
    arg->remark = arg->is_const ? "GUESS: the shape and the fill" : "GUESS: the kind and the shape";
    bool is_used = usage.is_read || usage.is_written || usage.is_added_to;
    const char *bytes = kb_call_passed(guess->call, arg->name)->bytes;
    bool follows_sizes = bytes && (guess->has_no_length || bytes[strspn(bytes, "0123456789")]);
    if (usage.shape)
        arg->shape = usage.shape;
    else if (follows_sizes)
        arg->shape = kb_guess_allocated_shape(guess, arg);
    else if (is_used && !usage.is_indexed && !usage.escapes)
        arg->shape = kb_strdup("1");
    else
        arg->shape = every_size(&guess->sizes);

    /* An array of structs has one axis, since any others are those of its fields. */
    for (char *comma; arg->is_field && (comma = strchr(arg->shape, ','));)
        *comma = '*';

    size_t rank = 1;
    for (const char *byte = arg->shape; *byte; byte++)
        rank += *byte == ',' || *byte == '*';
    guess->rank = KB_MAX(guess->rank, rank);
}

/* A task needs an output, and the last pointer is the likeliest. */
static int find_output(kb_guess *guess, kb_error *err)
{
    kb_guessed_arg *last = NULL;
    KB_EACH (arg, guess->args) {
        if (arg->shape && arg->access != KB_ACCESS_IN)
            return KB_OK;
        if (arg->shape && !arg->is_const && (!last || !arg->is_symbol))
            last = arg;
    }
    if (!last)
        return kb_fail(err, KB_EINPUT, "it has no pointer that it could write a result to");
    last->access = KB_ACCESS_INOUT;
    return KB_OK;
}

int kb_guess_make(kb_guess *out, const kb_outline *outline, const kb_declaration *function,
                  const kb_kernel_call *call, kb_error *err)
{
    *out = (kb_guess){.outline = outline, .function = function, .call = call};
    if (kb_guess_read_parameters(out, err) != KB_OK)
        return KB_EINPUT;
    out->has_no_length = out->sizes.count == 0;
    if (out->has_no_length)
        KB_PUSH(out->sizes, kb_strdup("LENGTH"));
    put_rows_first(&out->sizes);
    KB_EACH (arg, out->args) {
        if (arg->access != KB_ACCESS_SCALAR)
            guess_buffer(arg, out);
    }
    return find_output(out, err);
}

void kb_guess_free(kb_guess *guess)
{
    KB_EACH (arg, guess->args) {
        free(arg->name);
        free(arg->shape);
        free(arg->value);
    }
    free(guess->args.items);
    kb_buffer_free(&guess->launch_arguments);
    kb_words_free(&guess->sizes);
    kb_words_free(&guess->assumptions);
    kb_buffer_free(&guess->size_lines);
    free(guess->not_learnt);
}
