/* The list of this process's pools, and the workers that each keeps between uses. */
#include "eval/host/pool/pool.h"

#include <string.h>

#include "base/file.h"
#include "eval/host/eval.h"
#include "eval/host/pool/fork_server.h"
#include "spec/kernel/source.h"

enum {
    MOST_DEFAULT_COMPILERS = 32
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static kb_pool *pools;

/* By default one core is left for the runner, whose launches must not wait. */
static size_t count_compilers(const kb_settings *settings)
{
    int64_t wanted = kb_setting_integer(settings, &kb_option_compilers);
    int cores = kb_core_count();
    if (wanted == 0)
        wanted = cores <= 2 ? cores : KB_MIN(cores - 1, MOST_DEFAULT_COMPILERS);
    return (size_t)KB_MAX(wanted, 1);
}

static bool is_not_declined(const kb_settings *settings, const kb_option *option)
{
    return !kb_settings_find(settings, option->name) || kb_setting_flag(settings, option);
}

static kb_pool *add_pool(const char *key, const kb_settings *settings)
{
    kb_pool *self = KB_NEW(kb_pool);
    *self = (kb_pool){
        .run_timeout = kb_setting_real(settings, &kb_option_timeout),
        .compile_timeout = kb_setting_real(settings, &kb_option_compile_timeout),
        .compiler_count = count_compilers(settings),
        .only_compiles = kb_setting_flag(settings, &kb_option_compile_only),
        .only_checks = kb_setting_flag(settings, &kb_option_no_timing),
        .sanitizes = !kb_setting_flag(settings, &kb_option_no_sanitizer),
        .gives_assembly = is_not_declined(settings, &kb_option_asm),
        .gives_profile = is_not_declined(settings, &kb_option_profile),
        .next = pools,
        .key = kb_strdup(key),
    };
    kb_settings_merge(&self->settings, settings);
    kb_turns_init(&self->compiling, self->compiler_count);
    kb_turns_init(&self->exclusive_use, 1);
    kb_spares_init(&self->spares);
    pools = self;
    return self;
}

static void free_pool(kb_pool *self)
{
    kb_spares_release(self);
    KB_EACH (compiler, self->idle_compilers) {
        kb_process_abandon(&compiler->process);
        kb_worker_stop(compiler);
    }
    free(self->idle_compilers.items);
    kb_device_access_close(&self->device_access);
    kb_turns_release(&self->compiling);
    kb_turns_release(&self->exclusive_use);
    kb_binary_free(&self->harness);
    kb_cache_close(self->cache);
    kb_worker_config_release(&self->worker_config);
    kb_settings_free(&self->settings);
    free(self->toolchain);
    free(self->facts);
    free(self->key);
    free(self);
}

static void open_cache(kb_pool *self, const kb_settings *settings)
{
    char *folder = kb_home_path(KB_HOME_CACHE, "binaries");
    size_t megabytes = (size_t)kb_setting_integer(settings, &kb_option_cache_size);
    self->cache = kb_cache_open(folder, megabytes << 20);
    if (self->cache)
        self->toolchain = kb_cache_key_of_toolchain(&self->worker_config, self->facts);
    free(folder);
}

/* The two workers that tell the facts are kept, so that the task need not start others. Neither has
 * Python, so that the harness can compile while the fork server imports PyTorch. */
static int learn_facts(kb_pool *self, const kb_client *client, const kb_worker *first_runner,
                       kb_error *err)
{
    kb_worker compiler = {.config = &self->worker_config, .client = client};
    kb_worker runner = compiler;
    runner.needs_numpy = first_runner->needs_numpy && !self->only_compiles;
    runner.reads_data_of = first_runner->reads_data_of;
    int status = kb_target_learn_facts(&self->facts, &self->worker_config, self->target, &runner,
                                       &compiler, err);
    if (self->only_compiles || first_runner->needs_python)
        kb_worker_stop(&runner);
    const cJSON *python;
    if (status == KB_OK && first_runner->needs_python && !self->only_compiles)
        status = kb_python_locate(&python, self->worker_config.python, err);
    kb_spares_give(self, &runner);
    kb_pool_return_compiler(self, &compiler);
    if (status != KB_OK && !self->only_compiles)
        return kb_fail(err, KB_EVENDOR, "cannot use %s: %s", kb_target_spec(self->target).text,
                       err->message);
    if (!self->facts)
        return kb_fail(err, KB_EINPUT, "%s; name the GPU to compile for with --arch", err->message);
    return status;
}

static int find_device(kb_pool *self, const kb_evaluator_request *request, const kb_client *client,
                       const kb_worker *first_runner, kb_error *err)
{
    const kb_settings *settings = request->settings;
    const char *arch = self->only_compiles ? kb_setting_string(settings, &kb_option_arch) : NULL;
    int status = kb_worker_config_init(&self->worker_config, settings, err);
    if (status != KB_OK)
        return status;
    const kb_job *job = request->only_job;
    if (first_runner->needs_python || (job && kb_source_is_python(job->source)))
        kb_fork_server_prepare(self->worker_config.fork_server);
    /* Where NVIDIA's driver is in use, counting its GPUs first would start it twice. */
    bool is_open_choice = !arch && strcmp(request->spec, "auto") == 0;
    if (is_open_choice && kb_path_exists("/dev/nvidia-uvm")) {
        self->target = (kb_target){.backend = "cuda"};
        status = learn_facts(self, client, first_runner, err);
    }
    if (!self->facts) {
        status = arch ? kb_target_assume(&self->target, request->spec, arch, err)
                      : kb_target_resolve(&self->target, request->spec, &self->worker_config,
                                          client, err);
        if (status == KB_OK)
            status = learn_facts(self, client, first_runner, err);
    }
    if (status == KB_OK && !self->only_compiles)
        open_cache(self, settings);
    return status;
}

/* NULL while another task prepares the pool. If that task fails, its pool leaves the list. */
static kb_pool *try_to_join(const char *key, const kb_settings *settings)
{
    pthread_mutex_lock(&mutex);
    kb_pool *pool = pools;
    while (pool && strcmp(pool->key, key) != 0)
        pool = pool->next;
    if (!pool)
        pool = add_pool(key, settings);
    else if (!pool->is_ready)
        pool = NULL;
    if (pool)
        pool->task_count++;
    pthread_mutex_unlock(&mutex);
    return pool;
}

int kb_pool_join(kb_pool **out, const kb_evaluator_request *request, const kb_client *client,
                 const kb_worker *first_runner, kb_error *err)
{
    char *key = kb_eval_sharing_key(request->spec, request->settings);
    *out = try_to_join(key, request->settings);
    while (!*out && kb_client_sleep(client, KB_CANCEL_CHECK_SECONDS, err) == KB_OK)
        *out = try_to_join(key, request->settings);
    free(key);
    if (!*out)
        return KB_ECLOSED;
    return (*out)->is_ready ? KB_OK : find_device(*out, request, client, first_runner, err);
}

void kb_pools_end_unused(void)
{
    KB_ARRAY(kb_pool *) unused = {0};
    pthread_mutex_lock(&mutex);
    for (kb_pool **link = &pools; *link;) {
        kb_pool *pool = *link;
        if (pool->task_count > 0 || (pool->is_ready && kb_eval_is_keeping_devices())) {
            link = &pool->next;
        } else {
            KB_PUSH(unused, pool);
            *link = pool->next;
        }
    }
    pthread_mutex_unlock(&mutex);
    /* Ending a worker takes long, so other threads do not wait for that. */
    KB_EACH (pool, unused)
        free_pool(*pool);
    free(unused.items);
}

void kb_pool_leave(kb_pool *pool)
{
    if (pool)
        pool->task_count--;
    kb_pools_end_unused();
}

/* 0 means unusable. Having Python, and with it a warm Triton cache, counts most. After that a
 * candidate takes a compiler that has had one, which leaves the others for the next task's own
 * code. */
static int rate_compiler(const kb_worker *compiler, bool is_for_candidate, bool needs_python)
{
    if (compiler->has_had_candidate && !is_for_candidate)
        return 0;
    return 1 + 2 * (compiler->has_python == needs_python) + compiler->has_had_candidate;
}

kb_worker kb_pool_borrow_compiler(kb_pool *pool, const kb_client *client, bool is_for_candidate,
                                  bool needs_python)
{
    kb_worker compiler = {.config = &pool->worker_config};
    kb_worker *best = NULL;
    int best_rating = 0;
    pthread_mutex_lock(&mutex);
    KB_EACH (idle, pool->idle_compilers) {
        int rating = rate_compiler(idle, is_for_candidate, needs_python);
        if (rating > best_rating) {
            best = idle;
            best_rating = rating;
        }
    }
    if (best) {
        compiler = *best;
        *best = pool->idle_compilers.items[--pool->idle_compilers.count];
    }
    pthread_mutex_unlock(&mutex);
    compiler.client = client;
    compiler.has_had_candidate |= is_for_candidate;
    kb_worker_need_python(&compiler, needs_python);
    return compiler;
}

void kb_pool_return_compiler(kb_pool *pool, kb_worker *compiler)
{
    compiler->client = NULL;
    pthread_mutex_lock(&mutex);
    if (kb_worker_is_running(compiler))
        KB_PUSH(pool->idle_compilers, *compiler);
    pthread_mutex_unlock(&mutex);
}

void kb_pool_discard_runner(const kb_pool *pool, kb_worker *runner)
{
    if (pool->facts && !kb_device_is_cpu(pool->facts) && !pool->is_exclusive)
        kb_process_abandon(&runner->process);
    kb_worker_stop(runner);
}
