/* Claude Code, Codex, and any other command. The permission systems of the first two stay on: each
 * may change the files in its folder and call our tools, and has no more rights than its user's
 * settings give it. */
#include "llm/providers/agent_programs.h"

#include <math.h>

#include "base/file.h"

/* Claude Code looks at its budget only after each reply, so it is given less than the limit. */
#define CLAUDE_BUDGET_SHARE 0.8

enum {
    LONGEST_DETAIL = 100,
    MOST_WORD_BYTES = 64 << 10,
};

kb_agent_report kb_agent_report_new(void)
{
    return (kb_agent_report){
        .cost = NAN, .input_tokens = NAN, .cached_tokens = NAN, .output_tokens = NAN};
}

void kb_agent_report_free(kb_agent_report *report)
{
    kb_buffer_free(&report->news);
    kb_buffer_free(&report->words);
    kb_buffer_free(&report->failure);
}

static void replace_text(kb_buffer *buffer, const char *text)
{
    kb_buffer_truncate(buffer, 0);
    kb_buffer_puts(buffer, text);
}

static void note_words(kb_agent_report *report, const char *text)
{
    if (!*text)
        return;
    replace_text(&report->words, text);
    kb_buffer_printf(&report->news, "%s\n", text);
}

static void note_action(kb_agent_report *report, const char *action, const char *detail)
{
    int size = (int)KB_MIN(strcspn(detail, "\n"), (size_t)LONGEST_DETAIL);
    kb_buffer_printf(&report->news, "> %s%s%.*s\n", action, size > 0 ? " " : "", size, detail);
}

static void add_word(kb_buffer *command, const char *word)
{
    kb_buffer_putc(command, ' ');
    kb_shell_add_word(command, word);
}

/* Claude Code. */

static void add_claude_arguments(kb_buffer *command, const cJSON *server, double most_cost)
{
    (void)server;
    kb_buffer_printf(command,
                     " -p --output-format stream-json --verbose --no-session-persistence"
                     " --max-budget-usd %.6f --permission-mode dontAsk --strict-mcp-config"
                     " --mcp-config " KB_AGENT_SERVERS " --allowedTools mcp__kbench 'Edit(./**)'",
                     CLAUDE_BUDGET_SHARE * most_cost);
}

static void read_claude_block(kb_agent_report *report, const cJSON *block)
{
    const cJSON *input = kb_json_get(block, "input");
    kb_span tool = kb_span_of(kb_json_string(block, "name"));
    kb_span_take(&tool, "mcp__kbench__");
    const char *detail = kb_path_name(kb_json_string(input, "file_path"));
    detail = *detail ? detail : kb_json_string(input, "file");
    detail = *detail ? detail : kb_json_string(input, "command");
    if (tool.size > 0)
        note_action(report, tool.data, detail);
    else
        note_words(report, kb_json_string(block, "text"));
}

static void read_claude_result(kb_agent_report *report, const cJSON *result)
{
    const cJSON *usage = kb_json_get(result, "usage");
    report->cost = kb_json_number(result, "total_cost_usd");
    report->cached_tokens = (double)kb_json_integer(usage, "cache_read_input_tokens");
    report->input_tokens = kb_json_number(usage, "input_tokens") + report->cached_tokens +
                           (double)kb_json_integer(usage, "cache_creation_input_tokens");
    report->output_tokens = kb_json_number(usage, "output_tokens");
    const char *kind = kb_json_string(result, "subtype");
    const char *text = kb_json_string(result, "result");
    report->is_out_of_cash = strcmp(kind, "error_max_budget_usd") == 0;
    if (kb_json_bool(result, "is_error") && !report->is_out_of_cash)
        replace_text(&report->failure, *text ? text : kind);
}

static void read_claude_line(kb_agent_report *report, const char *line)
{
    cJSON *event = cJSON_Parse(line);
    const char *type = kb_json_string(event, "type");
    const cJSON *content = kb_json_get(kb_json_get(event, "message"), "content");
    const cJSON *block;
    if (strcmp(type, "assistant") == 0) {
        cJSON_ArrayForEach (block, content)
            read_claude_block(report, block);
    } else if (strcmp(type, "result") == 0) {
        read_claude_result(report, event);
    } else if (strcmp(kb_json_string(event, "subtype"), "api_retry") == 0) {
        note_action(report, "asks its service again:", kb_json_string(event, "error"));
    }
    cJSON_Delete(event);
}

