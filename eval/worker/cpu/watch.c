/* Each buffer is the middle of a huge range of addresses with no memory behind it. Just before the
 * kernel first touches an element, we map its chunk and give the element its value. */
#include "eval/worker/cpu/watch.h"

#include <errno.h>
#include <math.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "base/random.h"
#include "eval/worker/cpu/observer.h"
#include "spec/task/fields.h"

#define RANGE_BYTES ((size_t)1 << 34)
#define MOST_BUFFER_BYTES ((size_t)1 << 31)
#define CHUNK_BYTES ((size_t)1 << 16) /* No page is larger. */
#define STATES_IN_CHUNK ((size_t)1 << 12)

/* The blocks at the corners may overdraw the budget by this factor. */
#define OVERDRAFT 16
#define MOST_IDLE_BRANCHES (1 << 21)
#define MOST_PLACES (1 << 16)

typedef struct {
    uint32_t phase; /* With `thread`, who wrote it last; 0 if that cannot race with anybody. */
    uint16_t thread;
    bool is_touched;
    bool is_written;
} element_state;

/* A plain buffer counts as an array of structs that have one field of one element. */
typedef struct {
    const kb_arg *arg; /* NULL for a scalar. */
    char *data;        /* Of the array. */
    size_t most_bytes;
    size_t item_bytes;
    size_t field_count; /* The other fields follow the first, which alone has this. */
    size_t offset;      /* Of the field in its item. */
    size_t lanes;       /* The field's elements in one item. */
    size_t element_bytes;
    double parameters[2];             /* Of the fill. */
    KB_ARRAY(element_state *) states; /* In chunks, which are NULL until they are touched. */
    KB_ARRAY(bool) is_mapped;         /* By chunk of memory. */
    KB_ARRAY(uint32_t) written;
    kb_buffer_usage *usage;
} watched_buffer;

/* An element that another thread has written, and that is about to be written again. */
typedef struct {
    kb_buffer_usage *usage;
    const char *place;
    size_t bytes;
    uint64_t before;
} overwrite;

static struct {
    kb_memory_use *usage;
    char *ranges; /* One for each argument. */
    size_t count;
    watched_buffer buffers[KB_MAX_ARGS];
    KB_ARRAY(watched_buffer *) symbols;
    KB_ARRAY(overwrite) overwrites;
    bool is_visited[MOST_PLACES]; /* By the low bits of an instruction's address. */
    kb_position writer;           /* The last. */
    uint64_t seed;
    int64_t budget;
    int64_t spent;
    int64_t spent_when_busy; /* At the last access to a buffer. */
    int64_t idle_branches;   /* Since the last access to any memory. */
} watch;

static uint64_t bits_at(const char *place, size_t bytes)
{
    uint64_t bits = 0;
    memcpy(&bits, place, bytes);
    return bits;
}

/* The value depends only on the element's place, so that runs at several sizes can be compared. */
static uint64_t filled_bits(const watched_buffer *buffer, size_t index)
{
    kb_random random = kb_random_stream(watch.seed + (uint64_t)(buffer - watch.buffers), index);
    double low = buffer->parameters[0];
    double high = buffer->parameters[1];
    double unit = kb_random_unit(&random);
    double value = low;
    if (buffer->arg->fill.kind == KB_FILL_INT)
        value = fmin(low + floor(unit * (high - low + 1)), high);
    else if (buffer->arg->fill.kind == KB_FILL_UNIFORM)
        value = low + unit * (high - low);
    else if (buffer->arg->fill.kind != KB_FILL_CONST)
        value = low + high * sqrt(-2 * log(1 - unit)) * cos(2 * M_PI * kb_random_unit(&random));
    uint64_t bits = 0;
    kb_dtype_encode(&bits, buffer->arg->shape.type, kb_value_real(value));
    return bits;
}

