/* Writes the //@ lines that launch a kernel as the program does. */
#include <inttypes.h>

#include "project/capture/buffers.h"
#include "spec/cpp/tokens.h"
#include "spec/task/fields.h"

static void add_axes(kb_buffer *out, char *const *axes)
{
    size_t count = 3;
    while (count > 1 && strcmp(axes[count - 1], "1") == 0)
        count--;
    kb_buffer_puts(out, count > 1 ? "dim3(" : "");
    for (size_t i = 0; i < count; i++)
        kb_buffer_printf(out, "%s%s", i > 0 ? ", " : "", axes[i]);
    kb_buffer_puts(out, count > 1 ? ")" : "");
}

/* Moves *slot past the one that it writes. */
static void add_passed(kb_buffer *out, size_t *slot, const kb_hot_kernel *hot,
                       const kb_launch_arg *passed)
{
    if (kb_is_unused_pointer(passed)) {
        kb_buffer_putc(out, '0');
        return;
    }
    if (passed->cast)
        kb_buffer_printf(out, "(%s)(", passed->cast);
    kb_buffer_puts(out, kb_arg_passed_name(hot->slots.items[kb_slot_root(hot, *slot)].arg));
    bool is_dimension;
    kb_label offset = kb_slot_spell(hot, (*slot)++, KB_MEASURE_OFFSET, &is_dimension);
    if (strcmp(offset.text, "0") != 0)
        kb_buffer_printf(out, " + %s", offset.text);
    kb_buffer_puts(out, passed->cast ? ")" : "");
}

/* The slots stand in the order in which the draft's launch line passes them. */
static void add_arguments(kb_buffer *out, const kb_hot_kernel *hot, const kb_launch *launch)
{
    size_t slot = 0;
    KB_EACH (arg, launch->args) {
        kb_buffer_puts(out, arg > launch->args.items ? ", " : "");
        kb_buffer_puts(out, arg->structure ? "{" : "");
        for (size_t i = 0; i < (arg->structure ? arg->fields.count : 1); i++) {
            kb_buffer_puts(out, i > 0 ? ", " : "");
            add_passed(out, &slot, hot, arg->structure ? &arg->fields.items[i] : arg);
        }
        kb_buffer_puts(out, arg->structure ? "}" : "");
    }
}

char *kb_hot_start(const kb_hot_kernel *hot)
{
    kb_buffer out = {0};
    kb_span rest = kb_span_between(hot->draft.copy, kb_hot_code(hot));
    for (kb_span line; hot->keeps_tunables && kb_span_next_line(&line, &rest);) {
        if (kb_span_starts(line, "//@ tune"))
            kb_buffer_printf(&out, "%.*s\n", KB_SPAN_ARGS(line));
    }
    const kb_launch *launch = &hot->start->launches.items[0];
    kb_buffer_printf(&out, "//@ launch %s<<<", launch->function);
    add_axes(&out, hot->axes);
    kb_buffer_puts(&out, ", ");
    add_axes(&out, hot->axes + 3);
    if (strcmp(hot->axes[6], "0") != 0)
        kb_buffer_printf(&out, ", %s", hot->axes[6]);
    kb_buffer_puts(&out, ">>>(");
    add_arguments(&out, hot, launch);
    kb_buffer_putc(&out, ')');
    const kb_launch_fact *fact = &hot->chosen.items[0].recorded->fact;
    if (fact->cluster[0] * fact->cluster[1] * fact->cluster[2] > 1)
        kb_buffer_printf(&out, " cluster(%" PRIu32 ", %" PRIu32 ", %" PRIu32 ")", fact->cluster[0],
                         fact->cluster[1], fact->cluster[2]);
    kb_buffer_printf(&out, "%s%s", fact->is_cooperative ? " cooperative" : "", kb_hot_code(hot));
    return kb_buffer_take(&out);
}
