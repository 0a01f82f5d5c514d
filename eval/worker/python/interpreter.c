#include "eval/worker/python/interpreter.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#include "base/assets.h"
#include "base/file.h"
#include "base/process.h"
#include "eval/protocol/protocol.h"

#define PACKAGE_ASSETS "eval/worker/python/kbench_worker/"
#define PACKAGE_FOLDER "python/kbench_worker"
#define FIND_PACKAGE                                                                               \
    "import os, sys; sys.dont_write_bytecode = True; sys.path.append(os.path.abspath('python'))"

enum {
    MOST_DESCRIPTORS = 256, /* More than a compiling worker has open. */
};

/* All but one are of the stable ABI, so that one build serves every version. */
static struct {
    wchar_t *(*decode)(const char *text, size_t *size);
    void (*set_program_name)(const wchar_t *name);
    void (*initialize)(int handles_signals);
    int (*run)(const char *code);
    void *(*import)(const char *name);
    void *(*call)(void *object, const char *method, const char *format, ...);
    const char *(*text_of_bytes)(void *bytes);
    void (*release)(void *object);
    void (*print_error)(int keeps_it);
    void (*before_fork)(void);
    void (*after_fork_in_parent)(void);
    void (*after_fork_in_child)(void);
    void *none;
} python;

static void *entry_module;

static int bind_library(const char *path, kb_error *err)
{
    const struct {
        const char *name;
        void *field;
    } symbols[] = {
        {"Py_DecodeLocale", &python.decode},
        {"Py_SetProgramName", &python.set_program_name},
        {"Py_InitializeEx", &python.initialize},
        {"PyRun_SimpleString", &python.run},
        {"PyImport_ImportModule", &python.import},
        {"PyObject_CallMethod", &python.call},
        {"PyBytes_AsString", &python.text_of_bytes},
        {"Py_DecRef", &python.release},
        {"PyErr_PrintEx", &python.print_error},
        {"PyOS_BeforeFork", &python.before_fork},
        {"PyOS_AfterFork_Parent", &python.after_fork_in_parent},
        {"PyOS_AfterFork_Child", &python.after_fork_in_child},
        {"_Py_NoneStruct", &python.none},
    };
    /* Extension modules expect to find the interpreter's symbols in the program. */
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        return kb_fail(err, KB_EVENDOR, "cannot load Python: %s", dlerror());
    for (size_t i = 0; i < KB_COUNT(symbols); i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return kb_fail(err, KB_EVENDOR, "cannot use Python: %s", dlerror());
        memcpy(symbols[i].field, &address, sizeof address);
    }
    return KB_OK;
}

static int write_package(kb_error *err)
{
    int status = kb_folder_make(PACKAGE_FOLDER, err);
    const kb_asset *asset = NULL;
    while (status == KB_OK && (asset = kb_asset_next(asset, PACKAGE_ASSETS))) {
        char *path = kb_path_join(PACKAGE_FOLDER, kb_path_name(asset->path));
        status = kb_file_write(path, (kb_span){asset->data, asset->size}, err);
        free(path);
    }
    return status;
}

/* The parent put Python's RPATH in front of LD_LIBRARY_PATH, for the loader to read when this
 * worker started. It is taken out again, so that a compiler that we start does not load Python's
 * libraries. */
static void restore_library_path(const char *rpath)
{
    const char *value = getenv("LD_LIBRARY_PATH");
    if (!*rpath || !value || !kb_span_starts(kb_span_of(value), rpath))
        return;
    const char *rest = value + strlen(rpath);
    if (*rest == ':')
        setenv("LD_LIBRARY_PATH", rest + 1, true);
    else
        unsetenv("LD_LIBRARY_PATH");
}

int kb_interpreter_load(const cJSON *description, kb_error *err)
{
    if (write_package(err) != KB_OK || bind_library(kb_json_string(description, "library"), err))
        return KB_EVENDOR;
    restore_library_path(kb_json_string(description, "rpath"));
    setenv("LC_CTYPE", "C.UTF-8", 1);
    /* From its program's path, Python finds the virtual environment. */
    python.set_program_name(python.decode(kb_json_string(description, "executable"), NULL));
    python.initialize(0);
    if (python.run(kb_asset_find("eval/worker/python/renames.py")->data) == 0 &&
        python.run(FIND_PACKAGE) == 0)
        entry_module = python.import("kbench_worker.entry");
    if (!entry_module) {
        python.print_error(0);
        return kb_fail(err, KB_ECRASH, "cannot start Python");
    }
    return kb_interpreter_call(NULL, "preload", cJSON_Duplicate(description, true), err);
}

