#include "eval/worker/sim/traffic.h"

#include <math.h>

/* A wait is for several sectors, so it is more likely to need the memory than any one of them. */
#define SECTORS_IN_WAIT 2

static void add_access(kb_neighbours *run, kb_region_stream *stream, kb_log_entry event,
                       bool is_write, bool counts)
{
    uintptr_t address = event.address;
    stream->low = stream->high ? KB_MIN(stream->low, address) : address;
    stream->high = KB_MAX(stream->high, address);
    uint64_t key = kb_address_key(address / KB_DRAM_UNIT_BYTES * 2 + is_write);
    int64_t last = kb_map_get(&run->units, key);
    if (last == run->blocks)
        return;
    kb_map_set(&run->units, key, run->blocks);
    stream->own_units += counts;
    stream->new_units += counts && last == 0;
}

static void end_block(kb_region_stream *stream)
{
    if (!stream->high)
        return;
    stream->widest_span = fmax(stream->widest_span, (double)(stream->high - stream->low));
    stream->last_middle = ((double)stream->low + (double)stream->high) / 2;
    if (stream->blocks++ == 0)
        stream->first_middle = stream->last_middle;
    stream->high = 0;
}

void kb_neighbours_add(kb_neighbours *run, kb_block_trace *trace, bool counts)
{
    run->blocks++;
    for (const kb_log *log = trace->logs; log < trace->logs + trace->threads; log++) {
        KB_EACH (event, *log) {
            kb_code_point *point = &trace->points[event->point];
            if (!kb_is_access(point))
                continue;
            const kb_memory_region *region = kb_trace_region(trace, point, event->address);
            bool is_write = point->kind != KB_CPU_READ;
            if (!region->is_shared)
                add_access(run, &run->streams[region - trace->regions.items][is_write], *event,
                           is_write, counts);
        }
    }
    for (size_t i = 0; i < trace->regions.count; i++) {
        end_block(&run->streams[i][0]);
        end_block(&run->streams[i][1]);
    }
}

void kb_neighbours_free(kb_neighbours *run)
{
    kb_map_free(&run->units);
}

/* How far the accesses move from one block to the next, in bytes. */
static double drift_of(const kb_region_stream *stream)
{
    return fabs(stream->last_middle - stream->first_middle) / fmax((double)stream->blocks - 1, 1);
}

double kb_neighbours_span(const kb_neighbours *run, const kb_block_trace *trace,
                          const kb_code_point *point, double blocks)
{
    const kb_region_stream *stream =
        &run->streams[point->region - trace->regions.items][point->kind != KB_CPU_READ];
    double size = (double)point->region->bytes;
    return stream->blocks < 2 ? size : fmin(stream->widest_span + drift_of(stream) * blocks, size);
}

/* The bytes of one stream of a whole launch. */
typedef struct {
    double touched; /* By each block for the first time. */
    double unique;  /* Less what a block takes over from those just before it. */
    double moved;
} stream_bytes;

typedef struct {
    const kb_block_trace *trace;
    const kb_neighbours *run;
    kb_grid_extent grid;
    kb_l2_contents *l2;
    stream_bytes bytes[KB_MAX_MEMORY_REGIONS][2];
    double all_unique;
    double footprint;
} launch_traffic;

/* A cache begins to lose data well before it is full. */
static double miss_share(double distance, const kb_l2_contents *l2)
{
    return fmin(fmax(distance / l2->bytes - 0.5, 0), 1);
}

/* Data that a block needs again has had all the rest pass through the cache in between, if the grid
 * goes over the buffer many times. Otherwise only the part that is being worked on has to fit. */
static double reuse_distance(const launch_traffic *self, const kb_region_stream *stream,
                             double size)
{
    double sweeps = drift_of(stream) * self->grid.blocks / size;
    return fmin(sweeps > 2 ? self->all_unique / sweeps : stream->widest_span, self->footprint);
}

