/* Chooses the launches that become a task's sizes, and finds out whether they run on a warm cache.
 *
 * Launches have the same shape if they have the same grid, integers and lengths. The choice depends
 * on the measured times as little as it can, so that a second capture chooses the same. */
#include <math.h>

#include "project/capture/hot.h"

#define LEAST_TIMED_SHARE 0.02 /* A rarer shape is only checked. */
#define OWN_SIZE_SHARE 0.15    /* Among many shapes, one with this share is always timed. */
#define MOST_EXTRA_BYTES ((uint64_t)1 << 30) /* Of the buffers at the sizes that are not timed. */
#define USABLE_CACHE_SHARE 0.75
#define TIME_NOISE 0.25

enum {
    MOST_SHAPES = 6, /* If there are more, some stand for the others. */
    SPREAD_SHAPES = 3,
    MOST_CALLS_BACK = 4096,
};

typedef struct {
    uint64_t key;
    uint64_t pattern; /* Which buffers are one, and how the blocks work together. */
    uint64_t bytes;
    double threads;
    double time_us;
    KB_ARRAY(size_t) calls;
    bool is_chosen;
} shape;

typedef struct {
    kb_hot_kernel *hot;
    KB_ARRAY(shape) shapes; /* In the order of their first calls. */
    size_t call_count;
    double time_us;
    uint64_t extra_bytes;
} chooser;

static const kb_surveyed_launch *launch_of(const kb_program_survey *survey, size_t call)
{
    return &survey->launches.items[survey->calls.items[call].launch];
}

static int describe(shape *out, const kb_hot_kernel *hot, const kb_surveyed_launch *launch,
                    kb_error *err)
{
    kb_reach reaches[KB_MAX_ARGS];
    if (kb_hot_reach(reaches, hot, launch, err) != KB_OK)
        return KB_EINPUT;
    const kb_launch_fact *fact = &launch->fact;
    *out = (shape){
        .key = kb_hash(&fact->shape, sizeof fact->shape, fact->name),
        .pattern = kb_hash(fact->cluster, sizeof fact->cluster, fact->is_cooperative),
        .threads = 1,
    };
    for (size_t axis = 0; axis < 6; axis++)
        out->threads *= kb_axis_of(launch, axis);
    for (size_t i = 0; i < hot->slots.count; i++) {
        const kb_hot_slot *slot = &hot->slots.items[i];
        uint64_t number = reaches[i].bytes;
        if (slot->kind == KB_SLOT_SCALAR && !kb_dtype_is_real(slot->arg->shape.type))
            memcpy(&number, launch->bytes + slot->offset, kb_dtype_size(slot->arg->shape.type));
        out->key = kb_hash(&number, sizeof number, out->key);
        out->pattern = kb_hash(&reaches[i].root, sizeof reaches[i].root, out->pattern);
        out->bytes += reaches[i].root == i ? reaches[i].bytes : 0;
    }
    out->key = kb_hash(&out->pattern, sizeof out->pattern, out->key);
    return KB_OK;
}

/* A launch that cannot be described is left out, and `err` keeps the reason. */
static void find_shapes(chooser *self, bool is_cut, kb_error *err)
{
    const kb_program_survey *survey = self->hot->survey;
    size_t *shape_of_launch = kb_alloc(survey->launches.count, sizeof(size_t));
    kb_map shape_of_key = {0};
    int64_t calls = 0;
    KB_EACH (launch, self->hot->launches) {
        shape found;
        if (describe(&found, self->hot, *launch, err) != KB_OK)
            continue;
        size_t place = (size_t)kb_map_get(&shape_of_key, found.key);
        if (place == 0 || !self->shapes.items) {
            KB_PUSH(self->shapes, found);
            place = self->shapes.count;
            kb_map_set(&shape_of_key, found.key, (int64_t)place);
        }
        shape_of_launch[*launch - survey->launches.items] = place;
        self->shapes.items[place - 1].time_us += (*launch)->time_us;
        calls += (*launch)->calls;
    }
    int64_t calls_left = is_cut ? (calls + 2) / 3 : calls;
    for (size_t call = 0; calls_left > 0 && call < survey->calls.count; call++) {
        size_t place = shape_of_launch[survey->calls.items[call].launch];
        if (place > 0)
            KB_PUSH(self->shapes.items[place - 1].calls, call);
        calls_left -= place > 0;
    }
    kb_map_free(&shape_of_key);
    free(shape_of_launch);
}

