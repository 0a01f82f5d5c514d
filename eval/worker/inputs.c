#include "eval/worker/inputs.h"

#include "core/util/hash.h"
#include "core/util/text.h"

static kb_fill fill_of(const kb_input *input)
{
    return kb_fill_at(&input->task->args.items[input->arg], input->size);
}

static int resolve(kb_distribution *out, const kb_input *input, kb_error *err)
{
    kb_fill fill = fill_of(input);
    kb_scope scope = kb_size_scope(input->size);
    out->kind = fill.kind;
    return kb_fill_resolve(out->parameters, &fill, &scope, err);
}

static int upload_data(kb_rig *rig, kb_array target, const kb_input *input, kb_draw *draw,
                       kb_error *err)
{
    size_t bytes = kb_array_bytes(target);
    if (bytes == 0)
        return KB_OK;
    void *elements = malloc(bytes);
    if (!elements)
        return kb_fail(err, KB_ENOMEM, "the host has no room for an input of %s",
                       kb_label_bytes((double)bytes).text);
    kb_fill fill = fill_of(input);
    int status = kb_data_write(elements, target.type, fill.data, fill.part, draw, err);
    if (status == KB_OK)
        status = rig->backend->upload(target.address, elements, bytes, err);
    free(elements);
    return status;
}

int kb_input_fill(kb_rig *rig, kb_array target, const kb_input *input, kb_draw *draw, kb_error *err)
{
    kb_distribution drawn;
    if (resolve(&drawn, input, err) != KB_OK)
        return KB_EINPUT;
    if (drawn.kind == KB_FILL_DATA)
        return upload_data(rig, target, input, draw, err);
    int identity[] = {input->size->line, (int)input->arg};
    uint64_t seed = kb_hash(identity, sizeof identity, draw->seed);
    return kb_rig_fill(rig, target, drawn.kind, drawn.parameters, seed, err);
}

bool kb_input_distribution(kb_distribution *out, const kb_input *input)
{
    kb_error ignored;
    return resolve(out, input, &ignored) == KB_OK && out->kind != KB_FILL_CONST &&
           out->kind != KB_FILL_DATA;
}
