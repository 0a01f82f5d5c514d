/* agent:COMMAND. For each request a fresh coding agent works in a folder of its own. It submits its
 * kernels to the session by itself, so the reply holds only its last words and its cost. */
#include <math.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/supervisor.h"
#include "core/options.h"
#include "llm/options.h"
#include "llm/providers/agent_programs.h"
#include "llm/providers/provider.h"
#include "llm/services/dialect.h"
#include "spec/kernel/source.h"

#define CANCEL_CHECK_SECONDS 0.05

/* Unless --agent-cost is given, this many agents fit into --max-cost. */
#define FEWEST_AGENTS 4

/* Codex reports no dollars, and OpenAI bills cached input at this share of the price. */
#define CACHED_SHARE 0.1

enum {
    MOST_TRANSCRIPT_BYTES = 256 << 10,
    MOST_LINE_BYTES = 16 << 20,
    LONGEST_NAME = 24,
};

typedef struct {
    kb_threaded_provider threaded;
    char *command;
    const kb_agent_program *program;
    kb_label name;
    double timeout;
    double most_cost;
    kb_price price;
} agent_provider;

/* One agent. */
typedef struct {
    agent_provider *provider;
    const kb_request *request;
    char *folder;
    kb_agent_report report;
    kb_buffer transcript;
    kb_run_output output; /* Its standard output holds only a line that is not whole yet. */
} agent_run;

static int write_into(const agent_run *run, const char *name, const char *text, kb_error *err)
{
    char *path = kb_path_join(run->folder, name);
    int status = kb_file_write(path, kb_span_of(text), err);
    free(path);
    return status;
}

/* Gives {"mcpServers": {"kbench": {command, args, env}}}, which most agents can read. */
static cJSON *describe_servers(const agent_run *run, const char *programs)
{
    cJSON *all = cJSON_CreateObject();
    cJSON *server = cJSON_AddObjectToObject(cJSON_AddObjectToObject(all, "mcpServers"), "kbench");
    char *program = kb_path_join(programs, "kbench-tui");
    char *session = kb_path_absolute(run->request->session);
    kb_json_add_string(server, "command", program);
    cJSON_AddItemToObject(server, "args",
                          cJSON_CreateStringArray((const char *[]){"mcp", session}, 2));
    cJSON *variables = cJSON_AddObjectToObject(server, "env");
    kb_json_add_string(variables, "KBENCH_SESSION", session);
    kb_json_add_string(variables, "KBENCH_SAMPLE", run->request->name);
    kb_json_add_string(variables, "KBENCH_AUTHOR", run->provider->name.text);
    free(session);
    free(program);
    return all;
}

/* The user's own arguments of a known agent come after ours, so that they can override those. */
static char *make_command(const agent_run *run, const cJSON *server, const char *programs)
{
    const agent_provider *provider = run->provider;
    kb_buffer command = {0};
    kb_buffer_printf(&command, "exec <" KB_AGENT_PROMPT "; export KBENCH_MAX_COST=%g PATH=",
                     provider->most_cost);
    kb_shell_add_word(&command, programs);
    kb_buffer_puts(&command, ":\"$PATH\"");
    const cJSON *variables = kb_json_get(server, "env");
    const cJSON *variable;
    cJSON_ArrayForEach (variable, variables) {
        kb_buffer_printf(&command, " %s=", variable->string);
        kb_shell_add_word(&command, variable->valuestring);
    }
    int first = (int)strcspn(provider->command, " \t");
    kb_buffer_printf(&command, "; %.*s", first, provider->command);
    if (provider->program->add_arguments)
        provider->program->add_arguments(&command, server, provider->most_cost);
    kb_buffer_puts(&command, provider->command + first);
    return kb_buffer_take(&command);
}

static int start_agent(kb_process *out, agent_run *run, kb_error *err)
{
    const kb_request *request = run->request;
    char *programs = kb_program_folder();
    cJSON *servers = describe_servers(run, programs);
    char *servers_text = kb_allocated(cJSON_Print(servers));
    char *command = make_command(run, kb_json_get(servers, "mcpServers")->child, programs);
    int status = write_into(run, KB_AGENT_SERVERS, servers_text, err);
    if (status == KB_OK)
        status = write_into(run, KB_AGENT_PROMPT, request->prompt, err);
    if (status == KB_OK && request->parent)
        status = write_into(run, kb_kernel_file_name(request->is_python), request->parent, err);
    if (status == KB_OK)
        status = kb_supervisor_start(out, command, run->folder, err);
    free(command);
    free(servers_text);
    cJSON_Delete(servers);
    free(programs);
    return status;
}

static void pass_news_on(agent_run *run)
{
    kb_buffer *news = &run->report.news;
    if (news->size > 0 && run->transcript.size < MOST_TRANSCRIPT_BYTES) {
        kb_buffer_puts(&run->transcript, news->data);
        kb_provider_post(run->provider->threaded.inbox, KB_MESSAGE_STREAM, run->request->ticket,
                         news->data);
    }
    kb_buffer_truncate(news, 0);
}

