/* Keeps a captured folder in order. The folder may hold a suite, or the user's own files, so only
 * what an earlier capture wrote is ever removed. */
#ifndef KB_PROJECT_CAPTURE_FOLDER_H
#define KB_PROJECT_CAPTURE_FOLDER_H

#include "project/capture/ranking.h"

/* Removes the index and the tasks. The data stays until it is pruned, since much of it may be
 * recorded again. */
int kb_capture_clear_folder(const char *folder, kb_error *err);

/* Gives the path for a new task's folder, and adds its name to those that are taken. The caller
 * frees it. */
char *kb_capture_name_task(const char *folder, const char *wanted, kb_words *taken);

/* Removes the stored data that none of the ranking's tasks needs. */
void kb_capture_prune_data(const char *folder, const kb_kernel_ranking *ranking);

#endif
