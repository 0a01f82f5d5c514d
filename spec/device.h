/* What is known of a device. Unknown numbers are 0 or NaN, and unknown strings NULL. */
#ifndef KB_SPEC_DEVICE_H
#define KB_SPEC_DEVICE_H

#include "base/record.h"
#include "spec/task/task.h"

typedef struct {
    const char *name; /* The model. Times are ranked within one name, never across. */
    const char *spec; /* What --device takes to reach it: "cuda:0". */
    const char *kind; /* "cuda", "hip", "cpu" or "sim". */
    const char *arch; /* The compiler's target: "sm_90a". */
    const char *uuid; /* It identifies one card. */
    const char *driver;
    const char *compiler;
    int32_t sm_count;
    int32_t warp_size;
    int32_t max_threads_per_sm;
    int32_t registers_per_sm;
    int32_t max_shared_bytes; /* For one block. */
    int64_t l2_bytes;
    int64_t memory_bytes;
    double copy_bandwidth; /* Measured: bytes read plus bytes written, a second. */
    double peak_flops;     /* In float32. */
} kb_device_facts;

extern const kb_field kb_device_fields[];

kb_device_facts *kb_device_clone(const kb_device_facts *facts); /* Release with free(). */

/* Whether kernels run on the host's processor, as they do on the cpu device and the sim device. */
bool kb_device_is_cpu(const kb_device_facts *facts);
bool kb_device_is_sim(const kb_device_facts *facts);        /* All its times are estimates. */
bool kb_device_has_cpu_times(const kb_device_facts *facts); /* Only the cpu device has. */
bool kb_device_is_amd(const kb_device_facts *facts);

/* What has to follow a time of this device: " CPU time", " estimated" or "". Accepts NULL. */
const char *kb_device_time_suffix(const kb_device_facts *facts);

/* On the sim device, a measurement has a second sample if the kernel was also checked at that size.
 * With one, its time was estimated and its answer is unknown. */
enum {
    KB_SIM_ESTIMATED = 1,
    KB_SIM_ESTIMATED_AND_CHECKED,
};

/* Whether the device runs the task's nth size at all, and whether it times it. The cpu device
 * leaves the time sizes out, and times the largest check size instead. So does every device if the
 * task has no time size. The sim device runs what the cpu device runs, and estimates the times of
 * the sizes that a GPU times. */
bool kb_device_runs_size(const kb_device_facts *facts, const kb_task *task, size_t size);
bool kb_device_times_size(const kb_device_facts *facts, const kb_task *task, size_t size);

/* Whether a kernel is launched again and again at that size, and so must keep no state. */
bool kb_device_repeats_size(const kb_device_facts *facts, const kb_task *task, size_t size);

/* The weighted geometric mean over the timed sizes. `times_us` has one entry for every size. */
double kb_device_score(const kb_device_facts *facts, const kb_task *task, const double *times_us);

/* The share that a timed size has in the score, from 0 to 1. */
double kb_device_share(const kb_device_facts *facts, const kb_task *task, size_t size);

/* Whether a profile should be of this size rather than the other. */
bool kb_size_matters_more(const kb_size *size, const kb_size *other);

/* Whether the task has or allows a type that tensor cores multiply. */
bool kb_task_suits_tensor_cores(const kb_task *task);

/* The peak rate in the narrowest type that the task has or allows. NaN if it is unknown. */
double kb_device_peak_flops(const kb_device_facts *facts, const kb_task *task);

/* The score that bandwidth and arithmetic allow at best. NaN on the cpu device, if the task gives
 * neither bytes nor flops, or if it depends on a rate that is not known. */
double kb_device_limit_us(const kb_device_facts *facts, const kb_task *task);
double kb_device_size_limit_us(const kb_device_facts *facts, const kb_task *task, size_t index);

/* A time at the nth size under which the work cannot all have been done. NaN if none is known. */
double kb_device_floor_us(const kb_device_facts *facts, const kb_task *task, size_t index);

enum {
    KB_SIMDS_PER_CU = 4
};

/* What AMD's runtime does not tell about a chip, or cannot with no card in the machine. */
typedef struct {
    const char *prefix; /* Of the targets that the row is for. */
    int32_t wavefront_size;
    int32_t compute_units;  /* Of a typical card. On RDNA, HIP counts pairs of them. */
    int32_t lanes;          /* Float32 multiply-adds in a cycle of one such unit. */
    int32_t lds_bytes;      /* For one block. */
    int32_t last_cache_mib; /* The largest Infinity Cache in the family; 0 if it has none. */
    int32_t vgprs_per_lane; /* These three are of one SIMD; 0 where we do not model occupancy. */
    int32_t vgpr_granule;
    int32_t most_wavefronts;
} kb_amd_chip;

/* For a target such as "gfx942" or "gfx90a:xnack-". NULL if it is not AMD's. */
const kb_amd_chip *kb_amd_chip_of(const char *arch);

#endif
