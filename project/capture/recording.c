/* Orders the recording of a kernel's chosen launches, and turns the result into stored data. */
#include <math.h>

#include "base/file.h"
#include "project/capture/hot.h"
#include "spec/data/stored.h"
#include "spec/task/fields.h"

/* For a larger buffer, a narrow attempt trusts what the source says of its use, and so copies it
 * only before or only after the launch. */
#define COPIED_TWICE_BYTES ((uint64_t)64 << 20)
#define LEAST_WHOLE_SHARE 0.9

static bool has_region(const kb_hot_kernel *hot, const kb_chosen_launch *chosen, size_t slot)
{
    const kb_reach *reach = &chosen->reaches[slot];
    return reach->root == slot && (reach->address || hot->slots.items[slot].symbol);
}

static const kb_surveyed_launch *planned_launch(const kb_hot_kernel *hot,
                                                const kb_chosen_launch *chosen)
{
    return &hot->survey->launches.items[hot->survey->calls.items[chosen->call].launch];
}

static kb_ordered_region region_of(const kb_hot_kernel *hot, const kb_chosen_launch *chosen,
                                   size_t index)
{
    const kb_hot_slot *slot = &hot->slots.items[index];
    const kb_reach *reach = &chosen->reaches[index];
    bool is_trusted = !hot->is_wide && reach->bytes > COPIED_TWICE_BYTES && !slot->arg->array &&
                      !kb_slot_is_shared(hot, index);
    bool is_in_graph = planned_launch(hot, chosen)->fact.is_in_graph;
    kb_ordered_region region = {
        .pointer = slot->offset,
        .wants_before = is_in_graph || !is_trusted || slot->arg->access != KB_ACCESS_OUT,
        .wants_after = !is_in_graph && (!is_trusted || slot->arg->access != KB_ACCESS_IN),
        .lead = reach->address - reach->start,
        .bytes = reach->bytes,
    };
    snprintf(region.variable, sizeof region.variable, "%s", slot->symbol ? slot->symbol : "");
    return region;
}

bool kb_slot_is_shared(const kb_hot_kernel *hot, size_t slot)
{
    for (size_t i = 0; i < hot->slots.count; i++) {
        if (i != slot && hot->chosen.items[0].reaches[i].root == slot)
            return true;
    }
    return false;
}

/* Among several processes, only its integers tell the launch from another process's. A single
 * process is not held to them, since one of them may be a seed. */
static void add_wanted_values(kb_record_order *order, const kb_hot_kernel *hot,
                              const kb_surveyed_launch *launch)
{
    if (hot->launches.items[0]->process == hot->launches.items[hot->launches.count - 1]->process)
        return;
    KB_EACH (slot, hot->slots) {
        if (slot->kind != KB_SLOT_SCALAR || kb_dtype_is_real(slot->arg->shape.type))
            continue;
        kb_wanted_value *value = &order->values[order->value_count++];
        value->place =
            (kb_parameter_fact){slot->offset, (uint32_t)kb_dtype_size(slot->arg->shape.type)};
        memcpy(value->bytes, launch->bytes + slot->offset, value->place.size);
    }
}

/* A solver's first step often starts from zeros, which would hide a wrong read. So a graph that
 * runs many times is recorded after a few of them. */
static uint32_t count_graph_runs_to_skip(const kb_hot_kernel *hot)
{
    enum {
        MOST_SKIPPED = 7
    };
    int64_t calls = 0;
    KB_EACH (launch, hot->launches)
        calls += (*launch)->calls;
    return (uint32_t)KB_MIN(hot->kernel->runs / KB_MAX(4 * calls, 1), MOST_SKIPPED);
}

static kb_record_order order_of(const kb_hot_kernel *hot, const kb_chosen_launch *chosen)
{
    kb_record_order order = {
        .name = hot->kernel->name,
        .earlier = hot->survey->calls.items[chosen->call].earlier,
        .shape = planned_launch(hot, chosen)->fact.shape,
        .earlier_graph_runs = count_graph_runs_to_skip(hot),
    };
    for (size_t i = 0; i < hot->slots.count; i++) {
        if (has_region(hot, chosen, i))
            order.regions[order.region_count++] = region_of(hot, chosen, i);
    }
    add_wanted_values(&order, hot, planned_launch(hot, chosen));
    return order;
}

uint64_t kb_hot_recording_bytes(const kb_hot_kernel *hot)
{
    uint64_t bytes = 0;
    KB_EACH (chosen, hot->chosen) {
        kb_record_order order = order_of(hot, chosen);
        for (uint32_t i = 0; i < order.region_count; i++) {
            const kb_ordered_region *region = &order.regions[i];
            bytes += region->bytes * (uint64_t)(region->wants_before + region->wants_after);
        }
    }
    return bytes;
}

bool kb_hot_widen(kb_hot_kernel *hot)
{
    uint64_t narrow_bytes = kb_hot_recording_bytes(hot);
    hot->is_wide = true;
    bool differs = false;
    KB_EACH (chosen, hot->chosen) {
        kb_reach wide[KB_MAX_ARGS];
        kb_error ignored;
        differs |= kb_hot_reach(wide, hot, planned_launch(hot, chosen), &ignored) == KB_OK &&
                   memcmp(wide, chosen->reaches, hot->slots.count * sizeof *wide) != 0;
    }
    return differs || kb_hot_recording_bytes(hot) > narrow_bytes;
}

