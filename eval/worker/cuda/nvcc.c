#include "eval/worker/cuda/nvcc.h"

#include <string.h>

#include "base/file.h"
#include "eval/protocol/programs.h"
#include "eval/worker/compile/compile_folder.h"
#include "eval/worker/compile/compilers.h"
#include "eval/worker/cuda/device_code.h"
#include "eval/worker/cuda/messages.h"
#include "eval/worker/cuda/toolkit.h"
#include "spec/cpp/tokens.h"
#include "spec/kernel/source.h"

#define SOURCE "unit.cu"
#define CPP_SOURCE "unit.cpp"
#define PTX "unit.ptx"
#define CUBIN "unit.cubin"
#define PRODUCT "module"
#define HEADERS "project"

#define COMMON_FLAGS "-w --expt-relaxed-constexpr --extended-lambda"

/* Unique symbols are off because they keep a module's variables alive after it is unloaded. */
#define HOST_FLAGS "-O2 -lineinfo -Xptxas=-v -Xcompiler=-fPIC,-fno-gnu-unique"

/* The CUDA runtime is linked as a shared library, so that it starts only once. With "-z defs",
 * using a library that the task does not name is a link error. */
#define LINK_FLAGS "-shared -cudart=shared -Xlinker=-z,defs,-Bsymbolic,--as-needed,--gc-sections,-s"

/* These are the parts of NVRTC's prelude that nvcc gives only to a file that asks for them. */
#define PRELUDE                                                                                    \
    "#include <assert.h>\n#include <float.h>\n#include <limits.h>\n#include <math.h>\n"            \
    "#include <stdint.h>\n#include <stdio.h>\n"

/* nvcc includes these in a CUDA file by itself. They decide which overload `abs` means. */
#define CPP_PRELUDE "#include <cuda_runtime.h>\n#include <math.h>\n#include <stdlib.h>\n"

#define ADDRESS_NAME "kb_address_of_function_"
#define STATIC_PREFIX "__nv_static_"

typedef struct {
    const kb_unit *unit;
    const char *nvcc;
    kb_buffer raw_log;
    kb_words objects; /* The paths of the task's `sources`, compiled. */
} compilation;

/* How many words of a task's flags, from this one on, concern the host or the target. */
static size_t count_for_host(const char *flag)
{
    static const char *const with_value[] = {
        "Xcompiler", "compiler-options", "Xlinker", "gencode", "arch", "ccbin", "L"};
    static const char *const alone[] = {"O", "expt-", "extended-lambda", "Wno-", "Wall"};
    kb_span name = kb_span_of(flag + strspn(flag, "-"));
    for (size_t i = 0; i < KB_COUNT(with_value); i++) {
        if (kb_span_starts(name, with_value[i]))
            return kb_span_is(name, with_value[i]) ? 2 : 1;
    }
    for (size_t i = 0; i < KB_COUNT(alone); i++) {
        if (kb_span_starts(name, alone[i]))
            return 1;
    }
    return 0;
}

void kb_cuda_add_device_flags(kb_words *command, const kb_unit *unit)
{
    if (!kb_flags_have(unit->flags, "std"))
        kb_command_add(command, "--std=c++17");
    for (size_t i = 0; unit->flags && i < unit->flags->count;) {
        size_t skipped = count_for_host(unit->flags->items[i]);
        if (skipped == 0)
            kb_command_add(command, unit->flags->items[i]);
        i += KB_MAX(skipped, 1);
    }
}

void kb_cuda_stamp_host_compiler(kb_buffer *out)
{
    char *nvcc = kb_cuda_toolkit_nvcc();
    char *gcc = kb_program_find("gcc");
    kb_program_stamp(out, nvcc);
    kb_program_stamp(out, gcc);
    free(gcc);
    free(nvcc);
}

/* The runner must find the toolkit's libraries whatever the loader's path says. */
static void add_library_folders(kb_words *command, const char *nvcc)
{
    static const char *const names[] = {"../lib64", "../lib"};
    char *programs = kb_path_folder(nvcc);
    for (size_t i = 0; i < KB_COUNT(names); i++) {
        kb_command_add_owned(command, kb_format("-L%s/%s", programs, names[i]));
        kb_command_add_owned(command, kb_format("-Xlinker=-rpath=%s/%s", programs, names[i]));
        char *driver = kb_format("%s/%s/stubs/libcuda.so", programs, names[i]);
        if (kb_path_exists(driver)) {
            kb_command_add_owned(command, kb_format("-L%s/%s/stubs", programs, names[i]));
            kb_command_add(command, "-lcuda");
        }
        free(driver);
    }
    free(programs);
}

