// The kernels that check buffers. Most of them flag some elements, and add up a kb_scan_result.

// Flags an element. A thread keeps a scan result of its own and adds it to the total once, so a
// wholly wrong buffer costs few atomics.
__device__ void flag(kb_scan_result *own, u64 index, u64 width)
{
    u64 column = index % width;
    if (own->count++ == 0)
        own->inverted_first = ~index;
    own->last = index;
    if (~column > own->inverted_first_column)
        own->inverted_first_column = ~column;
    if (column > own->last_column)
        own->last_column = column;
}

__device__ void add_count(u64 *total, u64 own)
{
    if (own > 0)
        atomicAdd(total, own);
}

// Leaves the sizes of the whole block in the scan result of its first thread.
__device__ void gather_sizes(kb_scan_result *own)
{
    __shared__ u64 sized[KB_HARNESS_THREADS];
    __shared__ double squares[KB_HARNESS_THREADS];
    __shared__ double roots[KB_HARNESS_THREADS];
    __shared__ double largest[KB_HARNESS_THREADS];
    unsigned thread = threadIdx.x;
    sized[thread] = own->sized;
    squares[thread] = own->squares;
    roots[thread] = own->roots;
    largest[thread] = own->largest;
#pragma unroll 1
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (thread >= half)
            continue;
        sized[thread] += sized[thread + half];
        squares[thread] += squares[thread + half];
        roots[thread] += roots[thread + half];
        largest[thread] = fmax(largest[thread], largest[thread + half]);
    }
    own->sized = sized[thread];
    own->squares = squares[thread];
    own->roots = roots[thread];
    own->largest = largest[thread];
}

// Nearly every thread has sizes, so a block adds them up before it touches the total. `largest` is
// merged as an integer, since non-negative doubles have the same order as their bits.
__device__ void add_sizes_to_total(kb_scan_result *total, kb_scan_result *own)
{
    gather_sizes(own);
    if (threadIdx.x > 0 || own->sized == 0)
        return;
    atomicAdd(&total->sized, own->sized);
    atomicAdd(&total->squares, own->squares);
    atomicAdd(&total->roots, own->roots);
    atomicMax((u64 *)&total->largest, (u64)__double_as_longlong(own->largest));
}

__device__ void add_to_total(kb_scan_result *total, const kb_scan_result *own)
{
    add_count(&total->unwritten, own->unwritten);
    add_count(&total->nans, own->nans);
    add_count(&total->others, own->others);
    if (own->count == 0)
        return;
    atomicAdd(&total->count, own->count);
    atomicMax(&total->inverted_first, own->inverted_first);
    atomicMax(&total->last, own->last);
    atomicMax(&total->inverted_first_column, own->inverted_first_column);
    atomicMax(&total->last_column, own->last_column);
}

__device__ void add_size(kb_scan_result *own, double size)
{
    if (!(size > 0))
        return;
    own->sized++;
    own->squares += size * size;
    own->roots += sqrt(size);
    own->largest = fmax(own->largest, size);
}

// Flags the elements that are not finite, and adds up the sizes of the rest.
extern "C" __global__ void kb_summarize(kb_scan_result *total, const void *data, u64 count,
                                        int type, u64 poison)
{
    kb_scan_result own = {};
    int size = size_of(type);
    FOR_EACH(i, count)
    {
        u64 bits = load_bits(data, size, i);
        double value = decode(type, bits);
        bool is_poison = bits == poison >> (64 - 8 * size);
        own.unwritten += is_poison;
        own.nans += !is_poison && value != value;
        if (is_finite(value))
            add_size(&own, fabs(value));
        else
            flag(&own, i, 1);
    }
    add_sizes_to_total(total, &own);
    add_to_total(total, &own);
}

// A move is kept as the top 16 bits of its double, rounded up.
__device__ unsigned short pack_move(double move)
{
    return (unsigned short)(((u64)__double_as_longlong(move) + (1ull << 48) - 1) >> 48);
}

__device__ double move_at(const kb_allowance &allowance, u64 i)
{
    const unsigned short *moves = (const unsigned short *)allowance.moves;
    return moves ? __longlong_as_double((long long)((u64)moves[i] << 48)) : 0;
}

// What an element adds to the typical move around it. A large value that moves by much less than
// its own rounding is probably a mask, and is left out since it says nothing about its neighbours.
__device__ double informative_move(const kb_allowance &allowance, double right, u64 i)
{
    double rounding = is_finite(right) ? allowance.rtol * fabs(right) : 0;
    if (allowance.levels_follow_values)
        return rounding;
    double move = move_at(allowance, i);
    return 16 * move >= rounding ? move : 0;
}

