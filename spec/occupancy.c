#include "spec/occupancy.h"

#include <math.h>
#include <string.h>

enum {
    REGISTER_GRANULE = 256, /* A warp's registers come in multiples of this. */
    PARTITIONS = 4,         /* Each has its share of the registers, and whole warps. */
    FIRST_AMPERE = 80,      /* From there on, the system takes some shared memory of each block. */
    SYSTEM_SHARED_BYTES = 1024,
    SHARED_GRANULE = 128,
};

enum {
    BARRIERS_PER_CU = 16, /* A block of several wavefronts takes one. */
    LDS_GRANULE = 512,
};

static int64_t most_blocks(long generation)
{
    if (generation == 75 || generation == 86 || generation == 87)
        return 16;
    return generation == 89 || generation >= 110 ? 24 : 32;
}

static int64_t blocks_by_registers(const kb_device_facts *device, int64_t warps, int64_t registers)
{
    int64_t per_warp = KB_ROUND_UP(KB_MAX(registers, 1) * device->warp_size, REGISTER_GRANULE);
    return device->registers_per_sm / PARTITIONS / per_warp * PARTITIONS / warps;
}

static int64_t blocks_by_shared(const kb_device_facts *device, long generation, int64_t bytes)
{
    int64_t taken = generation >= FIRST_AMPERE ? SYSTEM_SHARED_BYTES : 0;
    return (device->max_shared_bytes + taken) /
           KB_ROUND_UP(KB_MAX(bytes + taken, 1), SHARED_GRANULE);
}

/* How many blocks each demand lets an SM or a CU hold. */
typedef struct {
    int64_t by_size;
    int64_t by_registers;
    int64_t by_shared;
} block_limits;

static block_limits limits_on_nvidia(const kb_device_facts *device, int64_t warps,
                                     int64_t registers, int64_t shared_bytes)
{
    long generation = strtol(device->arch + strlen("sm_"), NULL, 10);
    int64_t most_warps = device->max_threads_per_sm / device->warp_size;
    return (block_limits){
        .by_size = KB_MIN(most_warps / warps, most_blocks(generation)),
        .by_registers = blocks_by_registers(device, warps, registers),
        .by_shared = blocks_by_shared(device, generation, shared_bytes),
    };
}

static block_limits limits_on_amd(const kb_amd_chip *chip, int64_t wavefronts, int64_t registers,
                                  int64_t shared_bytes)
{
    int64_t per_simd = chip->vgprs_per_lane / KB_ROUND_UP(KB_MAX(registers, 1), chip->vgpr_granule);
    int64_t by_size = KB_SIMDS_PER_CU * (int64_t)chip->most_wavefronts / wavefronts;
    return (block_limits){
        .by_size = wavefronts > 1 ? KB_MIN(by_size, BARRIERS_PER_CU) : by_size,
        .by_registers = KB_SIMDS_PER_CU * per_simd / wavefronts,
        .by_shared = chip->lds_bytes / KB_ROUND_UP(KB_MAX(shared_bytes, 1), LDS_GRANULE),
    };
}

static kb_occupancy tightest(block_limits blocks, int64_t warps, int64_t most_warps)
{
    const struct {
        const char *name;
        int64_t blocks;
    } limits[] = {
        {"block size", blocks.by_size},
        {"registers", blocks.by_registers},
        {"shared memory", blocks.by_shared},
    };
    size_t least = 0;
    for (size_t i = 1; i < KB_COUNT(limits); i++) {
        if (limits[i].blocks < limits[least].blocks)
            least = i;
    }
    int64_t resident = limits[least].blocks * warps;
    return (kb_occupancy){(double)resident / (double)most_warps,
                          resident < most_warps ? limits[least].name : NULL};
}

kb_occupancy kb_occupancy_of(const kb_device_facts *device, int64_t threads, int64_t registers,
                             int64_t shared_bytes)
{
    const kb_occupancy unknown = {NAN, NULL};
    if (!device->arch || device->warp_size <= 0 || threads <= 0 || registers < 0 ||
        shared_bytes < 0)
        return unknown;
    int64_t warps = KB_ROUND_UP(threads, device->warp_size) / device->warp_size;
    const kb_amd_chip *chip = kb_amd_chip_of(device->arch);
    if (chip && chip->vgprs_per_lane > 0)
        return tightest(limits_on_amd(chip, warps, registers, shared_bytes), warps,
                        KB_SIMDS_PER_CU * (int64_t)chip->most_wavefronts);
    if (strncmp(device->arch, "sm_", strlen("sm_")) == 0)
        return tightest(limits_on_nvidia(device, warps, registers, shared_bytes), warps,
                        device->max_threads_per_sm / device->warp_size);
    return unknown;
}
