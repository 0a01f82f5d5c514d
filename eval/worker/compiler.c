/* The requests that a worker answers as a compiler. It opens no device. */
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "eval/protocol/binary.h"
#include "eval/protocol/programs.h"
#include "eval/protocol/python_description.h"
#include "eval/worker/compile/compile_folder.h"
#include "eval/worker/python/interpreter.h"
#include "eval/worker/requests.h"
#include "eval/worker/sandbox/sandbox.h"

#define IMAGE_FILE "image.bin" /* In the work folder. */

#define MOST_IMAGE_BYTES ((size_t)256 << 20)

enum {
    KEPT_HEAP_BYTES = 256 << 20,
    LARGEST_HEAP_BLOCK = 32 << 20,
    NICENESS = 5,
};

static const kb_backend *compiler;

/* NVRTC and hipRTC run in this process. By default, malloc would return their memory to the system
 * after each unit, and the next unit would pay to fault it in again. */
static void keep_heap(void)
{
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
    mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK);
}

static void add_host_stamp(cJSON *head, const kb_backend *backend)
{
    kb_buffer stamp = {0};
    if (backend->stamp_host_compiler)
        backend->stamp_host_compiler(&stamp);
    kb_json_add_string(head, "host_stamp", kb_buffer_text(&stamp));
    kb_buffer_free(&stamp);
}

int kb_compiler_hello(kb_frame *reply, const kb_backend *backend, kb_error *err)
{
    keep_heap();
    /* Compilers yield to runners, since a GPU idles while its runner waits for a core. */
    if (backend != &kb_backend_cpu && backend != &kb_backend_sim)
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    kb_buffer name = {0};
    int status = backend->find_compiler(&name, err);
    kb_json_add_string(reply->head, "compiler", kb_buffer_text(&name));
    kb_buffer_free(&name);
    add_host_stamp(reply->head, backend);
    compiler = status == KB_OK ? backend : NULL;
    return status;
}

static kb_words read_words(const cJSON *request, const char *name)
{
    kb_words words = {0};
    const cJSON *list = kb_json_get(request, name);
    const cJSON *word;
    cJSON_ArrayForEach (word, list)
        kb_command_add(&words, cJSON_IsString(word) ? word->valuestring : "");
    return words;
}

static kb_files read_files(const cJSON *request, const char *name)
{
    kb_files files = {0};
    const cJSON *list = kb_json_get(request, name);
    const cJSON *file;
    cJSON_ArrayForEach (file, list) {
        if (file->string && cJSON_IsString(file))
            kb_files_add(&files, file->string, kb_span_of(file->valuestring));
    }
    return files;
}

static int compile(kb_frame *reply, const kb_unit *unit, kb_error *err)
{
    kb_binary binary = {0};
    kb_buffer log = {0};
    int status = compiler->compile(&binary, &log, unit, err);
    if (status == KB_OK) {
        kb_binary_to_json(reply->head, &binary);
        kb_json_add_string(reply->head, "ptx", binary.ptx);
        kb_json_add_string(reply->head, "remark", binary.compiler_warning);
        kb_buffer_add(&reply->blob, binary.image.data, binary.image.size);
    } else {
        kb_json_add_string(reply->head, "log", kb_buffer_text(&log));
    }
    kb_buffer_free(&log);
    kb_binary_free(&binary);
    return status;
}

static int handle_compile(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    if (!compiler)
        return kb_fail(err, KB_EVENDOR, "this worker is not a compiler");
    kb_words functions = read_words(request->head, "functions");
    kb_words flags = read_words(request->head, "flags");
    kb_words libs = read_words(request->head, "libs");
    kb_files headers = read_files(request->head, "headers");
    kb_unit unit = {
        .text = kb_buffer_text(&request->blob),
        .arch = kb_json_string(request->head, "arch"),
        .functions = (const char *const *)functions.items,
        .function_count = functions.count,
        .is_host = kb_json_bool(request->head, "is_host"),
        .is_watched = kb_json_bool(request->head, "is_watched"),
        .includes = kb_json_string(request->head, "includes"),
        .headers = &headers,
        .flags = &flags,
        .libs = &libs,
        .sources = read_files(request->head, "sources"),
    };
    int status = compile(reply, &unit, err);
    kb_files_free(&unit.sources);
    kb_files_free(&headers);
    kb_words_free(&libs);
    kb_words_free(&flags);
    kb_words_free(&functions);
    return status;
}

