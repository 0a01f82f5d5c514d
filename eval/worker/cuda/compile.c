/* Compiles the launch form with NVRTC, and passes on to nvcc whatever NVRTC cannot compile. */
#include "eval/worker/compile/compilers.h"

#include <string.h>

#include "base/file.h"
#include "base/library.h"
#include "base/span.h"
#include "eval/protocol/programs.h"
#include "eval/worker/compile/compile_folder.h"
#include "eval/worker/cuda/messages.h"
#include "eval/worker/cuda/nvcc.h"
#include "eval/worker/cuda/toolkit.h"
#include "eval/worker/gpu/rtc.h"

#define PRECOMPILED "includes.pch"

#define SYMBOL(field, name) KB_SYMBOL(kb_rtc_calls, field, name)

static const kb_symbol symbols[] = {
    SYMBOL(version, "nvrtcVersion"),
    SYMBOL(describe, "nvrtcGetErrorString"),
    SYMBOL(create, "nvrtcCreateProgram"),
    SYMBOL(destroy, "nvrtcDestroyProgram"),
    SYMBOL(add_name, "nvrtcAddNameExpression"),
    SYMBOL(compile, "nvrtcCompileProgram"),
    SYMBOL(lowered_name, "nvrtcGetLoweredName"),
    SYMBOL(log_size, "nvrtcGetProgramLogSize"),
    SYMBOL(log, "nvrtcGetProgramLog"),
    SYMBOL(code_size, "nvrtcGetCUBINSize"),
    SYMBOL(code, "nvrtcGetCUBIN"),
    SYMBOL(ptx_size, "nvrtcGetPTXSize"),
    SYMBOL(ptx, "nvrtcGetPTX"),
    {0},
};

static kb_rtc_calls calls;
static const kb_rtc nvrtc = {&calls, (const char *const[]){"eval/worker/cuda/include/", NULL}};
static kb_words options;      /* The options that every compilation gets. */
static char *toolkit_headers; /* Their folder; NULL if it was not found. */
static bool supports_minimal_and_pch;
static char *precompiled_for; /* The options and includes in PRECOMPILED; NULL if there is none. */

/* Finds the folder of cuda_fp16.h and the toolkit's other headers, preferably beside the
 * library. */
static void add_toolkit_headers(void *library)
{
    char *path = kb_library_path(library, symbols[0].name);
    char *beside = kb_path_folder(path);
    char *folders[] = {
        kb_path_join(beside, "../include"),
        kb_path_join(beside, "../../cuda_runtime/include"),
        kb_path_join(kb_cuda_folder(), "include"),
        kb_strdup("/usr/include"),
    };
    for (size_t i = 0; i < KB_COUNT(folders); i++) {
        char *header = kb_path_join(folders[i], "cuda_fp16.h");
        if (!toolkit_headers && kb_path_exists(header)) {
            KB_PUSH(options, kb_format("-I%s", folders[i]));
            KB_PUSH(options, kb_format("-I%s/cccl", folders[i]));
            toolkit_headers = kb_strdup(folders[i]);
        }
        free(header);
        free(folders[i]);
    }
    free(beside);
    free(path);
}

static void choose_options(void *library, int major, int minor)
{
    kb_command_add(&options, "--device-as-default-execution-space");
    kb_command_add(&options, "--ptxas-options=-v");
    /* A hit in NVRTC's own cache would come without the resource report. */
    if (major > 12 || (major == 12 && minor >= 9))
        kb_command_add(&options, "--no-cache");
    supports_minimal_and_pch = major > 12 || (major == 12 && minor >= 8);
    add_toolkit_headers(library);
    kb_command_add(&options, "--pre-include=kb_prelude.h");
}

int kb_cuda_find_compiler(kb_buffer *out, kb_error *err)
{
    void *library;
    int status = kb_cuda_toolkit_open_nvrtc(&library, err);
    if (status != KB_OK)
        return status;
    if (kb_library_bind(&calls, library, symbols, err) != KB_OK)
        return KB_EVENDOR;
    int major = 0;
    int minor = 0;
    calls.version(&major, &minor);
    kb_buffer_printf(out, "NVRTC %d.%d", major, minor);
    if (options.count == 0)
        choose_options(library, major, minor);
    return KB_OK;
}

