/* Starts the watch when the driver loads the library, and logs the times that CUPTI reports. */
#include "project/capture/inject/inject.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define FLUSH_SECONDS 0.25

enum {
    ACTIVITY_BUFFER_BYTES = 1 << 20,
    OLDEST_CUPTI = 12,
};

kb_cupti_calls kb_cupti;
kb_driver_calls kb_driver;

/* Both lists follow the order of their table's members. */
static const char *const cupti_names[] = {
    "cuptiSubscribe",       "cuptiEnableCallback",        "cuptiActivityRegisterCallbacks",
    "cuptiActivityEnable",  "cuptiActivityGetNextRecord", "cuptiActivityFlushAll",
    "cuptiGetResultString",
};

static const char *const driver_names[] = {
    "cuDriverGetVersion",
    "cuCtxGetDevice",
    "cuDeviceGetAttribute",
    "cuKernelGetFunction",
    "cuFuncGetModule",
    "cuFuncGetName",
    "cuFuncGetParamInfo",
    "cuModuleGetGlobal_v2",
    "cuMemGetAddressRange_v2",
    "cuPointerGetAttributes",
    "cuStreamIsCapturing",
    "cuThreadExchangeStreamCaptureMode",
    "cuMemcpyDtoHAsync_v2",
    "cuStreamSynchronize",
    "cuGraphGetNodes",
    "cuGraphNodeGetType",
    "cuGraphChildGraphNodeGetGraph",
    "cuGraphKernelNodeGetParams_v2",
    "cuGraphKernelNodeGetAttribute",
};

_Static_assert(sizeof cupti_names == sizeof kb_cupti, "each call has a name");
_Static_assert(sizeof driver_names == sizeof kb_driver, "each call has a name");

static struct {
    pthread_mutex_t lock;
    double deadline;
    bool has_ended;
} flushing = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void report(const char *text, const char *detail)
{
    kb_log_add(KB_FACT_PROBLEM, text, strlen(text), detail, strlen(detail));
    kb_log_flush();
}

static bool succeeds(int result)
{
    const char *text = "an unknown error";
    if (result != 0) {
        kb_cupti.describe(result, &text);
        report("CUPTI refuses to watch it, as it does if another profiler is on: ", text);
    }
    return result == 0;
}

/* Gives false if the library lacks any of the functions. */
static bool bind_calls(void *table, void *library, const char *const *names, size_t count)
{
    bool has_all = library != NULL;
    for (size_t i = 0; library && i < count; i++) {
        void *function = dlsym(library, names[i]);
        memcpy((char *)table + i * sizeof function, &function, sizeof function);
        has_all &= function != NULL;
    }
    return has_all;
}

static void *open_cupti_of(int major, int flags, const char *folders)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "libcupti.so.%d", major);
    void *library = dlopen(path, flags);
    while (!library && folders && *folders) {
        int length = (int)strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s/libcupti.so.%d", length, folders, major);
        library = dlopen(path, flags);
        folders += length + (folders[length] == ':');
    }
    return library;
}

/* A process can have only one CUPTI, so the program's own comes first. One that is newer than the
 * driver would not work. */
static void *open_cupti(void)
{
    int version = 0;
    if (kb_driver.version)
        kb_driver.version(&version);
    void *library = NULL;
    for (int major = version / 1000; !library && major >= OLDEST_CUPTI; major--)
        library = open_cupti_of(major, RTLD_LAZY | RTLD_NOLOAD, NULL);
    for (int major = version / 1000; !library && major >= OLDEST_CUPTI; major--)
        library = open_cupti_of(major, RTLD_LAZY, getenv(KB_WATCH_CUPTI));
    return library;
}

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(ACTIVITY_BUFFER_BYTES);
    *size = *buffer ? ACTIVITY_BUFFER_BYTES : 0;
    *most_records = 0;
}