static kb_words start_command(const compilation *self, const char *flags)
{
    const kb_unit *unit = self->unit;
    kb_words command = {0};
    kb_command_add(&command, self->nvcc);
    kb_command_split(&command, COMMON_FLAGS);
    kb_command_split(&command, flags);
    if (kb_unit_links_device_code(unit))
        kb_command_add(&command, "-rdc=true");
    kb_command_add_path(&command, "-I", HEADERS);
    const char *version = unit->arch + strcspn(unit->arch, "0123456789");
    if (!unit->is_host) {
        kb_command_add_owned(&command, kb_format("-arch=sm_%s", version));
        kb_cuda_add_device_flags(&command, unit);
        return command;
    }
    kb_command_split(&command, HOST_FLAGS);
    if (!kb_flags_have(unit->flags, "std"))
        kb_command_add(&command, "-std=c++17");
    kb_command_add_owned(&command, kb_format("-gencode=arch=compute_%s,code=[sm_%s,compute_%s]",
                                             version, version, version));
    kb_command_add_all(&command, unit->flags);
    return command;
}

/* Frees the command. */
static int run(compilation *self, kb_words *command, kb_error *err)
{
    int status = kb_compile_folder_run(&self->raw_log, &self->raw_log, command, "", err);
    kb_words_free(command);
    return status;
}

static int convert(compilation *self, const char *flags, const char *from, const char *to,
                   kb_error *err)
{
    kb_words command = start_command(self, flags);
    kb_command_add_path(&command, "-o", to);
    kb_command_add_path(&command, NULL, from);
    return run(self, &command, err);
}

static int compile_source(compilation *self, const kb_file *source, kb_error *err)
{
    bool is_host = self->unit->is_host;
    char *object = kb_format("%s.%s", source->name, is_host ? "o" : "cubin");
    int status = kb_compile_folder_write(source->name, kb_span_of(source->data), err);
    if (status == KB_OK)
        status = convert(self, is_host ? "-c -Xcompiler=" KB_SOURCE_FLAGS(",") : "-cubin",
                         source->name, object, err);
    kb_command_add_path(&self->objects, NULL, object);
    free(object);
    return status;
}

static int prepare(compilation *self, kb_error *err)
{
    const kb_unit *unit = self->unit;
    int status = kb_compile_folder_open(err);
    if (status == KB_OK)
        status = kb_compile_folder_write_all(HEADERS, unit->headers, err);
    KB_EACH (source, unit->sources) {
        if (status == KB_OK && (unit->is_host || kb_has_device_code(source->name)))
            status = compile_source(self, source, err);
    }
    if (status == KB_OK) /* Their kernels are not to be listed as the unit's. */
        kb_buffer_truncate(&self->raw_log, 0);
    return status;
}

/* In code that is to be linked, nvcc puts "__nv_static_N_", N characters and "_" before a static
 * name. The runner and the user know it by its plain name, so this takes the prefix away again. */
static char *with_plain_statics(const char *text)
{
    kb_source_editor editor = {.uncopied = text};
    for (const char *found; (found = strstr(editor.uncopied, STATIC_PREFIX));) {
        char *end;
        size_t length = strtoul(found + strlen(STATIC_PREFIX), &end, 10);
        kb_source_replace(&editor, kb_span_between(found, end + strnlen(end, length + 2)), "");
    }
    return kb_source_finish(&editor);
}

/* nvcc tells the language of the source by the ending of its name. */
static int build_library(compilation *self, const char *name, const char *prelude, kb_error *err)
{
    const kb_unit *unit = self->unit;
    char *text = kb_format("%s%s", prelude, unit->text);
    int status = kb_compile_folder_write(name, kb_span_of(text), err);
    free(text);
    if (status != KB_OK)
        return status;
    kb_words command = start_command(self, LINK_FLAGS);
    kb_command_add_path(&command, "-o", PRODUCT);
    kb_command_add_path(&command, NULL, name);
    kb_command_add_all(&command, &self->objects);
    kb_command_add_all(&command, unit->libs);
    add_library_folders(&command, self->nvcc);
    return run(self, &command, err);
}

/* If the source fails as plain C++, it is compiled as CUDA, whose errors are the ones to show. */
static bool build_as_plain_cpp(compilation *self)
{
    kb_error ignored;
    bool is_built = !kb_unit_may_have_device_code(self->unit) &&
                    build_library(self, CPP_SOURCE, CPP_PRELUDE, &ignored) == KB_OK;
    kb_buffer_truncate(&self->raw_log, 0);
    return is_built;
}

static int compile_host_form(kb_binary *out, compilation *self, kb_error *err)
{
    const kb_unit *unit = self->unit;
    out->is_host = true;
    int status = build_as_plain_cpp(self) ? KB_OK : build_library(self, SOURCE, "", err);
    if (status != KB_OK)
        return status;
    char *log = with_plain_statics(kb_buffer_text(&self->raw_log));
    kb_cuda_list_kernels(&out->kernels, log);
    free(log);
    kb_host_kernels_finish(out, unit->functions, unit->function_count);
    return kb_compile_folder_take(&out->image, PRODUCT, err);
}