static char *place_of(const watched_buffer *buffer, size_t index)
{
    return buffer->data + index / buffer->lanes * buffer->item_bytes + buffer->offset +
           index % buffer->lanes * buffer->element_bytes;
}

static element_state *state_of(watched_buffer *buffer, size_t index)
{
    size_t chunk = index / STATES_IN_CHUNK;
    if (chunk >= buffer->states.count)
        KB_EXTEND_TO(buffer->states, chunk);
    if (!buffer->states.items[chunk])
        buffer->states.items[chunk] = kb_alloc(STATES_IN_CHUNK, sizeof(element_state));
    return &buffer->states.items[chunk][index % STATES_IN_CHUNK];
}

static bool map_chunks(watched_buffer *array, size_t start, size_t end)
{
    for (size_t chunk = start / CHUNK_BYTES; chunk * CHUNK_BYTES < end; chunk++) {
        if (chunk >= array->is_mapped.count)
            KB_EXTEND_TO(array->is_mapped, chunk);
        if (!array->is_mapped.items[chunk] &&
            mprotect(array->data + chunk * CHUNK_BYTES, CHUNK_BYTES, PROT_READ | PROT_WRITE) != 0)
            return false;
        array->is_mapped.items[chunk] = true;
    }
    return true;
}

static void touch(watched_buffer *buffer, size_t index, kb_cpu_access kind)
{
    kb_buffer_usage *usage = buffer->usage;
    uint64_t bits = filled_bits(buffer, index);
    memcpy(place_of(buffer, index), &bits, buffer->element_bytes);
    usage->first = usage->touched > 0 ? KB_MIN(usage->first, (int64_t)index) : (int64_t)index;
    usage->extent = KB_MAX(usage->extent, (int64_t)index + 1);
    usage->touched++;
    usage->inputs += kind != KB_CPU_WRITE;
}

static bool races(const element_state *state, kb_position now)
{
    if (now.is_host || state->phase < now.launch_phase)
        return false;
    bool is_by_another_block = state->phase < now.block_phase;
    return is_by_another_block || (state->phase == now.phase && state->thread != now.thread);
}

static void note_write(watched_buffer *buffer, size_t index, element_state *state, bool is_atomic)
{
    if (!state->is_written) {
        state->is_written = true;
        buffer->usage->atomic += is_atomic;
        KB_PUSH(buffer->written, (uint32_t)index);
    }
    kb_position now = *kb_block_position();
    watch.usage->writers += now.phase != watch.writer.phase || now.thread != watch.writer.thread;
    watch.writer = now;
    const char *place = place_of(buffer, index);
    if (!is_atomic && races(state, now))
        KB_PUSH(watch.overwrites, (overwrite){buffer->usage, place, buffer->element_bytes,
                                              bits_at(place, buffer->element_bytes)});
    state->phase = is_atomic || now.is_host ? 0 : now.phase;
    state->thread = (uint16_t)now.thread;
}

/* Threads may well all write the same value, which shows only once the write has happened. */
static void settle_overwrites(void)
{
    KB_EACH (each, watch.overwrites)
        each->usage->collisions += bits_at(each->place, each->bytes) != each->before;
    watch.overwrites.count = 0;
}

static watched_buffer *find_buffer(uintptr_t address)
{
    size_t range = (address - (uintptr_t)watch.ranges) / RANGE_BYTES;
    if (range < watch.count)
        return watch.buffers[range].field_count > 0 ? &watch.buffers[range] : NULL;
    KB_EACH (symbol, watch.symbols) {
        if (address - (uintptr_t)(*symbol)->data < (*symbol)->most_bytes)
            return *symbol;
    }
    return NULL;
}

/* The number of a field's elements that end at or before this byte of the array. */
static size_t count_before(const watched_buffer *field, size_t byte)
{
    size_t in_item = byte % field->item_bytes;
    size_t lanes = in_item > field->offset ? (in_item - field->offset) / field->element_bytes : 0;
    return byte / field->item_bytes * field->lanes + KB_MIN(lanes, field->lanes);
}

