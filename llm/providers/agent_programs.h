/* The coding agents that we know by name: how each is started, and how its output is read. */
#ifndef KB_LLM_PROVIDERS_AGENT_PROGRAMS_H
#define KB_LLM_PROVIDERS_AGENT_PROGRAMS_H

#include "base/json.h"
#include "base/text.h"

/* The files that an agent finds in its folder, besides the kernel. */
#define KB_AGENT_PROMPT "PROMPT.md"
#define KB_AGENT_SERVERS "mcp.json"

/* What an agent's output has said so far. */
typedef struct {
    kb_buffer news;      /* Lines on what it is doing, for the screen. The reader empties it. */
    kb_buffer words;     /* What it said last. */
    kb_buffer failure;   /* Why it says that it has failed. */
    bool is_out_of_cash; /* It has stopped at its limit on cost, which is no failure. */
    double cost;         /* These four are NaN until it reports them. */
    double input_tokens; /* The cached ones are included. */
    double cached_tokens;
    double output_tokens;
} kb_agent_report;

kb_agent_report kb_agent_report_new(void);
void kb_agent_report_free(kb_agent_report *report);

typedef struct {
    const char *name; /* NULL for any other command. */

    /* Appends the arguments that make it work alone, with the MCP server that `server` describes
     * as {command, args, env}. May be NULL. */
    void (*add_arguments)(kb_buffer *command, const cJSON *server, double most_cost);

    void (*read_line)(kb_agent_report *report, const char *line);
} kb_agent_program;

/* It goes by the name of the command's first word. */
const kb_agent_program *kb_agent_program_of(const char *command);

#endif