/* A task has one launch line, so only the pattern that takes the most time is kept. */
static void keep_main_pattern(chooser *self)
{
    kb_map nanoseconds = {0};
    uint64_t main = 0;
    KB_EACH (each, self->shapes) {
        if (each->calls.count == 0)
            continue;
        int64_t sum = kb_map_get(&nanoseconds, each->pattern) + (int64_t)(1e3 * each->time_us);
        kb_map_set(&nanoseconds, each->pattern, sum);
        if (main == 0 || sum > kb_map_get(&nanoseconds, main))
            main = each->pattern;
    }
    kb_map_free(&nanoseconds);
    size_t kept = 0;
    KB_EACH (each, self->shapes) {
        if (each->pattern != main || each->calls.count == 0) {
            free(each->calls.items);
            continue;
        }
        self->call_count += each->calls.count;
        self->time_us += each->time_us;
        self->shapes.items[kept++] = *each;
    }
    self->shapes.count = kept;
}

static void choose(chooser *self, shape *of, size_t call, kb_size_kind kind, const char *role)
{
    kb_hot_kernel *hot = self->hot;
    KB_EACH (earlier, hot->chosen) {
        if (earlier->call == call)
            return;
    }
    if (kind != KB_SIZE_TIME && self->extra_bytes > 0 &&
        self->extra_bytes + of->bytes > MOST_EXTRA_BYTES)
        return;
    self->extra_bytes += kind == KB_SIZE_TIME ? 0 : of->bytes;
    of->is_chosen = true;
    kb_chosen_launch chosen = {.kind = kind, .call = call, .place = kb_hash_text(role, of->key)};
    kb_error ignored;
    kb_hot_reach(chosen.reaches, hot, launch_of(hot->survey, call), &ignored);
    KB_PUSH(hot->chosen, chosen);
}

/* The middle call, unless the data makes the time vary so much that it is not typical. Then it is
 * the call by which half of the time has been spent. */
static size_t find_typical_call(const kb_program_survey *survey, const shape *of)
{
    double total_us = 0;
    KB_EACH (call, of->calls)
        total_us += survey->calls.items[*call].time_us;
    size_t middle = of->calls.items[(of->calls.count - 1) / 2];
    if (2 * survey->calls.items[middle].time_us * (double)of->calls.count >= total_us)
        return middle;
    double sum_us = 0;
    KB_EACH (call, of->calls) {
        sum_us += survey->calls.items[*call].time_us;
        if (2 * sum_us >= total_us)
            return *call;
    }
    return middle;
}

static void choose_typical(chooser *self, shape *of, kb_size_kind kind)
{
    if (!of->is_chosen)
        choose(self, of, find_typical_call(self->hot->survey, of), kind, "typical");
}

static shape *shape_at(const chooser *self, double share_of_calls)
{
    double calls = 0;
    KB_EACH (each, self->shapes) {
        calls += (double)each->calls.count;
        if (calls > share_of_calls * (double)self->call_count)
            return each;
    }
    return &self->shapes.items[self->shapes.count - 1];
}

static double mean_time(const shape *of)
{
    return fmax(of->time_us / (double)of->calls.count, 1e-3);
}

/* Shapes are near if their launches take about as long. Where that is so within the noise, they are
 * near if they come one after the other. */
static double distance_between(const chooser *self, const shape *a, const shape *b)
{
    double apart = fabs(log(mean_time(a) / mean_time(b)));
    return fmax(apart - TIME_NOISE, 0) +
           TIME_NOISE * fabs((double)(a - b)) / (double)self->shapes.count;
}

/* A shape that is not timed adds its time to the nearest that is. */
static void choose_timed(chooser *self)
{
    bool has_many = self->shapes.count > MOST_SHAPES;
    KB_EACH (each, self->shapes) {
        if (each->time_us >= (has_many ? OWN_SIZE_SHARE : LEAST_TIMED_SHARE) * self->time_us &&
            self->hot->chosen.count < MOST_SHAPES)
            choose_typical(self, each, KB_SIZE_TIME);
    }
    for (int i = 0; has_many && i < SPREAD_SHAPES; i++)
        choose_typical(self, shape_at(self, (i + 0.5) / SPREAD_SHAPES), KB_SIZE_TIME);

    const shape *timed[MOST_SHAPES + SPREAD_SHAPES] = {0};
    for (size_t i = 0; i < self->hot->chosen.count; i++) {
        KB_EACH (each, self->shapes) {
            if (kb_hash_text("typical", each->key) == self->hot->chosen.items[i].place)
                timed[i] = each;
        }
    }
    KB_EACH (each, self->shapes) {
        size_t nearest = 0;
        double least = INFINITY;
        for (size_t i = 0; i < KB_COUNT(timed) && timed[i]; i++) {
            double distance = distance_between(self, timed[i], each);
            nearest = distance < least ? i : nearest;
            least = fmin(distance, least);
        }
        self->hot->chosen.items[nearest].time_us += each->time_us;
    }
}

