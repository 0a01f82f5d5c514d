/* Finds the lines of a kernel that a verdict's message points at. */
#ifndef KB_TUI_VIEWS_ERRORS_H
#define KB_TUI_VIEWS_ERRORS_H

#include "base/span.h"

enum {
    KB_MOST_ERRORS = 32
};

typedef struct {
    size_t line;  /* From 1. */
    kb_span text; /* Borrowed from the message. */
} kb_located_error;

size_t kb_errors_find(kb_located_error errors[KB_MOST_ERRORS], const char *message);
int kb_errors_first_line(const char *message); /* 0 if it names none. */

#endif
