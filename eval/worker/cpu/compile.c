/* Compiles CUDA source into a shared object with the host's C++ compiler: $CXX, g++ or clang++. */
#include "eval/worker/compile/compilers.h"

#include <string.h>

#include "eval/worker/compile/compile_folder.h"
#include "eval/worker/cpu/cpu.h"
#include "eval/worker/cpu/translate.h"
#include "spec/kernel/source.h"

#define HEADER_ASSETS "eval/worker/cpu/include/"
#define PROJECT_HEADERS "project"
#define OUTPUT_FILE "module.so"

/* Both the preprocessor and the compiler get these, since some of them define macros. */
#define COMMON_FLAGS                                                                               \
    "-std=c++17 -O2 -fPIC -w -Wno-narrowing -fno-strict-aliasing -fwrapv -ffp-contract=off "       \
    "-fno-math-errno -fno-threadsafe-statics -fno-stack-protector -fstack-clash-protection "       \
    "-fno-semantic-interposition -fno-show-column -fdiagnostics-color=never"
#define CHECKING_FLAGS "-fsanitize=alignment,object-size"
#define LAUNCH_FORM_FLAGS "-fno-exceptions -fno-rtti -fno-asynchronous-unwind-tables"
#define HOST_FORM_FLAGS "-DKB_HOST_FORM"

/* GCC must not quote source lines, since it would take them from any file that has the unit's name.
 * Its unique symbols are off because they keep a module's variables alive after it is unloaded. */
#define GCC_FLAGS                                                                                  \
    "-fno-diagnostics-show-caret -ftrack-macro-expansion=0 -fmax-errors=20 -fno-gnu-unique"
#define CLANG_FLAGS "-fno-caret-diagnostics -fno-sanitize-link-runtime"

/* See include/kb_watch.h. Clang would leave out a read that a write to the same place follows. */
#define WATCH_FLAGS                                                                                \
    "-DKB_WATCHED -fsanitize=thread -fsanitize-coverage=trace-pc -g1 "                             \
    "-fno-builtin-memcpy -fno-builtin-memmove "                                                    \
    "-fno-builtin-memset -Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset"
#define GCC_WATCH_FLAGS "--param=tsan-instrument-func-entry-exit=0"
#define CLANG_WATCH_FLAGS                                                                          \
    "-mllvm -tsan-instrument-func-entry-exit=0 -mllvm -tsan-instrument-read-before-write"

/* For the sim device, the code should be what a GPU's compiler makes: small loops are unrolled, but
 * nothing is vectorized, and no branch is removed by copying what follows it. */
#define SIMULATING_FLAGS "-DKB_SIMULATED -O3 -fno-optimize-sibling-calls"
#define GCC_SIMULATING_FLAGS                                                                       \
    "-gdwarf-5 -g1 -dA -fno-tree-vectorize -fno-thread-jumps -fno-tree-dominator-opts "            \
    "-fno-split-paths -fno-split-loops -fno-unswitch-loops -fno-peel-loops -fno-reorder-blocks "   \
    "-fno-tree-loop-distribute-patterns -fno-loop-unroll-and-jam -fno-loop-interchange "           \
    "-fno-predictive-commoning -fno-version-loops-for-strides -fno-ipa-cp -fno-ipa-icf "           \
    "-fno-partial-inlining "                                                                       \
    "-fno-crossjumping -fno-tree-tail-merge --param=max-completely-peeled-insns=600"
#define CLANG_SIMULATING_FLAGS "-fno-vectorize -fno-slp-vectorize -fsanitize-coverage=no-prune"

#define PREPROCESS_FLAGS "-E -U_FORTIFY_SOURCE -x c++ -"
#define BUILD_FLAGS "-pipe -shared -nodefaultlibs -Wl,-z,defs,-Bsymbolic"
#define PREPROCESSED_INPUT "-x c++-cpp-output -"
#define LIBRARIES "-lm -lc -lgcc"
#define CPP_LIBRARIES "-Wl,--as-needed -lstdc++ -lgcc_s " LIBRARIES

static struct {
    char *command; /* NULL until one is found. */
    char *version;
    bool is_clang;
    bool has_headers;
} toolchain;

static const kb_simulated_build *simulated; /* While a unit is compiled for the sim device. */

static bool is_simulated(const kb_unit *unit)
{
    return simulated && unit->is_watched;
}

