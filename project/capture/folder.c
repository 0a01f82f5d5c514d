#include "project/capture/folder.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "project/capture/hot.h"
#include "spec/cpp/tokens.h"
#include "spec/data/stored.h"

/* The folders of the data and of a suite. */
#define RESERVED_NAMES KB_DATA_FOLDER " searches tuned logs"

int kb_capture_clear_folder(const char *folder, kb_error *err)
{
    char *index = kb_path_join(folder, KB_CAPTURE_INDEX);
    int status = KB_OK;
    if (unlink(index) != 0 && errno != ENOENT)
        status = kb_fail(err, KB_EIO, "cannot remove %s: %s", index, strerror(errno));
    free(index);
    kb_words entries = kb_folder_list(folder, "");
    for (size_t i = 0; status == KB_OK && i < entries.count; i++)
        kb_captured_task_remove(entries.items[i]);
    kb_words_free(&entries);
    return status;
}

static bool is_free(const char *path, const kb_words *taken)
{
    const char *name = kb_path_name(path);
    kb_words entries = kb_folder_list(path, "");
    bool is_usable = entries.count == 0 && (kb_path_is_folder(path) || !kb_path_exists(path));
    kb_words_free(&entries);
    KB_EACH (other, *taken)
        is_usable &= strcasecmp(*other, name) != 0;
    return is_usable && !kb_word_is_among(kb_span_of(name), RESERVED_NAMES);
}

char *kb_capture_name_task(const char *folder, const char *wanted, kb_words *taken)
{
    const char *stem = *wanted ? wanted : "kernel";
    char *path = kb_format("%s/%.60s", folder, stem);
    for (int number = 2; !is_free(path, taken); number++) {
        free(path);
        path = kb_format("%s/%.60s-%d", folder, stem, number);
    }
    KB_PUSH(*taken, kb_strdup(kb_path_name(path)));
    return path;
}

static void note_needs(kb_map *needed, const char *folder, const char *file)
{
    char *path = kb_path_join(folder, file);
    kb_task *task;
    kb_error ignored;
    if (kb_task_open(&task, path, &ignored) == KB_OK) {
        KB_EACH (stored, task->stored) {
            kb_map_set(needed, kb_hash((*stored)->name, KB_HASH_DIGITS, 0), 1);
            kb_map_set(needed, kb_hash_text((*stored)->name + KB_HASH_DIGITS + 1, 0), 1);
        }
    }
    kb_task_free(task);
    free(path);
}

void kb_capture_prune_data(const char *folder, const kb_kernel_ranking *ranking)
{
    kb_map needed = {0};
    KB_EACH (kernel, ranking->kernels) {
        if (kernel->task)
            note_needs(&needed, folder, kernel->task);
    }
    char *data = kb_path_join(folder, KB_DATA_FOLDER);
    kb_words files = kb_folder_list(data, "");
    KB_EACH (file, files) {
        kb_span name = kb_span_of(kb_path_name(*file));
        kb_span_take(&name, KB_PLACE_PREFIX);
        if (kb_is_stored_hash(name) && !kb_map_get(&needed, kb_hash(name.data, name.size, 0)))
            unlink(*file);
    }
    if (files.count > 0)
        rmdir(data);
    kb_words_free(&files);
    free(data);
    kb_map_free(&needed);
}
