/* Starts a worker with a restricted environment, sends it requests, and waits for its replies. */
#include "eval/host/pool/worker.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/version.h"
#include "eval/host/pool/fork_server.h"
#include "eval/host/pool/machine_failure.h"
#include "eval/host/pool/timeline.h"

#define LIBRARY_PATH "LD_LIBRARY_PATH"

#define EXIT_SECONDS 0.3
#define EXIT_WAIT_SECONDS 20.0
#define LONGEST_STOP_SECONDS 2.0
#define LEAST_ROOM_BYTES ((size_t)1 << 20)

/* A kernel could starve itself with processes of its own, so some of the time always counts. */
#define MOST_STARVED_SHARE 0.9

enum {
    MOST_ERROR_BYTES = 1500
};

/* clang-format off */
static const char *const passed_on[] = {
    /* The loader and the host's compilers. */
    "PATH", LIBRARY_PATH, "CC", "CXX", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX",
    /* NVIDIA. */
    "CUDA_*", "NVCC_*", "NVIDIA_VISIBLE_*",
    /* AMD. */
    "ROCM_PATH", "ROCM_HOME", "ROCR_*", "HIP_*", "HIPCC_*", "HSA_*", "GPU_DEVICE_ORDINAL",
    "DEVICE_LIB_PATH", "LLVM_PATH",
    "TRITON_*",
    /* Our own, and those of the sanitizers that we may be built with. */
    "KBENCH_SANDBOX_READ", "ASAN_*", "LSAN_*", "UBSAN_*", "TSAN_*",
    NULL,
};

static const char *const withheld[] = {
    "*KEY*", "*TOKEN*", "*SECRET*",
    /* These would make Triton run something else than the file's compiled kernels. */
    "TRITON_INTERPRET", "TRITON_DEBUG", "TRITON_ALWAYS_COMPILE", "TRITON_KERNEL_*",
    /* These would make Triton write outside the worker's folder. */
    "TRITON_HOME", "TRITON_*_DIR", "TRITON_*CACHE*",
    NULL,
};
/* clang-format on */

/* A candidate can read its environment, so that holds only what drivers and compilers need. */
static kb_words shared_variables(void)
{
    kb_words shared = {0};
    for (char **variable = environ; *variable; variable++) {
        char *name = kb_memdup(*variable, strcspn(*variable, "="));
        if (kb_matches_any(name, passed_on) && !kb_matches_any(name, withheld) &&
            !kb_secrets_include(kb_span_of(name)))
            KB_PUSH(shared, kb_strdup(*variable));
        free(name);
    }
    KB_PUSH(shared, kb_strdup("CCACHE_DISABLE=1"));
    return shared;
}

/* Python's packages may rely on the RPATH of the `python` program, as conda's PyTorch does to find
 * MKL. The worker is another program, so its loader is given those folders in this variable. */
static char *library_path_with(const char *python_folders)
{
    const char *own = getenv(LIBRARY_PATH);
    if (!own || !*own)
        return kb_format(LIBRARY_PATH "=%s", python_folders);
    return kb_format(LIBRARY_PATH "=%s:%s", python_folders, own);
}

static kb_words variables_of_worker(const kb_words *shared, const char *folder, const cJSON *python)
{
    const char *python_folders = kb_json_string(python, "rpath");
    kb_words all = {0};
    KB_EACH (variable, *shared) {
        if (!*python_folders || !kb_span_starts(kb_span_of(*variable), LIBRARY_PATH "="))
            KB_PUSH(all, kb_strdup(*variable));
    }
    if (*python_folders)
        KB_PUSH(all, library_path_with(python_folders));
    KB_PUSH(all, kb_format("TMPDIR=%s", folder));
    KB_PUSH(all, kb_format("HOME=%s", folder));
    KB_PUSH(all, NULL);
    return all;
}

int kb_worker_config_init(kb_worker_config *config, const kb_settings *settings, kb_error *err)
{
    /* Closes our memory and environment, which hold the keys, to the workers. */
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);

    config->unconfined = kb_setting_flag(settings, &kb_option_no_sandbox);
    config->needs_sandbox = kb_setting_flag(settings, &kb_option_needs_sandbox);
    config->python = kb_python_new(settings);
    config->fork_server = kb_fork_server_new(config);
    char *beside = kb_program_folder();
    config->program = kb_path_join(beside, "kbench-worker");
    free(beside);
    char *folder;
    if (kb_folder_make_temporary(&folder, err) != KB_OK)
        return KB_EIO;
    config->folder = kb_path_absolute(folder);
    free(folder);
    config->environment = shared_variables();
    return KB_OK;
}

void kb_worker_config_release(kb_worker_config *config)
{
    kb_fork_server_free(config->fork_server);
    if (config->folder)
        kb_folder_remove(config->folder);
    kb_words_free(&config->environment);
    free(config->folder);
    free(config->program);
    free(config->host_stamp);
    kb_python_free(config->python);
}