int kb_interpreter_start(const cJSON *description, const char *kind, bool runs, kb_error *err)
{
    /* A forked worker has Python already, but cannot read the fork server's copy of the package. */
    int status = entry_module ? write_package(err) : kb_interpreter_load(description, err);
    if (status != KB_OK)
        return status == KB_EIO ? KB_EVENDOR : status;
    cJSON *request = cJSON_CreateObject();
    kb_json_add_string(request, "kind", kind);
    cJSON_AddBoolToObject(request, "runs", runs);
    return kb_interpreter_call(NULL, "start", request, err);
}

pid_t kb_interpreter_fork(void)
{
    python.before_fork();
    pid_t child = fork();
    int failure = errno;
    if (child != 0)
        python.after_fork_in_parent();
    errno = failure;
    return child;
}

void kb_interpreter_continue_in_child(void)
{
    python.after_fork_in_child();
}

bool kb_interpreter_is_started(void)
{
    return entry_module != NULL;
}

/* Gives the reply's status, and passes the reply to *out or deletes it. */
static int check_reply(cJSON **out, cJSON *reply, kb_error *err)
{
    int status = (int)kb_json_integer(reply, "error");
    if (status != KB_OK)
        kb_error_set(err, status, "%s", kb_json_string(reply, "message"));
    if (out)
        *out = reply;
    else
        cJSON_Delete(reply);
    return status;
}

static cJSON *failure(int code, const char *message)
{
    cJSON *reply = cJSON_CreateObject();
    kb_json_add_integer(reply, "error", code);
    kb_json_add_string(reply, "message", message);
    return reply;
}

static cJSON *ask(const char *function, const cJSON *request)
{
    if (!entry_module)
        return failure(KB_EVENDOR, "this worker was started without Python");
    char *text = request ? cJSON_PrintUnformatted(request) : NULL;
    void *answer = python.call(entry_module, function, "y", text ? text : "");
    free(text);
    bool is_none = answer == python.none;
    const char *json = answer && !is_none ? python.text_of_bytes(answer) : NULL;
    cJSON *reply = json ? cJSON_Parse(json) : NULL;
    python.release(answer);
    return reply || is_none ? reply : failure(KB_ECRASH, "it broke the worker's Python");
}

int kb_interpreter_call(cJSON **out, const char *function, cJSON *request, kb_error *err)
{
    cJSON *reply = ask(function, request);
    cJSON_Delete(request);
    return check_reply(out, reply, err);
}

/* The child closes the worker's descriptors first, so that a file's code cannot forge a reply to
 * the parent. */
static _Noreturn void answer_as_child(int descriptor, const char *function, const cJSON *request)
{
    for (int other = STDERR_FILENO + 1; other < MOST_DESCRIPTORS; other++) {
        if (other != descriptor)
            close(other);
    }
    python.after_fork_in_child();
    kb_error err;
    cJSON *reply = ask(function, request);
    kb_stream stream = {.descriptor = descriptor};
    _exit(kb_frame_write(&stream, reply, (kb_span){0}, &err) == KB_OK ? 0 : 1);
}

static cJSON *read_from_child(pid_t child, int descriptor)
{
    kb_frame frame = {0};
    kb_error err;
    int status = kb_frame_read(&frame, &(kb_stream){.descriptor = descriptor}, &err);
    int wait_status = 0;
    waitpid(child, &wait_status, 0);
    kb_buffer_free(&frame.blob);
    if (status == KB_OK)
        return frame.head;
    cJSON_Delete(frame.head);
    kb_error_set(&err, KB_ECRASH, "Python ended with %s", kb_process_describe(wait_status).text);
    return failure(err.code, err.message);
}

static cJSON *ask_in_child(const char *function, const cJSON *request, void (*confine)(void))
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return failure(KB_EIO, strerror(errno));
    pid_t child = kb_interpreter_fork();
    if (child == 0) {
        confine();
        answer_as_child(ends[1], function, request);
    }
    kb_label refusal = kb_label_format("cannot fork: %s", strerror(errno));
    close(ends[1]);
    cJSON *reply = child < 0 ? failure(KB_EIO, refusal.text) : read_from_child(child, ends[0]);
    close(ends[0]);
    return reply;
}

int kb_interpreter_call_in_child(cJSON **out, const char *function, cJSON *request,
                                 void (*confine)(void), kb_error *err)
{
    cJSON *reply = entry_module ? ask_in_child(function, request, confine) : ask(function, request);
    cJSON_Delete(request);
    return check_reply(out, reply, err);
}