// A level is a typical move, kept as the mean of the moves' square roots. `levels` holds the whole
// output's, then each row's, and then a factor for each column. An element's level is its row's
// times its column's factor, which holds even if rows and columns have very different scales.
__device__ double row_level(const kb_allowance &allowance, u64 row)
{
    const double *levels = (const double *)allowance.levels;
    if (levels[1 + row] > 0)
        return levels[1 + row];
    return levels[0] > 0 ? levels[0] : allowance.mean_root;
}

__device__ double column_factor(const kb_allowance &allowance, u64 column)
{
    double factor = ((const double *)allowance.levels)[1 + allowance.rows + column];
    return factor > 0 ? factor : 1;
}

__device__ double level_at(const kb_allowance &allowance, u64 i)
{
    if (!allowance.levels)
        return 0;
    double root =
        row_level(allowance, i / allowance.width) * column_factor(allowance, i % allowance.width);
    return allowance.level_share * root * root;
}

__device__ double allowed(const kb_allowance &allowance, double right, u64 i)
{
    double own = fmax(move_at(allowance, i), level_at(allowance, i));
    return allowance.rtol * fabs(right) + fmax(allowance.atol, own);
}

// The sampled lines are spread evenly, and shifted so that they meet no regular pattern.
__device__ u64 sampled_line(u64 sample, u64 lines)
{
    if (lines <= KB_LEVEL_SAMPLES)
        return sample;
    u64 step = lines / KB_LEVEL_SAMPLES;
    return sample * step + mix(sample) % step;
}

// Works out the columns' factors from the rows' levels, or the levels of the rows and the whole
// from the columns' factors. A line that is too short, or in which nothing moves, gets 0. The whole
// has many samples, so the first block shares them out, and the other lines get a thread each.
extern "C" __global__ void kb_levels(const void *expected, u64 count, int type,
                                     kb_allowance allowance, int is_column)
{
    u64 rows = allowance.rows;
    u64 width = allowance.width;
    u64 sharers = is_column ? 0 : blockDim.x;
    FOR_EACH(place, is_column ? width : sharers + rows)
    {
        bool is_whole = place < sharers;
        bool is_row = !is_column && !is_whole;
        unsigned row_samples = is_row ? 1 : rows < KB_LEVEL_SAMPLES ? rows : KB_LEVEL_SAMPLES;
        unsigned column_samples = is_column                  ? 1
                                  : width < KB_LEVEL_SAMPLES ? width
                                                             : KB_LEVEL_SAMPLES;
        unsigned samples = row_samples * column_samples;
        unsigned step = is_whole ? blockDim.x : 1;
        kb_scan_result own = {};
#pragma unroll 1
        for (unsigned sample = is_whole ? threadIdx.x : 0;
             samples >= KB_SHORTEST_LINE && sample < samples; sample += step) {
            u64 row = is_row ? place - sharers : sampled_line(sample / column_samples, rows);
            u64 column = is_column ? place : sampled_line(sample % column_samples, width);
            u64 i = row * width + column;
            double other = is_column ? row_level(allowance, row) : column_factor(allowance, column);
            if (i < count && other > 0)
                add_size(&own,
                         informative_move(allowance, load(expected, type, i), i) / other / other);
        }
        if (is_whole)
            gather_sizes(&own);
        u64 line = is_column ? 1 + rows + place : is_row ? 1 + place - sharers : 0;
        if (!is_whole || place == 0)
            ((double *)allowance.levels)[line] = own.sized > 0 ? own.roots / own.sized : 0;
    }
}

// Keeps each element's largest move times `gain`, unless the move is over `most` times the
// allowance. Flags the elements that moved so far that their allowance would mean little. `others`
// counts those that moved beyond their allowance, `unwritten` those that ceased to be finite, and
// `nans` those that have never moved.
extern "C" __global__ void kb_note_moves(kb_scan_result *total, const void *moved,
                                         const void *expected, u64 count, int type,
                                         kb_allowance allowance, double gain, double most)
{
    kb_scan_result own = {};
    FOR_EACH(i, count)
    {
        double right = load(expected, type, i);
        double move = fabs(load(moved, type, i) - right);
        own.unwritten += is_finite(right) && !is_finite(move);
        if (is_finite(gain * move) && !(move > most * allowed(allowance, right, i))) {
            own.others += gain * move > KB_MOVE_GAIN * allowed(allowance, right, i);
            if (right != 0 && move > fmin(KB_CHAOTIC_RTOLS * allowance.rtol, 0.5) * fabs(right))
                flag(&own, i, 1);
            if (gain * move > move_at(allowance, i))
                ((unsigned short *)allowance.moves)[i] = pack_move(gain * move);
        }
        own.nans += move_at(allowance, i) == 0;
        add_size(&own, informative_move(allowance, right, i));
    }
    add_sizes_to_total(total, &own);
    add_to_total(total, &own);
}

