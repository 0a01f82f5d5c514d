/* The tools of app/tools/ for coding agents: `task`, `history`, `submit`, `profile` and `probe`,
 * and `mcp`, which offers all five. */

#include "app/tools/answers.h"
#include "app/tools/mcp.h"
#include "base/file.h"
#include "cli/command.h"

static const kb_option option_author = {
    .name = "author",
    .type = KB_OPTION_STRING,
    .placeholder = "NAME",
    .help = "the agent's name, under which its kernels are shown",
};

static const kb_option option_session = {
    .name = "session",
    .type = KB_OPTION_STRING,
    .placeholder = "DIR",
    .help = "the session to work in, instead of $KBENCH_SESSION",
};

static const kb_option option_instructions = {
    .name = "instructions",
    .type = KB_OPTION_FLAG,
    .help = "print the instruction file for coding agents instead; it needs no session",
    .one_off = true,
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* These agents set a variable in the shells that they start. */
static const char *author_of(const kb_invocation *invocation)
{
    const char *given = kb_setting_string(&invocation->settings, &option_author);
    if (given || variable("KBENCH_AUTHOR"))
        return given ? given : variable("KBENCH_AUTHOR");
    if (variable("CLAUDECODE"))
        return "claude";
    return variable("CODEX_THREAD_ID") ? "codex" : NULL;
}

static void print_progress(const kb_tool_reply *reply, void *payload)
{
    (void)payload;
    if (reply->outcome == KB_TOOL_NEWS && reply->status <= KB_STATUS_OK)
        kb_print(stderr, "%s\n", reply->text);
}

static int print_reply(const kb_tool_reply *reply, bool as_json, kb_error *err)
{
    if (reply->outcome == KB_TOOL_FAILED)
        return kb_fail(err, KB_EVENDOR, "%s", reply->text);
    if (as_json) {
        cJSON *json = cJSON_CreateObject();
        kb_record_to_json(json, reply, kb_tool_reply_fields);
        kb_print_json(json);
    } else {
        size_t size = strlen(reply->text);
        kb_print(stdout, "%s%s", reply->text,
                 size > 0 && reply->text[size - 1] == '\n' ? "" : "\n");
    }
    fflush(stdout); /* Closing the session may take a while longer. */
    return reply->outcome == KB_TOOL_DONE ? KB_OK : kb_fail(err, KB_EREJECTED, "%s", "");
}

static int call(const kb_invocation *invocation, const kb_tool_request *request, kb_error *err)
{
    const char *session = kb_setting_string(&invocation->given, &option_session);
    session = session ? session : variable("KBENCH_SESSION");
    if (!session)
        return kb_fail(err, KB_EINPUT,
                       "name a session with --session or KBENCH_SESSION; to make one: "
                       "kbench-tui run TASK --budget 0 --session DIR");
    kb_tool_client *client =
        kb_tool_client_new(session, &invocation->given, &invocation->configured);
    kb_tool_reply *reply;
    kb_tool_watcher watcher = {print_progress, .cancel = -1};
    int status = kb_tool_client_call(&reply, client, request, &watcher, err);
    if (status == KB_OK)
        status = print_reply(reply, kb_setting_flag(&invocation->settings, &kb_option_json), err);
    free(reply);
    kb_tool_client_free(client);
    return status;
}

/* A tool's one operand is its file if it takes one, and else a candidate. */
static int run_tool(const kb_tool *tool, const kb_invocation *invocation, kb_error *err)
{
    kb_settings arguments = {0};
    kb_settings_merge(&arguments, &invocation->given);
    const char *operand = invocation->operands.count > 0 ? invocation->operands.items[0] : NULL;
    char *source = NULL;
    int status = KB_OK;
    if (operand && tool->source && kb_file_read_text(&source, operand, err) != KB_OK)
        status = KB_EINPUT;
    else if (operand && !tool->source)
        status = kb_settings_read_value(&arguments, &kb_option_candidate, operand, err);
    kb_tool_request request = kb_tool_request_of(tool, &arguments);
    request.source = source;
    request.author = author_of(invocation);
    request.sample = variable("KBENCH_SAMPLE");
    if (status == KB_OK)
        status = call(invocation, &request, err);
    free(source);
    kb_settings_free(&arguments);
    return status;
}

static int run_task(const kb_invocation *invocation, kb_error *err)
{
    if (!kb_setting_flag(&invocation->given, &option_instructions))
        return run_tool(&kb_tool_task, invocation, err);
    kb_print(stdout, "%s", kb_answer_instructions());
    return KB_OK;
}

static int run_history(const kb_invocation *invocation, kb_error *err)
{
    return run_tool(&kb_tool_history, invocation, err);
}

static int run_submit(const kb_invocation *invocation, kb_error *err)
{
    return run_tool(&kb_tool_submit, invocation, err);
}

static int run_profile(const kb_invocation *invocation, kb_error *err)
{
    return run_tool(&kb_tool_profile, invocation, err);
}

static int run_probe(const kb_invocation *invocation, kb_error *err)
{
    return run_tool(&kb_tool_probe, invocation, err);
}

/* A session that does not exist is reported to each call, since an agent may make it later. */
static int run_mcp(const kb_invocation *invocation, kb_error *err)
{
    (void)err;
    kb_tool_client *client = kb_tool_client_new(invocation->operands.items[0], &invocation->given,
                                                &invocation->configured);
    kb_tool_request caller = {.author = author_of(invocation), .sample = variable("KBENCH_SAMPLE")};
    kb_mcp_serve(client, &caller);
    kb_tool_client_free(client);
    return KB_OK;
}

const kb_subcommand kb_subcommand_mcp = {
    .name = "mcp",
    .operands = "SESSION",
    .about = "offer task, history, submit, profile and probe to a coding agent over MCP",
    .example = "mcp kbench-sessions/rmsnorm-20260101-120000",
    .groups = KB_GROUP_DEVICE,
    .options = (const kb_option *const[]){&option_author, NULL},
    .run = run_mcp,
};

const kb_subcommand kb_subcommand_task = {
    .name = "task",
    .operands = "",
    .about = KB_ABOUT_TASK,
    .example = "task --session s",
    .groups = KB_GROUP_OUTPUT,
    .options = (const kb_option *const[]){&option_session, &option_instructions, NULL},
    .run = run_task,
};

const kb_subcommand kb_subcommand_history = {
    .name = "history",
    .operands = "[ID]",
    .about = KB_ABOUT_HISTORY,
    .example = "history 7 --session s",
    .groups = KB_GROUP_OUTPUT,
    .options = (const kb_option *const[]){&option_session, NULL},
    .run = run_history,
};

const kb_subcommand kb_subcommand_submit = {
    .name = "submit",
    .operands = "FILE",
    .about = KB_ABOUT_SUBMIT,
    .example = "submit kernel.cu --session s",
    .groups = KB_GROUP_OUTPUT,
    .options = (const kb_option *const[]){&option_session, &kb_option_parent, &kb_option_quick,
                                          &option_author, NULL},
    .run = run_submit,
};

const kb_subcommand kb_subcommand_profile = {
    .name = "profile",
    .operands = "[ID]",
    .about = KB_ABOUT_PROFILE,
    .example = "profile 7 --assembly --session s",
    .groups = KB_GROUP_OUTPUT,
    .options = (const kb_option *const[]){&option_session, &kb_option_assembly, NULL},
    .run = run_profile,
};

const kb_subcommand kb_subcommand_probe = {
    .name = "probe",
    .operands = "FILE",
    .about = KB_ABOUT_PROBE,
    .example = "probe latency.cu --session s",
    .groups = KB_GROUP_OUTPUT,
    .options = (const kb_option *const[]){&option_session, &option_author, NULL},
    .run = run_probe,
};