/* Adds the field unless the tool is missing, fails, or prints no line with `sign` in it. */
static bool add_listing(cJSON *object, const char *field, const char *tool, const char *option,
                        const char *sign)
{
    char *program = kb_program_find(tool);
    kb_run run = {.argv = (const char *[]){program, option, IMAGE_FILE, NULL}};
    kb_run_output result = {0};
    kb_error ignored;
    bool is_there = program && kb_process_run(&result, &run, &ignored) == KB_OK &&
                    result.wait_status == 0 &&
                    kb_span_find(kb_span_of(kb_buffer_text(&result.output)), sign);
    if (is_there)
        kb_json_add_string(object, field, kb_buffer_text(&result.output));
    kb_run_output_free(&result);
    free(program);
    return is_there;
}

static int disassemble_with_nvidia_tools(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    kb_span image = {kb_buffer_text(&request->blob), request->blob.size};
    if (kb_file_write(IMAGE_FILE, image, err) != KB_OK)
        return KB_EIO;
    /* nvdisasm's listing is the easier to read, but it takes only a bare cubin. */
    if (!add_listing(reply->head, "sass", "nvdisasm", "--print-code", ".text"))
        add_listing(reply->head, "sass", "cuobjdump", "--dump-sass", "Function");
    add_listing(reply->head, "ptx", "cuobjdump", "--dump-ptx", ".entry");
    unlink(IMAGE_FILE);
    return KB_OK;
}

static int handle_disassemble(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    if (!compiler || !compiler->disassemble)
        return disassemble_with_nvidia_tools(reply, request, err);
    kb_buffer listing = {0};
    compiler->disassemble(&listing, (kb_span){request->blob.data, request->blob.size});
    kb_json_add_string(reply->head, "assembly", kb_buffer_text(&listing));
    kb_buffer_free(&listing);
    return KB_OK;
}

static int32_t amount(const cJSON *made, const char *name)
{
    return kb_json_get(made, name) ? (int32_t)kb_json_integer(made, name) : -1;
}

static kb_function function_from(const cJSON *resources, const char *name)
{
    return (kb_function){
        .symbol = kb_strdup(name),
        .registers = amount(resources, "registers"),
        .shared_bytes = amount(resources, "shared_bytes"),
        .spill_bytes = amount(resources, "spill_bytes"),
    };
}

/* The first function stands for the whole file, and Triton's kernels follow. */
static void add_binary(cJSON *reply, const cJSON *made)
{
    kb_binary binary = {.is_host = true};
    KB_PUSH(binary.functions, function_from(made, ""));
    const cJSON *kernel;
    cJSON_ArrayForEach (kernel, kb_json_get(made, "kernels"))
        KB_PUSH(binary.functions, function_from(kernel, kernel->string ? kernel->string : ""));
    kb_binary_to_json(reply, &binary);
    kb_json_add_string(reply, "ptx", kb_json_string(made, "ptx"));
    kb_json_add_string(reply, "remark", kb_json_string(made, "remark"));
    kb_binary_free(&binary);
}

static int handle_compile_python(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    const cJSON *file = kb_json_get(request->head, "file");
    cJSON *made = NULL;
    int status = kb_interpreter_call(NULL, "prepare_to_compile", NULL, err);
    if (status == KB_OK)
        status = kb_interpreter_call_in_child(&made, "compile_file", cJSON_Duplicate(file, true),
                                              kb_sandbox_tighten, err);
    if (status == KB_OK)
        status = kb_file_read(&reply->blob, KB_PYTHON_IMAGE, MOST_IMAGE_BYTES, err);
    if (status == KB_OK)
        add_binary(reply->head, made);
    unlink(KB_PYTHON_IMAGE);
    cJSON_Delete(made);
    return status;
}

static int handle_draft_python(kb_frame *reply, const kb_frame *request, kb_error *err)
{
    cJSON *made;
    int status = kb_interpreter_call_in_child(&made, "draft", cJSON_Duplicate(request->head, true),
                                              kb_sandbox_tighten, err);
    kb_json_add_string(reply->head, "task", kb_json_string(made, "task"));
    cJSON_Delete(made);
    return status;
}

const kb_request_handler kb_compiler_requests[] = {
    {"compile", handle_compile},
    {"compile-python", handle_compile_python},
    {"draft-python", handle_draft_python},
    {"disassemble", handle_disassemble},
    {0},
};