static int try_compiler(const char *name, kb_error *err)
{
    kb_words command = {0};
    kb_command_split(&command, name);
    kb_command_add(&command, "--version");
    kb_buffer output = {0};
    int status = kb_command_output(&output, &command, err);
    kb_words_free(&command);
    if (status == KB_OK) {
        toolchain.command = kb_strdup(name);
        toolchain.version = kb_buffer_take(&output);
        toolchain.version[strcspn(toolchain.version, "\n")] = '\0';
        toolchain.is_clang = strstr(toolchain.version, "clang") != NULL;
    }
    kb_buffer_free(&output);
    return status;
}

static int find_compiler(kb_error *err)
{
    if (toolchain.command)
        return KB_OK;
    const char *chosen = getenv("CXX");
    if (chosen && *chosen) {
        if (try_compiler(chosen, err) == KB_OK)
            return KB_OK;
        return kb_fail(err, KB_ENOTFOUND,
                       "cannot run CXX=%s; name a C++ compiler, or unset it (%s)", chosen,
                       err->message);
    }
    /* Only a missing g++ leads to clang++. If a g++ that was killed did, workers could disagree. */
    int status = try_compiler("g++", err);
    if (status == KB_ENOTFOUND)
        status = try_compiler("clang++", err);
    if (status != KB_ENOTFOUND)
        return status;
    return kb_fail(
        err, KB_ENOTFOUND,
        "the cpu device needs g++ or clang++; install one (apt install g++), or set CXX");
}

int kb_cpu_find_compiler(kb_buffer *out, kb_error *err)
{
    int status = find_compiler(err);
    if (status == KB_OK)
        kb_buffer_puts(out, toolchain.version);
    return status;
}

/* The prelude has all that device code needs of these headers. */
#define EMPTY_HEADERS                                                                              \
    "builtin_types.h common_functions.h cuda.h cuda_device_runtime_api.h cuda_runtime.h "          \
    "cuda_runtime_api.h cuda_stdint.h device_atomic_functions.h device_double_functions.h "        \
    "device_functions.h device_launch_parameters.h device_types.h driver_functions.h "             \
    "driver_types.h host_defines.h library_types.h math_functions.h sm_20_atomic_functions.h "     \
    "sm_20_intrinsics.h sm_30_intrinsics.h sm_32_atomic_functions.h sm_32_intrinsics.h "           \
    "sm_35_atomic_functions.h sm_35_intrinsics.h sm_60_atomic_functions.h sm_61_intrinsics.h "     \
    "vector_functions.h vector_types.h"

/* Each <cuda/std/NAME> of these is the host's <NAME>. */
#define STANDARD_HEADERS                                                                           \
    "algorithm array cassert cfloat climits cmath complex cstddef cstdint cstdlib cstring "        \
    "functional initializer_list iterator numeric optional ratio tuple type_traits utility "       \
    "variant"

#define CUB_HEADERS "cub.cuh block/block_reduce.cuh block/block_scan.cuh warp/warp_reduce.cuh"

/* Writes a header for each name. It includes the host's header of that name if `is_standard`, and
 * then `text`. */
static int write_short_headers(const char *folder, const char *list, bool is_standard,
                               const char *text, kb_error *err)
{
    int status = KB_OK;
    kb_words names = {0};
    kb_command_split(&names, list);
    for (size_t i = 0; status == KB_OK && i < names.count; i++) {
        char *path = kb_format("%s%s", folder, names.items[i]);
        char *content =
            is_standard ? kb_format("#include <%s>\n%s", names.items[i], text) : kb_strdup(text);
        status = kb_compile_folder_write(path, kb_span_of(content), err);
        free(content);
        free(path);
    }
    kb_words_free(&names);
    return status;
}

static int write_device_headers(kb_error *err)
{
    int status = kb_compile_folder_open(err);
    if (status == KB_OK)
        status = kb_compile_folder_write_assets("", HEADER_ASSETS, err);
    if (status == KB_OK)
        status = write_short_headers("", EMPTY_HEADERS, false, "\n", err);
    if (status == KB_OK)
        status = write_short_headers("cub/", CUB_HEADERS, false, "#include <kb_cub.h>\n", err);
    if (status == KB_OK)
        status = write_short_headers("cuda/std/", STANDARD_HEADERS, true,
                                     "#include <kb_cuda_std.h>\n", err);
    toolchain.has_headers = status == KB_OK;
    return status;
}

