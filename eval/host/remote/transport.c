/* Reads the address of a far end, and runs the ssh or srun that reaches it. */
#include "eval/host/remote/transport.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/secrets.h"
#include "base/text.h"
#include "eval/host/options.h"

#define SEPARATOR "://"

#define CANCEL_CHECK_SECONDS 0.05
#define LAST_ERRORS_SECONDS 0.5
#define EXIT_SECONDS 4.0
#define SCANCEL_SECONDS 20.0
#define SSH_LOGIN_ADVICE                                                                           \
    "ssh has to get in without asking anything: use a key, or a ControlMaster connection that is " \
    "already open"

enum {
    MOST_ERROR_BYTES = 1200
};

static const char *const schemes[] = {[KB_SCHEME_SSH] = "ssh", [KB_SCHEME_SLURM] = "slurm"};

bool kb_remote_address_is_remote(const char *spec)
{
    return strstr(spec, SEPARATOR) != NULL;
}

bool kb_remote_address_is_slurm(const char *spec)
{
    kb_remote_address address;
    kb_error ignored;
    return kb_remote_address_parse(&address, spec, &ignored) == KB_OK &&
           address.scheme == KB_SCHEME_SLURM;
}

/* We pass a name as one argument, but ssh may put it into a ProxyCommand, which a shell reads. */
static bool is_plain_name(kb_span name, const char *punctuation)
{
    for (size_t i = 0; i < name.size; i++) {
        if (!kb_is_name_char(name.data[i]) && !strchr(punctuation, name.data[i]))
            return false;
    }
    return !kb_span_starts(name, "-") && !kb_span_find(name, "@-");
}

static void split_port(kb_remote_address *address)
{
    kb_span *place = &address->place;
    const char *colon = memrchr(place->data, ':', place->size);
    if (!colon || place->data[place->size - 1] == ']')
        return;
    address->port = kb_span_from(*place, (size_t)(colon - place->data) + 1);
    place->size -= address->port.size + 1;
}

static int check_host(kb_remote_address *address, const char *spec, kb_error *err)
{
    split_port(address);
    kb_span port = address->port;
    if (address->place.size == 0 || !is_plain_name(address->place, ".-@:[]") ||
        (port.size > 0 && strspn(port.data, "0123456789") != port.size))
        return kb_fail(err, KB_EINPUT, "'%s' names no host; write it like ssh://me@node7/cuda:0",
                       spec);
    return KB_OK;
}

int kb_remote_address_parse(kb_remote_address *out, const char *spec, kb_error *err)
{
    *out = (kb_remote_address){0};
    const char *separator = strstr(spec, SEPARATOR);
    if (!separator)
        return kb_fail(err, KB_EINPUT, "'%s' is on this machine", spec);
    int scheme;
    if (kb_name_choose(&scheme, (kb_span){spec, (size_t)(separator - spec)}, schemes,
                       KB_COUNT(schemes), "way to reach a device", err) != KB_OK)
        return KB_EINPUT;

    const char *place = separator + strlen(SEPARATOR);
    const char *end = place + strcspn(place, "/");
    out->scheme = (kb_scheme)scheme;
    out->origin = (kb_span){spec, (size_t)(end - spec)};
    out->place = (kb_span){place, (size_t)(end - place)};
    out->device = *end && end[1] ? end + 1 : "auto";
    if (out->scheme == KB_SCHEME_SSH)
        return check_host(out, spec, err);
    if (!is_plain_name(out->place, ".-,"))
        return kb_fail(err, KB_EINPUT, "'%s' names no partition; write it like slurm://gpu/cuda",
                       spec);
    return KB_OK;
}

static void add(kb_words *words, const char *word)
{
    KB_PUSH(*words, kb_strdup(word));
}

/* ssh takes the brackets of an IPv6 address only in a URI. */
static char *without_brackets(kb_span host)
{
    kb_buffer plain = {0};
    for (size_t i = 0; i < host.size; i++) {
        if (!strchr("[]", host.data[i]))
            kb_buffer_putc(&plain, host.data[i]);
    }
    return kb_buffer_take(&plain);
}