bool kb_worker_is_running(const kb_worker *worker)
{
    return worker->process.pid != 0;
}

/* A cleaner of /tmp may have removed the folder, and then anybody could have taken its name. */
static int restore_shared_folder(const kb_worker_config *config, kb_error *err)
{
    struct stat info;
    mkdir(config->folder, 0700);
    if (lstat(config->folder, &info) != 0 || !S_ISDIR(info.st_mode) || info.st_uid != geteuid())
        return kb_fail(err, KB_EIO, "the temporary folder %s is gone, and cannot be made again",
                       config->folder);
    return KB_OK;
}

/* Each worker has its own folder, so that a running kernel cannot touch a compiler's files. */
static int make_work_folder(kb_worker *worker, kb_error *err)
{
    static atomic_uint made;
    worker->folder = kb_format("%s/%u", worker->config->folder, atomic_fetch_add(&made, 1));
    if (restore_shared_folder(worker->config, err) == KB_OK &&
        kb_folder_make(worker->folder, err) == KB_OK)
        return KB_OK;
    kb_machine_failure_note(KB_MACHINE_FAILURE_DISK, "%s", err->message);
    return KB_EIO;
}

static int start_process(kb_worker *worker, kb_error *err)
{
    KB_ARRAY(const char *) argv = {0};
    if (worker->tool && !worker->config->unconfined) {
        KB_PUSH(argv, worker->config->program);
        KB_PUSH(argv, KB_WORKER_UNDER_TOOL);
    }
    for (const char *const *word = worker->tool; word && *word; word++)
        KB_PUSH(argv, *word);
    KB_PUSH(argv, worker->config->program);
    KB_PUSH(argv, NULL);

    kb_words environment =
        variables_of_worker(&worker->config->environment, worker->folder, worker->python);

    /* It starts in its own folder: ours may be deleted, and compute-sanitizer then never starts. */
    const char *const *variables = (const char *const *)environment.items;
    kb_process *process = &worker->process;
    int status =
        worker->is_fork_server
            ? kb_process_start_on_socket(process, argv.items, variables, worker->folder, err)
            : kb_process_start(process, argv.items, variables, worker->folder, err);
    kb_words_free(&environment);
    free(argv.items);
    if (status != KB_OK)
        kb_machine_failure_read(err->message, KB_NO_BLOB);
    if (status == KB_ENOTFOUND && !worker->tool)
        return kb_fail(err, status, "%s; it belongs beside kbench-tui", err->message);
    return status;
}

/* With the name of a backend, the worker is forked if that is possible. */
static int start_or_fork(kb_worker *worker, const char *backend, kb_error *err)
{
    int status = make_work_folder(worker, err);
    if (status == KB_OK &&
        !(backend && kb_fork_server_fork(worker->config->fork_server, worker, backend)))
        status = start_process(worker, err);
    if (status == KB_OK)
        return KB_OK;
    kb_worker_stop(worker);
    return kb_fail(err, KB_EVENDOR, "%s", err->message);
}

int kb_worker_start(kb_worker *worker, kb_error *err)
{
    return start_or_fork(worker, NULL, err);
}

void kb_worker_stop(kb_worker *worker)
{
    double began = kb_clock_now();
    pid_t pid = worker->process.pid;
    kb_process_end(&worker->process, 0);
    if (pid != 0)
        kb_timeline_add("stop", pid, began);
    kb_buffer_free(&worker->errors);
    if (worker->folder)
        kb_folder_remove(worker->folder);
    free(worker->folder);
    worker->folder = NULL;
}

/* One wait for a worker. */
typedef struct {
    kb_worker *worker;
    kb_countdown limit;
    double looked_at;
    double starved_seconds; /* At the last look; NaN before the first. */
    double stopped_seconds;
} worker_wait;

static worker_wait begin_wait(kb_worker *worker, double timeout)
{
    return (worker_wait){worker, kb_countdown_start(timeout), kb_clock_now(),
                         .starved_seconds = NAN};
}

/* Gives back the time in which the worker, or a compiler under it, was stopped or had no core. */
static void extend_timeout_for_delays(worker_wait *self)
{
    double seconds = fmin(kb_clock_now() - self->looked_at, 2 * KB_CANCEL_CHECK_SECONDS);
    if (seconds < KB_CANCEL_CHECK_SECONDS)
        return;
    kb_process_tree tree = kb_procfs_tree(self->worker->process.pid);
    double starved = fmax(tree.starved_seconds - self->starved_seconds, 0);
    if (tree.has_stopped_member) {
        self->stopped_seconds += seconds;
        self->limit.seconds_left += seconds;
    } else {
        self->limit.seconds_left += fmin(starved, MOST_STARVED_SHARE * seconds);
    }
    self->starved_seconds = tree.starved_seconds;
    self->looked_at = kb_clock_now();
}