/* Of nvcc's flags, these mean the same to the host's compiler. The others tune code for a GPU. */
static void add_task_flags(kb_words *command, const kb_words *flags)
{
    bool wants_value = false;
    KB_EACH (flag, *flags) {
        kb_span text = kb_span_of(*flag);
        bool is_macro = kb_span_starts(text, "-D") || kb_span_starts(text, "-U");
        if (wants_value || is_macro || kb_span_starts(text, "-std=") ||
            kb_span_starts(text, "--std="))
            kb_command_add(command, *flag);
        wants_value = is_macro && text.size == 2;
    }
}

static int start_command(kb_words *command, const kb_unit *unit, kb_error *err)
{
    int status = find_compiler(err);
    if (status == KB_OK && !toolchain.has_headers)
        status = write_device_headers(err);
    if (status != KB_OK)
        return status;
    kb_command_split(command, toolchain.command);
    kb_command_split(command, COMMON_FLAGS);
    kb_command_split(command, toolchain.is_clang ? CLANG_FLAGS : GCC_FLAGS);
    kb_command_split(command, unit->is_host ? HOST_FORM_FLAGS : LAUNCH_FORM_FLAGS);
    if (unit->is_watched) {
        kb_command_split(command, WATCH_FLAGS);
        kb_command_split(command, toolchain.is_clang ? CLANG_WATCH_FLAGS : GCC_WATCH_FLAGS);
    }
    if (simulated) {
        kb_command_add(command, "-DKB_HAS_TENSOR_CORES");
        kb_command_add_owned(command, kb_format("-DKB_SM_COUNT=%d", simulated->sm_count));
    }
    if (is_simulated(unit)) {
        kb_command_split(command, SIMULATING_FLAGS);
        kb_command_split(command,
                         toolchain.is_clang ? CLANG_SIMULATING_FLAGS : GCC_SIMULATING_FLAGS);
    } else {
        kb_command_add(command, CHECKING_FLAGS);
    }
    if (unit->flags)
        add_task_flags(command, unit->flags);
    return KB_OK;
}

static int run_preprocessor(kb_buffer *out, kb_buffer *log, const char *source, const kb_unit *unit,
                            kb_error *err)
{
    kb_words command = {0};
    int status = start_command(&command, unit, err);
    if (status == KB_OK)
        status = kb_compile_folder_write_all(PROJECT_HEADERS, unit->headers, err);
    if (status == KB_OK) {
        kb_command_add_path(&command, "-isystem", "");
        kb_command_add_path(&command, "-I", PROJECT_HEADERS);
        kb_command_split(&command, PREPROCESS_FLAGS);
        status = kb_compile_folder_run(out, log, &command, source, err);
    }
    kb_words_free(&command);
    return status;
}

static void add_object(kb_words *command, const char *option, const kb_file *source)
{
    char *object = kb_format("%s.o", source->name);
    kb_command_add_path(command, option, object);
    free(object);
}

static void add_objects(kb_words *command, const kb_unit *unit)
{
    if (unit->sources.count > 0)
        kb_command_split(command, "-x none -Wl,--gc-sections");
    KB_EACH (source, unit->sources)
        add_object(command, NULL, source);
}

static int make_edited_assembly(kb_buffer *out, kb_buffer *log, const char *preprocessed,
                                const kb_unit *unit, kb_error *err)
{
    kb_words command = {0};
    kb_buffer assembly = {0};
    int status = start_command(&command, unit, err);
    kb_command_split(&command, "-S -o - " PREPROCESSED_INPUT);
    if (status == KB_OK)
        status = kb_compile_folder_run(&assembly, log, &command, preprocessed, err);
    if (status == KB_OK)
        status = simulated->edit(out, kb_buffer_text(&assembly), simulated->payload, err);
    kb_buffer_free(&assembly);
    kb_words_free(&command);
    return status;
}

/* The text is the edited assembly of a simulated unit, and the preprocessed source of any other. */
static int link_module(kb_buffer *image, kb_buffer *log, const char *text, const kb_unit *unit,
                       bool with_cpp_library, kb_error *err)
{
    kb_words command = {0};
    int status = start_command(&command, unit, err);
    if (status != KB_OK)
        return status;
    kb_command_add_path(&command, "-o", OUTPUT_FILE);
    if (!unit->is_watched)
        kb_command_add(&command, "-s");
    kb_command_split(&command, BUILD_FLAGS);
    kb_command_split(&command, is_simulated(unit) ? "-g0 -x assembler -" : PREPROCESSED_INPUT);
    add_objects(&command, unit);
    kb_command_split(&command, with_cpp_library || unit->is_host ? CPP_LIBRARIES : LIBRARIES);
    status = kb_compile_folder_run(log, log, &command, text, err);
    kb_words_free(&command);
    return status == KB_OK ? kb_compile_folder_take(image, OUTPUT_FILE, err) : status;
}

