#include "spec/data/stored.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "spec/task/parse.h"

#define KNOWN_FOLDERS "data-folders"

bool kb_is_stored_hash(kb_span text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!text.data[i] || !strchr("0123456789abcdef", text.data[i]))
            return false;
    }
    return text.size == KB_HASH_DIGITS;
}

bool kb_is_stored_name(kb_span text)
{
    return text.size > KB_HASH_DIGITS && text.data[KB_HASH_DIGITS] == '-' &&
           kb_is_stored_hash((kb_span){text.data, KB_HASH_DIGITS}) &&
           kb_is_stored_hash(kb_span_from(text, KB_HASH_DIGITS + 1));
}

static char *path_of_place(const char *folder, const char *name)
{
    return kb_format("%s/" KB_PLACE_PREFIX "%s", folder, name + KB_HASH_DIGITS + 1);
}

/* A file system without links still has the data under its hash, so a failure is ignored. */
void kb_stored_stand_in(const char *folder, const char *name, const char *hash)
{
    char *place = path_of_place(folder, name);
    unlink(place);
    int ignored = symlink(hash, place);
    (void)ignored;
    free(place);
}

int kb_stored_add(kb_label *out, const char *folder, const char *file, uint64_t place,
                  kb_error *err)
{
    kb_span content;
    int status = kb_file_map(&content, file, err);
    if (status != KB_OK)
        return status;
    kb_label hash = kb_label_format("%016" PRIx64, kb_hash(content.data, content.size, 0));
    kb_file_unmap(content);
    *out = kb_label_format("%s-%016" PRIx64, hash.text, place);
    char *path = kb_path_join(folder, hash.text);
    /* A session may have a link to the file that is there, and the two should stay one file. */
    if (kb_path_exists(path) ? unlink(file) != 0 : rename(file, path) != 0)
        status = kb_fail(err, KB_EIO, "cannot write %s: %s", path, strerror(errno));
    kb_stored_stand_in(folder, out->text, hash.text);
    free(path);
    return status;
}

/* Someone else's folder could link to any file of the user's, so only a plain file counts. */
static char *find_hash(const char *folder, kb_span hash)
{
    char *path = kb_format("%s/%.*s", folder, KB_SPAN_ARGS(hash));
    struct stat info;
    if (kb_is_stored_hash(hash) && lstat(path, &info) == 0 && S_ISREG(info.st_mode)) {
        char *absolute = kb_path_absolute(path);
        free(path);
        return absolute;
    }
    free(path);
    return NULL;
}

static char *find_place(const char *folder, const char *name)
{
    char *place = path_of_place(folder, name);
    char hash[KB_HASH_DIGITS + 1];
    ssize_t size = readlink(place, hash, sizeof hash);
    free(place);
    return size > 0 ? find_hash(folder, (kb_span){hash, (size_t)size}) : NULL;
}

static bool has_all_exactly(const kb_task *task, const char *folder)
{
    KB_EACH (stored, task->stored) {
        char *path = find_hash(folder, (kb_span){(*stored)->name, KB_HASH_DIGITS});
        free(path);
        if (!path)
            return false;
    }
    return true;
}

/* The inputs of a launch belong together, so stand-ins are preferred for all if any is needed. */
void kb_stored_locate(kb_task *task, const char *folder)
{
    bool is_exact = has_all_exactly(task, folder);
    KB_EACH (each, task->stored) {
        kb_stored *stored = *each;
        if (!stored->path && !is_exact)
            stored->path = find_place(folder, stored->name);
        if (!stored->path)
            stored->path = find_hash(folder, (kb_span){stored->name, KB_HASH_DIGITS});
    }
}

static size_t count_missing(const kb_task *task)
{
    size_t count = 0;
    KB_EACH (stored, task->stored)
        count += (*stored)->path == NULL;
    return count;
}

static void forget_paths(kb_task *task)
{
    KB_EACH (stored, task->stored) {
        free((*stored)->path);
        (*stored)->path = NULL;
    }
}

