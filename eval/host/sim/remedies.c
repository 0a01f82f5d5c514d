#include "eval/host/sim/remedies.h"

#include <math.h>

static bool coalesce(double *of, kb_label *text)
{
    double ideal = of[KB_COUNT_IDEAL_SECTORS];
    double requests = of[KB_COUNT_GLOBAL_REQUESTS];
    if (of[KB_COUNT_SECTORS] <= KB_SIM_EXCESS * ideal || of[KB_COUNT_ATOMIC_REQUESTS] == requests)
        return false;
    *text = kb_label_format("%.0f sectors a request where %.0f would do",
                            of[KB_COUNT_SECTORS] / requests, ideal / requests);
    double share = ideal / of[KB_COUNT_SECTORS];
    double l2_share = fmin(ideal / fmax(of[KB_COUNT_L2_READS] + of[KB_COUNT_L2_WRITES], 1), 1);
    double dram_bytes = of[KB_COUNT_DRAM_READS] + of[KB_COUNT_DRAM_WRITES];
    double dram_share = fmin(KB_SECTOR_BYTES * ideal / fmax(dram_bytes, 1), 1);
    of[KB_COUNT_SECTORS] = ideal;
    of[KB_COUNT_GLOBAL_PASSES] = fmax(requests, ideal / 4);
    of[KB_COUNT_L2_LINES] *= share;
    of[KB_COUNT_L2_READS] *= l2_share;
    of[KB_COUNT_L2_WRITES] *= l2_share;
    of[KB_COUNT_DRAM_READS] *= dram_share;
    of[KB_COUNT_DRAM_WRITES] *= dram_share;
    return true;
}

static bool spread_over_banks(double *of, kb_label *text)
{
    double ideal = of[KB_COUNT_IDEAL_SHARED_PASSES];
    double requests = of[KB_COUNT_SHARED_REQUESTS];
    if (of[KB_COUNT_SHARED_PASSES] <= KB_SIM_EXCESS * ideal)
        return false;
    *text = kb_label_format("%.0f passes through shared memory a request where %.0f would do",
                            of[KB_COUNT_SHARED_PASSES] / requests, ideal / requests);
    of[KB_COUNT_SHARED_PASSES] = ideal;
    return true;
}

/* Mended, a block adds up its own values first, and makes a few atomics with their sums. */
static bool combine_atomics(double *of, kb_label *text)
{
    double requests = of[KB_COUNT_ATOMIC_REQUESTS];
    if (of[KB_COUNT_SHARED_RETRIES] > of[KB_COUNT_SHARED_REQUESTS])
        *text = kb_label_format("lanes that meet at one address cost %.0f further passes a request",
                                of[KB_COUNT_SHARED_RETRIES] / of[KB_COUNT_SHARED_REQUESTS]);
    else if (requests > 0 && of[KB_COUNT_SERIAL_ATOMICS] > 0)
        *text = kb_label_format("%.0f updates take turns at one place in memory",
                                of[KB_COUNT_SERIAL_ATOMICS]);
    else if (requests > 0)
        *text = kb_label_format("%.0f passes through the L2 cache for each atomic of a warp",
                                of[KB_COUNT_ATOMIC_PASSES] / requests);
    else
        return false;
    double others = 1 - requests / fmax(of[KB_COUNT_GLOBAL_REQUESTS], 1);
    of[KB_COUNT_GLOBAL_PASSES] *= others;
    of[KB_COUNT_L2_LINES] *= others;
    of[KB_COUNT_L2_WRITES] *= requests > 0 ? 0 : 1;
    of[KB_COUNT_ATOMIC_PASSES] = 0;
    of[KB_COUNT_SERIAL_ATOMICS] = 0;
    of[KB_COUNT_SHARED_RETRIES] = 0;
    return true;
}

static bool drop_barrier(double *of, kb_label *text)
{
    if (of[KB_COUNT_BARRIERS] == 0)
        return false;
    double cycles =
        kb_warp_cycles.of[KB_COUNT_BARRIERS] + of[KB_COUNT_BARRIER_CYCLES] / of[KB_COUNT_BARRIERS];
    *text = kb_label_format("a warp waits here for %.0f cycles each time", cycles);
    of[KB_COUNT_BARRIERS] = 0;
    of[KB_COUNT_BARRIER_CYCLES] = 0;
    return true;
}

static bool use_fast_math(double *of, kb_label *text)
{
    double slow = of[KB_COUNT_EXPANDED] + of[KB_COUNT_DOUBLE];
    if (slow == 0)
        return false;
    *text = kb_label_format(
        "%.0f%% of this line's instructions are for %s", 100 * slow / of[KB_COUNT_STEPS],
        of[KB_COUNT_DOUBLE] > 0 ? "double precision" : "divisions or exact mathematical functions");
    of[KB_COUNT_FLOAT] += of[KB_COUNT_EXPANDED] > 0 ? of[KB_COUNT_SPECIAL] : of[KB_COUNT_DOUBLE];
    of[KB_COUNT_EXPANDED] = 0;
    of[KB_COUNT_DOUBLE] = 0;
    return true;
}

const kb_remedy kb_line_remedies[] = {
    {KB_FINDING_UNCOALESCED, coalesce},
    {KB_FINDING_BANK_CONFLICT, spread_over_banks},
    {KB_FINDING_ATOMIC_CONTENTION, combine_atomics},
    {KB_FINDING_BARRIER, drop_barrier},
    {KB_FINDING_SLOW_MATH, use_fast_math},
    {0},
};
