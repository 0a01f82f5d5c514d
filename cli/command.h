/* The subcommands. Each is one file in cli/, and a row in command.c that help and completion read.
 */
#ifndef KB_CLI_COMMAND_H
#define KB_CLI_COMMAND_H

#include "app/options.h"
#include "app/print.h"

enum {
    KB_EXIT_DONE = 0,
    KB_EXIT_FAILED = 1, /* The kernel was rejected, or the run failed. */
    KB_EXIT_USAGE = 2,  /* The command line or an input file is bad. */
};

/* A parsed command line. */
typedef struct {
    KB_ARRAY(const char *) operands; /* There are as many as the subcommand asks for. */
    size_t operands_before_dashes;   /* Those before "--"; all of them if there is none. */
    kb_settings given;               /* From the command line. */
    kb_settings configured;          /* From config.ini. */
    kb_settings settings;            /* Both together; the command line overrides. */
    bool wants_help;
} kb_invocation;

typedef struct {
    const char *name;
    const char *operands; /* "TASK FILE"; one in square brackets may be left out. */
    const char *about;
    const char *example;
    unsigned groups;                 /* The groups of options that its help lists. */
    const kb_option *const *options; /* Its own options, ended by NULL. May be NULL. */

    /* For a subcommand with many options: the few that its help leads with, ended by NULL. */
    const kb_option *const *main_options;

    /* KB_EINPUT exits with 2, and any other failure with 1. An empty message prints nothing. */
    int (*run)(const kb_invocation *invocation, kb_error *err);
} kb_subcommand;

extern const kb_subcommand *const kb_subcommands[]; /* Ended by NULL. */

/* Every option that the subcommand accepts; for NULL, the common ones. The caller frees the items.
 */
kb_option_list kb_options_of(const kb_subcommand *subcommand);
const kb_option *kb_option_find_short(const kb_option_list *list, const char *word); /* "-o". */

/* Borrows the words. Free *out even after a failure. */
int kb_invocation_parse(kb_invocation *out, const kb_subcommand *subcommand, int count,
                        const char *const *words, kb_error *err);
void kb_invocation_free(kb_invocation *invocation);

/* Runs a command line, which is given without the program's name. */
int kb_cli_dispatch(int count, const char *const *words, kb_error *err);

void kb_help_print_overview(void);
void kb_help_print(const kb_subcommand *subcommand);

/* Prints the words of the text and a newline. The cursor is at `column`, and each line of the text
 * starts at `indent`. */
void kb_help_print_wrapped(FILE *stream, const char *text, int column, int indent);

bool kb_option_is_on_by_default(const kb_option *option); /* A flag that --no-NAME turns off. */

/* The words follow the program's name. Prints what the last of them may become, one to a line. */
void kb_complete(int count, const char *const *words);

#endif
