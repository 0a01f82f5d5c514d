/* Reads the grid, the block and the shared memory of a launch. */
#include "project/init/call/reader.h"

#define MOST_PLAIN_SHARED "49152" /* In bytes. Any GPU gives a block that much. */

enum {
    MOST_THREADS = 1024
};

/* A side of 0 shows that a variable's first value is only a placeholder. */
static void forget_zeros(kb_call_reader *self, size_t side)
{
    int64_t value;
    if (!kb_term_is_constant(&value, self, side) || value > 0)
        return;
    bool *parts = kb_term_parts(self, &side, 1, 0);
    for (size_t i = 1; i < self->tracer.terms.count; i++) {
        kb_term *term = &self->tracer.terms.items[i];
        if (parts[i] && term->name && term->literal && strcmp(term->definition, "0") == 0) {
            free(term->definition);
            *term = (kb_term){.name = term->name};
        }
    }
    free(parts);
}

void kb_call_trace_geometry(kb_call_reader *self)
{
    kb_tracer *tracer = &self->tracer;
    kb_activation *caller = self->frame->caller;
    kb_slice grid = kb_nth_item(self->frame->call.geometry, 0);
    for (size_t axis = 0; axis < KB_GRID_AXES; axis++) {
        self->grid[axis] = kb_trace(tracer, caller, grid, axis);
        self->block[axis] =
            kb_trace(tracer, caller, kb_nth_item(self->frame->call.geometry, 1), axis);
        forget_zeros(self, self->grid[axis]);
        forget_zeros(self, self->block[axis]);
    }
    if (!self->block[0])
        self->block[0] = kb_trace_unknown(tracer, "block");
    kb_slice shared = self->frame->call.shared;
    self->shared = kb_trace(tracer, caller, shared, 0);
    if (!self->shared && shared.first < shared.end)
        self->shared = kb_trace_unknown(tracer, "shared");

    /* A function from another file that makes a grid of one number is given the threads' count. */
    kb_site helper;
    if (self->grid[0] || grid.first == grid.end || !kb_site_read(&helper, grid, grid.first))
        return;
    kb_slice second = kb_nth_item(helper.arguments, 1);
    size_t count = second.first == second.end ? kb_trace(tracer, caller, helper.arguments, 0) : 0;
    if (count == 0)
        return;
    KB_PUSH(tracer->terms,
            (kb_term){.definition = kb_format("cdiv($%zu, $%zu)", count, self->block[0])});
    self->grid[0] = tracer->terms.count - 1;
    self->call->is_guess = true;
}

/* A side that depends on a dimension counts as the least that is usual. */
static bool may_be_a_block(const kb_call_reader *self)
{
    int64_t threads = 1;
    for (size_t axis = 0; axis < KB_GRID_AXES; axis++) {
        int64_t side = 1;
        if (self->block[axis] && !kb_term_is_constant(&side, self, self->block[axis]))
            side = axis == 0 ? 32 : 1;
        threads *= KB_MIN(KB_MAX(side, 0), MOST_THREADS + 1);
    }
    return threads > 0 && threads <= MOST_THREADS;
}

static void settle_block(kb_call_reader *self)
{
    bool *in_block = kb_term_parts(self, self->block, KB_GRID_AXES, 0);
    bool *in_arguments = kb_term_parts(self, self->integers.items, self->integers.count, 0);
    kb_term_list chosen = {0};
    for (size_t term = 1; term < self->tracer.terms.count; term++) {
        if (kb_term_is_unknown(self, term) && in_block[term] && !in_arguments[term])
            KB_PUSH(chosen, term);
    }
    KB_EACH (term, chosen)
        kb_term_make_constant(self, *term, 256);
    bool is_too_large = !may_be_a_block(self);
    KB_EACH (term, chosen)
        kb_term_make_constant(self, *term, is_too_large ? 16 : 256);
    free(chosen.items);
    free(in_arguments);
    free(in_block);
}

/* What the project asks the GPU or its user for does not describe the problem. */
void kb_call_settle_machine_values(kb_call_reader *self)
{
    static const struct {
        const char *name;
        int64_t value;
    } usual[] = {
        {"threads_per_sm", 2048},
        {"threadspermulti", 2048},
        {"multiprocessor", 128},
        {"num_sm", 128},
        {"numsm", 128},
        {"sm_count", 128},
        {"nsm", 128},
        {"warpsize", 32},
        {"warp_size", 32},
    };
    for (size_t term = 1; term < self->tracer.terms.count; term++) {
        for (size_t i = 0; i < KB_COUNT(usual) && kb_term_is_unknown(self, term); i++) {
            if (strcasestr(kb_term_at(self, term)->name, usual[i].name))
                kb_term_make_constant(self, term, usual[i].value);
        }
    }
    settle_block(self);
}

