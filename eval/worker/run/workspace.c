#include "eval/worker/run/workspace.h"

#include "base/hash.h"
#include "eval/worker/run/guarded.h"
#include "eval/worker/run/inputs.h"

enum {
    /* How far a buffer can move within its allocation. Twice this is a page, so that a plain buffer
     * ends at a page's end and can be confined tightly. */
    LEAST_MOVE_BYTES = 2048,
    /* A buffer this long is rotated in steps, to keep the copies aligned. */
    LONG_ROTATION = 1 << 16,
    ROTATION_STEP = 64,
};

/* Generating a matrix takes long, so the edge-case variants start from the first plain one's. */
static int fill(kb_workspace *self, kb_harness *harness, size_t arg, int variant,
                kb_matrix_cache *draw, kb_error *err)
{
    kb_input_copy *input_copy = &self->input_copies[arg];
    size_t bytes = kb_array_bytes(self->buffers[arg]);
    int status = kb_harness_reserve(&input_copy->pristine[variant], harness, bytes, err);
    if (status != KB_OK)
        return status;
    kb_array pristine = kb_array_at(self->buffers[arg], input_copy->pristine[variant]);
    kb_input_buffer input = {self->task, self->size, arg};
    kb_fill_kind kind = input_copy->values.kind;
    if ((variant >= KB_PLAIN_VARIANTS && kind == KB_FILL_DATA) ||
        (variant > 0 && kind == KB_FILL_STORED))
        status = harness->backend->copy(pristine.address, input_copy->pristine[0], bytes, err);
    else
        status = kb_input_fill(variant == 0 ? &input_copy->values : NULL, harness, pristine, &input,
                               draw, err);
    if (status != KB_OK)
        return status;
    return kb_variation_apply(harness, pristine, self, arg, variant, draw->seed, err);
}

static void release_variant(kb_workspace *self, kb_harness *harness, int variant)
{
    for (size_t i = 0; i < self->task->args.count; i++)
        kb_harness_release(harness, &self->input_copies[i].pristine[variant]);
    if (self->input_set.variant == variant)
        self->input_set.variant = -1;
}

int kb_workspace_fill(kb_workspace *workspace, kb_harness *harness, int variant, kb_error *err)
{
    for (int other = KB_PLAIN_VARIANTS; other < KB_VARIANTS; other++) {
        if (workspace->size->kind == KB_SIZE_TIME && other != variant)
            release_variant(workspace, harness, other);
    }
    kb_matrix_cache draw = {.seed = kb_hash(&variant, sizeof variant, workspace->seed)};
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < workspace->task->args.count; i++) {
        if (kb_arg_is_filled(&workspace->task->args.items[i]) &&
            !workspace->input_copies[i].pristine[variant])
            status = fill(workspace, harness, i, variant, &draw, err);
    }
    kb_matrix_cache_release(&draw);
    if (status != KB_OK)
        release_variant(workspace, harness, variant);
    return status;
}

static size_t move_bytes(const kb_arg *arg)
{
    return KB_MAX(arg->alignment, LEAST_MOVE_BYTES);
}

/* A buffer is aligned no better than the task promises, so that a kernel cannot rely on more. The
 * edge-case variants lie at another address, so that it cannot rely on the address either. */
static kb_address address_of(const kb_arg *arg, kb_address home, int variant)
{
    size_t unit = KB_MAX(arg->alignment, KB_DEFAULT_ALIGNMENT);
    kb_address address = KB_ROUND_UP(home, unit) + arg->alignment % unit;
    return address + (variant >= KB_PLAIN_VARIANTS ? move_bytes(arg) : 0);
}

static int create_buffer(kb_workspace *self, kb_harness *harness, size_t index, kb_error *err)
{
    const kb_arg *arg = &self->task->args.items[index];
    kb_input_copy *input_copy = &self->input_copies[index];
    kb_scope scope = kb_size_scope(self->size);
    kb_layout layout;
    int status = kb_shape_resolve(&layout, &arg->shape, &scope, err);
    if (status != KB_OK)
        return status;
    input_copy->width = (uint64_t)layout.width;
    layout.bytes += 2 * move_bytes(arg);
    status = kb_guarded_allocate(&input_copy->home, harness, arg->shape.type, &layout, err);
    self->buffers[index] = input_copy->home;
    return status;
}

