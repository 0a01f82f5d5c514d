#include "eval/worker/sim/requests.h"

#define WARP KB_CPU_WARP_SIZE

enum {
    BANKS = 32,
    BANK_BYTES = 4,
    TAGS = 4, /* The L1 cache looks up this many lines in a pass. Its data lie in banks too. */
};

/* The distinct units of memory that some lanes touch. */
typedef struct {
    uint64_t numbers[WARP];
    int lanes[WARP];
    int count;
} unit_set;

/* Addresses mostly rise, so the search begins at the end, and a new largest one needs none. */
static void find_units(unit_set *out, const uint64_t *addresses, int count, uint32_t unit_bytes)
{
    int shift = __builtin_ctz(unit_bytes);
    uint64_t largest = 0;
    out->count = 0;
    for (int lane = 0; lane < count; lane++) {
        uint64_t number = addresses[lane] >> shift;
        int place = number > largest ? -1 : out->count - 1;
        while (place >= 0 && out->numbers[place] != number)
            place--;
        if (place < 0) {
            place = out->count++;
            out->numbers[place] = number;
            out->lanes[place] = 0;
        }
        out->lanes[place]++;
        largest = KB_MAX(largest, number);
    }
}

int kb_distinct_addresses(const kb_warp_request *request)
{
    unit_set elements;
    find_units(&elements, request->addresses, request->count, request->bytes);
    return elements.count;
}

static int most_in_one_bank(const unit_set *units, uint32_t banks)
{
    int depths[BANKS] = {0};
    int most = 0;
    for (int i = 0; i < units->count; i++) {
        int depth = ++depths[units->numbers[i] & (banks - 1)];
        most = KB_MAX(most, depth);
    }
    return most;
}

/* A wide access is served half or a quarter of a warp at a time, unless its lanes share much. */
kb_bank_cost kb_bank_cost_of(const kb_warp_request *request)
{
    uint32_t unit_bytes = KB_MAX(request->bytes, BANK_BYTES);
    int group = BANKS * BANK_BYTES / (int)unit_bytes;
    unit_set units;
    find_units(&units, request->addresses, request->count, unit_bytes);
    kb_bank_cost cost = {.ideal_passes = (units.count + group - 1) / group};
    for (int i = 0; i < units.count; i++)
        cost.most_on_one_address = KB_MAX(cost.most_on_one_address, units.lanes[i]);
    if (group == WARP || units.count <= WARP / 2) {
        cost.passes = most_in_one_bank(&units, (uint32_t)group);
        return cost;
    }
    for (int first = 0; first < request->count; first += group) {
        find_units(&units, request->addresses + first, KB_MIN(group, request->count - first),
                   unit_bytes);
        cost.passes += most_in_one_bank(&units, (uint32_t)group);
    }
    return cost;
}

void kb_caches_free(kb_caches *caches)
{
    kb_map_free(&caches->places);
    free(caches->lines.items);
}

void kb_caches_begin_block(kb_caches *caches)
{
    caches->block++;
    caches->lines_at_start = caches->lines_clock;
    caches->bytes_at_start = caches->bytes_clock;
}

void kb_caches_skip(kb_caches *caches, double times)
{
    caches->lines_clock += times * (caches->lines_clock - caches->lines_at_start);
    caches->bytes_clock += times * (caches->bytes_clock - caches->bytes_at_start);
}

static kb_cache_line *find_line(kb_caches *caches, uint64_t line)
{
    uint64_t key = kb_address_key(line);
    int64_t place = kb_map_get(&caches->places, key);
    if (place == 0) {
        KB_PUSH(caches->lines, (kb_cache_line){.line = line});
        place = (int64_t)caches->lines.count;
        kb_map_set(&caches->places, key, place);
    }
    return &caches->lines.items[place - 1];
}

/* The memory is read in pairs of sectors. */
static unsigned with_partners(unsigned sectors)
{
    return sectors | (sectors & 5) << 1 | (sectors & 10) >> 1;
}

/* A real cache loses its lines gradually as it fills, so each line has a patience of its own. */
static double patience_of(const kb_cache_line *line)
{
    return 0.5 + (double)(kb_address_key(line->line) >> 56) / 256;
}

static void access_line(kb_global_cost *cost, kb_caches *caches, kb_cache_line *line,
                        unsigned sectors, bool is_read)
{
    bool is_own = line->block == caches->block;
    double patience = patience_of(line);
    double l1_lines = is_own ? caches->l1_lines : caches->common_lines;
    if (caches->lines_clock - line->lines_at >= patience * l1_lines)
        line->cached = 0;
    if (!is_own)
        line->seen = 0;
    unsigned missed = is_read ? sectors & ~line->cached : sectors;
    unsigned first = with_partners(missed) & ~line->seen;
    bool is_lost = caches->bytes_clock - line->bytes_at > patience * caches->l2_bytes;
    int first_bytes = KB_SECTOR_BYTES * __builtin_popcount(first);
    int refetched_bytes =
        is_lost ? KB_SECTOR_BYTES * __builtin_popcount(with_partners(missed) & line->seen) : 0;
    cost->l2_sectors += __builtin_popcount(missed);
    cost->l2_lines += missed != 0;
    cost->first_bytes += first_bytes;
    cost->refetched_bytes += refetched_bytes;

    caches->lines_clock += line->cached == 0;
    caches->bytes_clock += first_bytes + refetched_bytes;
    line->cached |= (uint8_t)sectors;
    line->seen |= (uint8_t)first;
    line->block = caches->block;
    line->lines_at = caches->lines_clock;
    line->bytes_at = caches->bytes_clock;
}

kb_global_cost kb_caches_access(kb_caches *caches, const kb_warp_request *request, bool is_read)
{
    unit_set lines;
    find_units(&lines, request->addresses, request->count, KB_LINE_BYTES);
    unsigned sectors[WARP] = {0};
    for (int lane = 0, place = 0; lane < request->count; lane++) {
        uint64_t address = request->addresses[lane];
        while (lines.numbers[place] != address / KB_LINE_BYTES)
            place = (place + 1) % lines.count;
        sectors[place] |= 1U << address % KB_LINE_BYTES / KB_SECTOR_BYTES;
    }
    int bytes = kb_distinct_addresses(request) * (int)request->bytes;
    kb_global_cost cost = {
        .passes = KB_MAX(kb_bank_cost_of(request).passes, (lines.count + TAGS - 1) / TAGS),
        .ideal_sectors = (bytes + KB_SECTOR_BYTES - 1) / KB_SECTOR_BYTES,
    };
    for (int i = 0; i < lines.count; i++) {
        cost.sectors += __builtin_popcount(sectors[i]);
        access_line(&cost, caches, find_line(caches, lines.numbers[i]), sectors[i], is_read);
    }
    return cost;
}