static int run_compiler(kb_buffer *image, kb_buffer *log, const char *preprocessed,
                        const kb_unit *unit, bool with_cpp_library, kb_error *err)
{
    if (!is_simulated(unit))
        return link_module(image, log, preprocessed, unit, with_cpp_library, err);
    kb_buffer assembly = {0};
    int status = make_edited_assembly(&assembly, log, preprocessed, unit, err);
    if (status == KB_OK)
        status = link_module(image, log, assembly.data, unit, with_cpp_library, err);
    kb_buffer_free(&assembly);
    return status;
}

#define ENTRY_NAME "kb_entry_%zu"

/* What a static_assert in our headers says when it meets something that only a GPU can do. */
#define HEADER_REFUSAL "cannot run on the cpu device"

static char *complete_source(const kb_unit *unit)
{
    kb_buffer source = {0};
    kb_buffer_puts(&source, "#include <kb_prelude.h>\n#line 1 \"kernel.cu\"\n");
    kb_buffer_puts(&source, unit->text);
    kb_buffer_puts(&source, "\n\n#line 1 \"<launch>\"\n");
    for (size_t i = 0; !unit->is_host && i < unit->function_count; i++)
        kb_buffer_printf(&source,
                         "extern \"C\" void " ENTRY_NAME
                         "(void **kb_args) { kb_cpu::call(%s, kb_args); }\n",
                         i, unit->functions[i]);
    return kb_buffer_take(&source);
}

static int refuse(kb_buffer *log, const kb_buffer *reason, kb_error *err)
{
    const char *text = kb_buffer_text(reason);
    kb_buffer_puts(log, text);
    return kb_fail(err, KB_EUNSUPPORTED, "%.*s", (int)strcspn(text, "\n"), text);
}

/* After the preprocessor has failed: whether it had entered a header of the toolkit by then, or was
 * looking for one. */
static bool find_gpu_header(kb_buffer *reason, const char *output, const kb_buffer *messages)
{
    kb_translation translation;
    kb_translate(&translation, output, false);
    kb_buffer_puts(reason, kb_buffer_text(&translation.refusal));
    kb_translation_free(&translation);
    return reason->size > 0 || kb_translate_missing_header(reason, kb_buffer_text(messages));
}

static int preprocess(kb_buffer *out, kb_buffer *log, const kb_unit *unit, kb_error *err)
{
    char *source = complete_source(unit);
    kb_buffer messages = {0};
    kb_buffer reason = {0};
    int status = run_preprocessor(out, &messages, source, unit, err);
    if (status == KB_ECOMPILE && find_gpu_header(&reason, kb_buffer_text(out), &messages))
        status = refuse(log, &reason, err);
    else
        kb_buffer_puts(log, kb_buffer_text(&messages));
    kb_buffer_free(&reason);
    kb_buffer_free(&messages);
    free(source);
    return status;
}

/* The compiler's first error follows, since it says which part of a library is missing. */
static int refuse_feature(kb_buffer *log, const kb_translation *translation,
                          const kb_buffer *messages, kb_error *err)
{
    int status = refuse(log, &translation->possible_gpu_feature, err);
    kb_span rest = kb_span_of(kb_buffer_text(messages));
    for (kb_span line; strstr(log->data, KB_PART_OF_LIBRARY) && kb_span_next_line(&line, &rest);) {
        if (kb_span_find(line, "error: ")) {
            kb_buffer_printf(log, "%.*s\n", KB_SPAN_ARGS(line));
            break;
        }
    }
    return status;
}

static int build(kb_buffer *image, kb_buffer *log, kb_translation *translation, const kb_unit *unit,
                 kb_error *err)
{
    if (translation->refusal.size > 0)
        return refuse(log, &translation->refusal, err);
    kb_buffer_printf(&translation->text, "\nkb_cpu_link kb_link = kb_cpu::make_link(%s);\n",
                     translation->uses_dynamic_shared ? "kb_dynamic_shared" : "nullptr");

    kb_buffer messages = {0};
    int status = run_compiler(image, &messages, kb_buffer_text(&translation->text), unit,
                              translation->uses_cpp_library, err);
    if (status == KB_ECOMPILE && strstr(kb_buffer_text(&messages), HEADER_REFUSAL))
        status = refuse(log, &messages, err);
    else if (status == KB_ECOMPILE && translation->possible_gpu_feature.size > 0)
        status = refuse_feature(log, translation, &messages, err);
    else
        kb_buffer_puts(log, kb_buffer_text(&messages));
    if (status == KB_ECOMPILE && strstr(kb_buffer_text(&messages), "undefined reference"))
        kb_buffer_puts(log, "the cpu device links no 'libs', and a file only if the task's "
                            "'sources' names it\n");
    kb_buffer_free(&messages);
    return status;
}

