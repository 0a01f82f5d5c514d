#include "eval/worker/cpu/heap.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"

#define ALIGNMENT ((size_t)256)
#define GUARD_BYTES ((size_t)1 << 20)

typedef struct {
    char *mapping;
    size_t mapped_bytes;
    char *data;
    size_t bytes;
    char *part; /* What it is confined to; NULL if it is not. */
    size_t part_bytes;
} allocation;

static KB_ARRAY(allocation) allocations;

size_t kb_page_round_up(size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return KB_ROUND_UP(bytes, page);
}

int64_t kb_heap_capacity(void)
{
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

static int refuse(size_t bytes, int cause, kb_error *err)
{
    return kb_fail(err, KB_ENOMEM, "cannot allocate %s on the cpu device: %s",
                   kb_label_bytes((double)bytes).text, strerror(cause));
}

int kb_heap_allocate(void **out, size_t bytes, kb_error *err)
{
    if (bytes > (size_t)kb_heap_capacity())
        return refuse(bytes, ENOMEM, err);
    size_t usable = kb_page_round_up(KB_MAX(bytes, 1));
    size_t mapped = usable + 2 * GUARD_BYTES;
    char *mapping = mmap(NULL, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return refuse(bytes, errno, err);
    if (mprotect(mapping + GUARD_BYTES, usable, PROT_READ | PROT_WRITE) != 0) {
        int cause = errno;
        munmap(mapping, mapped);
        return refuse(bytes, cause, err);
    }
    char *data = mapping + GUARD_BYTES + usable - KB_ROUND_UP(bytes, ALIGNMENT);
    KB_PUSH(allocations, (allocation){mapping, mapped, data, bytes, NULL, 0});
    *out = data;
    return KB_OK;
}

void kb_heap_release(void *memory)
{
    KB_EACH (each, allocations) {
        if (each->data == memory) {
            munmap(each->mapping, each->mapped_bytes);
            *each = allocations.items[--allocations.count];
            return;
        }
    }
}

/* The allocation that holds the address, if only in a guard; else NULL. */
static allocation *find(uintptr_t address)
{
    KB_EACH (each, allocations) {
        if (address - (uintptr_t)each->mapping < each->mapped_bytes)
            return each;
    }
    return NULL;
}

kb_span kb_heap_find(uintptr_t address)
{
    const allocation *whole = find(address);
    return whole ? (kb_span){whole->data, whole->bytes} : (kb_span){0};
}

void kb_heap_confine(char *part, size_t bytes, bool is_confined)
{
    allocation *whole = find((uintptr_t)part);
    if (!whole)
        return;
    char *usable = whole->mapping + GUARD_BYTES;
    size_t offset = (size_t)(part - usable);
    size_t start = offset - offset % kb_page_round_up(1);
    size_t end = kb_page_round_up(offset + bytes);
    int access = is_confined ? PROT_NONE : PROT_READ | PROT_WRITE;
    mprotect(usable, start, access);
    mprotect(usable + end, whole->mapped_bytes - 2 * GUARD_BYTES - end, access);
    whole->part = is_confined ? part : NULL;
    whole->part_bytes = bytes;
}

bool kb_heap_describe(kb_buffer *out, uintptr_t address)
{
    const allocation *whole = find(address);
    if (!whole)
        return false;
    uintptr_t start = (uintptr_t)(whole->part ? whole->part : whole->data);
    size_t bytes = whole->part ? whole->part_bytes : whole->bytes;
    if (address < start)
        kb_buffer_printf(out, "%zu bytes before the start", start - address);
    else
        kb_buffer_printf(out, "%zu bytes past the end", address - start - bytes);
    kb_buffer_printf(out, " of a buffer of %zu bytes", bytes);
    return true;
}