void kb_hot_order(kb_record_orders *orders, kb_hot_kernel *hot)
{
    KB_EACH (chosen, hot->chosen) {
        chosen->order = (uint32_t)orders->count;
        KB_PUSH(*orders, order_of(hot, chosen));
    }
}

/* One region of one launch. */
typedef struct {
    kb_hot_kernel *hot;
    kb_chosen_launch *chosen;
    const kb_hot_slot *slot;
    const char *data_folder;
    char *paths[2]; /* Before and after the launch; NULL for one that was not recorded. */
    kb_span contents[2];
} recorded_region;

/* Where one argument lies in each item of its region. */
typedef struct {
    size_t arg;
    size_t offset;
    size_t bytes;
    size_t stride;
} field_layout;

static field_layout lay_out(const recorded_region *self, size_t field)
{
    const kb_arg *arg = self->slot->arg + field;
    size_t index = (size_t)(arg - self->hot->drafted->args.items);
    size_t element_bytes = kb_dtype_size(arg->shape.type);
    if (!arg->array)
        return (field_layout){index, 0, element_bytes, element_bytes};
    kb_struct_layout layout = kb_struct_layout_of(self->hot->drafted, self->slot->arg);
    return (field_layout){index, layout.fields[field].offset,
                          layout.fields[field].count * element_bytes, layout.bytes};
}

/* A few elements may get the value that they had, and so may all if the launch repeats an earlier
 * one. So neither makes the output partial. */
static void note_changes(const recorded_region *self, field_layout field)
{
    kb_span before = self->contents[0];
    kb_span after = self->contents[1];
    if (!self->paths[0] || !self->paths[1] || kb_span_equal(before, after))
        return;
    size_t count = before.size / field.stride;
    size_t changed = 0;
    for (size_t at = field.offset; at < before.size; at += field.stride)
        changed += memcmp(before.data + at, after.data + at, field.bytes) != 0;
    self->hot->is_changed[field.arg] |= changed > 0;
    if (changed > 0)
        self->hot->most_changed[field.arg] =
            fmax(self->hot->most_changed[field.arg], (double)changed / (double)count);
}

static int write_field(const char *path, kb_span content, field_layout field, kb_error *err)
{
    kb_buffer elements = {0};
    for (size_t at = field.offset; at < content.size; at += field.stride)
        kb_buffer_add(&elements, content.data + at, field.bytes);
    int status = kb_file_write(path, (kb_span){kb_buffer_text(&elements), elements.size}, err);
    kb_buffer_free(&elements);
    return status;
}

static int store(const recorded_region *self, field_layout field, size_t side, kb_error *err)
{
    const kb_arg *arg = &self->hot->drafted->args.items[field.arg];
    kb_label *name = side == 0 ? &self->chosen->before[field.arg] : &self->chosen->after[field.arg];
    uint64_t place = kb_hash_text(arg->name, self->chosen->place + side);
    if (!arg->array)
        return kb_stored_add(name, self->data_folder, self->paths[side], place, err);
    char *path = kb_format("%s-field", self->paths[side]);
    int status = write_field(path, self->contents[side], field, err);
    if (status == KB_OK)
        status = kb_stored_add(name, self->data_folder, path, place, err);
    free(path);
    return status;
}

static int collect_region(recorded_region *self, uint64_t bytes, kb_error *err)
{
    int status = KB_OK;
    for (size_t side = 0; status == KB_OK && side < 2; side++) {
        if (self->paths[side])
            status = kb_file_map(&self->contents[side], self->paths[side], err);
        if (status == KB_OK && self->paths[side] && self->contents[side].size != bytes)
            status = kb_fail(err, KB_EIO, "%s is cut short", self->paths[side]);
    }
    for (size_t i = 0; status == KB_OK && i < self->slot->field_count; i++) {
        field_layout field = lay_out(self, i);
        note_changes(self, field);
        for (size_t side = 0; status == KB_OK && side < 2; side++)
            status = self->paths[side] ? store(self, field, side, err) : KB_OK;
    }
    for (size_t side = 0; side < 2; side++) {
        kb_file_unmap(self->contents[side]);
        free(self->paths[side]);
    }
    return status;
}

static int collect_launch(kb_hot_kernel *hot, kb_chosen_launch *chosen, const char *work_folder,
                          const char *data_folder, kb_error *err)
{
    int status = KB_OK;
    uint32_t number = 0;
    for (size_t i = 0; status == KB_OK && i < hot->slots.count; i++) {
        if (!has_region(hot, chosen, i))
            continue;
        kb_ordered_region region = region_of(hot, chosen, i);
        recorded_region self = {hot, chosen, &hot->slots.items[i], .data_folder = data_folder};
        if (region.wants_before)
            self.paths[0] =
                kb_format("%s/" KB_MEMORY_FILE, work_folder, chosen->order, number, "before");
        if (region.wants_after)
            self.paths[1] =
                kb_format("%s/" KB_MEMORY_FILE, work_folder, chosen->order, number, "after");
        number++;
        status = collect_region(&self, region.bytes, err);
    }
    return status;
}