static int compile_object(kb_buffer *log, const char *language, const char *text,
                          const kb_file *source, const kb_unit *unit, kb_error *err)
{
    kb_words command = {0};
    int status = start_command(&command, unit, err);
    if (status != KB_OK)
        return status;
    kb_command_add_path(&command, "-I", PROJECT_HEADERS);
    add_object(&command, "-o", source);
    kb_command_split(&command, "-c " KB_SOURCE_FLAGS(" "));
    kb_command_split(&command, language);
    status = kb_compile_folder_run(log, log, &command, text, err);
    kb_words_free(&command);
    return status;
}

static bool mentions_cuda(const kb_file *source, const kb_unit *unit)
{
    bool is_mentioned = kb_has_device_code(source->name) || strstr(source->data, "cuda");
    for (size_t i = 0; unit->headers && i < unit->headers->count; i++) {
        const kb_file *header = &unit->headers->items[i];
        is_mentioned |= strstr(source->data, header->name) && strstr(header->data, "cuda");
    }
    return is_mentioned;
}

/* Compiles one of the task's `sources`, and notes in *linked what the linked module will need. */
static int compile_source(kb_translation *linked, kb_buffer *log, const kb_file *source,
                          const kb_unit *unit, kb_error *err)
{
    kb_unit part = *unit;
    part.text = source->data;
    part.is_host = true;
    linked->uses_cpp_library = true;
    if (kb_is_plain_c(source))
        return compile_object(log, "-std=gnu17 -x c -", source->data, source, &part, err);
    if (!mentions_cuda(source, unit))
        return compile_object(log, "-x c++ -", source->data, source, &part, err);

    kb_buffer preprocessed = {0};
    kb_translation translation = {0};
    int status = preprocess(&preprocessed, log, &part, err);
    if (status == KB_OK)
        kb_translate(&translation, kb_buffer_text(&preprocessed), is_simulated(unit));
    if (translation.refusal.size > 0)
        status = refuse(log, &translation.refusal, err);
    if (status == KB_OK)
        status = compile_object(log, "-x c++-cpp-output -", kb_buffer_text(&translation.text),
                                source, &part, err);
    if (status == KB_ECOMPILE && translation.possible_gpu_feature.size > 0) {
        kb_buffer_truncate(log, 0);
        status = refuse(log, &translation.possible_gpu_feature, err);
    }
    linked->uses_dynamic_shared |= translation.uses_dynamic_shared;
    kb_translation_free(&translation);
    kb_buffer_free(&preprocessed);
    return status;
}

int kb_cpu_compile(kb_binary *out, kb_buffer *log, const kb_unit *unit, kb_error *err)
{
    *out = (kb_binary){.is_host = unit->is_host};
    kb_buffer preprocessed = {0};
    kb_translation translation = {0};
    int status = preprocess(&preprocessed, log, unit, err);
    if (status == KB_OK)
        kb_translate(&translation, kb_buffer_text(&preprocessed), is_simulated(unit));
    KB_EACH (source, unit->sources) {
        if (status == KB_OK)
            status = compile_source(&translation, log, source, unit, err);
    }
    if (status == KB_OK)
        status = build(&out->image, log, &translation, unit, err);
    for (size_t i = 0; status == KB_OK && i < unit->function_count; i++) {
        char *symbol = unit->is_host ? kb_strdup(unit->functions[i]) : kb_format(ENTRY_NAME, i);
        KB_PUSH(out->functions, (kb_function){symbol, -1, -1, -1, .local_bytes = 0});
    }
    kb_translation_free(&translation);
    kb_buffer_free(&preprocessed);
    return status;
}

int kb_cpu_compile_simulated(kb_binary *out, kb_buffer *log, const kb_unit *unit,
                             const kb_simulated_build *build_options, kb_error *err)
{
    simulated = build_options;
    int status = kb_cpu_compile(out, log, unit, err);
    simulated = NULL;
    return status;
}
