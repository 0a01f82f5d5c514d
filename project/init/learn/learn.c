/* Learns a task by watching its reference run. The steps build on each other: a size that works,
 * what each dimension does, the strides, the fills, and at last the shapes and the sizes. */
#include <ctype.h>
#include <inttypes.h>

#include "project/init/learn/learner.h"

/* Whether one of the words is a part of the name between underscores, in any letter case. */
static bool has_part(const char *name, const char *words)
{
    kb_label lower = kb_label_format("%s", name);
    for (char *letter = lower.text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    kb_span rest = kb_span_of(lower.text);
    for (kb_span part; kb_span_next_item(&part, &rest, '_');) {
        if (kb_word_is_among(part, words))
            return true;
    }
    return false;
}

/* The geometry of a filter is small in every real use, however large the data is. A run cannot show
 * that, so it goes by the name. The result is NULL for any other dimension. */
static const char *usual_window_value(const kb_guess *guess, const char *name)
{
    static const char paddings[] = "pad padding pd";
    static const char widths[] = "ksize kernel kw kh";
    bool has_window = false;
    KB_EACH (each, guess->sizes)
        has_window |= has_part(*each, paddings) || has_part(*each, widths);
    if (has_window && has_part(name, "stride st"))
        return "2";
    if (has_part(name, paddings) || (has_window && has_part(name, "dilation dl")))
        return "1";
    bool is_width = has_part(name, widths) || has_part(name, "radius") ||
                    (has_window && strcmp(name, "size") == 0);
    return is_width ? "3" : NULL;
}

static void list_dimensions(kb_learner *self)
{
    KB_EACH (name, self->guess->sizes) {
        const kb_dimension *known = kb_guess_find_dimension(self->guess, *name);
        kb_learnt_dimension *dimension = &self->dimensions[self->count++];
        *dimension = (kb_learnt_dimension){
            .name = *name,
            .step = known && known->step > 0 ? known->step : 1,
            .most = known && known->is_limit && known->value > 0 ? known->value : INT32_MAX,
            .usual = known ? known->value : 0,
            .power = 1,
        };
        bool is_unused = self->guess->has_no_length && self->guess->call->geometry;
        const char *window = is_unused ? "1" : usual_window_value(self->guess, *name);
        if (known && known->rule && strlen(known->rule) < sizeof dimension->rule.text) {
            dimension->role = KB_IS_TIED;
            dimension->rule = kb_label_format("%s", known->rule);
        } else if (window) {
            dimension->role = KB_IS_TIED;
            dimension->rule = dimension->usual > 0 ? kb_label_format("%" PRId64, dimension->usual)
                                                   : kb_label_format("%s", window);
        }
    }
}

/* Until the integers are understood they are all 1, which is safe as an index and as a divisor. */
static bool find_base(kb_learner *self)
{
    KB_EACH (arg, self->guess->args)
        arg->fill = kb_fill_between(KB_FILL_CONST, "1", "1");
    kb_fill_reals(self, kb_fill_between(KB_FILL_NORMAL, "-1", "1"));
    if (kb_learn_base(self) && !kb_hangs_on_other_values(self))
        return true;
    kb_fill_reals(self, kb_fill_between(KB_FILL_UNIFORM, "0.1", "0.9"));
    return kb_learn_base(self) || (self->request->lists_sizes && kb_survey(self));
}

/* A single integer that is only read, such as a __constant__ count, is as good as a parameter. */
static void make_dimensions_of_single_integers(kb_learner *self)
{
    kb_memory_use usage;
    kb_probe(&usage, self, self->base);
    size_t count = self->count;
    for (size_t i = 0; i < self->guess->args.count; i++) {
        kb_guessed_arg *arg = &self->guess->args.items[i];
        bool is_single = arg->is_symbol && strcmp(arg->shape, "1") == 0 && arg->lanes == 1;
        if (!is_single || usage.buffers[i].written > 0 || kb_dtype_is_real(arg->type) ||
            kb_dtype_size(arg->type) < 4)
            continue;
        kb_learnt_dimension *dimension = kb_learner_add_dimension(self, arg->name, "value");
        if (dimension)
            arg->fill = kb_fill_between(KB_FILL_CONST, dimension->name, dimension->name);
        self->base.values[self->count - 1] = 1;
    }
    if (self->count > count)
        kb_learn_base(self);
}

static void add_assumptions(const kb_learner *self)
{
    for (size_t i = 0; i < self->count; i++) {
        const kb_learnt_dimension *each = &self->dimensions[i];
        kb_words *assumptions = &self->guess->assumptions;
        if (self->guess->has_no_length && i == 0)
            continue;
        if (each->role >= KB_IS_TIED)
            KB_PUSH(*assumptions, kb_format("%s == %s", each->name, each->rule.text));
        else if (each->step > 1 && self->surveyed_count == 0)
            KB_PUSH(*assumptions, kb_format("%s %% %" PRId64 " == 0", each->name, each->step));
    }
}

/* A loop such as `for (t = 0; t < T / B; t++)` may run at none of the task's sizes, and the task
 * would then accept anything in its place. A buffer that only other sizes reach shows that. */
static int refuse_unreached_code(kb_learner *self, kb_error *err)
{
    const int64_t growth = 64;
    const kb_guessed_arg *args = self->guess->args.items;
    for (size_t arg = 0; arg < self->guess->args.count; arg++) {
        if (args[arg].access == KB_ACCESS_SCALAR || self->is_touched[arg])
            continue;
        for (size_t i = 0; i < self->count; i++) {
            const kb_learnt_dimension *dimension = &self->dimensions[i];
            kb_point point = self->base;
            point.values[i] = KB_MIN(growth * point.values[i], dimension->most);
            kb_memory_use usage;
            if (kb_probe(&usage, self, point) && usage.buffers[arg].touched > 0)
                return kb_fail(err, KB_EINPUT,
                               "it uses %s only when %s is larger than in the sizes that were "
                               "found, so the sizes must be given by hand",
                               args[arg].name, dimension->name);
        }
    }
    return KB_OK;
}

/* The rules that were found so far may be what is wrong, so the second search is without them. */
static void survey(kb_learner *self)
{
    kb_fill_reals(self, kb_fill_between(KB_FILL_UNIFORM, "0.1", "0.9"));
    kb_survey(self);
    if (self->surveyed_count > 0)
        return;
    self->base = kb_point_resolve(self, self->base);
    for (size_t i = 0; i < self->count; i++) {
        if (self->dimensions[i].role == KB_IS_STRIDE)
            self->dimensions[i].role = KB_VARIES_OTHER;
    }
    kb_survey(self);
}

static int learn(kb_learner *self, kb_error *err)
{
    /* A survey may have found the base, but the next steps need other sizes than its own. */
    bool has_surveyed = self->surveyed_count > 0;
    self->surveyed_count = 0;
    make_dimensions_of_single_integers(self);
    if (!has_surveyed)
        kb_learn_dimensions(self);
    kb_learn_strides(self);
    int status = kb_learn_integers(self, err);
    if (status == KB_OK && self->request->lists_sizes)
        survey(self);
    if (status == KB_OK)
        status = kb_learn_to_avoid_races(self, err);
    if (status == KB_OK)
        status = kb_learn_reals(self, err);
    if (status == KB_OK)
        status = kb_learn_extents(self, err);
    if (status == KB_OK)
        status = refuse_unreached_code(self, err);
    add_assumptions(self);
    return status;
}

static int explain_no_base(const kb_learner *self, kb_error *err)
{
    const kb_error *failure = &self->failure;
    if (failure->code == KB_OK)
        return kb_fail(err, KB_EINPUT, "on random inputs it writes nothing; " KB_WRITE_INPUTS);
    if (failure->code == KB_EINPUT)
        return kb_fail(err, KB_EINPUT, "it cannot be launched: %s", failure->message);
    return kb_fail(err, KB_EINPUT,
                   "it fails at every size that was tried (%s); if its inputs have a structure, %s",
                   failure->message, KB_WRITE_INPUTS);
}

int kb_guess_learn(kb_guess *guess, const kb_learn_request *request, kb_error *err)
{
    if (guess->sizes.count > KB_MAX_ARGS)
        return kb_fail(err, KB_EINPUT, "it has more than %d dimensions", KB_MAX_ARGS);
    kb_learner *self = KB_NEW(kb_learner);
    self->guess = guess;
    self->request = request;
    list_dimensions(self);
    size_t bytes = guess->args.count * sizeof *guess->args.items;
    kb_guessed_arg *from_text = kb_memdup(guess->args.items, bytes);
    int status = KB_OK;
    if (find_base(self)) {
        status = learn(self, err);
    } else if (self->failure.code == KB_EUNSUPPORTED) {
        const char *why = self->failure.message;
        memcpy(guess->args.items, from_text, bytes);
        guess->not_learnt =
            kb_format("it could not be run without a GPU: %.*s", (int)strcspn(why, "\n"), why);
    } else {
        status = explain_no_base(self, err);
    }
    free(from_text);
    free(self);
    return status;
}