static bool gives_same_length(const kb_hot_kernel *hot, const kb_hot_slot *slot,
                              const kb_surveyed_launch *launches[2])
{
    int64_t counts[2] = {0};
    for (size_t i = 0; slot->count && !hot->is_wide && i < 2; i++) {
        kb_launch_values values;
        kb_error ignored;
        kb_hot_bind(&values, hot, launches[i]);
        kb_expr_integer(&counts[i], slot->count, &values.scope, &ignored);
    }
    return counts[0] == counts[1];
}

/* A program need not make the same launches twice. A scalar such as a seed may differ, but the
 * buffers must lie as they were planned. */
static bool is_as_planned(const kb_hot_kernel *hot, const kb_chosen_launch *chosen,
                          const kb_surveyed_launch *recorded)
{
    const kb_surveyed_launch *launches[] = {planned_launch(hot, chosen), recorded};
    if (recorded->fact.parameter_bytes != launches[0]->fact.parameter_bytes ||
        recorded->fact.is_in_graph != launches[0]->fact.is_in_graph)
        return false;
    for (size_t i = 0; i < hot->slots.count; i++) {
        const kb_hot_slot *slot = &hot->slots.items[i];
        if (slot->kind != KB_SLOT_POINTER)
            continue;
        const kb_reach *reach = &chosen->reaches[i];
        const kb_pointer_fact *pointer = kb_launch_pointer(recorded, slot->offset);
        const kb_pointer_fact *root =
            kb_launch_pointer(recorded, hot->slots.items[reach->root].offset);
        if (!pointer != !reach->address || !gives_same_length(hot, slot, launches))
            return false;
        if (pointer && (!root || pointer->address - root->address !=
                                     reach->address - chosen->reaches[reach->root].address))
            return false;
    }
    return true;
}

static const kb_surveyed_launch *find_recorded(const kb_hot_kernel *hot,
                                               const kb_chosen_launch *chosen,
                                               const kb_program_survey *recording, kb_error *reason)
{
    KB_EACH (fact, recording->recorded) {
        const kb_surveyed_launch *launch = &recording->launches.items[fact->launch];
        if (fact->order == chosen->order && fact->problem[0])
            kb_error_set(reason, KB_EINPUT, "%s", fact->problem);
        else if (fact->order == chosen->order && is_as_planned(hot, chosen, launch))
            return launch;
    }
    return NULL;
}

/* A benchmark makes the same launch on the same inputs again and again. */
static bool repeats(const kb_hot_kernel *hot, const kb_chosen_launch *a, const kb_chosen_launch *b)
{
    bool is_same =
        a->recorded->fact.parameter_bytes == b->recorded->fact.parameter_bytes &&
        memcmp(a->recorded->bytes, b->recorded->bytes, a->recorded->fact.parameter_bytes) == 0 &&
        memcmp(&a->recorded->fact.shape, &b->recorded->fact.shape, sizeof(kb_launch_shape)) == 0;
    for (size_t i = 0; i < hot->drafted->args.count; i++)
        is_same &= strncmp(a->before[i].text, b->before[i].text, KB_HASH_DIGITS) == 0;
    return is_same;
}

int kb_hot_collect(kb_hot_kernel *hot, const kb_program_survey *recording, const char *work_folder,
                   const char *data_folder, kb_error *err)
{
    memset(hot->is_changed, 0, sizeof hot->is_changed);
    memset(hot->most_changed, 0, sizeof hot->most_changed);
    kb_error reason;
    kb_error_set(&reason, KB_EINPUT, "the program did not make the same launches of it again");
    size_t kept = 0;
    bool has_timed = false;
    KB_EACH (chosen, hot->chosen) {
        chosen->recorded = find_recorded(hot, chosen, recording, &reason);
        if (chosen->recorded && collect_launch(hot, chosen, work_folder, data_folder, err) != KB_OK)
            return KB_EIO;
    }
    for (size_t i = 0; i < KB_MAX_ARGS; i++)
        hot->is_partial[i] = hot->is_changed[i] && hot->most_changed[i] < LEAST_WHOLE_SHARE;
    KB_EACH (chosen, hot->chosen) {
        has_timed |= chosen->recorded && chosen->kind == KB_SIZE_TIME;
        bool is_new = chosen->recorded != NULL;
        for (size_t i = 0; is_new && chosen->kind != KB_SIZE_TIME && i < kept; i++)
            is_new = !repeats(hot, chosen, &hot->chosen.items[i]);
        if (is_new)
            memmove(&hot->chosen.items[kept++], chosen, sizeof *chosen);
    }
    hot->chosen.count = kept;
    if (kept == 0)
        return kb_fail(err, KB_EINPUT, "%s", reason.message);
    if (!has_timed)
        hot->chosen.items[0].kind = KB_SIZE_TIME;
    return KB_OK;
}
