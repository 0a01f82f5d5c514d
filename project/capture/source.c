#include "project/capture/source.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/json.h"
#include "project/capture/elf.h"
#include "project/init/build.h"
#include "spec/cpp/outline.h"

enum {
    MOST_ENTRIES = 100000, /* Of all folders together, in case the program lies in a large home. */
    MOST_DEPTH = 12,
};

typedef struct {
    const kb_source_search *search;
    kb_span caller; /* Its content. */
    kb_map seen;    /* The files and folders that have been looked at. */
    size_t entries;
    char *best;
    int best_merit;
} finder;

static bool contains(kb_span whole, const char *text)
{
    return memmem(whole.data, whole.size, text, strlen(text)) != NULL;
}

static bool defines_kernel(const char *path, const char *function)
{
    char *text;
    kb_error ignored;
    if (kb_file_read_text(&text, path, &ignored) != KB_OK)
        return false;
    bool is_defined = false;
    if (strstr(text, function)) {
        kb_outline outline = kb_outline_read(kb_span_of(text), "");
        KB_EACH (each, outline.declarations)
            is_defined |= each->kind == KB_DECLARES_FUNCTION && each->is_kernel &&
                          kb_span_is(*each->name, function);
        kb_outline_free(&outline);
    }
    free(text);
    return is_defined;
}

/* nvcc leaves the stem of each file that it compiles among the program's symbols, which tells that
 * file from another with a kernel of the same name. A header has no such mark, and ranks between.
 * Of equal files, the one nearest to the top is taken. */
static int merit_of(const finder *self, const char *path)
{
    const char *name = kb_path_name(path);
    int stem = (int)strcspn(name, ".");
    char *mark = kb_format("_%.*s.cudafe1.", stem, name);
    int merit = contains(self->caller, mark) ? 2 : strcmp(name + stem, ".cu") != 0;
    free(mark);
    int depth = 0;
    for (const char *byte = path; *byte; byte++)
        depth += *byte == '/';
    return 1000 * (merit + 1) - KB_MIN(depth, 999);
}

static bool is_new(finder *self, const char *path)
{
    uint64_t key = kb_hash_text(path, 0);
    bool was_seen = kb_map_get(&self->seen, key);
    kb_map_set(&self->seen, key, 1);
    return !was_seen;
}

static void consider(finder *self, const char *folder, const char *name)
{
    char *joined = kb_path_join(folder, name);
    char *path = realpath(joined, NULL);
    free(joined);
    struct stat info;
    if (path && is_new(self, path) && stat(path, &info) == 0 && S_ISREG(info.st_mode) &&
        defines_kernel(path, self->search->function)) {
        int merit = merit_of(self, path);
        if (merit > self->best_merit) {
            free(self->best);
            self->best = kb_strdup(path);
            self->best_merit = merit;
        }
    }
    free(path);
}

/* Our own captured folders, sessions and drafts hold copies of the kernel, which are not its
 * source. */
static void walk(finder *self, const char *folder, int depth)
{
    static const char *const sources[] = {"*.cu", "*.cuh", "*.h", "*.hpp", "*.inl", "*.cpp", NULL};
    if (depth > MOST_DEPTH || !is_new(self, folder) || kb_folder_holds(folder, "session.db") ||
        (kb_folder_holds(folder, "task.ini") && kb_folder_holds(folder, "origin.json")))
        return;
    kb_words entries = kb_folder_list(folder, "");
    for (size_t i = 0; i < entries.count && self->entries++ < MOST_ENTRIES; i++) {
        const char *name = kb_path_name(entries.items[i]);
        struct stat info;
        if (name[0] == '.' || lstat(entries.items[i], &info) != 0)
            continue;
        if (S_ISDIR(info.st_mode))
            walk(self, entries.items[i], depth + 1);
        else if (kb_matches_any(name, sources) && !strstr(name, ".launch."))
            consider(self, folder, name);
    }
    kb_words_free(&entries);
}

/* A kernel may stand in a header, so the folder of each compiled file is searched if no such file
 * has it. */
static void read_database(finder *self, const char *folder, const char *name)
{
    char *path = kb_path_join(folder, name);
    kb_span text;
    kb_error ignored;
    kb_file_map(&text, path, &ignored);
    cJSON *entries = cJSON_ParseWithLength(text.data, text.size);
    for (int round = 0; round < 2 && !self->best && cJSON_IsArray(entries); round++) {
        for (const cJSON *entry = entries->child; entry; entry = entry->next) {
            char *file =
                kb_path_join(kb_json_string(entry, "directory"), kb_json_string(entry, "file"));
            char *beside = kb_path_folder(file);
            if (kb_span_ends(kb_span_of(file), ".cu") && round == 0)
                consider(self, folder, file);
            else if (kb_span_ends(kb_span_of(file), ".cu"))
                walk(self, beside, 0);
            free(beside);
            free(file);
        }
    }
    cJSON_Delete(entries);
    kb_file_unmap(text);
    free(path);
}

static void search_around(finder *self, const kb_words *starts)
{
    kb_words above[2] = {0};
    size_t most = 0;
    for (size_t i = 0; i < starts->count; i++) {
        above[i] = kb_folders_above(starts->items[i]);
        most = KB_MAX(most, above[i].count);
    }
    for (int round = 0; round < 2; round++) {
        for (size_t level = 0; level < most && !self->best; level++) {
            for (size_t i = 0; i < starts->count; i++) {
                if (level < above[i].count && round == 0)
                    read_database(self, above[i].items[level], "compile_commands.json");
                else if (level < above[i].count)
                    walk(self, above[i].items[level], 0);
            }
        }
    }
    for (size_t i = 0; i < starts->count; i++)
        kb_words_free(&above[i]);
}

char *kb_source_find(const kb_source_search *search)
{
    finder self = {.search = search, .caller = {"", 0}};
    kb_error ignored;
    if (search->caller)
        kb_file_map(&self.caller, search->caller, &ignored);
    kb_words named = kb_elf_read_sources(search->module);
    KB_EACH (file, named)
        consider(&self, search->folder, *file);
    kb_words_free(&named);
    for (size_t i = 0; !self.best && i < search->given->count; i++)
        walk(&self, search->given->items[i], 0);

    kb_words starts = {0};
    if (search->caller)
        KB_PUSH(starts, kb_strdup(search->caller));
    KB_PUSH(starts, kb_path_join(search->folder, "file"));
    search_around(&self, &starts);
    kb_words_free(&starts);
    kb_map_free(&self.seen);
    kb_file_unmap(self.caller);
    return self.best;
}
