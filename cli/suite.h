/* What the subcommands that run or show a suite share. */
#ifndef KB_CLI_SUITE_H
#define KB_CLI_SUITE_H

#include "app/suite/suite.h"
#include "cli/command.h"

/* Prints the table or the JSON of the suite in a folder, and runs nothing. */
int kb_suite_show(const char *folder, bool as_json, kb_error *err);

#endif
