/* Learns what each buffer of reals may hold, and makes sure that the results say something. */
#include "project/init/learn/learner.h"

enum {
    FEW_INPUTS = 200, /* The signs of so few values are a matter of luck. */
    SEEDS_FOR_FEW = 12,
    LEAST_PLACES = 16,
};

static bool holds_reals(const kb_guessed_arg *arg)
{
    return arg->access != KB_ACCESS_SCALAR && kb_dtype_is_real(arg->type);
}

void kb_fill_reals(kb_learner *self, kb_guessed_fill fill)
{
    KB_EACH (arg, self->guess->args) {
        if (holds_reals(arg))
            arg->fill = fill;
    }
}

/* From the worst to the best. */
typedef enum {
    RESULTS_FAIL,
    RESULTS_SAY_NOTHING, /* They are not finite, or are the same whatever the inputs are. */
    RESULTS_PARTLY_FINITE,
    RESULTS_GOOD,
} results;

static results judge_run(const kb_memory_use *usage)
{
    bool reads = false;
    bool is_finite = true;
    bool varies = false;
    for (const kb_buffer_usage *own = usage->buffers; own < usage->buffers + KB_MAX_ARGS; own++) {
        reads |= own->inputs > own->atomic;
        is_finite &= own->not_finite == 0;
        varies |= own->changed > 0 && 2 * own->not_finite < own->written &&
                  (own->written == 1 || !own->is_uniform);
    }
    if (!varies && (reads || !is_finite))
        return RESULTS_SAY_NOTHING;
    return is_finite ? RESULTS_GOOD : RESULTS_PARTLY_FINITE;
}

/* A function may write one value only, such as a flag, and let its inputs choose the places. */
static bool chooses_places(kb_learner *self, const kb_memory_use *usage, kb_point point)
{
    kb_memory_use other;
    if (!kb_probe_with(&other, self, point, (kb_probe_values){.seed = 1}, KB_PROBE_BUDGET))
        return false;
    bool chooses = false;
    for (size_t i = 0; i < self->guess->args.count; i++) {
        const kb_buffer_usage *own = &usage->buffers[i];
        if (own->not_finite > 0)
            return false;
        chooses |= own->changed >= LEAST_PLACES && own->written < own->extent - own->first &&
                   own->digest != other.buffers[i].digest;
    }
    return chooses;
}

static bool reads_few_reals(const kb_learner *self, const kb_memory_use *usage)
{
    for (size_t i = 0; i < self->guess->args.count; i++) {
        int64_t count = usage->buffers[i].inputs;
        if (holds_reals(&self->guess->args.items[i]) && count > 0 && count < FEW_INPUTS)
            return true;
    }
    return false;
}

/* A run that took few steps with some values, and was stopped with others, has an endless loop. */
bool kb_hangs_on_other_values(kb_learner *self)
{
    kb_memory_use usage;
    if (!kb_probe(&usage, self, self->base) || usage.steps > KB_PROBE_BUDGET ||
        !reads_few_reals(self, &usage))
        return false;
    for (int seed = 1; seed < SEEDS_FOR_FEW; seed++) {
        kb_probe_values values = {.seed = seed};
        if (!kb_probe_with(&usage, self, self->base, values, KB_PROBE_BUDGET / 4))
            return self->failure.code == KB_ETIMEOUT;
    }
    return false;
}

static results judge(kb_learner *self, kb_point point)
{
    kb_memory_use usage;
    if (!kb_probe(&usage, self, point) &&
        (self->failure.code != KB_ETIMEOUT || !kb_probe(&usage, self, self->base)))
        return RESULTS_FAIL;
    results found = judge_run(&usage);
    if (found == RESULTS_SAY_NOTHING && chooses_places(self, &usage, point))
        found = RESULTS_GOOD;
    int seeds = reads_few_reals(self, &usage) || self->request->lists_sizes ? SEEDS_FOR_FEW : 1;
    for (int seed = 1; found == RESULTS_GOOD && seed < seeds; seed++) {
        kb_probe_values values = {.seed = seed};
        if (!kb_probe_with(&usage, self, self->base, values, KB_PROBE_BUDGET / 4)) {
            bool is_costly = self->failure.code == KB_ETIMEOUT && !kb_hangs_on_other_values(self);
            return is_costly ? found : RESULTS_FAIL;
        }
        for (size_t i = 0; i < KB_MAX_ARGS; i++)
            found = usage.buffers[i].not_finite > 0 ? RESULTS_PARTLY_FINITE : found;
    }
    return found;
}

