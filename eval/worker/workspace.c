#include "eval/worker/workspace.h"

#include "core/util/hash.h"
#include "eval/worker/guarded.h"
#include "eval/worker/inputs.h"

enum {
    LEAST_MOVE_BYTES = 1024,
    LONG_RING = 1 << 16, /* From here on a ring turns in steps that keep the copies aligned. */
    RING_STEP = 64,
};

static kb_input input_of(const kb_workspace *self, size_t arg)
{
    return (kb_input){self->task, self->size, arg};
}

/* An integer output may be an index, which a tie leaves open. */
static bool bears_ties(const kb_task *task)
{
    KB_EACH (arg, task->args) {
        if (kb_arg_is_output(arg) && !kb_dtype_is_real(arg->shape.type))
            return task->verify.text != NULL;
    }
    return true;
}

/* Only one input of a size gets large values, and the sizes take turns. Products of large values
 * would magnify honest rounding past any tolerance. */
static bool gets_large_values(const kb_workspace *self, size_t arg)
{
    size_t before = 0;
    size_t count = 0;
    for (size_t i = 0; i < self->task->args.count; i++) {
        before += self->stocks[i].is_random && i < arg;
        count += self->stocks[i].is_random;
    }
    return count > 0 && (size_t)(self->size - self->task->sizes.items) % count == before;
}

static int fill(kb_workspace *self, kb_rig *rig, size_t arg, int variant, kb_draw *draw,
                kb_error *err)
{
    kb_input input = input_of(self, arg);
    kb_array pristine = self->buffers[arg];
    int status =
        rig->backend->allocate(&pristine.address, KB_MAX(kb_array_bytes(pristine), 1), err);
    if (status != KB_OK)
        return status;
    self->stocks[arg].pristine[variant] = pristine.address;
    status = kb_input_fill(rig, pristine, &input, draw, err);

    kb_distribution drawn;
    if (status != KB_OK || variant != KB_AWKWARD_VARIANT || !kb_input_distribution(&drawn, &input))
        return status;
    int wanted = (bears_ties(self->task) ? KB_PLANT_TIES : 0) |
                 (gets_large_values(self, arg) ? KB_PLANT_LARGE : 0);
    uint64_t seed = kb_hash(&arg, sizeof arg, draw->seed);
    return kb_rig_plant(rig, pristine, drawn.kind, drawn.parameters, wanted, seed, err);
}

static int fill_variant(kb_workspace *self, kb_rig *rig, int variant, kb_error *err)
{
    kb_draw draw = {.seed = kb_hash(&variant, sizeof variant, self->seed)};
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < self->task->args.count; i++) {
        if (kb_arg_is_filled(&self->task->args.items[i]))
            status = fill(self, rig, i, variant, &draw, err);
    }
    kb_draw_release(&draw);
    return status;
}

static size_t move_bytes(const kb_arg *arg)
{
    return KB_MAX(arg->alignment, LEAST_MOVE_BYTES);
}

/* A buffer is aligned no better than the task promises, and the awkward variant lies elsewhere. */
static kb_address address_of(const kb_arg *arg, kb_address home, int variant)
{
    size_t unit = KB_MAX(arg->alignment, KB_DEFAULT_ALIGNMENT);
    kb_address address = (home + unit - 1) / unit * unit + arg->alignment % unit;
    return address + (variant == KB_AWKWARD_VARIANT ? move_bytes(arg) : 0);
}

static int create_buffer(kb_workspace *self, kb_rig *rig, size_t index, kb_error *err)
{
    const kb_arg *arg = &self->task->args.items[index];
    kb_stock *stock = &self->stocks[index];
    kb_scope scope = kb_size_scope(self->size);
    kb_layout layout;
    int status = kb_shape_resolve(&layout, &arg->shape, &scope, err);
    if (status != KB_OK)
        return status;
    kb_input input = input_of(self, index);
    kb_distribution drawn;
    stock->is_random = kb_arg_is_filled(arg) && kb_input_distribution(&drawn, &input);
    stock->width =
        arg->shape.rank > 0 ? (uint64_t)KB_MAX(layout.extents[arg->shape.rank - 1], 1) : 1;

    layout.bytes += 2 * move_bytes(arg);
    status = kb_guarded_allocate(&stock->home, rig, arg->shape.type, &layout, err);
    self->buffers[index] = stock->home;
    return status;
}

int kb_workspace_new(kb_workspace **out, kb_rig *rig, const kb_task *task, const kb_size *size,
                     uint64_t seed, kb_error *err)
{
    kb_workspace *self = KB_NEW(kb_workspace);
    *self = (kb_workspace){.task = task, .size = size, .seed = seed, .deal.variant = -1};
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < task->args.count; i++) {
        if (task->args.items[i].access != KB_ACCESS_SCALAR)
            status = create_buffer(self, rig, i, err);
    }
    bool has_awkward = size->kind != KB_SIZE_TIME && kb_workspace_is_random(self);
    self->variants = has_awkward ? KB_VARIANTS : KB_PLAIN_VARIANTS;
    for (int variant = 0; status == KB_OK && variant < self->variants; variant++)
        status = fill_variant(self, rig, variant, err);
    if (status != KB_OK) {
        kb_workspace_free(self, rig);
        self = NULL;
    }
    *out = self;
    return status;
}

