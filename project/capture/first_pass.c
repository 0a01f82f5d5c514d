#include "project/capture/first_pass.h"

#include <glob.h>

#include "base/assets.h"
#include "base/clock.h"
#include "base/demangle.h"
#include "base/file.h"

#define LIBRARY_ASSET "project/capture/inject.so"

/* The library saves the last times this long before the program is stopped. */
#define LAST_FLUSH_SECONDS 0.1

static void add_cupti_folders(kb_buffer *out, const char *toolkit)
{
    if (toolkit && *toolkit)
        kb_buffer_printf(out, "%s/lib64:%s/extras/CUPTI/lib64:%s/lib:", toolkit, toolkit, toolkit);
}

static void add_toolkits_on_path(kb_buffer *out)
{
    const char *path = getenv("PATH");
    kb_span rest = kb_span_of(path ? path : "");
    for (kb_span folder; kb_span_next_item(&folder, &rest, ':');) {
        char *nvcc = kb_format("%.*s/nvcc", KB_SPAN_ARGS(folder));
        char *real = realpath(nvcc, NULL);
        char *bin = real ? kb_path_folder(real) : NULL;
        char *toolkit = bin ? kb_path_folder(bin) : NULL;
        add_cupti_folders(out, toolkit);
        free(toolkit);
        free(bin);
        free(real);
        free(nvcc);
    }
}

static char *cupti_variable(void)
{
    kb_buffer text = {0};
    kb_buffer_puts(&text, KB_WATCH_CUPTI "=");
    add_cupti_folders(&text, getenv("CUDA_HOME"));
    add_cupti_folders(&text, getenv("CUDA_PATH"));
    add_toolkits_on_path(&text);
    glob_t installed = {0};
    glob("/usr/local/cuda*", 0, NULL, &installed);
    for (size_t i = 0; i < installed.gl_pathc; i++)
        add_cupti_folders(&text, installed.gl_pathv[i]);
    globfree(&installed);
    return kb_buffer_take(&text);
}

static kb_words make_environment(const kb_program_command *command, kb_watch_pass pass,
                                 const char *folder, const char *library)
{
    kb_words variables = {0};
    for (const char *const *given = command->environment; given && *given; given++)
        KB_PUSH(variables, kb_strdup(*given));
    double deadline =
        command->limit_s > 0 ? kb_clock_now() + command->limit_s - LAST_FLUSH_SECONDS : 0;
    KB_PUSH(variables, kb_format("CUDA_INJECTION64_PATH=%s", library));
    KB_PUSH(variables, kb_format(KB_WATCH_FOLDER "=%s", folder));
    KB_PUSH(variables, kb_format(KB_WATCH_PASS "=%d", (int)pass));
    KB_PUSH(variables, kb_format(KB_WATCH_DEADLINE "=%.0f", 1e3 * deadline));
    KB_PUSH(variables, cupti_variable());
    KB_PUSH(variables, NULL);
    return variables;
}

static int read_logs(kb_program_survey *out, const char *folder, kb_error *err)
{
    kb_words logs = kb_folder_list(folder, KB_LOG_PREFIX);
    int status = KB_OK;
    for (size_t i = 0; status == KB_OK && i < logs.count; i++) {
        kb_span log;
        status = kb_file_map(&log, logs.items[i], err);
        if (status == KB_OK)
            kb_survey_add_log(out, log);
        kb_file_unmap(log);
    }
    kb_words_free(&logs);
    return status;
}

int kb_watch_program(kb_program_survey *out, kb_program_outcome *outcome,
                     const kb_program_command *command, kb_watch_pass pass, const char *folder,
                     kb_error *err)
{
    *out = (kb_program_survey){0};
    *outcome = (kb_program_outcome){0};
    /* The work folder may be on a disk for data, from which no code can be loaded. */
    char *library_folder;
    int status = kb_folder_make_temporary(&library_folder, err);
    if (status != KB_OK)
        return status;
    const kb_asset *asset = kb_asset_find(LIBRARY_ASSET);
    char *library = kb_path_join(library_folder, "libkbench-watch.so");
    status = kb_file_write(library, (kb_span){asset->data, asset->size}, err);
    kb_words environment = make_environment(command, pass, folder, library);
    kb_program_command watched = *command;
    watched.environment = (const char *const *)environment.items;
    if (status == KB_OK)
        status = kb_program_run(outcome, &watched, err);
    kb_words_free(&environment);
    kb_folder_remove(library_folder);
    free(library_folder);
    free(library);
    return status == KB_OK ? read_logs(out, folder, err) : status;
}

static bool is_built_for_amd(const char *program)
{
    static const char runtime[] = "libamdhip64.so";
    kb_span content;
    kb_error ignored;
    kb_file_map(&content, program, &ignored);
    bool names_it = memmem(content.data, content.size, runtime, sizeof runtime - 1) != NULL;
    kb_file_unmap(content);
    return names_it;
}

