/* Whole files and folders. Errors name the path. The caller frees every string returned. */
#ifndef KB_BASE_FILE_H
#define KB_BASE_FILE_H

#include <stdio.h>

#include "base/memory.h"
#include "base/span.h"

/* The most that a task file, a kernel or a reply may hold. */
#define KB_MAX_TEXT_BYTES ((size_t)4 << 20)

/* Appends to *out. KB_ENOTFOUND if there is no such file; KB_EINPUT past the limit. */
int kb_file_read(kb_buffer *out, const char *path, size_t limit, kb_error *err);

/* Reads a file of at most KB_MAX_TEXT_BYTES and applies kb_text_decode(). */
int kb_file_read_text(char **out, const char *path, kb_error *err);

/* Maps a whole file for reading, however large. *out is empty after a failure. */
int kb_file_map(kb_span *out, const char *path, kb_error *err);
void kb_file_unmap(kb_span content);

/* For files such as those of /proc, where a failure may read as "". Applies no decoding. */
char *kb_file_read_or_empty(const char *path) KB_NEVER_NULL;

/* Readers see the old content or the new, never a part. */
int kb_file_write(const char *path, kb_span content, kb_error *err);

/* Replaces a user's file with content that is written piece by piece. The file keeps its earlier
 * content until all of the new one is on the disk, and it keeps its permissions. */
typedef struct {
    FILE *stream;
    char *path;
    char *name; /* The path of the unfinished file; NULL while it has none. */
} kb_replacement;

int kb_replacement_open(kb_replacement *out, const char *path, kb_error *err);

/* Replaces the file if `status` is KB_OK and every write succeeded, and else drops the draft. */
int kb_replacement_close(kb_replacement *draft, int status, kb_error *err);

bool kb_path_exists(const char *path);
bool kb_folder_holds(const char *folder, const char *name);
bool kb_path_is_folder(const char *path);
char *kb_path_join(const char *folder, const char *name); /* An absolute name stands alone. */
char *kb_path_folder(const char *path);
char *kb_path_absolute(const char *path);   /* The path need not exist. */
const char *kb_path_name(const char *path); /* Borrowed. */

int kb_folder_make(const char *path, kb_error *err);     /* With its parents. */
int kb_folder_make_temporary(char **out, kb_error *err); /* Private, under $TMPDIR. */
void kb_folder_remove(const char *path);                 /* With all that it holds. */

/* The paths of the entries whose names start with the prefix, sorted, without "." and "..". */
kb_words kb_folder_list(const char *folder, const char *prefix);

typedef enum {
    KB_HOME_CONFIG, /* ~/.config/kbench-tui */
    KB_HOME_STATE,  /* ~/.local/state/kbench-tui */
    KB_HOME_CACHE,  /* ~/.cache/kbench-tui */
} kb_home;

char *kb_home_path(kb_home home, const char *name); /* Follows the XDG variables. */
char *kb_program_folder(void);                      /* Where this executable lies. */

/* These keep and compare a text in the state folder. A failure to keep it is ignored, so they suit
 * only a record whose loss merely makes the program ask the user again. */
void kb_home_remember(const char *name, const char *text);
bool kb_home_remembers(const char *name, const char *text);

#endif