/* A stopped worker is not waited for, since others may be waiting for the GPU. */
static bool is_overdue(worker_wait *self)
{
    extend_timeout_for_delays(self);
    if (self->stopped_seconds <= LONGEST_STOP_SECONDS)
        return kb_countdown_is_over(&self->limit);
    kb_machine_failure_note(KB_MACHINE_FAILURE_PROCESS,
                            "a worker was stopped by a signal, and not continued");
    return true;
}

/* Standard error is drained meanwhile, or a worker that fills it would look hung. */
static int wait_for_worker(int descriptor, short events, void *payload, kb_error *err)
{
    worker_wait *self = payload;
    kb_worker *worker = self->worker;
    struct pollfd watched[] = {
        {.fd = descriptor, .events = events},
        {.fd = worker->process.errors, .events = POLLIN},
    };
    while (!kb_client_has_cancelled(worker->client)) {
        double seconds = fmin(self->limit.seconds_left, KB_CANCEL_CHECK_SECONDS);
        poll(watched, KB_COUNT(watched), kb_poll_timeout(kb_clock_now() + seconds));
        if (watched[1].revents &&
            !kb_read_available(&worker->errors, watched[1].fd, MOST_ERROR_BYTES))
            watched[1].fd = -1;
        if (worker->uses_device && kb_suspension_is_due()) {
            kb_machine_failure_note(KB_MACHINE_FAILURE_CTRL_Z, "the run was suspended");
            return kb_fail(err, KB_ETIMEOUT, "the run was suspended");
        }
        bool is_late = is_overdue(self);
        if (watched[0].revents)
            return KB_OK;
        if (is_late)
            return kb_fail(err, KB_ETIMEOUT, "the worker did not answer in time");
    }
    return kb_client_check(worker->client, err);
}

void kb_worker_let_exit(kb_worker *worker)
{
    if (kb_worker_is_running(worker)) {
        close(worker->process.input);
        worker->process.input = -1;
        worker_wait wait = begin_wait(worker, EXIT_WAIT_SECONDS);
        kb_error ignored;
        wait_for_worker(worker->process.output, 0, &wait, &ignored);
        kb_process_end(&worker->process, EXIT_SECONDS);
    }
    kb_worker_stop(worker);
}

static int explain_death(kb_worker *worker, kb_error *err)
{
    kb_read_available(&worker->errors, worker->process.errors, MOST_ERROR_BYTES);
    int wait_status = kb_process_end(&worker->process, EXIT_SECONDS);
    if (worker->has_python && WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGALRM)
        return kb_fail(err, KB_ETIMEOUT, "the worker's watchdog ended it");
    kb_label ending = kb_process_describe(wait_status);
    kb_machine_failure_read(kb_label_format("a worker ended with %s", ending.text).text,
                            KB_NO_BLOB);
    kb_span errors = kb_span_trim(kb_span_of(kb_buffer_text(&worker->errors)));
    return kb_fail(err, KB_ECRASH, "the worker ended with %s%s%.*s", ending.text,
                   errors.size > 0 ? ":\n" : "", KB_SPAN_ARGS(errors));
}

static int read_error(const kb_frame *reply, kb_error *err)
{
    int64_t code = kb_json_integer(reply->head, "error");
    if (code == KB_OK)
        return KB_OK;
    /* A kernel could forge the code, so it must not pass for our own cancellation or rejection. */
    int status = code < 0 && code >= KB_ERAISED && code != KB_ECLOSED ? (int)code : KB_EVENDOR;
    return kb_fail(err, status, "%s", kb_json_string(reply->head, "message"));
}

static bool was_suspended(worker_wait *self)
{
    kb_countdown_is_over(&self->limit);
    siginfo_t info = {0};
    if (kb_worker_is_running(self->worker))
        waitid(P_PID, (id_t)self->worker->process.pid, &info, WCONTINUED | WNOHANG);
    return self->limit.was_suspended || self->stopped_seconds > 0 || info.si_pid != 0;
}

/* This checks the disk's room too, since not every program says so when the disk is full. */
static void look_for_machine_failure(const kb_worker *worker, const cJSON *request, kb_span blob,
                                     const kb_frame *reply, const char *message)
{
    char *head = cJSON_PrintUnformatted(request);
    kb_buffer sent = {0};
    kb_buffer_puts(&sent, head);
    kb_buffer_add(&sent, blob.data, KB_MIN(blob.size, KB_MAX_TEXT_BYTES));
    kb_machine_failure_read(message, (kb_span){sent.data, sent.size});
    kb_machine_failure_read(kb_json_string(reply->head, "log"), (kb_span){sent.data, sent.size});
    if (worker->folder)
        kb_machine_failure_check_room(worker->folder, LEAST_ROOM_BYTES);
    kb_buffer_free(&sent);
    free(head);
}