static void note_access(watched_buffer *field, size_t start, size_t end, kb_cpu_access kind)
{
    size_t past = count_before(field, end + field->element_bytes - 1);
    for (size_t index = count_before(field, start); index < past; index++) {
        element_state *state = state_of(field, index);
        if (!state->is_touched)
            touch(field, index, kind);
        state->is_touched = true;
        if (kind != KB_CPU_READ)
            note_write(field, index, state, kind == KB_CPU_ATOMIC);
    }
}

static bool takes_too_long(void)
{
    return watch.spent > OVERDRAFT * watch.budget || watch.idle_branches > MOST_IDLE_BRANCHES;
}

static void on_access(uintptr_t address, uint64_t bytes, kb_cpu_access kind, uintptr_t code)
{
    watch.usage->places += bytes > 0 && !watch.is_visited[code % MOST_PLACES];
    watch.is_visited[code % MOST_PLACES] |= bytes > 0;
    settle_overwrites();
    watch.idle_branches = bytes > 0 ? 0 : watch.idle_branches + KB_CPU_BRANCHES_PER_REPORT;
    watch.spent++;
    if (takes_too_long())
        kb_block_stop("the kernel does not end, or takes too long to be watched");
    watched_buffer *buffer = find_buffer(address);
    if (!buffer || bytes == 0)
        return;
    size_t offset = address - (uintptr_t)buffer->data;
    if (offset > buffer->most_bytes || bytes > buffer->most_bytes - offset) {
        const char *side = address < (uintptr_t)buffer->data ? "before the" : "far from the";
        kb_block_stop(kb_label_format("an access %s start of %s", side, buffer->arg->name).text);
        return;
    }
    if (buffer->most_bytes == MOST_BUFFER_BYTES && !map_chunks(buffer, offset, offset + bytes)) {
        kb_block_stop("the kernel touches more memory than can be watched");
        return;
    }
    watch.usage->accesses++;
    watch.spent_when_busy = watch.spent;
    for (size_t i = 0; i < buffer->field_count; i++)
        note_access(&buffer[i], offset, offset + bytes, kind);
}

/* A grid may end with a block that has nothing to do, so the one before it counts as a corner. */
static bool runs_block(const uint32_t index[3], const uint32_t grid[3])
{
    bool is_corner = true;
    for (int axis = 0; axis < 3; axis++)
        is_corner &= index[axis] == 0 || index[axis] + 2 >= grid[axis];
    bool runs = is_corner || watch.spent < watch.budget;
    watch.usage->blocks++;
    watch.usage->blocks_run += runs;
    return runs;
}

static void sum_up(const watched_buffer *buffer)
{
    kb_buffer_usage *usage = buffer->usage;
    kb_dtype type = buffer->arg->shape.type;
    bool can_decode = buffer->element_bytes > 1;
    uint64_t previous = 0;
    usage->is_uniform = true;
    KB_EACH (index, buffer->written) {
        const char *place = place_of(buffer, *index);
        uint64_t bits = bits_at(place, buffer->element_bytes);
        double value = can_decode ? kb_dtype_decode(place, type).real : (double)bits;
        /* Zeros of both signs count as the same value. */
        uint64_t compared = value == 0 ? 0 : bits;
        usage->is_uniform &= usage->written++ == 0 || compared == previous;
        usage->changed += bits != filled_bits(buffer, *index);
        usage->not_finite += !isfinite(value);
        usage->digest += kb_hash(&bits, sizeof bits, *index);
        previous = compared;
    }
}