static void add_ssh_arguments(kb_words *argv, const kb_remote_address *address)
{
    static const char *const fixed[] = {
        "-T",                        /* The stream is binary. */
        "-a",                        /* Models' code runs there, and is not to have our agent, */
        "-x",                        /* our display, */
        "-oClearAllForwardings=yes", /* or our ports. */
        "-oRemoteCommand=none",
        "-oBatchMode=yes", /* The terminal belongs to the screen, or is gone. */
        "-oConnectTimeout=30",
        "-oServerAliveInterval=15",
    };
    for (size_t i = 0; i < KB_COUNT(fixed); i++)
        add(argv, fixed[i]);
    if (address->port.size > 0)
        KB_PUSH(*argv, kb_format("-p%.*s", KB_SPAN_ARGS(address->port)));
    add(argv, "--");
    KB_PUSH(*argv, without_brackets(address->place));
}

static void add_srun_arguments(kb_words *argv, const kb_transport *self,
                               const kb_remote_address *address, const kb_settings *settings)
{
    bool needs_gpu =
        strcmp(address->device, "cpu") != 0 && !kb_span_starts(kb_span_of(address->device), "sim");
    const char *given = kb_setting_string(settings, &kb_option_slurm);
    kb_span rest = kb_span_of(given ? given : "");
    for (kb_span option; kb_span_next_line(&option, &rest);) {
        option = kb_span_trim(option);
        kb_span_take(&option, "--");
        if (option.size == 0)
            continue;
        needs_gpu &= !kb_span_starts(option, "gres=") && !kb_span_starts(option, "gpus");
        KB_PUSH(*argv, kb_format("--%.*s", KB_SPAN_ARGS(option)));
    }
    if (needs_gpu)
        add(argv, "--gres=gpu:1");
    if (address->place.size > 0)
        KB_PUSH(*argv, kb_format("--partition=%.*s", KB_SPAN_ARGS(address->place)));
    KB_PUSH(*argv, kb_format("--job-name=%s", self->job_name.text));
    add(argv, "--nodes=1");
    add(argv, "--ntasks=1");
    add(argv, "--unbuffered"); /* Without it, srun holds output back until a newline. */
}

/* srun passes its environment to the job, so all that looks secret is withheld. ssh does not, and a
 * ProxyCommand may need a token. */
static bool is_withheld(const char *variable, kb_scheme scheme)
{
    kb_span name = {variable, strcspn(variable, "=")};
    if (kb_secrets_include(name))
        return true;
    if (scheme == KB_SCHEME_SSH)
        return kb_span_find(name, "API_KEY") != NULL;
    return kb_span_find(name, "KEY") || kb_span_find(name, "TOKEN") || kb_span_find(name, "SECRET");
}

/* Inside salloc or sbatch, srun makes a step of that job and ignores --partition. That is right
 * only if the device names no other partition than the job's. */
static bool leaves_allocation(const kb_remote_address *address)
{
    const char *partition = getenv("SLURM_JOB_PARTITION");
    return address->scheme == KB_SCHEME_SLURM && address->place.size > 0 && partition &&
           !kb_span_is(address->place, partition);
}

/* srun would take the enclosing job, and defaults for its options, from these variables. */
static bool describes_allocation(const char *variable)
{
    static const char *const users_own[] = {"SLURM_CONF*", "SLURM_JWT=*", "SLURM_ACCOUNT=*",
                                            "SLURM_QOS=*", NULL};
    return kb_span_starts(kb_span_of(variable), "SLURM_") && !kb_matches_any(variable, users_own);
}

/* A step waits while others hold the job's cores, and srun says so only after a minute or more. */
static void announce_step(const kb_transport *self, const kb_remote_address *address)
{
    const char *job = getenv("SLURM_JOB_ID");
    if (address->scheme != KB_SCHEME_SLURM || !job || leaves_allocation(address))
        return;
    char *text = kb_format("%s: waiting for a step of job %s", self->origin, job);
    kb_post_text(self->inbox, KB_MESSAGE_DEVICE_QUEUED, self->ticket, text);
    free(text);
}