static void read_lines(agent_run *run, bool has_ended)
{
    kb_buffer *unread = &run->output.output;
    if (unread->size >= MOST_LINE_BYTES || (has_ended && unread->size > 0))
        kb_buffer_putc(unread, '\n');
    for (char *line; (line = kb_buffer_take_line(unread)); free(line))
        run->provider->program->read_line(&run->report, line);
    pass_news_on(run);
}

/* The streams end once the supervisor has ended the agent and all that it started. */
static int follow_agent(agent_run *run, const kb_process *process, kb_error *err)
{
    struct pollfd streams[] = {{process->output, POLLIN, 0}, {process->errors, POLLIN, 0}};
    kb_buffer *buffers[] = {&run->output.output, &run->output.errors};
    kb_countdown limit = kb_countdown_start(run->provider->timeout);
    while (streams[0].fd >= 0 || streams[1].fd >= 0) {
        poll(streams, KB_COUNT(streams), kb_poll_timeout(kb_clock_now() + CANCEL_CHECK_SECONDS));
        for (size_t i = 0; i < KB_COUNT(streams); i++) {
            if (streams[i].revents &&
                !kb_read_available(buffers[i], streams[i].fd, MOST_LINE_BYTES))
                streams[i].fd = -1;
        }
        read_lines(run, streams[0].fd < 0);
        if (run->provider->threaded.is_closing)
            return kb_fail(err, KB_ECLOSED, "the search was stopped");
        if (kb_countdown_is_over(&limit))
            return kb_fail(err, KB_ETIMEOUT, "it was stopped at --model-timeout, after %s",
                           kb_label_duration(run->provider->timeout).text);
    }
    return KB_OK;
}

/* An agent that submits nothing may still have edited its file. NULL if it has not. */
static char *read_edited_kernel(const agent_run *run)
{
    const kb_request *request = run->request;
    char *path = kb_path_join(run->folder, kb_kernel_file_name(request->is_python));
    char *kernel = NULL;
    kb_error ignored;
    /* A link could lead to a file that the agent's own permissions keep from it. */
    struct stat info;
    if (request->parent && lstat(path, &info) == 0 && S_ISREG(info.st_mode))
        kb_file_read_text(&kernel, path, &ignored);
    free(path);
    if (kernel && strcmp(kernel, request->parent) != 0)
        return kernel;
    free(kernel);
    return NULL;
}

static char *describe_failure(const agent_run *run)
{
    const kb_agent_report *report = &run->report;
    if (report->is_out_of_cash || (run->output.wait_status == 0 && report->failure.size == 0))
        return NULL;
    kb_run_output shown = run->output;
    shown.output = report->words;
    shown.errors = report->failure.size > 0 ? report->failure : run->output.errors;
    kb_error why;
    kb_provider_explain_exit(&shown, &why);
    return kb_format("the agent %s failed: %s", run->provider->name.text, why.message);
}

static char *make_text(const agent_run *run, const char *kernel)
{
    const char *words = kb_buffer_text(&run->report.words);
    const char *code = run->request->parent ? strstr(words, "```") : NULL;
    kb_buffer text = {0};
    kb_text_add_printable(&text, code && kernel ? (kb_span){words, (size_t)(code - words)}
                                                : kb_span_of(words));
    if (kernel)
        kb_buffer_printf(&text, "\n```%s\n%s%s```\n", run->request->is_python ? "python" : "cuda",
                         kernel, *kernel && kernel[strlen(kernel) - 1] == '\n' ? "" : "\n");
    return kb_buffer_take(&text);
}

static void send_reply(agent_run *run, const char *kernel, const char *failure)
{
    const agent_provider *provider = run->provider;
    const kb_agent_report *report = &run->report;
    kb_usage usage = {
        .input = report->input_tokens,
        .cached = report->cached_tokens,
        .output = report->output_tokens,
        .billed = report->cost,
    };
    char *text = make_text(run, kernel);
    char *transcript = kb_text_printable(kb_buffer_text(&run->transcript));
    kb_reply reply = {
        .text = text,
        .reasoning = transcript,
        .model = provider->name.text,
        .input_tokens = usage.input,
        .cached_tokens = usage.cached,
        .output_tokens = usage.output,
        .cost = isnan(usage.billed) ? kb_usage_cost(&usage, &provider->price) : usage.billed,
        .failure = kernel ? NULL : failure,
    };
    kb_provider_reply(provider->threaded.inbox, run->request->ticket, reply);
    free(transcript);
    free(text);
}

