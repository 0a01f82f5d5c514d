/* Writes the lines of [sizes]. Besides one for each scale, there is one for each variant of the
 * smallest size that runs other code, because a pointer is null or a switch has another value. */
#include <inttypes.h>

#include "project/init/learn/shaper.h"

enum {
    MOST_CHOICES = 16,
    INTEGER_CHOICES = 4,
};

static void add_dimensions(kb_buffer *out, const kb_learner *learner, const kb_point *point)
{
    for (size_t i = 0; i < learner->count; i++) {
        if (learner->dimensions[i].role < KB_IS_TIED)
            kb_buffer_printf(out, " %s=%" PRId64, learner->dimensions[i].name, point->values[i]);
    }
    for (kb_dimension_role role = KB_IS_TIED; role <= KB_IS_STRIDE; role++) {
        for (size_t i = 0; i < learner->count; i++) {
            const kb_learnt_dimension *dimension = &learner->dimensions[i];
            if (dimension->role == role)
                kb_buffer_printf(out, " %s=%s", dimension->name, dimension->rule.text);
        }
    }
}

kb_label kb_length_name(const kb_guessed_arg *arg)
{
    return kb_label_format("%.*s_length", (int)strcspn(arg->name, "."), arg->name);
}

static void write_size(const kb_shaper *self, const char *kind, const kb_size_sample *size,
                       uint64_t nulls, const char *last)
{
    kb_buffer *out = &self->learner->guess->size_lines;
    kb_buffer_printf(out, "%-6s =", kind);
    add_dimensions(out, self->learner, &size->point);
    for (size_t i = 0; i < self->arg_count; i++) {
        const kb_guessed_arg *arg = &self->args[i];
        if (kb_needs_shape(arg) && !self->shapes[i] && !(i > 0 && kb_share_an_array(arg, arg - 1)))
            kb_buffer_printf(out, " %s=%" PRId64, kb_length_name(arg).text,
                             kb_length_at(self, size, i));
        if ((nulls | self->learner->nulls) >> i & 1)
            kb_buffer_printf(out, " %s=null", arg->name);
    }
    kb_buffer_printf(out, "%s\n", last);
}

/* Whether the function stays within the size's buffers at the point, and fills them as well. */
static bool suits(kb_memory_use *out, kb_shaper *self, const kb_size_sample *size, kb_point point)
{
    if (!kb_probe_with(out, self->learner, point, KB_RANDOM_VALUES, KB_SIZE_BUDGET) ||
        !kb_usage_writes(out) || kb_usage_find_race(out) >= 0)
        return false;
    for (size_t i = 0; i < self->arg_count; i++) {
        const kb_buffer_usage *own = &out->buffers[i];
        bool writes_less = kb_usage_is_complete(out) && !(point.nulls >> i & 1) &&
                           own->written < size->least_written[i];
        if (writes_less || own->not_finite > 0 ||
            (own->written > 0 && size->usage.buffers[i].written == 0) ||
            kb_usage_items(self->learner, out, i) > KB_MAX(size->items[i], 1))
            return false;
    }
    for (size_t i = 0; i < self->arg_count; i++)
        self->is_read_in_a_variant[i] |= out->buffers[i].inputs > 0;
    return true;
}

static bool takes_nulls(kb_shaper *self, const kb_size_sample *size, uint64_t nulls)
{
    kb_point point = size->point;
    point.nulls = nulls;
    kb_memory_use usage;
    return suits(&usage, self, size, point);
}

/* A pointer that the function tests is null in some call, so a kernel has to cope with that. The
 * result has the bits of those that the project itself passes as null. */
static uint64_t write_null_variants(kb_shaper *self, const kb_size_sample *smallest)
{
    uint64_t passed_as_null = 0;
    for (size_t i = 0; i < self->arg_count; i++) {
        const kb_guessed_arg *arg = &self->args[i];
        uint64_t bit = UINT64_C(1) << i;
        bool may_be_null = kb_needs_shape(arg) && !arg->is_field &&
                           (arg->is_null || smallest->usage.buffers[i].touched > 0);
        if (!may_be_null || !takes_nulls(self, smallest, bit))
            continue;
        write_size(self, "check", smallest, bit, "");
        passed_as_null |= arg->is_null ? bit : 0;
    }
    return passed_as_null;
}

/* False if an earlier variant had the same results, or if they are all alike. */
static bool note_results(kb_map *seen, const kb_memory_use *usage)
{
    uint64_t key = 0;
    bool varies = false;
    for (const kb_buffer_usage *own = usage->buffers; own < usage->buffers + KB_MAX_ARGS; own++) {
        key = kb_hash(&own->digest, sizeof own->digest, key);
        varies |= own->changed > 0 && (own->written == 1 || !own->is_uniform);
    }
    bool is_new = kb_map_get(seen, key) == 0;
    kb_map_set(seen, key, 1);
    return is_new && varies;
}

