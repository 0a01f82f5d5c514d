/* The file that an export goes to. Whatever export did not write there itself is the user's. */
#ifndef KB_CLI_EXPORT_FILE_H
#define KB_CLI_EXPORT_FILE_H

#include <stdio.h>

#include "core/util/buffer.h"

/* In all of these, the path is NULL for standard output. */

/* Fails if writing there would lose something of the user's; with `force`, only for a session's
 * database or a folder. */
int kb_export_file_check(const char *path, bool force, kb_error *err);

/* A file is replaced whole, through any link. A device or a pipe is just written to. */
int kb_export_file_write(const char *path, const kb_buffer *content, kb_error *err);

/* For what is too large to hold. Closing gives the status of the writing, or else its own. */
int kb_export_file_open(FILE **out, const char *path, kb_error *err);
int kb_export_file_close(FILE *stream, int status, kb_error *err);

/* Notes what the file holds now, so that the next export may replace just that. */
void kb_export_file_remember(const char *path);

#endif
