/* Writes the //@ lines of a bare kernel, from the project's launch or else from guesses. */
#include "project/init/launch.h"

#include <inttypes.h>

#include "project/init/definitions.h"
#include "project/init/sites.h"

typedef struct {
    const kb_guess *guess;
    bool is_flat; /* Whether it uses only the x axis. */
    bool has_flat_block;
    const char *block; /* The name of the tunable for a block's side. */
    int64_t fixed;     /* The side that the source itself names; 0 if none. */
} launcher;

/* The value of the macro or of the constant that a token of the kernel comes from. */
static kb_slice value_at(const kb_outline *outline, kb_slice rest)
{
    if (kb_outline_place(outline, rest.first)->written.data == rest.first->data)
        return kb_definition_of(outline, *rest.first);
    kb_slice value = {rest.first, rest.first + 1};
    while (value.end < rest.end && !kb_outline_can_insert_at(outline, value.end))
        value.end++;
    return value;
}

/* Gives 0 for anything but a constant from 1 to `most`. */
static int64_t read_side(kb_slice value, int64_t most)
{
    char *text = kb_slice_text(value);
    kb_value side;
    kb_error ignored;
    int status = kb_expr_evaluate_text(&side, kb_span_of(text), NULL, &ignored);
    free(text);
    bool is_side = status == KB_OK && !side.is_real && side.integer > 0 && side.integer <= most;
    return is_side ? side.integer : 0;
}

/* The largest block that the kernel allows, or 0 if it does not say. */
static int64_t find_launch_bound(const kb_declaration *kernel)
{
    const kb_span *word = kb_slice_find(kernel->head, "__launch_bounds__");
    if (!word || !kb_slice_is_at(kernel->head, word + 1, "("))
        return 0;
    return read_side(kb_nth_item(kb_slice_inside(kernel->head, word + 1), 0), 1024);
}

/* A kernel that uses a constant such as BLOCK_SIZE relies on that side. The result is 0 if none. */
static int64_t find_fixed_side(const kb_guess *guess, int64_t most)
{
    const kb_outline *outline = guess->outline;
    for (kb_slice rest = guess->function->body; rest.first < rest.end; rest.first++) {
        if (!kb_outline_can_insert_at(outline, rest.first) ||
            !kb_name_is_of_a_block(kb_outline_place(outline, rest.first)->written))
            continue;
        int64_t side = read_side(value_at(outline, rest), most);
        if (side > 0)
            return side;
    }
    return 0;
}

static void add_tune_line(kb_buffer *out, const launcher *self)
{
    kb_buffer_printf(out, "//@ tune %s = ", self->block);
    if (self->fixed)
        kb_buffer_printf(out, "%" PRId64 "\n", self->fixed);
    else
        kb_buffer_puts(out, self->has_flat_block ? "256, 64, 128, 512, 1024\n" : "16, 8, 32\n");
}

static void add_template_arguments(kb_buffer *out, const launcher *self)
{
    const kb_kernel_call *call = self->guess->call;
    kb_slice rest = self->guess->function->template_parameters;
    size_t count = 0;
    for (kb_parameter parameter; kb_parameter_next(&parameter, &rest) && !parameter.is_pack;) {
        char *given = kb_slice_text(parameter.default_value);
        bool is_type = kb_slice_find(parameter.declarator, "typename class");
        const char *value = given;
        if (count < call->template_arguments.count)
            value = call->template_arguments.items[count].value;
        else if (!is_type && kb_name_is_of_a_block(parameter.name))
            value = self->block;
        else if (!*given)
            value = is_type ? "float" : "1";
        kb_buffer_printf(out, "%s%s", count++ == 0 ? "<" : ", ", value);
        free(given);
    }
    kb_buffer_puts(out, count > 0 ? ">" : "");
}

