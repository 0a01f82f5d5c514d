#include "eval/worker/sim/regions.h"

#include "eval/worker/cpu/fiber.h"
#include "eval/worker/cpu/heap.h"
#include "eval/worker/run/guarded.h"
#include "eval/worker/run/inputs.h"

enum {
    PAGE_BYTES = 4096,
    PATTERN_PAGES = 61, /* A prime, so that rows whose length is a power of two differ. */
    SEED = 1,           /* The same kernel always gets the same estimate. */
};

static kb_memory_region *add_region(kb_region_map *self, kb_memory_region region)
{
    if (self->count == KB_MAX_MEMORY_REGIONS)
        return NULL;
    self->items[self->count] = region;
    return &self->items[self->count++];
}

static kb_memory_region *add_buffer(kb_region_map *self, kb_array array, const char *name)
{
    kb_memory_region region = {
        .start = array.address,
        .bytes = kb_array_bytes(array),
        .name = kb_label_format("%s", name),
        .element_bytes = kb_dtype_size(array.type),
        .holds_indices = !kb_dtype_is_real(array.type) && kb_dtype_size(array.type) >= 4,
        .is_touched = kb_alloc(kb_array_bytes(array) / PAGE_BYTES + 1, sizeof(bool)),
    };
    return add_region(self, region);
}

/* A buffer that is staged is copied as a whole, and data has no pattern. */
static int fill_buffer(kb_memory_region *region, kb_array array, kb_harness *harness,
                       const kb_input_buffer *input, kb_matrix_cache *draw, kb_error *err)
{
    const kb_arg *arg = &input->task->args.items[input->arg];
    size_t pattern_bytes = (size_t)PATTERN_PAGES * PAGE_BYTES;
    if (arg->array || arg->is_symbol || kb_fill_at(arg, input->size).kind == KB_FILL_DATA ||
        region->bytes <= pattern_bytes)
        return kb_input_fill(NULL, harness, array, input, draw, err);
    region->pattern = (kb_array){0, pattern_bytes / region->element_bytes, array.type};
    int status = kb_harness_reserve(&region->pattern.address, harness, pattern_bytes, err);
    return status == KB_OK ? kb_input_fill(NULL, harness, region->pattern, input, draw, err)
                           : status;
}

static int open_buffer(kb_region_map *self, kb_harness *harness, const kb_input_buffer *input,
                       kb_matrix_cache *draw, kb_error *err)
{
    const kb_arg *arg = &input->task->args.items[input->arg];
    kb_array *array = &self->buffers[input->arg];
    kb_scope scope = kb_size_scope(input->size);
    kb_layout layout;
    int status = kb_shape_resolve(&layout, &arg->shape, &scope, err);
    if (status != KB_OK)
        return status;
    layout.bytes = KB_ROUND_UP(layout.bytes, PAGE_BYTES);
    status = kb_guarded_allocate(array, harness, arg->shape.type, &layout, err);
    if (status != KB_OK)
        return status;
    kb_memory_region *region = add_buffer(self, *array, arg->name);
    return kb_arg_is_filled(arg) ? fill_buffer(region, *array, harness, input, draw, err) : KB_OK;
}

static void add_program_buffers(kb_region_map *self, const kb_program *program)
{
    const kb_kernel *kernel = program->kernel;
    for (size_t i = 0; i < kernel->scratch.count; i++)
        add_buffer(self, program->scratch[i], kernel->scratch.items[i].name);
    for (size_t i = 0; i < kernel->task->args.count; i++) {
        if (program->staging.structs[i].address)
            add_buffer(self, program->staging.structs[i], kernel->task->args.items[i].array);
    }
}