/* The file is read first, since stopping an agent removes its folder. */
static int run_agent(agent_run *run, kb_error *err)
{
    kb_process process = {0};
    int status = start_agent(&process, run, err);
    if (status != KB_OK)
        return status;
    kb_buffer_printf(&run->report.news, "%s works in %s\n", run->provider->name.text, run->folder);
    if (run->request->direction)
        kb_buffer_printf(&run->report.news, "%s\n", run->request->direction);
    status = follow_agent(run, &process, err);
    char *kernel = read_edited_kernel(run);
    run->output.wait_status = kb_supervisor_end(&process);
    char *failure = status == KB_OK ? describe_failure(run) : NULL;
    if (status == KB_ETIMEOUT || run->report.is_out_of_cash)
        kb_post_notice(run->provider->threaded.inbox,
                       kb_format("an agent has ended: %s", status == KB_ETIMEOUT
                                                               ? err->message
                                                               : "it has spent its --agent-cost"));
    if (status != KB_ECLOSED)
        send_reply(run, kernel, failure);
    free(failure);
    free(kernel);
    return KB_OK;
}

static void answer(kb_threaded_provider *threaded, const kb_request *request)
{
    agent_run run = {(agent_provider *)threaded, request, .report = kb_agent_report_new()};
    kb_error err;
    int status = kb_folder_make_temporary(&run.folder, &err);
    if (status == KB_OK) {
        status = run_agent(&run, &err);
        kb_folder_remove(run.folder);
        free(run.folder);
    }
    if (status != KB_OK) {
        kb_error_set(&err, status, "cannot start the agent: %s", err.message);
        kb_provider_post(threaded->inbox, KB_MESSAGE_MODEL_FAILED, request->ticket, err.message);
    }
    kb_run_output_free(&run.output);
    kb_buffer_free(&run.transcript);
    kb_agent_report_free(&run.report);
}

static kb_cost quote(const kb_provider *provider, const kb_request *request)
{
    (void)request;
    return (kb_cost){NAN, ((const agent_provider *)provider)->most_cost};
}

static void close_agent(kb_provider *provider)
{
    agent_provider *self = (agent_provider *)provider;
    kb_threaded_provider_release(&self->threaded);
    free(self->command);
    free(self);
}

/* A script is named after its file, also behind an interpreter. */
static kb_label name_of(const char *command)
{
    const char *slash = kb_agent_program_of(command)->name ? NULL : strchr(command, '/');
    const char *word = slash ? slash : command;
    char *path = kb_memdup(word, strcspn(word, " \t"));
    const char *name = kb_path_name(path);
    int size = 0;
    while (size < LONGEST_NAME && (kb_is_name_char(name[size]) || name[size] == '-'))
        size++;
    kb_label label = size > 0 ? kb_label_format("%.*s", size, name) : kb_label_format("agent");
    free(path);
    return label;
}

static double most_cost_of_one(const kb_settings *settings)
{
    double most = kb_setting_real(settings, &kb_option_agent_cost);
    double total = kb_setting_real(settings, &kb_option_max_cost);
    return most > 0 ? most : fmin(KB_USUAL_AGENT_COST, total > 0 ? total / FEWEST_AGENTS : NAN);
}

int kb_agent_open(kb_provider **out, const kb_provider_setup *setup, kb_error *err)
{
    kb_price price;
    if (kb_price_parse(&price, setup->price, CACHED_SHARE, err) != KB_OK)
        return KB_EINPUT;
    kb_secrets_add("ANTHROPIC_AUTH_TOKEN\nCLAUDE_CODE_OAUTH_TOKEN\nCODEX_API_KEY");
    agent_provider *self = KB_NEW(agent_provider);
    kb_threaded_provider_init(&self->threaded, setup, answer);
    self->threaded.provider.quote = quote;
    self->threaded.provider.close = close_agent;
    self->command = kb_span_dup(kb_span_trim(kb_span_of(setup->name)));
    self->program = kb_agent_program_of(self->command);
    self->name = name_of(self->command);
    self->timeout = kb_setting_real(setup->settings, &kb_option_model_timeout);
    self->most_cost = most_cost_of_one(setup->settings);
    self->price = price;
    *out = &self->threaded.provider;
    return KB_OK;
}

static bool names_users_file(const char *word, bool is_first)
{
    static const char *const ours[] = {KB_KERNEL_FILE, KB_PYTHON_FILE, KB_AGENT_PROMPT,
                                       KB_AGENT_SERVERS, NULL};
    return *word != '/' && (!is_first || strchr(word, '/')) &&
           !kb_matches_any(kb_path_name(word), ours) && kb_path_exists(word) &&
           !kb_path_is_folder(word);
}

void kb_agent_add_portable_command(kb_buffer *out, kb_span command)
{
    char *text = kb_span_dup(command);
    /* What stands after a quote may be a script or a prompt, which has to stay as it is. */
    const char *quoted = text + strcspn(text, "'\"");
    const char *next = text;
    for (size_t size; (size = strcspn(next, " ")) > 0 && next + size <= quoted;) {
        char *word = kb_memdup(next, size);
        char *absolute = names_users_file(word, next == text) ? kb_path_absolute(word) : NULL;
        if (absolute)
            kb_shell_add_word(out, absolute);
        else
            kb_buffer_puts(out, word);
        free(absolute);
        free(word);
        for (next += size; *next == ' '; next++)
            kb_buffer_putc(out, ' ');
    }
    kb_buffer_puts(out, next);
    free(text);
}