static void add_axis(kb_buffer *out, const launcher *self, const char *axis)
{
    const kb_words *sizes = &self->guess->sizes;
    bool counts_threads;
    char *bound = kb_axis_bound(&counts_threads, self->guess->function, axis, sizes);
    counts_threads &= *axis == 'x' || !self->has_flat_block;
    kb_buffer_puts(out, counts_threads ? "cdiv(" : "");
    if (bound) {
        kb_buffer_puts(out, bound);
    } else if (self->is_flat && counts_threads) {
        for (size_t i = 0; i < sizes->count; i++)
            kb_buffer_printf(out, "%s%s", i > 0 ? "*" : "", sizes->items[i]);
    } else {
        bool is_across = !self->is_flat && *axis == 'x';
        kb_buffer_puts(out, sizes->items[is_across ? sizes->count - 1 : 0]);
    }
    if (counts_threads)
        kb_buffer_printf(out, ", %s)", self->block);
    free(bound);
}

static void add_guessed_geometry(kb_buffer *out, const launcher *self)
{
    kb_buffer_puts(out, self->is_flat ? "<<<" : "<<<dim3(");
    add_axis(out, self, "x");
    if (self->is_flat) {
        kb_buffer_printf(out, ", %s", self->block);
    } else {
        kb_buffer_puts(out, ", ");
        add_axis(out, self, "y");
        if (self->has_flat_block)
            kb_buffer_printf(out, "), %s", self->block);
        else
            kb_buffer_printf(out, "), dim3(%s, %s)", self->block, self->block);
    }
    kb_slice body = self->guess->function->body;
    if (kb_slice_find(body, "extern") && kb_slice_find(body, "__shared__"))
        kb_buffer_printf(out, ", 8 * %s * %s", self->block,
                         self->has_flat_block ? "2" : self->block);
    kb_buffer_puts(out, ">>>");
}

/* The project's block comes first, so that it is the default. */
static void add_blocks_beside(kb_buffer *out, const launcher *self, int64_t first)
{
    kb_buffer_printf(out, "//@ tune %s = %" PRId64, self->block, first);
    for (int64_t side = 64; side <= 1024; side *= 2) {
        if (side != first)
            kb_buffer_printf(out, ", %" PRId64, side);
    }
    kb_buffer_putc(out, '\n');
}

char *kb_launch_lines(const kb_guess *guess, const char *code)
{
    const kb_kernel_call *call = guess->call;
    launcher self = {
        .guess = guess,
        .is_flat = !kb_uses_member(guess->function, "threadIdx", "y") &&
                   !kb_uses_member(guess->function, "blockIdx", "y"),
        .has_flat_block = !kb_uses_member(guess->function, "threadIdx", "y"),
        .block = strstr(code, "BLOCK") ? "LAUNCH_SIDE" : "BLOCK",
    };
    self.fixed = find_fixed_side(guess, self.has_flat_block ? 1024 : 32);
    if (self.fixed == 0 && self.has_flat_block)
        self.fixed = find_launch_bound(guess->function);
    kb_buffer out = {0};
    if (call->geometry && call->is_guess)
        kb_buffer_puts(&out,
                       "// GUESS: part of the launch below. Check it against your own launch.\n");
    if (!call->geometry)
        kb_buffer_puts(
            &out, "// GUESS: the grid and the block below. Check them against your own launch.\n");
    if (!call->geometry)
        add_tune_line(&out, &self);
    else if (call->thread_count)
        add_blocks_beside(&out, &self, call->block);

    char *name = kb_function_full_name(guess->function);
    kb_buffer_printf(&out, "//@ launch %s", name);
    free(name);
    add_template_arguments(&out, &self);
    if (!call->geometry)
        add_guessed_geometry(&out, &self);
    else if (call->thread_count)
        kb_buffer_printf(&out, "<<<cdiv(%s, %s), %s>>>", call->thread_count, self.block,
                         self.block);
    else
        kb_buffer_printf(&out, "<<<%s>>>", call->geometry);
    kb_buffer_printf(&out, "(%s)\n", kb_buffer_text(&guess->launch_arguments));
    return kb_buffer_take(&out);
}
