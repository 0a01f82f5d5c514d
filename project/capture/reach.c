/* Works out which memory a launch reaches through each pointer. The driver tells only the
 * allocation, which may hold all of a program's arrays. So the first attempt is narrow, and a wide
 * one follows if the kernel then fails to give the program's outputs. */
#include "project/capture/hot.h"
#include "spec/task/fields.h"

/* Up to this size, a narrow buffer runs on to the end of its allocation. */
#define SMALL_BYTES ((uint64_t)64 << 20)

/* A wide buffer takes in a whole allocation of up to the first size, and never passes the second.
 */
#define WHOLE_BYTES ((uint64_t)256 << 20)
#define WIDEST_BYTES ((uint64_t)4 << 30)

static int compare_boundaries(const void *a, const void *b)
{
    const kb_boundary *left = a;
    const kb_boundary *right = b;
    if (left->process != right->process)
        return left->process < right->process ? -1 : 1;
    return (left->address > right->address) - (left->address < right->address);
}

static void add_boundary(kb_boundaries *boundaries, kb_map *seen, kb_boundary boundary)
{
    uint64_t key = kb_hash(&boundary.address, sizeof boundary.address, boundary.process);
    if (!kb_map_get(seen, key))
        KB_PUSH(*boundaries, boundary);
    kb_map_set(seen, key, 1);
}

kb_boundaries kb_boundaries_of(const kb_program_survey *survey)
{
    kb_boundaries boundaries = {0};
    kb_map seen = {0};
    KB_EACH (launch, survey->launches) {
        for (uint32_t i = 0; i < launch->fact.pointer_count; i++) {
            const kb_pointer_fact *pointer = &launch->pointers[i];
            add_boundary(&boundaries, &seen, (kb_boundary){launch->process, pointer->address});
            add_boundary(&boundaries, &seen, (kb_boundary){launch->process, pointer->end});
        }
    }
    kb_map_free(&seen);
    if (boundaries.count > 0)
        qsort(boundaries.items, boundaries.count, sizeof *boundaries.items, compare_boundaries);
    return boundaries;
}

