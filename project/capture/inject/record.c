/* Carries out the main program's orders: copies the memory of chosen launches into files. */
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "project/capture/inject/inject.h"

#define CHUNK_BYTES ((size_t)16 << 20)

typedef struct {
    kb_record_order order;
    uint64_t calls; /* Of its kernel so far. */
    bool is_closed; /* This process or another has claimed it. */
    uint64_t addresses[KB_MAX_ORDERED];
    _Atomic(void *) runnable; /* The graph that it waits for, or NULL. */
    _Atomic uint32_t graph_runs;
    kb_recorded_fact result;
} open_order;

static open_order *orders;
static int order_count;

void kb_orders_read(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" KB_ORDERS_FILE, folder);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return;
    struct stat info;
    size_t count =
        fstat(fileno(file), &info) == 0 ? (size_t)info.st_size / sizeof orders->order : 0;
    orders = calloc(count + 1, sizeof *orders);
    while (orders && (size_t)order_count < count &&
           fread(&orders[order_count].order, sizeof orders->order, 1, file) == 1)
        order_count++;
    fclose(file);
}

bool kb_orders_name(uint64_t name)
{
    for (int i = 0; i < order_count; i++) {
        if (orders[i].order.name == name && !orders[i].is_closed)
            return true;
    }
    return false;
}

/* Of several processes that make such a launch, the first to create the file records it. */
static bool claim(int index)
{
    char name[32];
    snprintf(name, sizeof name, "claim-%d", index);
    int file = kb_log_create(name);
    if (file >= 0)
        close(file);
    orders[index].is_closed = true;
    return file >= 0;
}

static bool is_wanted(const kb_record_order *order, const kb_seen_launch *launch)
{
    bool fits = memcmp(&order->shape, &launch->fact.shape, sizeof order->shape) == 0;
    for (uint32_t i = 0; fits && i < order->value_count; i++) {
        const kb_wanted_value *value = &order->values[i];
        fits = memcmp(launch->bytes + value->place.offset, value->bytes, value->place.size) == 0;
    }
    return fits;
}

int kb_orders_claim(const kb_seen_launch *launch)
{
    int claimed = -1;
    for (int i = 0; i < order_count; i++) {
        open_order *each = &orders[i];
        if (each->order.name != launch->fact.name || each->calls++ < each->order.earlier)
            continue;
        if (claimed < 0 && !each->is_closed && is_wanted(&each->order, launch) && claim(i))
            claimed = i;
    }
    return claimed;
}

static void note(open_order *self, const char *problem, const char *detail)
{
    if (!self->result.problem[0])
        snprintf(self->result.problem, sizeof self->result.problem, "%s%s", problem, detail);
}

static uint64_t locate(open_order *self, const kb_ordered_region *region,
                       const kb_seen_launch *launch)
{
    uint64_t address = 0;
    if (!region->variable[0]) {
        if (region->pointer + sizeof address <= launch->fact.parameter_bytes)
            memcpy(&address, launch->bytes + region->pointer, sizeof address);
        return address - region->lead;
    }
    void *module = NULL;
    size_t size = 0;
    if (kb_driver.module_of_function(&module, launch->function) != 0 ||
        kb_driver.variable(&address, &size, module, region->variable) != 0 || size < region->bytes)
        note(self, "the driver does not give the variable ", region->variable);
    return address;
}

void kb_record_begin(int order, const kb_seen_launch *launch, uint32_t number)
{
    open_order *self = &orders[order];
    self->result.order = (uint32_t)order;
    self->result.launch = number;
    for (uint32_t i = 0; i < self->order.region_count; i++)
        self->addresses[i] = locate(self, &self->order.regions[i], launch);
}

static void save_region(open_order *self, uint32_t region, void *stream, bool is_after, char *chunk)
{
    char name[64];
    snprintf(name, sizeof name, KB_MEMORY_FILE, self->result.order, region,
             is_after ? "after" : "before");
    int file = kb_log_create(name);
    if (file < 0) {
        note(self, "its data cannot be written: ", strerror(errno));
        return;
    }
    uint64_t bytes = self->order.regions[region].bytes;
    for (uint64_t done = 0; done < bytes && !self->result.problem[0]; done += CHUNK_BYTES) {
        size_t size = bytes - done < CHUNK_BYTES ? bytes - done : CHUNK_BYTES;
        if (kb_driver.download(chunk, self->addresses[region] + done, size, stream) != 0 ||
            kb_driver.synchronize(stream) != 0)
            note(self, "the driver cannot copy its memory", "");
        else if (!kb_log_write_all(file, chunk, size))
            note(self, "its data cannot be written: ", strerror(errno));
    }
    if (close(file) != 0)
        note(self, "its data cannot be written: ", strerror(errno));
}

/* The copies go into the launch's own stream, so they see what the kernel sees. In the relaxed
 * mode, waiting for them does not spoil a graph that another thread is capturing. */
void kb_record_save(int order, void *stream, bool is_after)
{
    open_order *self = &orders[order];
    char *chunk = malloc(CHUNK_BYTES);
    if (!chunk) {
        note(self, "the program has no memory to spare", "");
        return;
    }
    int mode = KB_CAPTURE_RELAXED;
    kb_driver.exchange_capture_mode(&mode);
    for (uint32_t i = 0; i < self->order.region_count && !self->result.problem[0]; i++) {
        const kb_ordered_region *region = &self->order.regions[i];
        if (is_after ? region->wants_after : region->wants_before)
            save_region(self, i, stream, is_after, chunk);
    }
    kb_driver.exchange_capture_mode(&mode);
    self->result.has_after = is_after;
    free(chunk);
}

void kb_record_end(int order, const char *problem)
{
    open_order *self = &orders[order];
    if (problem)
        note(self, problem, "");
    kb_log_add(KB_FACT_RECORDED, &self->result, sizeof self->result, NULL, 0);
    kb_log_flush();
}

void kb_record_defer(int order, void *runnable)
{
    atomic_store(&orders[order].runnable, runnable);
}

void kb_record_deferred(void *runnable, void *stream)
{
    for (int i = 0; i < order_count; i++) {
        void *expected = runnable;
        if (!runnable || atomic_load(&orders[i].runnable) != runnable ||
            orders[i].graph_runs++ < orders[i].order.earlier_graph_runs)
            continue;
        if (atomic_compare_exchange_strong(&orders[i].runnable, &expected, NULL)) {
            kb_record_save(i, stream, false);
            kb_record_end(i, NULL);
        }
    }
}
