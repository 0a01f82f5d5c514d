#include "eval/worker/sim/device.h"

#include "eval/worker/compile/compile_folder.h"
#include "eval/worker/compile/compilers.h"
#include "eval/worker/cpu/cpu.h"
#include "eval/worker/sim/sites.h"

static bool has_nvrtc;
static const kb_sim_gpu *open_gpu;

int kb_sim_find_compiler(kb_buffer *out, kb_error *err)
{
    int status = kb_cpu_find_compiler(out, err);
    kb_buffer nvrtc = {0};
    kb_error ignored;
    has_nvrtc = status == KB_OK && kb_cuda_find_compiler(&nvrtc, &ignored) == KB_OK;
    if (has_nvrtc)
        kb_buffer_printf(out, ", and %s", nvrtc.data);
    kb_buffer_free(&nvrtc);
    return status;
}

/* A unit ends with lines that bear the name of the kernel's file. */
static kb_span kernel_file_of(const char *text)
{
    kb_span file = {0};
    for (const char *marker = text; (marker = strstr(marker, "#line ")); marker++) {
        const char *open = marker + strcspn(marker, "\"\n");
        if (*open == '"')
            file = (kb_span){open + 1, strcspn(open + 1, "\"\n")};
    }
    return file;
}

static int add_site_table(kb_buffer *out, const char *assembly, const void *payload, kb_error *err)
{
    if (kb_sites_add_table(out, assembly, payload))
        return KB_OK;
    return kb_fail(err, KB_EUNSUPPORTED,
                   "the kernel has too much code for the sim device; use --device cpu");
}

/* Leaves *out empty if NVRTC is missing or cannot compile the unit, and the estimate then does
 * without. The host form would need nvcc, which takes seconds. */
static void compile_for_gpu(kb_binary *out, const kb_unit *unit)
{
    if (!has_nvrtc || unit->is_host || kb_unit_links_device_code(unit))
        return;
    kb_words flags = {0};
    kb_command_add_all(&flags, unit->flags);
    kb_command_add(&flags, "--generate-line-info");
    kb_unit with_lines = *unit;
    with_lines.flags = &flags;
    kb_buffer log = {0};
    kb_error ignored;
    if (kb_cuda_compile_with_nvrtc(out, &log, &with_lines, &ignored) != KB_OK)
        kb_binary_free(out);
    kb_buffer_free(&log);
    kb_words_free(&flags);
}

static int sm_count_of(const char *arch)
{
    const kb_sim_gpu *gpu = kb_sim_gpus;
    while (gpu + 1 < kb_sim_gpus + KB_SIM_GPU_COUNT && strcmp(gpu->arch, arch) != 0)
        gpu++;
    return gpu->sm_count;
}

int kb_sim_compile(kb_binary *out, kb_buffer *log, const kb_unit *unit, kb_error *err)
{
    kb_binary on_gpu = {0};
    if (unit->is_watched)
        compile_for_gpu(&on_gpu, unit);
    kb_site_options options = {
        .file = kernel_file_of(unit->text),
        .ptx = on_gpu.ptx,
        .has_fast_math = kb_flags_have(unit->flags, "use_fast_math"),
    };
    kb_simulated_build simulated = {sm_count_of(unit->arch), add_site_table, &options};
    int status = kb_cpu_compile_simulated(out, log, unit, &simulated, err);
    for (size_t i = 0; i < KB_MIN(out->functions.count, on_gpu.functions.count); i++) {
        char *symbol = out->functions.items[i].symbol;
        out->functions.items[i] = on_gpu.functions.items[i];
        out->functions.items[i].symbol = symbol;
    }
    kb_binary_free(&on_gpu);
    return status;
}

/* To the rest of a worker this is the cpu device, with the figures of a GPU for `//@` lines. */
int kb_sim_open(kb_device_facts *out, int ordinal, kb_error *err)
{
    if (ordinal < 0 || ordinal >= KB_SIM_GPU_COUNT)
        return kb_fail(err, KB_ENOTFOUND, "this worker does not know that simulated GPU");
    open_gpu = &kb_sim_gpus[ordinal];
    int status = kb_backend_cpu.open(out, 0, err);
    out->sm_count = open_gpu->sm_count;
    out->max_threads_per_sm = open_gpu->threads_per_sm;
    out->max_shared_bytes = open_gpu->shared_kib << 10;
    return status;
}

const kb_sim_gpu *kb_sim_open_gpu(void)
{
    return open_gpu;
}