int kb_workspace_new(kb_workspace **out, kb_harness *harness, const kb_task *task,
                     const kb_size *size, uint64_t seed, kb_error *err)
{
    kb_workspace *self = KB_NEW(kb_workspace);
    *self = (kb_workspace){.task = task, .size = size, .seed = seed, .input_set.variant = -1};
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < task->args.count; i++) {
        if (task->args.items[i].access != KB_ACCESS_SCALAR)
            status = create_buffer(self, harness, i, err);
    }
    if (status == KB_OK)
        status = kb_workspace_fill(self, harness, 0, err);
    if (status != KB_OK) {
        kb_workspace_free(self, harness);
        self = NULL;
    }
    *out = self;
    return status;
}

void kb_workspace_free(kb_workspace *workspace, kb_harness *harness)
{
    if (!workspace)
        return;
    for (size_t i = 0; i < workspace->task->args.count; i++) {
        kb_guarded_release(&workspace->input_copies[i].home, harness);
        kb_harness_release(harness, &workspace->input_copies[i].distorted);
    }
    for (int variant = 0; variant < KB_VARIANTS; variant++)
        release_variant(workspace, harness, variant);
    free(workspace);
}

bool kb_workspace_is_random(const kb_workspace *workspace)
{
    for (size_t i = 0; i < workspace->task->args.count; i++) {
        if (workspace->input_copies[i].values.is_random)
            return true;
    }
    return false;
}

static bool is_distorted(const kb_workspace *self, size_t arg)
{
    const kb_values *values = &self->input_copies[arg].values;
    return self->input_set.shuffle != 0 && self->input_set.distorts && values->can_distort &&
           values->is_real;
}

kb_array kb_workspace_source(const kb_workspace *workspace, size_t arg)
{
    const kb_input_copy *input_copy = &workspace->input_copies[arg];
    kb_address source = is_distorted(workspace, arg)
                            ? input_copy->distorted
                            : input_copy->pristine[workspace->input_set.variant];
    return kb_array_at(workspace->buffers[arg], source);
}

uint64_t kb_workspace_start(const kb_workspace *workspace, size_t arg)
{
    uint64_t count = workspace->buffers[arg].count;
    if (workspace->input_set.shuffle == 0 || !workspace->input_copies[arg].values.is_random ||
        count == 0)
        return 0;
    uint64_t start = kb_hash(&arg, sizeof arg, workspace->input_set.shuffle) % count;
    return count < LONG_ROTATION ? start : start / ROTATION_STEP * ROTATION_STEP;
}

int kb_workspace_copy_input(const kb_workspace *workspace, kb_harness *harness, size_t arg,
                            kb_address to, kb_error *err)
{
    kb_array buffer = workspace->buffers[arg];
    kb_address pristine = kb_workspace_source(workspace, arg).address;
    size_t skipped = kb_workspace_start(workspace, arg) * kb_dtype_size(buffer.type);
    size_t rest = kb_array_bytes(buffer) - skipped;
    int status = harness->backend->copy(to, pristine + skipped, rest, err);
    if (status != KB_OK || skipped == 0)
        return status;
    return harness->backend->copy(to + rest, pristine, skipped, err);
}

static int distort(kb_workspace *self, kb_harness *harness, size_t arg, kb_error *err)
{
    kb_input_copy *input_copy = &self->input_copies[arg];
    kb_array pristine =
        kb_array_at(self->buffers[arg], input_copy->pristine[self->input_set.variant]);
    int status = kb_harness_reserve(&input_copy->distorted, harness, kb_array_bytes(pristine), err);
    if (status != KB_OK)
        return status;
    kb_change change = kb_slight_distortion(self, arg, self->input_set.shuffle);
    return kb_harness_derive(harness, kb_array_at(pristine, input_copy->distorted), pristine, 0,
                             change, err);
}

static int restore_inputs(kb_workspace *self, kb_harness *harness, kb_input_set input_set,
                          kb_error *err)
{
    self->input_set = input_set;
    self->lacks_inputs = false;
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < self->task->args.count; i++) {
        if (is_distorted(self, i))
            status = distort(self, harness, i, err);
        if (status == KB_OK && self->task->args.items[i].access == KB_ACCESS_IN)
            status = kb_workspace_copy_input(self, harness, i, self->buffers[i].address, err);
    }
    return status;
}

static int lay_out(kb_workspace *self, kb_harness *harness, kb_input_set input_set, kb_error *err)
{
    int status = kb_workspace_fill(self, harness, input_set.variant, err);
    for (size_t i = 0; status == KB_OK && i < self->task->args.count; i++) {
        kb_address home = self->input_copies[i].home.address;
        if (!home)
            continue;
        self->buffers[i].address = address_of(&self->task->args.items[i], home, input_set.variant);
        status = kb_guards_fill(harness, self->buffers[i], input_set.variant, err);
    }
    return status == KB_OK ? restore_inputs(self, harness, input_set, err) : status;
}

