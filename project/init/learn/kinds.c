/* Learns whether each buffer is read, written or both, and whether all of it is written. */
#include <math.h>

#include "project/init/learn/shaper.h"

static bool probe_from(kb_memory_use *out, kb_shaper *self, size_t index, const char *value)
{
    kb_guessed_fill fill = self->args[index].fill;
    self->args[index].fill = kb_fill_between(KB_FILL_CONST, value, value);
    bool works = kb_probe(out, self->learner, self->learner->base);
    self->args[index].fill = fill;
    return works;
}

/* A program may add to one buffer over many launches, so a rewrite has to keep earlier values. The
 * buffer is zeroed only if the kernel acts differently otherwise, as with a count of finished
 * blocks. An output that atomics only lower, or only mask, keeps its fill. */
static void learn_atomic_output(kb_shaper *self, size_t index)
{
    kb_guessed_arg *arg = &self->args[index];
    kb_memory_use from_zero;
    kb_memory_use from_more;
    arg->access = KB_ACCESS_INOUT;
    if (!probe_from(&from_zero, self, index, "0") || from_zero.buffers[index].changed == 0)
        return;
    bool is_real = kb_dtype_is_real(arg->type);
    bool needs_zero = !probe_from(&from_more, self, index, is_real ? "100" : "1000000000");
    for (size_t i = 0; i < self->arg_count; i++)
        needs_zero |= from_more.buffers[i].touched != from_zero.buffers[i].touched ||
                      (i != index && from_more.buffers[i].changed != from_zero.buffers[i].changed);
    if (needs_zero)
        arg->access = KB_ACCESS_ZEROED;
    else if (!is_real)
        arg->fill = kb_fill_between(KB_FILL_INT, "0", "3");
}

/* This is for a run that left blocks out. */
static bool may_have_gaps(const kb_shaper *self, const kb_size_sample *size, size_t index)
{
    const kb_buffer_usage *own = &size->usage.buffers[index];
    double expected =
        (double)own->extent * (double)size->usage.blocks_run / (double)size->usage.blocks;
    return own->first > 0 || size->least_written[index] < own->touched ||
           kb_share_reached(self, size, index) < 1 || (double)own->written < 0.6 * expected;
}

void kb_learn_kind(kb_shaper *self, size_t index)
{
    kb_guessed_arg *arg = &self->args[index];
    kb_buffer_usage sum = {0};
    double least_share = 1;
    for (const kb_size_sample *each = self->samples; each < self->samples + self->count; each++) {
        const kb_buffer_usage *own = &each->usage.buffers[index];
        sum.touched += own->touched;
        sum.inputs += own->inputs;
        sum.written += own->written;
        sum.atomic += own->atomic;
        double count = (double)(kb_length_at(self, each, index) * arg->lanes);
        /* The evaluator takes an element that keeps its value for one that was never written. */
        if (own->inputs > 0 && own->written > 0)
            least_share = fmin(least_share, (double)own->changed / (double)own->written);
        if (kb_usage_is_complete(&each->usage))
            least_share = fmin(least_share, (double)each->least_written[index] / count);
        else if (may_have_gaps(self, each, index))
            least_share = fmin(least_share, 0.9);
    }
    if (sum.written == 0)
        arg->access = KB_ACCESS_IN;
    else if (sum.atomic > 0)
        learn_atomic_output(self, index);
    else
        arg->access =
            sum.inputs > 0 || self->is_read_in_a_variant[index] ? KB_ACCESS_INOUT : KB_ACCESS_OUT;
    arg->is_partial = (arg->access == KB_ACCESS_OUT && least_share < 1) ||
                      (arg->access == KB_ACCESS_INOUT && least_share < 0.7);
    arg->remark = self->learner->is_index[index] ? "GUESS: the range of these indices" : NULL;
    for (size_t scale = 0; scale < KB_SCALE_COUNT; scale++) {
        const kb_size_sample *size = self->sizes[scale];
        self->learner->is_touched[index] |= size && size->usage.buffers[index].touched > 0;
    }
    if (sum.touched == 0 && !arg->is_field)
        arg->remark = "GUESS: it is never touched, so its shape is unknown";
}
