/* Every module's options, gathered. */
#ifndef KB_CLI_OPTIONS_H
#define KB_CLI_OPTIONS_H

#include "cli/command.h"

extern const kb_option kb_option_json;
extern const kb_option kb_option_headless;
extern const kb_option kb_option_session;
extern const kb_option kb_option_wait;

typedef struct {
    const kb_option *option;
    unsigned group; /* 0 for a subcommand's own. */
} kb_listed_option;

typedef KB_ARRAY(kb_listed_option) kb_option_list;

/* The subcommand's own, if it is not NULL, then the common ones. The caller frees the items. */
kb_option_list kb_options_of(const kb_subcommand *subcommand);
const kb_option *kb_option_find(const kb_option_list *list,
                                const char *name); /* NULL if unknown. */
const kb_option *kb_option_find_short(const kb_option_list *list, const char *word); /* "-o". */

bool kb_option_is_on_by_default(const kb_option *option); /* A flag that --no-NAME turns off. */

#endif