static void add_variables(kb_region_map *self, const kb_cpu_link *link, const kb_site_row *rows)
{
    kb_memory_region shared = {.element_bytes = 1, .is_shared = true};
    if (link->dynamic_shared) {
        shared.start = (uintptr_t)link->dynamic_shared;
        shared.name = (kb_label){"the dynamic shared memory"};
        self->dynamic_shared = add_region(self, shared);
    }
    for (const kb_cpu_shared_array *array = link->shared_arrays; array; array = array->next) {
        shared.start = (uintptr_t)array->first_band + KB_CPU_SHARED_BAND;
        shared.bytes = array->bytes;
        shared.name = kb_label_format("the shared array %s", array->name);
        add_region(self, shared);
    }
    for (const kb_site_row *row = rows; row->kind != KB_ROW_END; row++) {
        bool is_shared = row->kind == KB_ROW_SHARED;
        if (is_shared || row->kind == KB_ROW_GLOBAL)
            add_region(self, (kb_memory_region){
                                 row->address, (size_t)row->number,
                                 kb_label_format("a %svariable", is_shared ? "shared " : ""), 1,
                                 is_shared, .is_variable = true});
    }
}

int kb_region_map_open(kb_region_map *out, kb_program *program, kb_harness *harness,
                       const kb_size *size, const kb_cpu_link *link, const kb_site_row *rows,
                       kb_error *err)
{
    const kb_task *task = program->kernel->task;
    kb_matrix_cache draw = {.seed = SEED};
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < task->args.count; i++) {
        if (task->args.items[i].access != KB_ACCESS_SCALAR)
            status = open_buffer(out, harness, &(kb_input_buffer){task, size, i}, &draw, err);
    }
    kb_matrix_cache_release(&draw);
    if (status == KB_OK)
        status = kb_program_bind(program, harness, size, out->buffers, err);
    if (status != KB_OK)
        return status;
    add_program_buffers(out, program);
    add_variables(out, link, rows);
    return kb_staging_copy(&program->staging, harness, task, out->buffers, KB_TO_KERNEL, err);
}

void kb_region_map_release(kb_region_map *regions, kb_harness *harness)
{
    for (size_t i = 0; i < regions->count; i++) {
        kb_harness_release(harness, &regions->items[i].pattern.address);
        free(regions->items[i].is_touched);
    }
    for (size_t i = 0; i < KB_MAX_ARGS; i++)
        kb_guarded_release(&regions->buffers[i], harness);
}

static bool is_near(const kb_region_map *self, const kb_memory_region *region, uintptr_t address)
{
    if (region == self->dynamic_shared)
        return address - region->start < KB_CPU_SHARED_ROOM;
    return region->is_shared && !region->is_variable &&
           address - (region->start - KB_CPU_SHARED_BAND) <
               region->bytes + (size_t)2 * KB_CPU_SHARED_BAND;
}

/* Host code may free an allocation, and get the same addresses for one of another size. */
static kb_memory_region *find_in_heap(kb_region_map *self, uintptr_t address)
{
    kb_span whole = kb_heap_find(address);
    if (!whole.data)
        return NULL;
    uintptr_t start = (uintptr_t)whole.data;
    for (kb_memory_region *region = self->items; region < self->items + self->count; region++) {
        if (region->is_touched ? region->start - start < whole.size
                               : region->start == start && region->bytes == whole.size)
            return region;
    }
    return add_region(self,
                      (kb_memory_region){start, whole.size, {"an allocation"}, .element_bytes = 1});
}

kb_memory_region *kb_region_map_find(kb_region_map *regions, uintptr_t address)
{
    if (kb_fiber_is_stack(address))
        return NULL;
    for (kb_memory_region *region = regions->items; region < regions->items + regions->count;
         region++) {
        if (kb_region_holds(region, address, 1) || is_near(regions, region, address))
            return region;
    }
    return find_in_heap(regions, address);
}

static void fill_page(const kb_memory_region *region, size_t page)
{
    size_t offset = page * PAGE_BYTES;
    uintptr_t from = region->pattern.address + page % PATTERN_PAGES * PAGE_BYTES;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    memcpy((void *)(region->start + offset), (const void *)from,
           KB_MIN(region->bytes - offset, PAGE_BYTES));
}

void kb_region_map_touch(kb_region_map *regions, kb_memory_region *region, uintptr_t address,
                         size_t bytes)
{
    size_t offset = address - region->start;
    for (size_t page = offset / PAGE_BYTES;
         region->is_touched && page * PAGE_BYTES < offset + bytes; page++) {
        if (region->is_touched[page])
            continue;
        region->is_touched[page] = true;
        regions->touched_bytes += PAGE_BYTES;
        if (region->pattern.address)
            fill_page(region, page);
    }
}