uint64_t kb_boundary_after(const kb_boundaries *boundaries, uint32_t process, uint64_t address)
{
    kb_boundary wanted = {process, address};
    size_t low = 0;
    size_t high = boundaries->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_boundaries(&boundaries->items[middle], &wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < boundaries->count ? boundaries->items[low].address : 0;
}

static const kb_pointer_fact *pointer_of(const kb_hot_slot *slot, const kb_surveyed_launch *launch)
{
    return slot->kind == KB_SLOT_POINTER ? kb_launch_pointer(launch, slot->offset) : NULL;
}

static bool can_share_buffer(const kb_hot_slot *a, const kb_hot_slot *b)
{
    return a == b || (a->arg->shape.type == b->arg->shape.type && a->lanes == b->lanes &&
                      !a->arg->array && !b->arg->array);
}

/* What the launch's other pointers say about one of them. */
typedef struct {
    uint64_t next;  /* The next of them in its allocation, or else the allocation's end. */
    bool are_alike; /* All in that allocation could be one buffer. */
} neighbours;

static neighbours find_neighbours(const kb_hot_kernel *hot, const kb_hot_slot *slot,
                                  const kb_surveyed_launch *launch)
{
    const kb_pointer_fact *own = pointer_of(slot, launch);
    neighbours found = {own->end, true};
    KB_EACH (other, hot->slots) {
        const kb_pointer_fact *pointer = pointer_of(other, launch);
        if (!pointer || pointer->start != own->start)
            continue;
        found.are_alike &= can_share_buffer(slot, other);
        if (pointer->address > own->address)
            found.next = KB_MIN(found.next, pointer->address);
    }
    return found;
}

static int measure(kb_reach *out, const kb_hot_kernel *hot, const kb_hot_slot *slot,
                   const kb_surveyed_launch *launch, const kb_scope *scope, kb_error *err)
{
    const kb_pointer_fact *pointer = pointer_of(slot, launch);
    const char *name = kb_arg_passed_name(slot->arg);
    if (pointer->memory != KB_MEMORY_DEVICE)
        return kb_fail(err, KB_EINPUT, "%s lies in the memory of %s, which a task cannot give it",
                       name, pointer->memory == KB_MEMORY_PEER ? "another GPU" : "the host");
    neighbours around = find_neighbours(hot, slot, launch);
    uint64_t address = pointer->address;
    uint64_t start = address;
    uint64_t end = around.next;
    int64_t count;
    if (hot->is_wide && around.are_alike && pointer->end - pointer->start <= WHOLE_BYTES) {
        if (!slot->arg->array)
            start -= (address - pointer->start) / slot->item_bytes * slot->item_bytes;
        end = pointer->end;
    } else if (hot->is_wide) {
        end = KB_MIN(end, address + WIDEST_BYTES);
    } else if (slot->count) {
        if (kb_expr_integer(&count, slot->count, scope, err) != KB_OK || count < 0 ||
            (uint64_t)count > (pointer->end - address) / slot->item_bytes)
            return kb_fail(err, KB_EINPUT, "the length of %s cannot be told", name);
        end = address + (uint64_t)count * slot->item_bytes;
    } else if (end - address > SMALL_BYTES) {
        end = kb_boundary_after(hot->boundaries, launch->process, address);
    }
    out->address = address;
    out->start = start;
    out->bytes = (end - start) / slot->item_bytes * slot->item_bytes;
    return KB_OK;
}

/* A program may use its largest array as scratch space for smaller ones. So within a shared
 * allocation, a buffer of unknown length is first taken to be no longer than the launch's next
 * longest, provided that this is a large one too. */
static void shorten_scratch(kb_reach *reaches, const kb_hot_kernel *hot,
                            const kb_surveyed_launch *launch)
{
    size_t longest = 0;
    uint64_t second = 0;
    for (size_t i = 1; i < hot->slots.count; i++) {
        second = KB_MAX(second, KB_MIN(reaches[i].bytes, reaches[longest].bytes));
        longest = reaches[i].bytes > reaches[longest].bytes ? i : longest;
    }
    const kb_hot_slot *slot = &hot->slots.items[longest];
    const kb_pointer_fact *pointer = second > SMALL_BYTES ? pointer_of(slot, launch) : NULL;
    if (pointer && !slot->count && pointer->address > pointer->start &&
        reaches[longest].bytes > 2 * second)
        reaches[longest].bytes = second / slot->item_bytes * slot->item_bytes;
}

static bool overlap(const kb_reach *a, const kb_reach *b)
{
    return a->address && b->address && a->start < b->start + b->bytes &&
           b->start < a->start + a->bytes;
}

static void join(kb_reach *reaches, size_t count, size_t root, size_t other)
{
    kb_reach *whole = &reaches[root];
    uint64_t end = KB_MAX(whole->start + whole->bytes, reaches[other].start + reaches[other].bytes);
    whole->start = KB_MIN(whole->start, reaches[other].start);
    whole->bytes = end - whole->start;
    for (size_t i = 0; i < count; i++)
        reaches[i].root = reaches[i].root == other ? root : reaches[i].root;
}

static bool may_be_written(const kb_hot_kernel *hot, const kb_reach *reaches, size_t root)
{
    for (size_t i = 0; i < hot->slots.count; i++) {
        const kb_hot_slot *slot = &hot->slots.items[i];
        if (reaches[i].root == root && kb_arg_is_written(hot->drafted, slot->arg))
            return true;
    }
    return false;
}

/* Buffers that overlap become one, unless the kernel only reads them. The source may mislead about
 * that, so a wide attempt joins all that it can. */
static int join_overlaps(kb_reach *reaches, const kb_hot_kernel *hot, kb_error *err)
{
    const kb_hot_slot *slots = hot->slots.items;
    for (size_t a = 0; a < hot->slots.count; a++) {
        for (size_t b = a + 1; reaches[a].root == a && b < hot->slots.count; b++) {
            if (reaches[b].root != b || !overlap(&reaches[a], &reaches[b]))
                continue;
            bool is_written = may_be_written(hot, reaches, a) || may_be_written(hot, reaches, b);
            bool can_join =
                can_share_buffer(&slots[a], &slots[b]) &&
                reaches[a].start % slots[a].item_bytes == reaches[b].start % slots[a].item_bytes;
            if (is_written && !can_join)
                return kb_fail(err, KB_EINPUT, "%s and %s overlap, and are of different types",
                               kb_arg_passed_name(slots[a].arg), kb_arg_passed_name(slots[b].arg));
            if (can_join && (is_written || hot->is_wide)) {
                join(reaches, hot->slots.count, a, b);
                b = a; /* The longer buffer may now meet one that it did not. */
            }
        }
    }
    return KB_OK;
}

int kb_hot_reach(kb_reach *out, const kb_hot_kernel *hot, const kb_surveyed_launch *launch,
                 kb_error *err)
{
    kb_launch_values values;
    kb_hot_bind(&values, hot, launch);
    for (size_t i = 0; i < hot->slots.count; i++) {
        const kb_hot_slot *slot = &hot->slots.items[i];
        out[i] = (kb_reach){.bytes = slot->variable_bytes, .root = i};
        if (pointer_of(slot, launch) &&
            measure(&out[i], hot, slot, launch, &values.scope, err) != KB_OK)
            return KB_EINPUT;
    }
    if (!hot->is_wide)
        shorten_scratch(out, hot, launch);
    return join_overlaps(out, hot, err);
}