void kb_transport_assign(kb_transport *transport, const kb_evaluator_request *request)
{
    transport->inbox = request->inbox;
    transport->ticket = request->ticket;
    transport->cancel = request->cancel;
    transport->closing = false;
}

int kb_transport_start(kb_transport *out, const kb_remote_address *address,
                       const kb_evaluator_request *request, kb_error *err)
{
    *out = (kb_transport){
        .program = address->scheme == KB_SCHEME_SSH ? "ssh" : "srun",
        .origin = kb_span_dup(address->origin),
    };
    kb_transport_assign(out, request);
    kb_words argv = {0};
    add(&argv, out->program);
    if (address->scheme == KB_SCHEME_SSH) {
        add_ssh_arguments(&argv, address);
    } else {
        out->job_name = kb_label_format("kbench-%012" PRIx64, kb_random_secret() >> 16);
        add_srun_arguments(&argv, out, address, request->settings);
    }
    add(&argv, "sh");
    add(&argv, NULL);

    KB_ARRAY(const char *) environment = {0};
    for (char **variable = environ; *variable; variable++) {
        bool is_stale = leaves_allocation(address) && describes_allocation(*variable);
        if (!is_stale && !is_withheld(*variable, address->scheme))
            KB_PUSH(environment, *variable);
    }
    KB_PUSH(environment, NULL);
    int status = kb_process_start(&out->process, (const char *const *)argv.items, environment.items,
                                  NULL, err);
    free(environment.items);
    kb_words_free(&argv);
    if (status == KB_OK)
        announce_step(out, address);
    return status;
}

static void on_error_line(const kb_transport *self, kb_span line)
{
    if (!kb_span_take(&line, "srun: job") || !kb_span_find(line, "queued and waiting"))
        return;
    char *text =
        kb_format("%s: job %ld is waiting in the queue", self->origin, strtol(line.data, NULL, 10));
    kb_post_text(self->inbox, KB_MESSAGE_DEVICE_QUEUED, self->ticket, text);
    free(text);
}

static void keep_last_errors(kb_transport *self)
{
    kb_buffer *errors = &self->errors;
    if (errors->size <= MOST_ERROR_BYTES)
        return;
    size_t dropped = errors->size - MOST_ERROR_BYTES;
    memmove(errors->data, errors->data + dropped, MOST_ERROR_BYTES);
    kb_buffer_truncate(errors, MOST_ERROR_BYTES);
    self->errors_read -= KB_MIN(dropped, self->errors_read);
}

static void read_errors(kb_transport *self)
{
    self->errors_ended = !kb_read_available(&self->errors, self->process.errors, SIZE_MAX);
    for (;;) {
        const char *line = kb_buffer_text(&self->errors) + self->errors_read;
        const char *end = memchr(line, '\n', self->errors.size - self->errors_read);
        if (!end)
            break;
        on_error_line(self, (kb_span){line, (size_t)(end - line)});
        self->errors_read += (size_t)(end - line) + 1;
    }
    keep_last_errors(self);
}

/* Whether the descriptor became ready before the deadline. */
static bool watch(kb_transport *self, int descriptor, short events, double deadline)
{
    bool reads_errors = events != POLLOUT && !self->errors_ended;
    struct pollfd watched[] = {
        {.fd = descriptor, .events = events},
        {.fd = reads_errors ? self->process.errors : -1, .events = POLLIN},
    };
    poll(watched, KB_COUNT(watched), kb_poll_timeout(deadline));
    if (watched[1].revents)
        read_errors(self);
    return watched[0].revents != 0;
}

/* BatchMode does not reach the ssh of a jump host. If that one asks for a password or a code, the
 * terminal stops its whole group, since the group is in the background. */