/* False if the text of an axis is unknown. */
static bool add_axes(kb_buffer *out, const size_t axes[KB_GRID_AXES], const kb_words *texts)
{
    size_t rank = KB_GRID_AXES;
    while (rank > 1 && (!axes[rank - 1] || (texts->items[axes[rank - 1]] &&
                                            strcmp(texts->items[axes[rank - 1]], "1") == 0)))
        rank--;
    kb_buffer_puts(out, rank > 1 ? "dim3(" : "");
    for (size_t axis = 0; axis < rank; axis++) {
        const char *text = axis > 0 && !axes[axis] ? "1" : texts->items[axes[axis]];
        if (!text)
            return false;
        kb_buffer_printf(out, "%s%s", axis > 0 ? ", " : "", text);
    }
    kb_buffer_puts(out, rank > 1 ? ")" : "");
    return true;
}

/* Whether the grid has just enough blocks for `count` threads, however the project spells that. */
static bool covers(const kb_call_reader *self, const char *grid, const char *count, int64_t block)
{
    kb_binding *bindings = kb_alloc(self->call->dimensions.count + 1, sizeof *bindings);
    kb_scope scope = {bindings, self->call->dimensions.count, NULL};
    int64_t threads;
    bool is_equal = !kb_evaluate_whole(&threads, count, NULL);
    /* Each dimension in turn runs through a few blocks and then grows fast. The others stay small.
     */
    for (size_t varied = 0; is_equal && varied < scope.count; varied++) {
        for (int64_t value = 4; is_equal && value < INT32_MAX;
             value += value < 4 * block ? 1 : 3 * value) {
            for (size_t i = 0; i < scope.count; i++) {
                kb_value sample = kb_value_integer(i == varied ? value : 5 + 2 * (int64_t)i);
                bindings[i] = (kb_binding){self->call->dimensions.items[i].name, sample};
            }
            int64_t blocks;
            is_equal = kb_evaluate_whole(&blocks, grid, &scope) &&
                       kb_evaluate_whole(&threads, count, &scope) &&
                       blocks == (threads + block - 1) / block;
        }
    }
    free(bindings);
    return is_equal && scope.count > 0;
}

/* The number of threads that a launch along one axis asks for, or NULL. */
static const char *find_thread_count(const kb_call_reader *self, const char *grid,
                                     const kb_words *texts, int64_t block)
{
    bool *parts = kb_term_parts(self, self->grid, 1, 0);
    const char *count = NULL;
    for (size_t term = 1; !count && term < texts->count; term++) {
        if (parts[term] && texts->items[term] && covers(self, grid, texts->items[term], block))
            count = texts->items[term];
    }
    free(parts);
    return count;
}

static bool allows_any_block(const kb_call_reader *self)
{
    kb_slice body = self->kernel->body;
    return kb_slice_find(body, "blockDim") && !kb_slice_find(body, "__shared__") &&
           !kb_slice_find(self->kernel->head, "__launch_bounds__") &&
           !kb_term_is_built_in(self, self->block[0]);
}

void kb_call_write_geometry(kb_call_reader *self, const kb_words *texts)
{
    kb_buffer grid = {0};
    kb_buffer block = {0};
    const char *shared = self->shared ? texts->items[self->shared] : "0";
    self->call->is_guess |= !shared;
    shared = shared ? shared : MOST_PLAIN_SHARED;
    if (add_axes(&grid, self->grid, texts) && add_axes(&block, self->block, texts)) {
        bool has_shared = strcmp(shared, "0") != 0;
        int64_t side = 0;
        bool is_flat =
            !has_shared && kb_evaluate_whole(&side, block.data, NULL) && side > 1 && side <= 1024;
        const char *count = is_flat ? find_thread_count(self, grid.data, texts, side) : NULL;
        if (count && allows_any_block(self)) {
            self->call->thread_count = kb_strdup(count);
            self->call->block = side;
        }
        self->call->geometry = count ? kb_format("cdiv(%s, %s), %s", count, block.data, block.data)
                                     : kb_format("%s, %s%s%s", grid.data, block.data,
                                                 has_shared ? ", " : "", has_shared ? shared : "");
    }
    kb_buffer_free(&grid);
    kb_buffer_free(&block);
}