int kb_workspace_enter(kb_workspace *workspace, kb_harness *harness, kb_program *program,
                       kb_input_set input_set, kb_error *err)
{
    int status = KB_OK;
    if (workspace->input_set.variant != input_set.variant)
        status = lay_out(workspace, harness, input_set, err);
    if (status == KB_OK)
        status = kb_program_bind(program, harness, workspace->size, workspace->buffers, err);
    for (size_t i = 0; status == KB_OK && i < program->kernel->scratch.count; i++)
        status = kb_guards_fill(harness, program->scratch[i], input_set.variant, err);
    for (size_t i = 0; status == KB_OK && i < workspace->task->args.count; i++) {
        if (program->staging.structs[i].address)
            status = kb_guards_fill(harness, program->staging.structs[i], input_set.variant, err);
    }
    if (status != KB_OK)
        workspace->input_set.variant = -1;
    return status;
}

int kb_workspace_poison_inputs(kb_workspace *workspace, kb_harness *harness, kb_error *err)
{
    workspace->lacks_inputs = true;
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < workspace->task->args.count; i++) {
        kb_array buffer = workspace->buffers[i];
        uint8_t byte = kb_poison_byte(buffer.type, workspace->input_set.variant);
        if (kb_arg_is_filled(&workspace->task->args.items[i]))
            status = harness->backend->set(buffer.address, byte, kb_array_bytes(buffer), err);
    }
    return status;
}

int kb_workspace_reset(kb_workspace *workspace, kb_harness *harness, kb_program *program,
                       kb_input_set input_set, kb_error *err)
{
    int variant = workspace->input_set.variant;
    int status = KB_OK;
    if (input_set.shuffle != workspace->input_set.shuffle || workspace->lacks_inputs)
        status = restore_inputs(workspace, harness, input_set, err);
    for (size_t i = 0; status == KB_OK && i < workspace->task->args.count; i++) {
        kb_access access = workspace->task->args.items[i].access;
        kb_array buffer = workspace->buffers[i];
        uint8_t byte = access == KB_ACCESS_OUT ? kb_poison_byte(buffer.type, variant) : 0;
        if (access == KB_ACCESS_OUT || access == KB_ACCESS_ZEROED)
            status = harness->backend->set(buffer.address, byte, kb_array_bytes(buffer), err);
        else if (access == KB_ACCESS_INOUT)
            status = kb_workspace_copy_input(workspace, harness, i, buffer.address, err);
    }
    return status == KB_OK ? kb_program_poison_scratch(program, harness, variant, err) : status;
}

static int make_buffer(kb_array *out, const kb_workspace *workspace, kb_harness *harness,
                       const kb_arg *arg, size_t index, kb_change change, kb_error *err)
{
    int variant = workspace->input_set.variant;
    kb_dtype type = arg->shape.type;
    uint64_t count = workspace->buffers[index].count;
    kb_layout layout = {.count = (int64_t)count, .bytes = count * kb_dtype_size(type)};
    int status = kb_guarded_allocate(out, harness, type, &layout, err);
    if (status == KB_OK)
        status = kb_guards_fill(harness, *out, variant, err);
    if (status != KB_OK)
        return status;
    if (kb_arg_is_filled(arg))
        return kb_harness_derive(harness, *out, kb_workspace_source(workspace, index),
                                 kb_workspace_start(workspace, index), change, err);
    uint8_t byte = arg->access == KB_ACCESS_OUT ? kb_poison_byte(type, variant) : 0;
    return harness->backend->set(out->address, byte, layout.bytes, err);
}

int kb_rerun_make(kb_rerun *out, const kb_workspace *workspace, kb_harness *harness,
                  kb_program *program, const kb_change *changes, kb_error *err)
{
    *out = (kb_rerun){0};
    const kb_task *task = program->kernel->task;
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < task->args.count; i++) {
        const kb_arg *arg = &task->args.items[i];
        if (arg->access != KB_ACCESS_SCALAR)
            status = make_buffer(&out->buffers[i], workspace, harness, arg, i, changes[i], err);
    }
    if (status == KB_OK)
        status = kb_program_bind(program, harness, workspace->size, out->buffers, err);
    if (status == KB_OK)
        status = kb_program_poison_scratch(program, harness, workspace->input_set.variant, err);
    if (status == KB_OK)
        status = kb_program_launch(program, harness, err);
    return status == KB_OK ? harness->backend->synchronize(err) : status;
}

void kb_rerun_release(kb_rerun *rerun, kb_harness *harness)
{
    for (size_t i = 0; i < KB_MAX_ARGS; i++)
        kb_guarded_release(&rerun->buffers[i], harness);
}