/* All of the data comes from one folder, and the very data is preferred to stand-ins. */
void kb_stored_locate_anywhere(kb_task *task)
{
    if (count_missing(task) == 0)
        return;
    char *list = kb_home_path(KB_HOME_STATE, KNOWN_FOLDERS);
    kb_words records = kb_folder_list(list, "");
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; count_missing(task) > 0 && i < records.count; i++) {
            char *folder = kb_file_read_or_empty(records.items[i]);
            forget_paths(task);
            if (*folder && (round > 0 || has_all_exactly(task, folder)))
                kb_stored_locate(task, folder);
            free(folder);
        }
    }
    kb_words_free(&records);
    free(list);
}

void kb_stored_remember_folder(const char *folder)
{
    char *absolute = kb_path_absolute(folder);
    kb_label record = kb_label_format(KNOWN_FOLDERS "/%016" PRIx64, kb_hash_text(absolute, 0));
    kb_home_remember(record.text, absolute);
    free(absolute);
}

int kb_stored_check(const kb_task *task, kb_error *err)
{
    if (count_missing(task) == 0)
        return KB_OK;
    return kb_fail(err, KB_EINPUT,
                   "the recorded inputs of %s are not on this machine; capture the same program "
                   "with the same arguments again, into any folder, and they will be found there",
                   task->name);
}

int64_t kb_stored_bytes_to_copy(const kb_task *task, const char *folder)
{
    char *parent = kb_path_folder(folder);
    struct stat home = {0};
    stat(parent, &home);
    int64_t bytes = 0;
    kb_map counted = {0};
    KB_EACH (stored, task->stored) {
        const char *path = (*stored)->path;
        struct stat info;
        if (!path || stat(path, &info) != 0 || kb_map_get(&counted, kb_hash_text(path, 0)))
            continue;
        kb_map_set(&counted, kb_hash_text(path, 0), 1);
        char *kept = kb_path_join(folder, kb_path_name(path));
        bytes += info.st_dev == home.st_dev || kb_path_exists(kept) ? 0 : info.st_size;
        free(kept);
    }
    kb_map_free(&counted);
    free(parent);
    return bytes;
}

static int link_or_copy(const char *from, const char *to, kb_error *err)
{
    if (kb_path_exists(to) || link(from, to) == 0)
        return KB_OK;
    kb_span content;
    int status = kb_file_map(&content, from, err);
    if (status == KB_OK)
        status = kb_file_write(to, content, err);
    kb_file_unmap(content);
    return status;
}

int kb_stored_keep(const kb_task *task, const char *folder, kb_error *err)
{
    if (count_missing(task) == task->stored.count)
        return KB_OK;
    int status = kb_folder_make(folder, err);
    for (size_t i = 0; status == KB_OK && i < task->stored.count; i++) {
        const kb_stored *stored = task->stored.items[i];
        if (!stored->path)
            continue;
        char *kept = kb_path_join(folder, kb_path_name(stored->path));
        status = link_or_copy(stored->path, kept, err);
        kb_stored_stand_in(folder, stored->name, kb_path_name(stored->path));
        free(kept);
    }
    if (status == KB_OK)
        kb_stored_remember_folder(folder);
    return status;
}

int kb_stored_map(kb_span *out, const kb_stored *stored, size_t bytes, kb_error *err)
{
    *out = (kb_span){0};
    if (!stored->path)
        return kb_fail(err, KB_EINPUT, "the stored data %s is missing", stored->name);
    if (kb_file_map(out, stored->path, err) != KB_OK)
        return kb_fail(err, KB_EINPUT, "%s", err->message);
    if (out->size == bytes)
        return KB_OK;
    kb_error_set(err, KB_EINPUT, "%s holds %zu bytes, and its buffer has %zu", stored->path,
                 out->size, bytes);
    kb_file_unmap(*out);
    *out = (kb_span){0};
    return KB_EINPUT;
}

const kb_fill *kb_stored_recording(const kb_arg *output, const kb_size *size, const char *suffix)
{
    char *name = kb_format("%s%s", output->name, suffix);
    const kb_fill *fill = kb_arg_is_output(output) ? kb_size_find_fill(size, name) : NULL;
    free(name);
    return fill && fill->stored ? fill : NULL;
}