int kb_explain_no_kernels(const kb_program_survey *survey, const kb_program_command *command,
                          kb_error *err)
{
    const char *program = command->argv[0];
    if (survey->problem)
        return kb_fail(err, KB_EINPUT, "%s cannot be watched: %s", program, survey->problem);
    if (survey->process_count > 0)
        return kb_fail(err, KB_EINPUT, "%s started CUDA, but ran no kernel%s", program,
                       command->limit_s > 0 ? " within its limit" : "");
    if (is_built_for_amd(program))
        return kb_fail(err, KB_EINPUT,
                       "%s is built for AMD GPUs, and capture watches only NVIDIA's; write a task "
                       "from its source with 'kbench-tui init'",
                       program);
    return kb_fail(err, KB_EINPUT,
                   "%s never started CUDA. It must run on an NVIDIA GPU of this machine, and not "
                   "in a container of its own; $TMPDIR must allow programs to run from it",
                   program);
}

/* A library that is linked statically has no file of its own, and shows only in its names. */
static const struct {
    const char *library;
    const char *file;
    const char *const *names;
} vendors[] = {
    {"cuDNN", "libcudnn", (const char *const[]){"cudnn*", NULL}},
    {"cuBLAS", "libcublas",
     (const char *const[]){"nvjet_*", "sm[0-9]*_xmma_*", "cublas*", "ampere_*gemm*", "volta_*gemm*",
                           "turing_*gemm*", "cutlass::Kernel*<cutlass_*", "gemv2[NT]_kernel*",
                           NULL}},
    {"cuFFT", "libcufft", (const char *const[]){"regular_fft*", "vector_fft*", NULL}},
    {"cuSPARSE", "libcusparse", (const char *const[]){"cusparse::*", NULL}},
    {"cuSOLVER", "libcusolver", NULL},
    {"cuRAND", "libcurand", (const char *const[]){"gen_sequenced<*", NULL}},
    {"cuTENSOR", "libcutensor", NULL},
    {"NCCL", "libnccl", (const char *const[]){"ncclDevKernel*", "ncclKernel*", NULL}},
    {"NPP", "libnpp", NULL},
    {"nvJPEG", "libnvjpeg", NULL},
    {"TensorRT", "libnvinfer", NULL},
    {"PyTorch", "libtorch", (const char *const[]){"at::native::*", NULL}},
    {"CUB", NULL, (const char *const[]){"cub::*", NULL}},
    {"Thrust", NULL, (const char *const[]){"thrust::*", NULL}},
};

static const char *library_of(const char *name, const char *caller)
{
    for (size_t i = 0; caller && i < KB_COUNT(vendors); i++) {
        if (vendors[i].file && kb_span_starts(kb_span_of(kb_path_name(caller)), vendors[i].file))
            return vendors[i].library;
    }
    for (size_t i = 0; i < KB_COUNT(vendors); i++) {
        if (vendors[i].names && kb_matches_any(name, vendors[i].names))
            return vendors[i].library;
    }
    return NULL;
}

static int compare_times(const void *a, const void *b)
{
    const kb_ranked_kernel *left = a;
    const kb_ranked_kernel *right = b;
    if (left->time_us != right->time_us)
        return left->time_us > right->time_us ? -1 : 1;
    return strcmp(left->symbol, right->symbol);
}

kb_kernel_ranking kb_rank_kernels(kb_program_survey *survey, const kb_program_outcome *outcome,
                                  const kb_program_command *command)
{
    kb_kernel_ranking ranking = {
        .folder = kb_path_absolute(command->folder ? command->folder : "."),
        .limit_s = command->limit_s > 0 ? command->limit_s : 0,
        .was_stopped = outcome->was_stopped,
        .wall_s = outcome->wall_s,
        .gpu_s = kb_survey_busy_seconds(survey),
    };
    kb_kernel_ranking_set_command(&ranking, command->argv);
    KB_EACH (kernel, survey->kernels)
        ranking.kernel_s += 1e-6 * kernel->time_us;
    KB_EACH (kernel, survey->kernels) {
        if (kernel->runs == 0)
            continue;
        kb_ranked_kernel ranked = {
            .name = kb_demangled_name(kernel->symbol),
            .symbol = kb_strdup(kernel->symbol),
            .calls = kernel->runs,
            .time_us = kernel->time_us,
            .share = ranking.kernel_s > 0 ? 1e-6 * kernel->time_us / ranking.kernel_s : 0,
        };
        ranked.library = kb_strdup(library_of(ranked.name, kernel->caller));
        KB_PUSH(ranking.kernels, ranked);
    }
    if (ranking.kernels.count > 0)
        qsort(ranking.kernels.items, ranking.kernels.count, sizeof *ranking.kernels.items,
              compare_times);
    return ranking;
}

int kb_time_kernels(kb_kernel_ranking *out, kb_program_outcome *outcome,
                    const kb_program_command *command, kb_error *err)
{
    *out = (kb_kernel_ranking){0};
    *outcome = (kb_program_outcome){0};
    char *folder;
    int status = kb_folder_make_temporary(&folder, err);
    if (status != KB_OK)
        return status;
    kb_program_survey survey;
    status = kb_watch_program(&survey, outcome, command, KB_PASS_TIME, folder, err);
    if (status == KB_OK)
        *out = kb_rank_kernels(&survey, outcome, command);
    kb_survey_free(&survey);
    kb_folder_remove(folder);
    free(folder);
    return status;
}
