/* The text of --help, which is made from the tables of subcommands and options. */
#include "cli/command.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

enum {
    TEXT_COLUMN = 26,
    LINE_WIDTH = 80,
};

void kb_help_print_wrapped(FILE *stream, const char *text, int column, int indent)
{
    while (*(text += strspn(text, " "))) {
        int size = (int)strcspn(text, " ");
        if (column > indent && column + 1 + size > LINE_WIDTH) {
            fputc('\n', stream);
            column = 0;
        }
        int gap = column == 0 ? indent : KB_MAX(indent - column, 1);
        column += fprintf(stream, "%*s%.*s", gap, "", size, text);
        text += size;
    }
    fputc('\n', stream);
}

static void print_row(const char *term, const char *text)
{
    int column = printf("  %s", term);
    if (column >= TEXT_COLUMN) {
        putchar('\n');
        column = 0;
    }
    kb_help_print_wrapped(stdout, text, column, TEXT_COLUMN);
}

void kb_help_print_overview(void)
{
    puts("kbench-tui makes a GPU kernel faster while you watch and steer.\n\n"
         "Usage: kbench-tui COMMAND [OPTIONS]\n");
    for (const kb_subcommand *const *subcommand = kb_subcommands; *subcommand; subcommand++) {
        char *term = kb_format("%s %s", (*subcommand)->name, (*subcommand)->operands);
        print_row(term, (*subcommand)->about);
        free(term);
    }
    puts("\nTry 'kbench-tui run rmsnorm', or see a recording with 'kbench-tui replay demo'.\n"
         "'kbench-tui COMMAND --help' lists a command's options. You can also set most of\n"
         "them in ~/.config/kbench-tui/config.ini.");
}

bool kb_option_is_on_by_default(const kb_option *option)
{
    return option->type == KB_OPTION_FLAG && kb_setting_flag(&(kb_settings){0}, option);
}

static void print_option(const kb_option *option)
{
    bool is_on = kb_option_is_on_by_default(option);
    kb_label short_form = kb_label_format("-%c, ", option->letter);
    char *term =
        kb_format("%s--%s%s %s", option->letter ? short_form.text : "", is_on ? "[no-]" : "",
                  option->name, option->placeholder ? option->placeholder : "");
    bool shows_fallback = option->fallback && *option->fallback && option->type != KB_OPTION_FLAG;
    char *text = shows_fallback ? kb_format("%s (default: %s)", option->help, option->fallback)
                                : kb_strdup(option->help);
    print_row(term, text);
    free(text);
    free(term);
}

/* The subcommand's own options are listed with the group of output options. */
static void print_group(const kb_subcommand *subcommand, unsigned group, const char *title)
{
    kb_option_list options = kb_options_of(subcommand);
    KB_EACH (listed, options) {
        bool is_in_group = listed->group == 0 ? group == KB_GROUP_OUTPUT
                                              : listed->group & group & subcommand->groups;
        if (!is_in_group || kb_options_include(subcommand->main_options, listed->option))
            continue;
        if (title)
            printf("\n%s:\n", title);
        title = NULL;
        print_option(listed->option);
    }
    free(options.items);
}

void kb_help_print(const kb_subcommand *subcommand)
{
    /* An option after a program's command would be that program's. */
    if (strstr(subcommand->operands, "COMMAND..."))
        printf("Usage: kbench-tui %s [OPTIONS] %s\n\n", subcommand->name, subcommand->operands);
    else
        printf("Usage: kbench-tui %s %s%s[OPTIONS]\n\n", subcommand->name, subcommand->operands,
               *subcommand->operands ? " " : "");
    char *about =
        kb_format("%c%s.", toupper((unsigned char)*subcommand->about), subcommand->about + 1);
    kb_help_print_wrapped(stdout, about, 0, 0);
    free(about);
    printf("\nExample: kbench-tui %s\n", subcommand->example);
    if (subcommand->main_options) {
        puts("\nThe main options:");
        for (const kb_option *const *option = subcommand->main_options; *option; option++)
            print_option(*option);
    }
    /* On a terminal, the other options would scroll the main ones out of sight. */
    if (subcommand->main_options && isatty(STDOUT_FILENO)) {
        printf("\nTo see every option: kbench-tui %s --help | less\n", subcommand->name);
        return;
    }
    print_group(subcommand, KB_GROUP_OUTPUT, subcommand->main_options ? "More options" : "Options");
    print_group(subcommand, KB_GROUP_SEARCH, "The search");
    print_group(subcommand, KB_GROUP_DEVICE, "The device");
    print_group(subcommand, KB_GROUP_MODEL, "The model");
    print_group(subcommand, KB_GROUP_SCREEN, "The screen");
}
