/* The options of a search, gathered from every module, and the settings that follow from them. */
#ifndef KB_APP_OPTIONS_H
#define KB_APP_OPTIONS_H

#include "base/settings.h"

extern const kb_option kb_option_json;
extern const kb_option kb_option_headless;
extern const kb_option kb_option_session;
extern const kb_option kb_option_wait;
extern const kb_option kb_option_listen; /* Only `run` and `resume` offer it. */

/* The groups in which help lists options. Every subcommand accepts the options of all groups. */
enum {
    KB_GROUP_OUTPUT = 1 << 0,
    KB_GROUP_DEVICE = 1 << 1,
    KB_GROUP_SEARCH = 1 << 2,
    KB_GROUP_MODEL = 1 << 3,
    KB_GROUP_SCREEN = 1 << 4,
    KB_GROUPS_OF_A_SEARCH = (1 << 5) - 1,
};

typedef struct {
    const kb_option *option;
    unsigned group; /* 0 for a subcommand's own option. */
} kb_listed_option;

typedef KB_ARRAY(kb_listed_option) kb_option_list;

/* Lists `own`, and then the options of every group but the screen's. The caller frees the items.
 * Here and below, an array of options ends with NULL, and may itself be NULL. */
kb_option_list kb_option_list_make(const kb_option *const *own);
void kb_option_list_add(kb_option_list *list, const kb_option *const *options, unsigned group);
const kb_option *kb_option_find(const kb_option_list *list, const char *name); /* Or NULL. */

/* Checks a value that comes from outside the program, and sets it or adds it to the option's list.
 */
int kb_settings_read_value(kb_settings *settings, const kb_option *option, const char *value,
                           kb_error *err);
void kb_settings_set_number(kb_settings *settings, const kb_option *option, double number);

/* These lay the command line's settings over those of config.ini. For a new search, the settings of
 * --preset come between the two. The caller frees the result. */
kb_settings kb_settings_combine(const kb_settings *given, const kb_settings *configured);
kb_settings kb_settings_of_new_search(const kb_settings *given, const kb_settings *configured);

#endif