static void write_choices(kb_shaper *self, const kb_size_sample *size, kb_guessed_arg *arg,
                          kb_map *seen)
{
    char *usual = arg->value;
    for (int64_t value = 0; value < KB_MIN(arg->choices, MOST_CHOICES); value++) {
        kb_label text = kb_label_format("%" PRId64, value);
        kb_memory_use usage;
        arg->value = text.text;
        if (suits(&usage, self, size, size->point) && note_results(seen, &usage))
            write_size(self, "check", size, 0,
                       kb_label_format(" %s=%s", arg->name, text.text).text);
    }
    arg->value = usual;
}

/* Whether the code has "switch (name)", "if (name)", "name ?" or "name == 1". */
static bool is_a_switch(const kb_outline *outline, const char *name)
{
    kb_slice code = outline->code.source;
    for (const kb_span *word = code.first; word < code.end; word++) {
        if (!kb_span_is(*word, name) || !kb_word_is_among(word[-1], "( ! & | = : , return"))
            continue;
        bool is_tested = kb_word_is_among(word[-2], "if switch") && kb_span_is(word[1], ")");
        bool is_compared = word + 3 < code.end && kb_word_is_among(word[1], "= !") &&
                           kb_span_is(word[2], "=") && kb_word_is_among(word[3], "0 1 2 3");
        if (is_tested || is_compared || kb_span_is(word[1], "?") || kb_span_is(word[-1], "!"))
            return true;
    }
    return false;
}

static bool keeps_lengths(const kb_shaper *self, const kb_size_sample *size,
                          const kb_size_sample *variant)
{
    for (size_t i = 0; i < self->arg_count; i++) {
        if (kb_needs_shape(&self->args[i]) &&
            kb_length_at(self, size, i) != kb_length_at(self, variant, i))
            return false;
    }
    return true;
}

static void write_small_values(kb_shaper *self, const kb_size_sample *size, size_t dimension,
                               kb_map *seen)
{
    kb_size_sample *variant = kb_memdup(size, sizeof *size);
    for (int64_t value = 0; value < INTEGER_CHOICES; value++) {
        kb_memory_use usage;
        variant->point.values[dimension] = value;
        variant->point = kb_point_resolve(self->learner, variant->point);
        if (keeps_lengths(self, size, variant) && suits(&usage, self, size, variant->point) &&
            note_results(seen, &usage))
            write_size(self, "check", variant, 0, "");
    }
    free(variant);
}

static void write_switch_variants(kb_shaper *self, const kb_size_sample *smallest)
{
    const kb_learner *learner = self->learner;
    kb_map seen = {0};
    note_results(&seen, &smallest->usage);
    for (size_t i = 0; i < self->arg_count; i++)
        write_choices(self, smallest, &self->args[i], &seen);
    for (size_t i = 0; i < learner->count; i++) {
        const kb_learnt_dimension *dimension = &learner->dimensions[i];
        if (dimension->role < KB_IS_TIED && dimension->step == 1 &&
            is_a_switch(learner->guess->outline, dimension->name))
            write_small_values(self, smallest, i, &seen);
    }
    kb_map_free(&seen);
}

void kb_write_size_lines(kb_shaper *self, const kb_size_sample *smallest)
{
    static const char *const kinds[KB_SCALE_COUNT] = {"check", "check", "hidden", "time"};
    kb_buffer *out = &self->learner->guess->size_lines;
    kb_buffer_puts(out,
                   "; GUESS: the function ran at each of these. Time the sizes that you use.\n");
    if (self->learner->surveyed_count > 0)
        kb_buffer_puts(out,
                       "; It fails at many others, so its dimensions are related in some way.\n");
    if (kb_measures_a_length(self))
        kb_buffer_puts(out, "; Each NAME_length was measured, and holds only for its own line.\n");
    uint64_t passed_as_null = write_null_variants(self, smallest);
    write_switch_variants(self, smallest);
    for (size_t scale = 0; scale < KB_SCALE_COUNT; scale++) {
        const kb_size_sample *size = self->sizes[scale];
        bool is_as_passed = size && scale == KB_SCALE_TIME && passed_as_null &&
                            takes_nulls(self, size, passed_as_null);
        if (size)
            write_size(self, kinds[scale], size, is_as_passed ? passed_as_null : 0, "");
    }
}