// Flags the elements that are not a power of two times the expected ones. `others` counts those
// that equal them.
extern "C" __global__ void kb_ratios(kb_scan_result *total, const void *data, const void *expected,
                                     u64 count, int type, double slack)
{
    kb_scan_result own = {};
    FOR_EACH(i, count)
    {
        double right = load(expected, type, i);
        if (right == 0 || !is_finite(right))
            continue;
        add_size(&own, fabs(right));
        double exponent = log2(load(data, type, i) / right);
        own.others += fabs(exponent) <= slack;
        if (!(fabs(exponent - rint(exponent)) <= slack))
            flag(&own, i, 1);
    }
    add_sizes_to_total(total, &own);
    add_to_total(total, &own);
}

// A kernel may be as far from the float64 run as the reference is. A float64 run that is far from
// the reference may itself be broken, so then only a kernel that agrees with it passes.
__device__ bool is_as_exact(double got, double right, double wide, double slack)
{
    double gap = fabs(right - wide);
    return wide != 0 && fabs(got - wide) <= slack + (gap <= 0.1 * fabs(wide) ? gap : 0);
}

// Only a comparison that holds lets an element pass, so a NaN fails unless it is not judged.
__device__ bool is_close(double got, double right, const kb_allowance &allowance, int type, u64 i)
{
    if (!is_finite(right))
        return false;
    double share = is_finite(got) ? allowance.unstable_share : 1;
    if (allowance.unstable_share > 0 && move_at(allowance, i) > share * fabs(right))
        return true;
    double error = fabs(got - right);
    if (error <= allowance.rtol * fabs(right) + allowance.atol)
        return true;
    double slack = allowed(allowance, right, i);
    if (error <= slack)
        return true;
    const void *wide = (const void *)allowance.wide;
    return wide && is_as_exact(got, right, load(wide, type, i), slack);
}

// Flags the wrong elements. `others` counts those with an infinity on either side.
extern "C" __global__ void kb_compare(kb_scan_result *total, const void *got, const void *expected,
                                      u64 count, u64 width, int type, kb_allowance allowance,
                                      u64 poison)
{
    kb_scan_result own = {};
    int size = size_of(type);
    bool exact = type >= KB_I64 && allowance.rtol == 0 && allowance.atol == 0;
    FOR_EACH(i, count)
    {
        u64 got_bits = load_bits(got, size, i);
        u64 expected_bits = load_bits(expected, size, i);
        if (got_bits == expected_bits)
            continue;
        double value = decode(type, got_bits);
        double right = decode(type, expected_bits);
        bool is_poison = got_bits == poison >> (64 - 8 * size);
        if (!exact && !(is_poison && value != value) && is_close(value, right, allowance, type, i))
            continue;
        flag(&own, i, width);
        own.unwritten += is_poison;
        own.nans += !is_poison && value != value;
        own.others += value == value && !(is_finite(value) && is_finite(right));
    }
    add_to_total(total, &own);
}

// Gives one element's allowance, as the scan result's `largest`.
extern "C" __global__ void kb_allowed(kb_scan_result *total, const void *expected, u64 index,
                                      int type, kb_allowance allowance)
{
    FOR_EACH(i, 1)
    {
        double right = load(expected, type, index);
        total->largest = is_finite(right) ? allowed(allowance, right, index) : 0;
    }
}

// Flags the elements that differ in any bit from the original's, which is rotated by `start`. With
// no original, they are compared with the pattern.
extern "C" __global__ void kb_differ(kb_scan_result *total, const void *data, const void *original,
                                     u64 start, u64 count, u64 width, int size, u64 pattern)
{
    kb_scan_result own = {};
    FOR_EACH(i, count)
    {
        u64 source = rotated_index(i, start, count);
        u64 wanted = original ? load_bits(original, size, source) : pattern >> (64 - 8 * size);
        if (load_bits(data, size, i) != wanted)
            flag(&own, i, width);
    }
    add_to_total(total, &own);
}

// Compares two runs on different inputs. Flags the elements that neither run changed; `others`
// counts those that just one changed. With no `before`, an element is unchanged if it holds its
// run's poison.
extern "C" __global__ void kb_untouched(kb_scan_result *total, kb_run_buffers first,
                                        kb_run_buffers second, u64 count, u64 width, int size)
{
    kb_scan_result own = {};
    FOR_EACH(i, count)
    {
        int changes = 0;
        for (int run = 0; run < 2; run++) {
            const kb_run_buffers &buffers = run == 0 ? first : second;
            u64 before = buffers.before ? load_bits((const void *)buffers.before, size, i)
                                        : buffers.poison >> (64 - 8 * size);
            changes += load_bits((const void *)buffers.after, size, i) != before;
        }
        if (changes == 0)
            flag(&own, i, width);
        own.others += changes == 1;
    }
    add_to_total(total, &own);
}