static void settle_stream(launch_traffic *self, size_t region, bool is_write)
{
    const kb_l2_contents *l2 = self->l2;
    stream_bytes *bytes = &self->bytes[region][is_write];
    double size = (double)KB_MAX(self->trace->regions.items[region].bytes, KB_DRAM_UNIT_BYTES);
    double once = fmin(bytes->unique, size);
    double most = fmin(bytes->unique, size * ceil(self->grid.waves));
    double cold = l2->is_warm ? miss_share(self->footprint, l2) : 1;
    if (l2->is_touched[region])
        cold = miss_share(l2->clock - l2->touched_at[region], l2);
    double distance = reuse_distance(self, &self->run->streams[region][is_write], size);
    bytes->moved = cold * once + miss_share(distance, l2) * (most - once);
}

static stream_bytes *bytes_of(launch_traffic *self, const kb_code_point *point)
{
    if (!kb_is_access(point) || !point->region || point->region->is_shared)
        return NULL;
    return &self->bytes[point->region - self->trace->regions.items][point->kind != KB_CPU_READ];
}

static void find_unique_bytes(launch_traffic *self, size_t region)
{
    for (int is_write = 0; is_write < 2; is_write++) {
        const kb_region_stream *stream = &self->run->streams[region][is_write];
        stream_bytes *bytes = &self->bytes[region][is_write];
        double new_share = stream->own_units > 0 ? stream->new_units / stream->own_units : 1;
        double size = (double)self->trace->regions.items[region].bytes;
        /* Blocks that take over everything still need it to have been fetched once. */
        double least = fmin(bytes->touched / self->grid.blocks, size);
        bytes->unique = fmax(new_share * bytes->touched, least);
        self->all_unique += bytes->unique;
    }
    self->footprint += fmin(fmax(self->bytes[region][0].unique, self->bytes[region][1].unique),
                            (double)self->trace->regions.items[region].bytes);
}

/* Data that many blocks read is kept in the cache by the others, so only private data is lost. */
static void settle_point(kb_tally *tally, const kb_code_point *point, const stream_bytes *bytes)
{
    double *of = tally->counts.of;
    double *traffic = &of[point->kind == KB_CPU_READ ? KB_COUNT_DRAM_READS : KB_COUNT_DRAM_WRITES];
    double share = bytes->moved / bytes->touched;
    double private_share = fmin((double)point->region->bytes / bytes->touched, 1);
    double before = *traffic + tally->refetched_bytes;
    *traffic = share * *traffic + private_share * tally->refetched_bytes;
    /* A sector that leaves the cache only partly written has to be read first. */
    if (point->kind != KB_CPU_READ)
        *traffic += fmax(*traffic - KB_SECTOR_BYTES * of[KB_COUNT_IDEAL_SECTORS], 0);
    double waits = of[KB_COUNT_DRAM_WAITS];
    of[KB_COUNT_DRAM_WAITS] *= before > 0 ? fmin(SECTORS_IN_WAIT * *traffic / before, 1) : 0;
    of[KB_COUNT_L2_WAITS] += waits - of[KB_COUNT_DRAM_WAITS];
}

double kb_traffic_settle(kb_tally *tallies, const kb_block_trace *trace, const kb_neighbours *run,
                         kb_grid_extent grid, kb_l2_contents *l2)
{
    launch_traffic self = {.trace = trace, .run = run, .grid = grid, .l2 = l2};
    for (size_t i = 0; i < trace->point_count; i++) {
        stream_bytes *bytes = bytes_of(&self, &trace->points[i]);
        if (bytes)
            bytes->touched += tallies[i].counts.of[KB_COUNT_DRAM_READS] +
                              tallies[i].counts.of[KB_COUNT_DRAM_WRITES];
    }
    for (size_t i = 0; i < trace->regions.count; i++)
        find_unique_bytes(&self, i);
    double input_bytes = 0;
    for (size_t i = 0; i < trace->regions.count; i++) {
        settle_stream(&self, i, false);
        settle_stream(&self, i, true);
        input_bytes += fmin(self.bytes[i][0].touched, (double)trace->regions.items[i].bytes);
        if (self.bytes[i][0].touched + self.bytes[i][1].touched > 0) {
            l2->is_touched[i] = true;
            l2->touched_at[i] = l2->clock;
        }
    }
    l2->clock += self.footprint;
    for (size_t i = 0; i < trace->point_count; i++) {
        const stream_bytes *bytes = bytes_of(&self, &trace->points[i]);
        if (bytes && bytes->touched > 0)
            settle_point(&tallies[i], &trace->points[i], bytes);
    }
    return input_bytes;
}
