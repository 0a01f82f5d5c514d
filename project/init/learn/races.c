/* Looks for sizes and arguments at which no two threads write different values to one element. */
#include "project/init/learn/learner.h"

/* Takes the small size as the base if no threads race there, nor at the hidden one. */
static bool is_free_of_races(kb_learner *self)
{
    kb_memory_use usage;
    kb_point small = kb_point_at_scale(self, KB_SCALE_SMALL);
    if (!kb_probe(&usage, self, small) || !kb_usage_writes(&usage) ||
        kb_usage_find_race(&usage) >= 0)
        return false;
    if (kb_probe(&usage, self, kb_point_at_scale(self, KB_SCALE_HIDDEN)) &&
        kb_usage_find_race(&usage) >= 0)
        return false;
    self->base = small;
    return true;
}

static bool try_tie(kb_learner *self, size_t follower, size_t leader)
{
    kb_learnt_dimension *dimension = &self->dimensions[follower];
    kb_learnt_dimension *other = &self->dimensions[leader];
    if (follower == leader || dimension->role >= KB_IS_TIED || other->role != KB_VARIES_WORK)
        return false;
    kb_learnt_dimension before[2] = {*dimension, *other};
    dimension->role = KB_IS_TIED;
    dimension->rule = kb_label_format("%s", other->name);
    other->step = KB_MAX(other->step, dimension->step);
    other->most = KB_MIN(other->most, dimension->most);
    other->power += before[0].role == KB_VARIES_WORK ? dimension->power : 0;
    if (is_free_of_races(self))
        return true;
    *dimension = before[0];
    *other = before[1];
    return false;
}

/* Rows overlap if a length exceeds its pitch, or if a matrix that has to be square is not. */
static bool change_sizes(kb_learner *self)
{
    self->is_ascending = !self->is_ascending;
    if (is_free_of_races(self))
        return true;
    self->is_ascending = !self->is_ascending;
    for (size_t pair = 0; pair < self->count * self->count; pair++) {
        if (try_tie(self, self->count - 1 - pair / self->count, pair % self->count))
            return true;
    }
    return false;
}

static bool races_at_base(kb_learner *self)
{
    kb_memory_use usage;
    return !kb_probe(&usage, self, self->base) || !kb_usage_writes(&usage) ||
           kb_usage_find_race(&usage) >= 0;
}

/* A function may take a table that moves its outputs, and also do without one. */
static bool leave_out(kb_learner *self, size_t arg)
{
    if (self->guess->args.items[arg].is_field || self->guess->args.items[arg].is_symbol)
        return false;
    self->nulls |= UINT64_C(1) << arg;
    if (!races_at_base(self))
        return true;
    self->nulls &= ~(UINT64_C(1) << arg);
    return false;
}

int kb_learn_to_avoid_races(kb_learner *self, kb_error *err)
{
    kb_memory_use usage;
    kb_probe(&usage, self, self->base);
    int raced = kb_usage_find_race(&usage);
    if (raced < 0)
        return KB_OK;
    const kb_guessed_arg *args = self->guess->args.items;
    const char *indices = NULL;
    for (size_t i = 0; i < self->guess->args.count; i++) {
        if (self->is_index[i] && leave_out(self, i))
            return KB_OK;
        indices = !indices && self->is_index[i] ? args[i].name : indices;
    }
    if (indices)
        return kb_fail(err, KB_EINPUT,
                       "with random indices in %s, several threads write the same element of "
                       "%s, so they must have a structure that cannot be seen; " KB_WRITE_INPUTS,
                       indices, args[raced].name);
    if (!self->request->lists_sizes && change_sizes(self))
        return KB_OK;
    return kb_fail(err, KB_EINPUT,
                   "several threads write different values to the same element of %s, so the "
                   "result depends on their order; the launch, or a relation between the integer "
                   "parameters, must be given by hand",
                   args[raced].name);
}