static bool wants_the_terminal(const kb_transport *self)
{
    siginfo_t info = {0};
    waitid(P_PID, (id_t)self->process.pid, &info, WSTOPPED | WNOHANG | WNOWAIT);
    return info.si_pid != 0 && (info.si_status == SIGTTIN || info.si_status == SIGTTOU);
}

static int wait_for_far_end(int descriptor, short events, void *payload, kb_error *err)
{
    kb_transport *self = payload;
    while (!atomic_load(&self->closing) && !(self->cancel && atomic_load(self->cancel))) {
        if (watch(self, descriptor, events, kb_clock_now() + CANCEL_CHECK_SECONDS))
            return KB_OK;
        if (wants_the_terminal(self))
            return kb_fail(err, KB_EVENDOR, "a jump host asks a question (" SSH_LOGIN_ADVICE ")");
    }
    return kb_fail(err, KB_ECLOSED, "the connection was given up");
}

kb_stream kb_transport_reader(kb_transport *transport)
{
    return (kb_stream){transport->process.output, wait_for_far_end, transport};
}

kb_stream kb_transport_writer(kb_transport *transport)
{
    return (kb_stream){transport->process.input, wait_for_far_end, transport};
}

kb_buffer kb_transport_last_errors(kb_transport *transport)
{
    double deadline = kb_clock_now() + LAST_ERRORS_SECONDS;
    while (!transport->errors_ended && kb_clock_now() < deadline)
        watch(transport, -1, POLLIN, deadline);

    kb_buffer words = {0};
    kb_span rest = kb_span_of(kb_buffer_text(&transport->errors));
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        line = kb_span_trim(line);
        if (line.size > 0 && !kb_span_starts(line, "srun: job "))
            kb_buffer_printf(&words, "%s%.*s", words.size > 0 ? "; " : "", KB_SPAN_ARGS(line));
    }
    return words;
}

int kb_transport_explain(kb_transport *transport, kb_error *err)
{
    kb_buffer words = kb_transport_last_errors(transport);
    if (strstr(kb_buffer_text(&words), "Permission denied (") ||
        strstr(kb_buffer_text(&words), "Host key verification failed"))
        kb_buffer_puts(&words, " (" SSH_LOGIN_ADVICE ")");
    if (words.size == 0)
        kb_buffer_printf(&words, "%s ended without a word", transport->program);
    kb_error_set(err, KB_EVENDOR, "%s", words.data);
    kb_buffer_free(&words);
    return KB_EVENDOR;
}

/* The far end clears up at the end of its input. Its output ends once it has. */
static void end_input_and_wait(kb_transport *self)
{
    close(self->process.input);
    self->process.input = -1;
    double deadline = kb_clock_now() + EXIT_SECONDS;
    kb_buffer unwanted = {0};
    while (kb_clock_now() < deadline && kb_read_available(&unwanted, self->process.output, 0))
        watch(self, self->process.output, POLLIN, deadline);
}

static void cancel_job(const kb_transport *self)
{
    kb_label name = kb_label_format("--name=%s", self->job_name.text);
    kb_label user = kb_label_format("--user=%u", getuid());
    kb_run run = {
        .argv = (const char *const[]){"scancel", name.text, user.text, NULL},
        .timeout = SCANCEL_SECONDS,
    };
    kb_run_output output;
    kb_error ignored;
    kb_process_run(&output, &run, &ignored);
    kb_run_output_free(&output);
}

void kb_transport_end(kb_transport *transport)
{
    if (transport->process.pid != 0) {
        if (transport->is_connected)
            end_input_and_wait(transport);
        else if (wants_the_terminal(transport))
            kill(-transport->process.pid, SIGKILL);
        else
            kill(transport->process.pid, SIGTERM);
        /* A Slurm job outlives an srun that was killed, so it is cancelled by name. */
        if (kb_process_end(&transport->process, EXIT_SECONDS) != 0 && *transport->job_name.text)
            cancel_job(transport);
    }
    kb_buffer_free(&transport->errors);
    free(transport->origin);
}
