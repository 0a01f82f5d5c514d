#include "eval/host/pool/fork_server.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "eval/protocol/handover.h"

struct kb_fork_server {
    kb_client owner; /* It cancels the start in the background. */
    atomic_bool has_thread;
    pthread_t thread;

    kb_turns use; /* Guards the rest. */
    kb_worker worker;
    bool is_unusable; /* This Python, or this Linux, does not allow workers to be forked. */
};

kb_fork_server *kb_fork_server_new(const kb_worker_config *config)
{
    kb_fork_server *self = KB_NEW(kb_fork_server);
    self->worker = (kb_worker){.config = config, .is_fork_server = true};
    kb_turns_init(&self->use, 1);
    return self;
}

void kb_fork_server_free(kb_fork_server *server)
{
    if (!server)
        return;
    server->owner.is_closing = true;
    if (server->has_thread)
        pthread_join(server->thread, NULL);
    kb_worker_stop(&server->worker);
    kb_turns_release(&server->use);
    free(server);
}

/* A server that died is started again for the next worker, but one that refused is not. */
static bool call(kb_fork_server *self, cJSON *request)
{
    kb_error err;
    int status =
        kb_worker_call(NULL, &self->worker, request, KB_NO_BLOB, KB_HOUSEKEEPING_SECONDS, &err);
    self->is_unusable = status == KB_EVENDOR;
    if (status != KB_OK)
        kb_worker_stop(&self->worker);
    return status == KB_OK;
}

static bool start(kb_fork_server *self, const kb_client *client)
{
    kb_worker *worker = &self->worker;
    worker->client = client;
    if (kb_worker_is_running(worker))
        return true;
    kb_error ignored;
    if (self->is_unusable ||
        kb_python_locate(&worker->python, worker->config->python, &ignored) != KB_OK ||
        kb_worker_start(worker, &ignored) != KB_OK)
        return false;
    cJSON *request = kb_request_new("preload");
    cJSON *python = cJSON_Duplicate(worker->python, true);
    cJSON_AddTrueToObject(python, "is_fork_server");
    cJSON_AddItemToObject(request, "python", python);
    return call(self, request);
}

static void *start_in_background(void *payload)
{
    kb_fork_server *self = payload;
    if (kb_turn_begin(&self->use, &self->owner)) {
        start(self, &self->owner);
        kb_turn_end(&self->use);
    }
    return NULL;
}

void kb_fork_server_prepare(kb_fork_server *server)
{
    if (!atomic_exchange(&server->has_thread, true))
        server->thread = kb_thread_start("fork-server", start_in_background, server);
}

/* While any fork is under way, this process adopts its orphaned descendants. It must not do so all
 * the time, since nothing here would reap the orphans of other programs. */
static void count_forks(int change)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static int under_way;
    pthread_mutex_lock(&mutex);
    under_way += change;
    prctl(PR_SET_CHILD_SUBREAPER, (unsigned long)(under_way > 0), 0, 0, 0);
    pthread_mutex_unlock(&mutex);
}

static bool is_our_child(pid_t pid)
{
    siginfo_t info;
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static bool adopt_worker(kb_process *out, kb_fork_server *self)
{
    kb_error ignored;
    bool is_whole = kb_handover_receive(out, self->worker.process.input, &ignored) == KB_OK;
    self->is_unusable = is_whole && !is_our_child(out->pid);
    if (is_whole && !self->is_unusable)
        return true;
    kb_process_end(out, 0);
    kb_worker_stop(&self->worker);
    return false;
}

static bool fork_worker(kb_fork_server *self, kb_worker *worker, const char *backend)
{
    cJSON *request = kb_request_new("fork");
    kb_json_add_string(request, "backend", backend);
    kb_json_add_string(request, "folder", worker->folder);
    count_forks(1);
    bool is_forked = call(self, request);
    count_forks(-1);
    return is_forked && adopt_worker(&worker->process, self);
}

bool kb_fork_server_fork(kb_fork_server *server, kb_worker *worker, const char *backend)
{
    if (!kb_turn_begin(&server->use, worker->client))
        return false;
    bool is_forked = start(server, worker->client) && fork_worker(server, worker, backend);
    kb_turn_end(&server->use);
    return is_forked;
}