/* A variable holds the address of each function. That instantiates a template, and the variable's
 * line in the PTX then gives the function's symbol. */
static int write_launch_form(const kb_unit *unit, kb_error *err)
{
    char *marked = kb_source_marked_for_device(unit->text);
    kb_buffer text = {0};
    kb_buffer_printf(&text, PRELUDE "%s\n", marked);
    for (size_t i = 0; i < unit->function_count; i++)
        kb_buffer_printf(&text, "__device__ auto " ADDRESS_NAME "%zu = &%s;\n", i,
                         unit->functions[i]);
    int status = kb_compile_folder_write(SOURCE, kb_span_of(text.data), err);
    kb_buffer_free(&text);
    free(marked);
    return status;
}

/* Moves the variables of write_launch_form() out of the PTX, and into the binary's functions. */
static void take_symbols(kb_binary *out, const char *ptx, size_t count)
{
    kb_buffer kept = {0};
    for (size_t i = 0; i < count; i++)
        KB_PUSH(out->functions, (kb_function){0});
    kb_span rest = kb_span_of(ptx);
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        const char *name = kb_span_find(line, " " ADDRESS_NAME);
        const char *equals = kb_span_find(line, "= ");
        size_t index = name && equals ? strtoul(name + sizeof ADDRESS_NAME, NULL, 10) : count;
        if (index < count && !out->functions.items[index].symbol)
            out->functions.items[index].symbol = kb_memdup(equals + 2, strcspn(equals + 2, ";\n"));
        else
            kb_buffer_printf(&kept, "%.*s\n", KB_SPAN_ARGS(line));
    }
    out->ptx = kb_buffer_take(&kept);
}

static int make_ptx(kb_binary *out, compilation *self, kb_error *err)
{
    kb_buffer ptx = {0};
    int status = write_launch_form(self->unit, err);
    if (status == KB_OK)
        status = convert(self, "-ptx", SOURCE, PTX, err);
    if (status == KB_OK)
        status = kb_compile_folder_take(&ptx, PTX, err);
    char *plain = with_plain_statics(kb_buffer_text(&ptx));
    take_symbols(out, plain, self->unit->function_count);
    free(plain);
    kb_buffer_free(&ptx);
    KB_EACH (function, out->functions) {
        if (status == KB_OK && !function->symbol)
            status = kb_fail(err, KB_ECOMPILE, "a launch names no __global__ function");
    }
    return status == KB_OK ? kb_compile_folder_write(PTX, kb_span_of(out->ptx), err) : status;
}

static int link_device_code(compilation *self, kb_error *err)
{
    kb_words command = start_command(self, "-dlink -cubin");
    kb_command_add_path(&command, "-o", PRODUCT);
    kb_command_add_path(&command, NULL, CUBIN);
    kb_command_add_all(&command, &self->objects);
    return run(self, &command, err);
}

static int compile_launch_form(kb_binary *out, compilation *self, kb_error *err)
{
    bool links = self->objects.count > 0;
    int status = make_ptx(out, self, err);
    if (status == KB_OK)
        status = convert(self, "-cubin -Xptxas=-v", PTX, links ? CUBIN : PRODUCT, err);
    if (status == KB_OK && links)
        status = link_device_code(self, err);
    if (status != KB_OK)
        return status;
    out->compiler_warning = kb_strdup("it needs nvcc, which takes longer to compile than NVRTC");
    KB_EACH (function, out->functions)
        kb_cuda_read_resources(function, function->symbol, kb_buffer_text(&self->raw_log));
    return kb_compile_folder_take(&out->image, PRODUCT, err);
}

#define GET_NVCC "install the CUDA toolkit, set CUDA_HOME to where it is, or "

int kb_nvcc_compile(kb_binary *out, kb_buffer *log, const kb_unit *unit, kb_error *err)
{
    char *nvcc = kb_cuda_toolkit_nvcc();
    if (!nvcc && unit->is_host)
        return kb_fail(err, KB_EUNSUPPORTED,
                       "a file with a host function needs nvcc; " GET_NVCC
                       "give the file a '//@ launch' line");
    if (!nvcc)
        return kb_fail(err, KB_EUNSUPPORTED,
                       "a task with 'sources' needs nvcc; " GET_NVCC
                       "include those files in the kernel");
    compilation self = {.unit = unit, .nvcc = nvcc};
    int status = prepare(&self, err);
    if (status == KB_OK)
        status = unit->is_host ? compile_host_form(out, &self, err)
                               : compile_launch_form(out, &self, err);
    const char *text = kb_buffer_text(&self.raw_log);
    kb_cuda_add_messages(log, text);
    if (status == KB_ECOMPILE &&
        (strcasestr(text, "undefined reference") || strstr(text, "Unresolved extern")))
        kb_buffer_puts(log, KB_HOW_TO_LINK);
    kb_words_free(&self.objects);
    kb_buffer_free(&self.raw_log);
    free(nvcc);
    return status;
}