static int open_buffer(kb_array *out, const kb_program *program, size_t index, kb_error *err)
{
    const kb_task *task = program->kernel->task;
    const kb_arg *arg = &task->args.items[index];
    size_t first = index - arg->field;
    size_t element_bytes = kb_dtype_size(arg->shape.type);
    kb_struct_layout layout = {element_bytes, 1, {{0, 1}}};
    if (arg->array)
        layout = kb_struct_layout_of(task, &task->args.items[first]);
    watched_buffer *buffer = &watch.buffers[index];
    *buffer = (watched_buffer){
        .arg = arg,
        .data = watch.ranges + first * RANGE_BYTES + RANGE_BYTES / 2,
        .most_bytes = MOST_BUFFER_BYTES,
        .item_bytes = layout.bytes,
        .field_count = index == first ? layout.field_count : 0,
        .offset = layout.fields[arg->field].offset,
        .lanes = layout.fields[arg->field].count,
        .element_bytes = element_bytes,
        .usage = &watch.usage->buffers[index],
    };
    if (program->staging.symbols[first]) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        buffer->data = (char *)(uintptr_t)program->staging.symbols[first];
        buffer->most_bytes = kb_symbol_bytes(task, &task->args.items[first]);
        if (index == first)
            KB_PUSH(watch.symbols, buffer);
    }
    *out = (kb_array){(uintptr_t)buffer->data, 0, arg->shape.type};
    kb_scope scope = kb_size_scope(&task->sizes.items[0]);
    return kb_fill_resolve(buffer->parameters, &arg->fill, &scope, err);
}

static void close_buffer(watched_buffer *buffer)
{
    sum_up(buffer);
    KB_EACH (chunk, buffer->states)
        free(*chunk);
    free(buffer->states.items);
    free(buffer->is_mapped.items);
    free(buffer->written.items);
}

/* The first binding gives arrays of structs memory of their own. Without that, the second passes
 * the ranges themselves. */
static int bind_ranges(kb_program *program, kb_harness *harness, const kb_array *arrays,
                       kb_error *err)
{
    const kb_size *size = &program->kernel->task->sizes.items[0];
    int status = kb_program_bind(program, harness, size, arrays, err);
    kb_staging_release(&program->staging, harness);
    return status == KB_OK ? kb_program_bind(program, harness, size, arrays, err) : status;
}

static int launch(kb_program *program, kb_harness *harness, kb_error *err)
{
    static const kb_observer observer = {on_access, runs_block};
    const kb_task *task = program->kernel->task;
    kb_array arrays[KB_MAX_ARGS] = {0};
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < watch.count; i++) {
        if (task->args.items[i].access != KB_ACCESS_SCALAR)
            status = open_buffer(&arrays[i], program, i, err);
    }
    if (status == KB_OK)
        status = bind_ranges(program, harness, arrays, err);
    kb_block_observe(&observer);
    if (status == KB_OK)
        status = kb_program_launch_traced(NULL, program, harness, err);
    kb_block_observe(NULL);
    settle_overwrites();
    return status;
}

int kb_watch_run(kb_memory_use *out, kb_program *program, kb_harness *harness, int64_t budget,
                 kb_error *err)
{
    *out = (kb_memory_use){0};
    memset(&watch, 0, sizeof watch);
    watch.usage = out;
    watch.seed = kb_hash_text(program->kernel->task->name, 0);
    watch.budget = budget;
    watch.count = program->kernel->task->args.count;
    watch.ranges =
        mmap(NULL, watch.count * RANGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (watch.ranges == MAP_FAILED)
        return kb_fail(err, KB_EUNSUPPORTED, "cannot reserve addresses for the buffers: %s",
                       strerror(errno));
    int status = launch(program, harness, err);
    for (size_t i = 0; i < watch.count; i++) {
        if (watch.buffers[i].arg)
            close_buffer(&watch.buffers[i]);
    }
    out->steps = watch.spent;
    /* If the work ended early and the corners had none, the grid is merely larger than needed. */
    if (watch.spent_when_busy < budget / 2)
        out->blocks = out->blocks_run;
    munmap(watch.ranges, watch.count * RANGE_BYTES);
    free(watch.symbols.items);
    free(watch.overwrites.items);
    return takes_too_long() ? KB_ETIMEOUT : status;
}
