/* The tools that a coding agent calls, as subcommands or over MCP. Each belongs to a row of the
 * table in app/commands.c. A call of a tool sends commands to a session, one after another, and
 * ends with one text. */
#ifndef KB_APP_TOOLS_TOOL_H
#define KB_APP_TOOLS_TOOL_H

#include "app/saved.h"
#include "core/ports/command.h"

/* Help and MCP describe the tools in the same words. */
#define KB_ABOUT_TASK "give a session's task, the form of a kernel, the device and the best kernel"
#define KB_ABOUT_HISTORY                                                                           \
    "list what a session has tried and why it failed, or give one candidate's source"
#define KB_ABOUT_SUBMIT "check, time and tune a kernel in a session, and say what slows it"
#define KB_ABOUT_PROFILE                                                                           \
    "say what slows a session's candidate, by default the best, and at which lines"
#define KB_ABOUT_PROBE "run a scratch program on a session's device, and give what it prints"

extern const kb_option kb_option_parent;
extern const kb_option kb_option_candidate;
extern const kb_option kb_option_quick;
extern const kb_option kb_option_assembly;

typedef struct {
    const char *tool;
    const char *source;
    kb_id candidate; /* For `submit`, the parent. */
    bool is_quick;
    bool wants_assembly;
    const char *author;
    const char *sample; /* The request's name if the search started this agent; else NULL. */
    kb_id submitted;    /* The candidate that an interrupted `submit` has made already. */

    /* After this many seconds the caller is told to call again, and the work goes on. 0 for no
     * limit. */
    double patience;
} kb_tool_request;

extern const kb_field kb_tool_request_fields[];

typedef enum {
    KB_TOOL_PROGRESS, /* More replies follow this one and the next. */
    KB_TOOL_NEWS,     /* It is progress that is worth printing, such as a first verdict. */
    KB_TOOL_DONE,
    KB_TOOL_REJECTED, /* The kernel or the probe is at fault. */
    KB_TOOL_FAILED,   /* The call could not be carried out. */
    KB_TOOL_UNFINISHED,
} kb_tool_outcome;

typedef struct {
    kb_tool_outcome outcome;
    const char *text;
    kb_id candidate; /* The rest describes this one, if the call is about a candidate. */
    kb_status status;
    double time_us;
    double speedup;
    bool is_estimate;
    bool is_best;
} kb_tool_reply;

extern const kb_field kb_tool_reply_fields[];

typedef struct kb_tool kb_tool;

/* One call, while it is carried out. */
typedef struct {
    const kb_tool *tool;
    const kb_tool_request *request;
    const kb_saved *saved;
    kb_commands *commands;
    kb_id step; /* The request's sample, if it names one. */
    int32_t sample;

    uint64_t ticket; /* Of the command that it waits for. */
    kb_id candidate;
    bool has_told_verdict;
    kb_tool_reply *reply; /* The latest, which the call owns. NULL before the first. */
    bool is_reply_new;
} kb_tool_call;

struct kb_tool {
    const char *name;
    const char *about;
    const char *source; /* What the file that it takes has to hold; NULL if it takes none. */
    const kb_option *const *options; /* Ended by NULL. */
    bool needs_device;

    void (*begin)(kb_tool_call *call);
    void (*on_answer)(kb_tool_call *call, const kb_answer *answer);
};

extern const kb_tool kb_tool_task;
extern const kb_tool kb_tool_history;
extern const kb_tool kb_tool_submit;
extern const kb_tool kb_tool_profile;
extern const kb_tool kb_tool_probe;

/* A request with the values of the tool's options, and nothing else. */
kb_tool_request kb_tool_request_of(const kb_tool *tool, const kb_settings *arguments);

/* Borrows all three. The state in `saved` has to be kept up to date on the caller's thread. */
void kb_tool_call_begin(kb_tool_call *out, const kb_tool_request *request, const kb_saved *saved,
                        kb_commands *commands);

/* Call this whenever the state has moved on. It may give the call a new reply. */
void kb_tool_call_update(kb_tool_call *call);
bool kb_tool_call_is_over(const kb_tool_call *call);

/* A reply about the call's candidate, which the caller frees. */
kb_tool_reply *kb_tool_call_make_reply(const kb_tool_call *call, kb_tool_outcome outcome,
                                       const char *text);

#endif