int kb_worker_call(kb_frame *out, kb_worker *worker, cJSON *request, kb_span blob, double timeout,
                   kb_error *err)
{
    double began = kb_clock_now();
    worker_wait wait = begin_wait(worker, timeout);
    kb_stream input = {worker->process.input, wait_for_worker, &wait};
    kb_stream output = {worker->process.output, wait_for_worker, &wait};
    kb_buffer_truncate(&worker->errors, 0);

    kb_frame reply = {0};
    int status = kb_frame_write(&input, request, blob, err);
    if (status == KB_OK)
        status = kb_frame_read(&reply, &output, err);
    kb_timeline_add(kb_json_string(request, "op"), worker->process.pid, began);
    if (worker->uses_device && was_suspended(&wait))
        kb_machine_failure_note(KB_MACHINE_FAILURE_PAUSE, "a measurement was suspended");
    if (status == KB_OK)
        status = read_error(&reply, err);
    else if (status == KB_ECLOSED && !kb_client_has_cancelled(worker->client))
        status = explain_death(worker, err);
    if (status != KB_OK && status != KB_ECLOSED)
        look_for_machine_failure(worker, request, blob, &reply, err->message);
    cJSON_Delete(request);

    if (status == KB_ETIMEOUT || status == KB_ECRASH || status == KB_ECLOSED)
        kb_worker_stop(worker);
    if (out)
        *out = reply;
    else
        kb_frame_free(&reply);
    return status;
}

void kb_worker_need_python(kb_worker *worker, bool is_needed)
{
    worker->needs_python = is_needed;
    if (is_needed && !worker->has_python)
        kb_worker_stop(worker);
}

void kb_worker_need_streams(kb_worker *worker, bool is_needed)
{
    worker->needs_streams = is_needed;
    if (is_needed && !worker->has_streams)
        kb_worker_stop(worker);
}

int kb_worker_handshake(kb_frame *out, kb_worker *worker, const char *role, const char *backend,
                        int ordinal, kb_error *err)
{
    if (out)
        *out = (kb_frame){0};
    worker->python = NULL;
    const cJSON *numpy = NULL;
    kb_python *python = worker->config->python;
    if ((worker->needs_python && kb_python_locate(&worker->python, python, err) != KB_OK) ||
        (worker->needs_numpy && kb_python_locate_numpy(&numpy, python, err) != KB_OK)) {
        kb_machine_failure_read(err->message, KB_NO_BLOB);
        return KB_EVENDOR;
    }
    /* A profiler or a sanitizer has to start the process that it watches. */
    if (start_or_fork(worker, worker->python && !worker->tool ? backend : NULL, err) != KB_OK)
        return KB_EVENDOR;
    worker->has_python = worker->python != NULL;
    worker->has_streams =
        worker->needs_streams || worker->has_python || strcmp(backend, "cuda") != 0;
    worker->uses_device = strcmp(role, "run") == 0;
    cJSON *hello = kb_request_new("hello");
    kb_json_add_string(hello, "version", KB_VERSION);
    kb_json_add_string(hello, "role", role);
    kb_json_add_string(hello, "backend", backend);
    kb_json_add_integer(hello, "ordinal", ordinal);
    cJSON_AddBoolToObject(hello, "streams", worker->has_streams);
    kb_json_add_string(hello, "home", getenv("HOME"));
    cJSON_AddBoolToObject(hello, "unconfined", worker->config->unconfined);
    cJSON_AddBoolToObject(hello, "needs_sandbox", worker->config->needs_sandbox);
    kb_json_add_string(hello, "arch", worker->config->arch.text);
    kb_json_add_string(hello, "driver", worker->config->driver.text);
    cJSON_AddBoolToObject(hello, "watched", worker->tool != NULL);
    cJSON_AddBoolToObject(hello, "profiled", worker->profiled);
    cJSON_AddItemToObject(hello, "python", cJSON_Duplicate(worker->python, true));
    cJSON_AddItemToObject(hello, "numpy", cJSON_Duplicate(numpy, true));
    cJSON *data = cJSON_AddArrayToObject(hello, "data");
    for (size_t i = 0; worker->reads_data_of && i < worker->reads_data_of->stored.count; i++) {
        const char *path = worker->reads_data_of->stored.items[i]->path;
        if (path)
            cJSON_AddItemToArray(data, cJSON_CreateString(path));
    }
    int status = kb_worker_call(out, worker, hello, KB_NO_BLOB, KB_HOUSEKEEPING_SECONDS, err);
    if (status != KB_OK)
        kb_worker_stop(worker);
    return status;
}