static kb_words nvrtc_options(const kb_unit *unit)
{
    kb_words all = {0};
    KB_PUSH(all, kb_format("--gpu-architecture=%s", unit->arch));
    kb_command_add_all(&all, &options);
    kb_cuda_add_device_flags(&all, unit);
    return all;
}

static int run_nvrtc(kb_binary *out, kb_buffer *raw_log, const kb_unit *unit, const char *text,
                     const kb_words *flags)
{
    int result = kb_rtc_build(out, raw_log, &nvrtc, unit, text, flags);
    KB_EACH (function, out->functions)
        kb_cuda_read_resources(function, function->symbol, kb_buffer_text(raw_log));
    return result;
}

static char *describe_includes(const kb_unit *unit, const kb_words *flags)
{
    kb_buffer text = {0};
    KB_EACH (flag, *flags)
        kb_buffer_printf(&text, "%s\n", *flag);
    for (size_t i = 0; unit->headers && i < unit->headers->count; i++)
        kb_buffer_printf(&text, "%s\n%s\n", unit->headers->items[i].name,
                         unit->headers->items[i].data);
    kb_buffer_puts(&text, unit->includes);
    return kb_buffer_take(&text);
}

/* Compiles faster in two ways. It leaves out declarations that few kernels use, such as those of
 * textures, and it keeps the leading includes as a precompiled header for the next unit. */
static bool compile_minimal_with_pch(kb_binary *out, const kb_unit *unit)
{
    kb_error ignored;
    if (!supports_minimal_and_pch || !unit->includes || kb_compile_folder_open(&ignored) != KB_OK)
        return false;
    kb_words flags = nvrtc_options(unit);
    char *wanted = describe_includes(unit, &flags);
    bool is_ready = precompiled_for && strcmp(precompiled_for, wanted) == 0;
    kb_command_add(&flags, "--minimal");
    char *path = kb_compile_folder_path(PRECOMPILED);
    KB_PUSH(flags, kb_format("--%s-pch=%s", is_ready ? "use" : "create", path));
    free(path);

    char *text =
        kb_format("#include <kb_prelude.h>\n%s#pragma nv_hdrstop\n%s", unit->includes, unit->text);
    kb_buffer raw_log = {0};
    bool is_built = run_nvrtc(out, &raw_log, unit, text, &flags) == 0;
    if (!is_built)
        kb_binary_free(out);
    if (!is_ready) {
        free(precompiled_for);
        precompiled_for = is_built ? kb_strdup(wanted) : NULL;
    }
    kb_buffer_free(&raw_log);
    free(text);
    free(wanted);
    kb_words_free(&flags);
    return is_built;
}

int kb_cuda_compile_with_nvrtc(kb_binary *out, kb_buffer *log, const kb_unit *unit, kb_error *err)
{
    /* If the shortcuts fail, the source is compiled again without them. They can therefore never be
     * the cause of an error that a user sees. */
    if (compile_minimal_with_pch(out, unit))
        return KB_OK;
    kb_words flags = nvrtc_options(unit);
    kb_buffer raw_log = {0};
    int result = run_nvrtc(out, &raw_log, unit, unit->text, &flags);
    kb_words_free(&flags);
    kb_cuda_add_messages(log, kb_buffer_text(&raw_log));
    kb_buffer_free(&raw_log);
    return kb_rtc_check(&nvrtc, result, unit, log, err);
}

static bool has_nvcc(void)
{
    char *nvcc = kb_cuda_toolkit_nvcc();
    bool is_found = nvcc != NULL;
    free(nvcc);
    return is_found;
}

int kb_cuda_compile(kb_binary *out, kb_buffer *log, const kb_unit *unit, kb_error *err)
{
    if (unit->is_host || kb_unit_links_device_code(unit))
        return kb_nvcc_compile(out, log, unit, err);
    int status = kb_cuda_compile_with_nvrtc(out, log, unit, err);
    if (status != KB_ECOMPILE || !kb_cuda_nvrtc_lacks_header(kb_buffer_text(log), toolkit_headers))
        return status;
    if (!has_nvcc()) {
        kb_buffer_puts(log, "NVRTC has only a part of the standard headers; for the rest, install "
                            "nvcc or set CUDA_HOME to where it is\n");
        return status;
    }
    kb_binary_free(out);
    kb_buffer_truncate(log, 0);
    return kb_nvcc_compile(out, log, unit, err);
}