void kb_workspace_free(kb_workspace *workspace, kb_rig *rig)
{
    if (!workspace)
        return;
    for (size_t i = 0; i < workspace->task->args.count; i++) {
        kb_guarded_release(&workspace->stocks[i].home, rig);
        for (int variant = 0; variant < KB_VARIANTS; variant++)
            kb_rig_release(rig, workspace->stocks[i].pristine[variant]);
    }
    free(workspace);
}

bool kb_workspace_is_random(const kb_workspace *workspace)
{
    for (size_t i = 0; i < workspace->task->args.count; i++) {
        if (workspace->stocks[i].is_random)
            return true;
    }
    return false;
}

uint64_t kb_workspace_start(const kb_workspace *workspace, size_t arg)
{
    uint64_t count = workspace->buffers[arg].count;
    if (workspace->deal.shuffle == 0 || !workspace->stocks[arg].is_random || count == 0)
        return 0;
    uint64_t start = kb_hash(&arg, sizeof arg, workspace->deal.shuffle) % count;
    return count < LONG_RING ? start : start / RING_STEP * RING_STEP;
}

int kb_workspace_copy_input(const kb_workspace *workspace, kb_rig *rig, size_t arg, kb_address to,
                            kb_error *err)
{
    kb_array buffer = workspace->buffers[arg];
    kb_address pristine = workspace->stocks[arg].pristine[workspace->deal.variant];
    size_t skipped = kb_workspace_start(workspace, arg) * kb_dtype_size(buffer.type);
    size_t rest = kb_array_bytes(buffer) - skipped;
    int status = rig->backend->copy(to, pristine + skipped, rest, err);
    if (status != KB_OK || skipped == 0)
        return status;
    return rig->backend->copy(to + rest, pristine, skipped, err);
}

static int restore_inputs(kb_workspace *self, kb_rig *rig, kb_deal deal, kb_error *err)
{
    self->deal = deal;
    self->lacks_inputs = false;
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < self->task->args.count; i++) {
        if (self->task->args.items[i].access == KB_ACCESS_IN)
            status = kb_workspace_copy_input(self, rig, i, self->buffers[i].address, err);
    }
    return status;
}

static int lay_out(kb_workspace *self, kb_rig *rig, kb_deal deal, kb_error *err)
{
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < self->task->args.count; i++) {
        kb_address home = self->stocks[i].home.address;
        if (!home)
            continue;
        self->buffers[i].address = address_of(&self->task->args.items[i], home, deal.variant);
        status = kb_guards_paint(rig, self->buffers[i], deal.variant, err);
    }
    return status == KB_OK ? restore_inputs(self, rig, deal, err) : status;
}

int kb_workspace_enter(kb_workspace *workspace, kb_rig *rig, kb_program *program, kb_deal deal,
                       kb_error *err)
{
    int status = KB_OK;
    if (workspace->deal.variant != deal.variant)
        status = lay_out(workspace, rig, deal, err);
    if (status == KB_OK)
        status = kb_program_bind(program, rig, workspace->size, workspace->buffers, err);
    for (size_t i = 0; status == KB_OK && i < program->kernel->scratch.count; i++)
        status = kb_guards_paint(rig, program->scratch[i], deal.variant, err);
    if (status != KB_OK)
        workspace->deal.variant = -1;
    return status;
}

int kb_workspace_withhold_inputs(kb_workspace *workspace, kb_rig *rig, kb_error *err)
{
    workspace->lacks_inputs = true;
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < workspace->task->args.count; i++) {
        kb_array buffer = workspace->buffers[i];
        uint8_t byte = kb_poison_byte(buffer.type, workspace->deal.variant);
        if (kb_arg_is_filled(&workspace->task->args.items[i]))
            status = rig->backend->set(buffer.address, byte, kb_array_bytes(buffer), err);
    }
    return status;
}

int kb_workspace_reset(kb_workspace *workspace, kb_rig *rig, kb_program *program, uint64_t shuffle,
                       kb_error *err)
{
    int variant = workspace->deal.variant;
    int status = KB_OK;
    if (shuffle != workspace->deal.shuffle || workspace->lacks_inputs)
        status = restore_inputs(workspace, rig, (kb_deal){variant, shuffle}, err);
    for (size_t i = 0; status == KB_OK && i < workspace->task->args.count; i++) {
        kb_access access = workspace->task->args.items[i].access;
        kb_array buffer = workspace->buffers[i];
        uint8_t byte = access == KB_ACCESS_OUT ? kb_poison_byte(buffer.type, variant) : 0;
        if (access == KB_ACCESS_OUT || access == KB_ACCESS_ZEROED)
            status = rig->backend->set(buffer.address, byte, kb_array_bytes(buffer), err);
        else if (access == KB_ACCESS_INOUT)
            status = kb_workspace_copy_input(workspace, rig, i, buffer.address, err);
    }
    return status == KB_OK ? kb_program_poison_scratch(program, rig, variant, err) : status;
}
