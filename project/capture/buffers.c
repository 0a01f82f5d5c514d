/* What the recorded launches say about each buffer of the task: its length, and its kind. */
#include "project/capture/buffers.h"

#include <inttypes.h>

#include "spec/task/fields.h"

size_t kb_hot_arg_index(const kb_hot_kernel *hot, const kb_arg *arg)
{
    return (size_t)(arg - hot->drafted->args.items);
}

size_t kb_slot_root(const kb_hot_kernel *hot, size_t slot)
{
    return hot->chosen.items[0].reaches[slot].root;
}

bool kb_slot_is_buffer(const kb_hot_kernel *hot, size_t slot)
{
    return hot->slots.items[slot].kind != KB_SLOT_SCALAR && kb_slot_root(hot, slot) == slot;
}

bool kb_slot_is_null(const kb_hot_kernel *hot, const kb_chosen_launch *chosen, size_t slot)
{
    return hot->slots.items[slot].kind == KB_SLOT_POINTER && !chosen->reaches[slot].address;
}

uint64_t kb_slot_measure(const kb_hot_kernel *hot, const kb_chosen_launch *chosen, size_t slot,
                         kb_measure what)
{
    const kb_reach *reach = &chosen->reaches[slot];
    if (what == KB_MEASURE_LENGTH)
        return reach->bytes / hot->slots.items[slot].item_bytes;
    uint64_t bytes = reach->address - chosen->reaches[reach->root].start;
    return reach->address ? bytes / kb_dtype_size(hot->slots.items[slot].arg->shape.type) : 0;
}

bool kb_slot_has_fitted_length(const kb_hot_kernel *hot, size_t slot)
{
    const kb_hot_slot *own = &hot->slots.items[slot];
    for (size_t i = 0; own->count && i < hot->chosen.count; i++) {
        const kb_chosen_launch *chosen = &hot->chosen.items[i];
        kb_launch_values values;
        kb_hot_bind(&values, hot, chosen->recorded);
        int64_t count;
        kb_error ignored;
        if (kb_expr_integer(&count, own->count, &values.scope, &ignored) != KB_OK ||
            (!kb_slot_is_null(hot, chosen, slot) &&
             (uint64_t)count != kb_slot_measure(hot, chosen, slot, KB_MEASURE_LENGTH)))
            return false;
    }
    return own->count != NULL;
}

kb_label kb_slot_spell(const kb_hot_kernel *hot, size_t slot, kb_measure what, bool *is_dimension)
{
    const kb_chosen_launch *first = NULL;
    *is_dimension = false;
    KB_EACH (chosen, hot->chosen) {
        if (kb_slot_is_null(hot, chosen, slot))
            continue;
        first = first ? first : chosen;
        *is_dimension |=
            kb_slot_measure(hot, chosen, slot, what) != kb_slot_measure(hot, first, slot, what);
    }
    if (!*is_dimension)
        return kb_label_format("%" PRIu64, first ? kb_slot_measure(hot, first, slot, what)
                                                 : what == KB_MEASURE_LENGTH);
    const char *name = kb_arg_passed_name(hot->slots.items[slot].arg);
    const char *ending = what == KB_MEASURE_LENGTH ? "length" : "offset";
    kb_label label = kb_label_format("%.70s_%s", name, ending);
    bool is_taken = kb_task_find_arg(hot->drafted, label.text) >= 0;
    return is_taken ? kb_label_format("%.70s_own_%s", name, ending) : label;
}

static bool has_all_before(const kb_hot_kernel *hot, size_t slot, const kb_arg *arg)
{
    KB_EACH (chosen, hot->chosen) {
        if (!kb_slot_is_null(hot, chosen, slot) &&
            !chosen->before[kb_hot_arg_index(hot, arg)].text[0])
            return false;
    }
    return true;
}

/* The recording shows what changed, but not what was read, so that is taken from the source. If the
 * source misleads, the reference fails to give the program's outputs. */
kb_access kb_hot_access(const kb_hot_kernel *hot, size_t slot, const kb_arg *arg,
                        bool reads_outputs)
{
    bool is_changed = hot->is_changed[kb_hot_arg_index(hot, arg)];
    if (hot->is_idle[kb_hot_arg_index(hot, arg)] && !is_changed)
        return KB_ACCESS_IN;
    if (kb_slot_is_shared(hot, slot)) {
        bool is_written = is_changed;
        for (size_t i = 0; i < hot->slots.count; i++)
            is_written |= kb_slot_root(hot, i) == slot && kb_arg_is_output(hot->slots.items[i].arg);
        return is_written ? KB_ACCESS_INOUT : KB_ACCESS_IN;
    }
    if (arg->access == KB_ACCESS_OUT && !(reads_outputs && has_all_before(hot, slot, arg)))
        return KB_ACCESS_OUT;
    return is_changed || kb_arg_is_output(arg) ? KB_ACCESS_INOUT : KB_ACCESS_IN;
}

bool kb_hot_can_read_outputs(const kb_hot_kernel *hot)
{
    for (size_t i = 0; i < hot->slots.count; i++) {
        const kb_hot_slot *slot = &hot->slots.items[i];
        for (size_t field = 0; kb_slot_is_buffer(hot, i) && field < slot->field_count; field++) {
            const kb_arg *arg = slot->arg + field;
            if (kb_hot_access(hot, i, arg, true) != kb_hot_access(hot, i, arg, false))
                return true;
        }
    }
    return false;
}

static bool mentions(const char *objection, const char *before, const kb_arg *arg,
                     const char *after)
{
    char *words = kb_format("%s%s%s", before, arg->name, after);
    const char *found = strstr(objection, words);
    bool is_whole = found && !kb_is_name_char(found[strlen(words)]);
    free(words);
    return is_whole;
}

/* Gives whether that changes the flag. */
static bool raise_flag(bool *flag, bool is_wanted)
{
    bool is_new = is_wanted && !*flag;
    *flag |= is_wanted;
    return is_new;
}

static bool heed(kb_hot_kernel *hot, size_t slot, const kb_arg *arg, const char *objection)
{
    size_t index = kb_hot_arg_index(hot, arg);
    kb_access access = kb_hot_access(hot, slot, arg, false);
    if (access == KB_ACCESS_IN)
        return raise_flag(&hot->is_changed[index],
                          mentions(objection, " ", arg, " is an input, and was changed"));
    if (mentions(objection, "writes zeros to ", arg, " would pass"))
        return raise_flag(&hot->is_idle[index],
                          !hot->is_changed[index] && has_all_before(hot, slot, arg));
    return raise_flag(&hot->is_partial[index],
                      access == KB_ACCESS_OUT && mentions(objection, " elements of ", arg, ""));
}

/* A launch in a graph shows no changes, and nor does one that writes what was there already. The
 * evaluator poisons the outputs and varies the inputs, so its objections say more. */
bool kb_hot_heed(kb_hot_kernel *hot, const char *objection)
{
    bool has_learnt =
        raise_flag(&hot->changes_little, strstr(objection, "copies an input would pass") ||
                                             strstr(objection, "does nothing would pass"));
    for (size_t i = 0; i < hot->slots.count; i++) {
        const kb_hot_slot *slot = &hot->slots.items[i];
        for (size_t field = 0; kb_slot_is_buffer(hot, i) && field < slot->field_count; field++)
            has_learnt |= heed(hot, i, slot->arg + field, objection);
    }
    return has_learnt;
}
