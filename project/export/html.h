/* The pieces of a report's page. */
#ifndef KB_PROJECT_EXPORT_HTML_H
#define KB_PROJECT_EXPORT_HTML_H

#include "project/export/export.h"

/* Appends <tag>text</tag>, with the text escaped. The tag may go on with attributes. All text that
 * is not ours must enter the page through this function. */
void kb_html_element(kb_buffer *out, const char *tag, const char *format, ...) KB_PRINTF(3);

/* The page loads nothing and runs nothing. Its title is also its heading. */
void kb_html_begin(kb_buffer *out, const char *title);
void kb_html_end(kb_buffer *out);

/* Appends all that a report says of one search, below its heading. */
int kb_html_search(kb_buffer *out, const kb_export *what, kb_error *err);

#endif