enum {
    FILL_COUNT = 7
};

/* Those with both signs come first. */
static kb_guessed_fill fill_number(size_t number)
{
    static const char *const ends[FILL_COUNT][2] = {
        {"-1", "1"},  {"-0.9", "0.9"}, {"-100", "100"},   {"0.1", "0.9"},
        {"1.1", "2"}, {"2", "100"},    {"0.001", "0.01"},
    };
    return kb_fill_between(number == 0 ? KB_FILL_NORMAL : KB_FILL_UNIFORM, ends[number][0],
                           ends[number][1]);
}

/* One input may have to be larger than the others, as an energy is than the momenta. */
static results vary_one_input(kb_learner *self, kb_point point, results best)
{
    KB_EACH (arg, self->guess->args) {
        for (size_t i = 0; holds_reals(arg) && best != RESULTS_GOOD && i < FILL_COUNT; i++) {
            kb_guessed_fill before = arg->fill;
            arg->fill = fill_number(i);
            results found = judge(self, point);
            arg->fill = found > best ? arg->fill : before;
            best = KB_MAX(best, found);
        }
    }
    return best;
}

/* Each input gets both signs, unless that makes the results worse. */
static results choose_fills(kb_learner *self, kb_point point)
{
    size_t chosen = 3;
    results best = RESULTS_SAY_NOTHING;
    for (size_t i = 0; i < FILL_COUNT && best != RESULTS_GOOD; i++) {
        kb_fill_reals(self, fill_number(i));
        results found = judge(self, point);
        chosen = found > best ? i : chosen;
        best = KB_MAX(best, found);
    }
    kb_fill_reals(self, fill_number(chosen));
    best = vary_one_input(self, point, best);
    KB_EACH (arg, self->guess->args) {
        kb_guessed_fill before = arg->fill;
        for (size_t i = 0; holds_reals(arg) && best > RESULTS_SAY_NOTHING && i < chosen; i++) {
            arg->fill = fill_number(i);
            if (judge(self, point) >= best)
                break;
            arg->fill = before;
        }
    }
    return best;
}

/* Integers from a wide range are hardly ever equal. False if there are none. */
static bool narrow_integers(kb_learner *self)
{
    bool has_any = false;
    for (size_t i = 0; i < self->guess->args.count; i++) {
        kb_guessed_arg *arg = &self->guess->args.items[i];
        if (arg->access == KB_ACCESS_SCALAR || arg->fill.kind != KB_FILL_INT || self->is_index[i] ||
            strtod(arg->fill.high.text, NULL) <= 3)
            continue;
        arg->fill = kb_fill_between(KB_FILL_INT, "0", "3");
        has_any = true;
    }
    return has_any;
}

int kb_learn_reals(kb_learner *self, kb_error *err)
{
    kb_point point = kb_point_at_scale(self, KB_SCALE_HIDDEN);
    if (judge(self, point) == RESULTS_FAIL)
        point = self->base;
    results best = choose_fills(self, point);
    if (best <= RESULTS_SAY_NOTHING && narrow_integers(self))
        best = choose_fills(self, point);
    if (best > RESULTS_SAY_NOTHING)
        return KB_OK;
    return kb_fail(err, KB_EINPUT,
                   "on random inputs its results are all the same, unchanged or not finite, so "
                   "any kernel would pass; " KB_WRITE_INPUTS);
}
