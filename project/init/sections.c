/* Writes the [args] and [sizes] sections of a draft. */
#include <inttypes.h>

#include "project/init/guess.h"

enum {
    COMMENT_COLUMN = 40
};

void kb_end_line(kb_buffer *out, const char *comment)
{
    int width = (int)strlen(strrchr(kb_buffer_text(out), '\n') + 1);
    if (comment)
        kb_buffer_printf(out, "%*s ; %s", KB_MAX(COMMENT_COLUMN - width, 0), "", comment);
    kb_buffer_putc(out, '\n');
}

kb_guessed_fill kb_fill_between(kb_fill_kind kind, const char *low, const char *high)
{
    return (kb_guessed_fill){kind, kb_label_format("%s", low), kb_label_format("%s", high)};
}

static void add_fill(kb_buffer *out, const kb_guessed_fill *fill)
{
    if (fill->kind == KB_FILL_NORMAL)
        kb_buffer_puts(out, " normal");
    else if (fill->kind == KB_FILL_CONST)
        kb_buffer_printf(out, " const(%s)", fill->low.text);
    else
        kb_buffer_printf(out, " %s(%s, %s)", fill->kind == KB_FILL_INT ? "int" : "uniform",
                         fill->low.text, fill->high.text);
}

void kb_guess_write_arg(kb_buffer *out, const kb_guessed_arg *arg)
{
    static const char *const kinds[] = {"in", "out", "inout", "zeroed"};
    const char *type = kb_dtype_name(arg->type);
    if (arg->access == KB_ACCESS_SCALAR) {
        kb_buffer_printf(out, "%s%s%s", type, arg->value ? " " : "", arg->value ? arg->value : "");
        return;
    }
    kb_buffer_printf(out, "%-6s %s[%s", kinds[arg->access], type, arg->shape);
    if (arg->lanes > 1)
        kb_buffer_printf(out, ",%" PRId64, arg->lanes);
    kb_buffer_putc(out, ']');
    if (arg->access == KB_ACCESS_IN || arg->access == KB_ACCESS_INOUT)
        add_fill(out, &arg->fill);
    if (arg->alignment > 0)
        kb_buffer_printf(out, " align(%" PRId64 ")", arg->alignment);
    kb_buffer_puts(out, arg->is_symbol ? " symbol" : "");
    kb_buffer_puts(out, arg->is_partial ? " partial" : "");
}

static void add_args_section(kb_buffer *out, const kb_guess *guess)
{
    int width = 0;
    KB_EACH (arg, guess->args)
        width = KB_MAX(width, (int)strlen(arg->name));
    kb_buffer_puts(
        out,
        "\n[args]\n; in stays unchanged, out is all written, inout is both, zeroed is added to\n");
    if (guess->not_learnt)
        kb_buffer_printf(out, "; These are guesses from the text, since %s\n", guess->not_learnt);
    KB_EACH (arg, guess->args) {
        kb_buffer_printf(out, "%-*s = ", width, arg->name);
        kb_guess_write_arg(out, arg);
        kb_end_line(out, arg->remark);
    }
}

static void add_guessed_value(kb_buffer *out, const kb_guess *guess, const char *name,
                              int64_t value)
{
    const kb_dimension *known = kb_guess_find_dimension(guess, name);
    if (known && known->step > 0)
        value = KB_ROUND_UP(value, known->step);
    if (known && known->is_limit)
        value = KB_MIN(value, known->value);
    if (!known || !known->rule)
        kb_buffer_printf(out, " %s=%" PRId64, name, value);
}

static void add_guessed_sizes(kb_buffer *out, const kb_guess *guess)
{
    /* The odd sizes differ from one another, so that a kernel that swaps two extents fails. */
    static const struct {
        const char *kind;
        int by_rank[4];
        int step;
    } lines[] = {
        {"check ", {1000, 37, 19, 7}, 2},
        {"check ", {65536, 128, 32, 8}, 0},
        {"hidden", {4099, 65, 23, 9}, 4},
        {"time  ", {1 << 24, 4096, 256, 16}, 0},
    };
    kb_buffer_puts(out, "; GUESS: all of these. Time the sizes that you use.\n");
    if (guess->has_no_length) {
        kb_buffer_printf(out, "check = %s=1024\n", guess->sizes.items[0]);
        return;
    }
    size_t rank = KB_MIN(KB_MAX(guess->rank, guess->sizes.count), KB_COUNT(lines[0].by_rank));
    for (size_t line = 0; line < KB_COUNT(lines); line++) {
        kb_buffer_printf(out, "%s =", lines[line].kind);
        for (size_t i = 0; i < guess->sizes.count; i++)
            add_guessed_value(out, guess, guess->sizes.items[i],
                              lines[line].by_rank[rank - 1] - lines[line].step * (int)(i % 3));
        KB_EACH (known, guess->call->dimensions) {
            if (known->rule)
                kb_buffer_printf(out, " %s=%s", known->name, known->rule);
        }
        kb_buffer_putc(out, '\n');
    }
}

void kb_guess_write(kb_buffer *out, const kb_guess *guess)
{
    KB_EACH (condition, guess->assumptions)
        kb_buffer_printf(out, "assume    = %s\n", *condition);
    add_args_section(out, guess);
    kb_buffer_puts(out, "\n[sizes]\n");
    if (guess->size_lines.size > 0)
        kb_buffer_puts(out, kb_buffer_text(&guess->size_lines));
    else
        add_guessed_sizes(out, guess);
}