/* Codex. */

/* A string or a list of strings in JSON is one in TOML too. */
static void add_codex_setting(kb_buffer *command, const char *section, const cJSON *value)
{
    char *json = kb_allocated(cJSON_PrintUnformatted(value));
    char *setting = kb_format("mcp_servers.kbench.%s%s=%s", section, value->string, json);
    kb_buffer_puts(command, " -c");
    add_word(command, setting);
    free(setting);
    free(json);
}

/* Without the approval, Codex refuses each call of a tool, and still exits with 0. */
static void add_codex_arguments(kb_buffer *command, const cJSON *server, double most_cost)
{
    (void)most_cost;
    kb_buffer_puts(command, " exec --json --ephemeral --skip-git-repo-check -s workspace-write"
                            " -c 'mcp_servers.kbench.default_tools_approval_mode=\"approve\"'"
                            " -c mcp_servers.kbench.required=true");
    add_codex_setting(command, "", kb_json_get(server, "command"));
    add_codex_setting(command, "", kb_json_get(server, "args"));
    const cJSON *variables = kb_json_get(server, "env");
    const cJSON *variable;
    cJSON_ArrayForEach (variable, variables)
        add_codex_setting(command, "env.", variable);
}

static void read_codex_item(kb_agent_report *report, const cJSON *item, bool is_completed)
{
    const char *type = kb_json_string(item, "type");
    if (is_completed && strcmp(type, "agent_message") == 0)
        note_words(report, kb_json_string(item, "text"));
    else if (is_completed && strcmp(type, "file_change") == 0)
        note_action(report, "edit", "");
    else if (!is_completed && strcmp(type, "command_execution") == 0)
        note_action(report, "run", kb_json_string(item, "command"));
    else if (!is_completed && strcmp(type, "mcp_tool_call") == 0)
        note_action(report, kb_json_string(item, "tool"),
                    kb_json_string(kb_json_get(item, "arguments"), "file"));
}

static void read_codex_line(kb_agent_report *report, const char *line)
{
    cJSON *event = cJSON_Parse(line);
    const char *type = kb_json_string(event, "type");
    const cJSON *usage = kb_json_get(event, "usage");
    if (strcmp(type, "item.started") == 0 || strcmp(type, "item.completed") == 0) {
        read_codex_item(report, kb_json_get(event, "item"), strcmp(type, "item.completed") == 0);
    } else if (strcmp(type, "turn.completed") == 0) {
        report->input_tokens = kb_json_number(usage, "input_tokens");
        report->cached_tokens = kb_json_number(usage, "cached_input_tokens");
        report->output_tokens = kb_json_number(usage, "output_tokens");
    } else if (strcmp(type, "turn.failed") == 0) {
        replace_text(&report->failure, kb_json_string(kb_json_get(event, "error"), "message"));
    } else if (strcmp(type, "error") == 0) {
        note_action(report, "error:", kb_json_string(event, "message"));
    }
    cJSON_Delete(event);
}

/* Any other command. All that it prints is its words, but for a line that reports its cost. */

static void read_plain_line(kb_agent_report *report, const char *line)
{
    cJSON *json = cJSON_Parse(line);
    double cost = kb_json_number(json, "total_cost_usd");
    cJSON_Delete(json);
    if (cost >= 0 && isfinite(cost)) {
        report->cost = cost;
        return;
    }
    kb_buffer_printf(&report->news, "%s\n", line);
    if (report->words.size > MOST_WORD_BYTES)
        kb_buffer_truncate(&report->words, 0);
    kb_buffer_printf(&report->words, "%s\n", line);
}

const kb_agent_program *kb_agent_program_of(const char *command)
{
    static const kb_agent_program programs[] = {
        {"claude", add_claude_arguments, read_claude_line},
        {"codex", add_codex_arguments, read_codex_line},
        {NULL, NULL, read_plain_line},
    };
    char *first = kb_memdup(command, strcspn(command, " \t"));
    const kb_agent_program *program = programs;
    while (program->name && strcmp(program->name, kb_path_name(first)) != 0)
        program++;
    free(first);
    return program;
}