static void log_run(const kb_kernel_activity *record)
{
    kb_run_fact run = {
        .name = kb_log_name(record->name),
        .start_ns = record->start_ns,
        .end_ns = record->end_ns,
        .correlation = record->correlation,
        .shape.shared_bytes = record->shared_bytes,
    };
    memcpy(run.shape.grid, record->grid, sizeof run.shape.grid);
    memcpy(run.shape.block, record->block, sizeof run.shape.block);
    kb_log_add(KB_FACT_RUN, &run, sizeof run, NULL, 0);
}

/* A kernel that had not ended at a forced flush has no times. */
static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context;
    (void)stream;
    (void)size;
    const kb_kernel_activity *record = NULL;
    while (kb_cupti.next_record(buffer, used, &record) == 0) {
        if (record->kind == KB_ACTIVITY_KERNEL && record->name && record->start_ns > 0 &&
            record->end_ns >= record->start_ns)
            log_run(record);
    }
    free(buffer);
    kb_log_flush();
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Nothing is flushed after the last flush, since CUPTI is then being torn down. */
static void flush(uint32_t flags, bool is_last)
{
    pthread_mutex_lock(&flushing.lock);
    if (!flushing.has_ended) {
        kb_cupti.flush(flags);
        kb_log_flush();
    }
    flushing.has_ended |= is_last;
    pthread_mutex_unlock(&flushing.lock);
}

static void flush_at_exit(void)
{
    if (kb_log_is_ours())
        flush(KB_FLUSH_FORCED, true);
}

/* A program that is killed runs no exit handler, so this thread saves the times as they come. */
static void *flush_regularly(void *unused)
{
    for (bool is_due = false; !is_due;) {
        double left = flushing.deadline > 0 ? flushing.deadline - now() : 2 * FLUSH_SECONDS;
        is_due = left <= FLUSH_SECONDS;
        double pause = is_due ? left : FLUSH_SECONDS;
        if (pause > 0)
            nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * pause)}, NULL);
        flush(is_due ? KB_FLUSH_FORCED : 0, false);
    }
    return unused;
}

static void start_timing(void)
{
    if (!succeeds(kb_cupti.register_buffers(lend_buffer, take_buffer)) ||
        !succeeds(kb_cupti.enable_activity(KB_ACTIVITY_KERNEL)))
        return;
    const char *deadline = getenv(KB_WATCH_DEADLINE);
    flushing.deadline = deadline ? 1e-3 * (double)strtoll(deadline, NULL, 10) : 0;
    atexit(flush_at_exit);

    /* The program's signals must go to its own threads. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, flush_regularly, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void start(const char *folder, kb_watch_pass pass)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    bool is_recent = bind_calls(&kb_driver, driver, driver_names, COUNT(driver_names));
    if (!bind_calls(&kb_cupti, open_cupti(), cupti_names, COUNT(cupti_names))) {
        report("no CUPTI of CUDA 12 or later was found that suits the driver; ",
               "set CUDA_HOME to a toolkit that has it, or put its folder on LD_LIBRARY_PATH");
        return;
    }
    if (pass == KB_PASS_RECORD)
        kb_orders_read(folder);
    void *subscriber = NULL;
    if (pass != KB_PASS_TIME && !is_recent)
        report("the driver does not tell a launch's arguments; ", "that needs CUDA 12.4 or later");
    else if (pass != KB_PASS_TIME &&
             succeeds(kb_cupti.subscribe(&subscriber, kb_launches_callback, NULL)))
        kb_launches_start(pass, subscriber);
    if (pass != KB_PASS_RECORD)
        start_timing();
}

/* The driver calls this by its name, from cuInit(). */
/* NOLINTBEGIN(readability-identifier-naming) */
__attribute__((visibility("default"))) int InitializeInjection(void);

int InitializeInjection(void)
{
    const char *folder = getenv(KB_WATCH_FOLDER);
    const char *pass = getenv(KB_WATCH_PASS);
    if (folder && pass && kb_log_open(folder))
        start(folder, (kb_watch_pass)strtol(pass, NULL, 10));
    return 1;
}
/* NOLINTEND(readability-identifier-naming) */