/* The first call matters because a later one may find its own answer in the output already. The
 * largest matters because `apply` runs the new kernel at no larger size than was checked. */
static void choose_others(chooser *self)
{
    shape *first = &self->shapes.items[0];
    shape *last = first;
    shape *largest = first;
    KB_EACH (each, self->shapes) {
        if (each->calls.items[each->calls.count - 1] > last->calls.items[last->calls.count - 1])
            last = each;
        if (each->threads > largest->threads ||
            (each->threads == largest->threads && each->bytes > largest->bytes))
            largest = each;
    }
    choose_typical(self, largest, KB_SIZE_CHECK);
    choose(self, last, last->calls.items[last->calls.count - 1], KB_SIZE_HIDDEN, "last");
    choose(self, first, first->calls.items[0], KB_SIZE_CHECK, "first");
    if (self->shapes.count > MOST_SHAPES) {
        choose_typical(self, shape_at(self, 0.3), KB_SIZE_HIDDEN);
        choose_typical(self, shape_at(self, 0.71), KB_SIZE_HIDDEN);
        return;
    }
    KB_EACH (each, self->shapes)
        choose_typical(self, each, KB_SIZE_CHECK);
}

static double count_bytes(const kb_hot_kernel *hot, const kb_chosen_launch *chosen,
                          const kb_map *among)
{
    double bytes = 0;
    for (size_t i = 0; i < hot->slots.count; i++) {
        const kb_reach *reach = &chosen->reaches[i];
        if (reach->address && reach->root == i && (!among || kb_map_get(among, reach->address)))
            bytes += (double)reach->bytes;
    }
    return bytes;
}

/* Goes back through the program's launches until their buffers would have filled the cache. The
 * launch is warm if those held most of its own. A graph that runs again and again is taken to be
 * warm if the launch fits the cache. */
static bool runs_warm(const kb_hot_kernel *hot, const kb_chosen_launch *chosen)
{
    const kb_surveyed_launch *launch = launch_of(hot->survey, chosen->call);
    double room = USABLE_CACHE_SHARE * launch->fact.cache_bytes;
    double bytes = count_bytes(hot, chosen, NULL);
    if (bytes > room || launch->fact.is_in_graph)
        return bytes <= room && hot->kernel->runs > (int64_t)hot->launches.count;
    kb_map recent = {0};
    for (size_t back = 1; back <= KB_MIN(chosen->call, MOST_CALLS_BACK) && room > 0; back++) {
        const kb_surveyed_launch *earlier = launch_of(hot->survey, chosen->call - back);
        if (earlier->process != launch->process)
            break;
        for (uint32_t i = 0; i < earlier->fact.pointer_count; i++) {
            uint64_t address = earlier->pointers[i].address;
            if (address && !kb_map_get(&recent, address))
                room -= (double)(kb_boundary_after(hot->boundaries, launch->process, address) -
                                 address);
        }
        for (uint32_t i = 0; room >= 0 && i < earlier->fact.pointer_count; i++)
            kb_map_set(&recent, KB_MAX(earlier->pointers[i].address, 1), 1);
    }
    bool is_warm = 2 * count_bytes(hot, chosen, &recent) > bytes;
    kb_map_free(&recent);
    return is_warm;
}

int kb_hot_choose(kb_hot_kernel *hot, bool is_cut, kb_error *err)
{
    hot->chosen.count = 0;
    chooser self = {.hot = hot};
    kb_error_set(err, KB_EINPUT, "none of its launches can be recorded");
    find_shapes(&self, is_cut, err);
    keep_main_pattern(&self);
    if (self.shapes.count > 0) {
        choose_timed(&self);
        choose_others(&self);
    }
    double warm_us = 0;
    KB_EACH (chosen, hot->chosen)
        warm_us += chosen->kind == KB_SIZE_TIME && runs_warm(hot, chosen) ? chosen->time_us : 0;
    hot->is_warm = 2 * warm_us > self.time_us;
    KB_EACH (each, self.shapes)
        free(each->calls.items);
    free(self.shapes.items);
    return hot->chosen.count > 0 ? KB_OK : KB_EINPUT;
}
