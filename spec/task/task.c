/* Finds a task on disk, among the bundled ones or in a copy of its files, and holds those files. */
#include "base/assets.h"
#include "base/file.h"
#include "base/text.h"
#include "spec/data/data.h"
#include "spec/kernel/source.h"
#include "spec/task/bundled.h"
#include "spec/task/files.h"
#include "spec/task/parse.h"
#include "spec/task/variant.h"
#include <string.h>
#include <sys/stat.h>

static void replace(char **text, const char *value)
{
    free(*text);
    *text = kb_span_dup(kb_unquote(kb_span_of(value)));
}

static int note_entry(const kb_ini_entry *entry, void *payload, kb_error *err)
{
    kb_task_info *listing = payload;
    kb_span key = kb_span_of(entry->key);
    if (strcmp(entry->section, "sizes") == 0)
        listing->has_large |= kb_span_is(key, "large");
    if (strcmp(entry->section, "task") != 0)
        return KB_OK;

    listing->has_baseline |= kb_span_is(key, "baseline");
    if (kb_span_is(key, "alias"))
        replace(&listing->alias, entry->value);
    if (kb_span_is(key, "about"))
        replace(&listing->about, entry->value);
    if (kb_span_is(key, "group"))
        replace(&listing->group, entry->value);
    if (kb_span_is(key, "benchmark"))
        replace(&listing->benchmark, entry->value);
    if (kb_span_is(key, "types"))
        return kb_types_parse(&listing->types, kb_span_of(entry->value), err);
    return KB_OK;
}

static kb_task_info listing_of(const kb_asset *file)
{
    kb_task_info listing = {
        .name = kb_path_folder(file->path + strlen(KB_BUNDLED_FOLDER)),
        .alias = kb_strdup(""),
        .about = kb_strdup(""),
        .group = kb_strdup(""),
        .benchmark = kb_strdup(""),
    };
    kb_error unused; /* An error is reported when the task is opened. */
    kb_ini_parse(file->data, file->path, note_entry, &listing, &unused);
    return listing;
}

/* Tasks with no group come last. */
static int compare_listings(const void *a, const void *b)
{
    const kb_task_info *left = a;
    const kb_task_info *right = b;
    if (!*left->group != !*right->group)
        return *left->group ? -1 : 1;
    int order = strcmp(left->group, right->group);
    return order != 0 ? order : strcmp(left->name, right->name);
}

kb_catalogue kb_catalogue_read(void)
{
    kb_catalogue catalogue = {0};
    for (const kb_asset *asset = NULL; (asset = kb_asset_next(asset, KB_BUNDLED_FOLDER));) {
        if (strcmp(kb_path_name(asset->path), KB_TASK_FILE) == 0)
            KB_PUSH(catalogue, listing_of(asset));
    }
    if (catalogue.count > 0)
        qsort(catalogue.items, catalogue.count, sizeof *catalogue.items, compare_listings);
    return catalogue;
}

void kb_catalogue_free(kb_catalogue *catalogue)
{
    KB_EACH (listing, *catalogue) {
        free(listing->name);
        free(listing->alias);
        free(listing->about);
        free(listing->group);
        free(listing->benchmark);
        free(listing->types.items);
    }
    free(catalogue->items);
    *catalogue = (kb_catalogue){0};
}

const kb_task_info *kb_catalogue_find(const kb_catalogue *catalogue, kb_span name)
{
    KB_EACH (listing, *catalogue) {
        if (kb_span_is_nocase(name, listing->name) ||
            (*listing->alias && kb_span_is_nocase(name, listing->alias)))
            return listing;
    }
    return NULL;
}

const char *kb_task_info_group(const kb_task_info *listing)
{
    return *listing->group ? listing->group : "other";
}

void kb_task_info_add_names(kb_words *names, const kb_task_info *listing, bool is_large)
{
    const char *end = is_large ? ":large" : "";
    KB_PUSH(*names, kb_format("%s%s", listing->name, end));
    for (size_t i = 1; i < listing->types.count; i++)
        KB_PUSH(*names,
                kb_format("%s:%s%s", listing->name, kb_dtype_name(listing->types.items[i]), end));
}

kb_words kb_task_info_names(const kb_task_info *listing)
{
    kb_words names = {0};
    kb_task_info_add_names(&names, listing, false);
    if (listing->has_large)
        kb_task_info_add_names(&names, listing, true);
    return names;
}

const kb_file *kb_files_add(kb_files *files, const char *name, kb_span data)
{
    KB_PUSH(*files, (kb_file){kb_strdup(name), kb_span_dup(data), data.size});
    return &files->items[files->count - 1];
}

const kb_file *kb_files_find(const kb_files *files, const char *name)
{
    KB_EACH (file, *files) {
        if (strcmp(file->name, name) == 0)
            return file;
    }
    return NULL;
}

int kb_files_check_room(const kb_files *files, const char *path, kb_error *err)
{
    if (files->count >= KB_MAX_FILES)
        return kb_fail(
            err, KB_EINPUT,
            "a task may have at most %d files; reach an installed library with 'flags = -I...'",
            KB_MAX_FILES);
    struct stat info;
    size_t total = stat(path, &info) == 0 ? (size_t)info.st_size : 0;
    KB_EACH (file, *files)
        total += file->size;
    if (total > KB_MAX_FILES_BYTES)
        return kb_fail(err, KB_EINPUT, "with %s, the task's files pass their limit of %s", path,
                       kb_label_bytes((double)KB_MAX_FILES_BYTES).text);
    return KB_OK;
}

void kb_files_free(kb_files *files)
{
    KB_EACH (file, *files) {
        free(file->name);
        free(file->data);
    }
    free(files->items);
    *files = (kb_files){0};
}

static int parse_or_free(kb_task **out, kb_task *task, kb_error *err)
{
    int status = kb_task_parse(task, err);
    if (status != KB_OK) {
        kb_task_free(task);
        task = NULL;
    }
    *out = task;
    return status;
}

int kb_task_from_files(kb_task **out, const char *name, const kb_files *files, kb_error *err)
{
    kb_task *task = KB_NEW(kb_task);
    task->name = kb_strdup(name);
    kb_variant unused;
    task->path =
        kb_format("%.*s/" KB_TASK_FILE, KB_SPAN_ARGS(kb_variant_split(&unused, kb_span_of(name))));
    KB_EACH (file, *files) {
        kb_files_add(&task->files, file->name, (kb_span){file->data, file->size});
        task->has_hip_file |= kb_text_is_hip(file->data);
    }
    return parse_or_free(out, task, err);
}

static int read_text(char **out, const kb_task *task, const char *name, kb_error *err)
{
    if (task->asset_folder) {
        const char *text = kb_task_bundled_text(task, name);
        *out = kb_strdup(text);
        return text ? KB_OK : kb_fail(err, KB_EINPUT, "no file '%s' is bundled", name);
    }
    char *path = kb_path_join(task->folder ? task->folder : "/", name);
    int status = kb_files_check_room(&task->files, path, err);
    if (status == KB_OK)
        status = kb_file_read_text(out, path, err);
    free(path);
    return status;
}

int kb_task_read_source(kb_task_source *out, kb_task *task, const char *name, kb_error *err)
{
    const kb_file *file = kb_files_find(&task->files, name);
    if (!file) {
        char *text = NULL;
        if (read_text(&text, task, name, err) != KB_OK)
            return KB_EINPUT;
        char *typed = kb_variant_source(task, text);
        file = kb_files_add(&task->files, name, kb_span_of(typed));
        task->has_hip_file |= kb_text_is_hip(typed);
        free(typed);
        free(text);
    }
    *out = (kb_task_source){
        .name = file->name,
        .text = file->data,
        .is_python = kb_source_is_python(file->data),
        .is_kernelbench = kb_source_is_kernelbench(file->data),
    };
    return KB_OK;
}

int kb_task_read_binary(const kb_file **out, kb_task *task, const char *name, kb_error *err)
{
    *out = kb_files_find(&task->files, name);
    if (*out)
        return KB_OK;
    if (!task->folder)
        return kb_fail(err, KB_EINPUT, "the task's copy of '%s' is missing", name);
    char *path = kb_path_join(task->folder, name);
    kb_buffer bytes = {0};
    int status = kb_files_check_room(&task->files, path, err);
    if (status == KB_OK)
        status = kb_file_read(&bytes, path, KB_MAX_FILES_BYTES, err);
    if (status == KB_OK)
        *out = kb_files_add(&task->files, name, (kb_span){kb_buffer_text(&bytes), bytes.size});
    kb_buffer_free(&bytes);
    free(path);
    return status;
}

/* "kernels/blur/task.ini" and "kernels/blur.ini" are both called "blur". */
static char *name_for_path(const char *path)
{
    const char *file = kb_path_name(path);
    if (strcmp(file, KB_TASK_FILE) != 0) {
        const char *dot = strrchr(file, '.');
        return kb_memdup(file, dot && dot != file ? (size_t)(dot - file) : strlen(file));
    }
    char *folder = kb_path_folder(path);
    char *absolute = kb_path_absolute(folder);
    char *name = kb_strdup(*kb_path_name(absolute) ? kb_path_name(absolute) : "task");
    free(absolute);
    free(folder);
    return name;
}

static bool is_source_file(const char *path)
{
    static const char *const endings[] = {".cu", ".cuh", ".hip", ".py"};
    const char *ending = strrchr(kb_path_name(path), '.');
    return ending && kb_name_index(kb_span_of(ending), endings, KB_COUNT(endings)) >= 0;
}

/* The task that init writes for a source if that exists, or else the place of its folder's task. */
static char *task_beside(const char *source)
{
    int stem_size = (int)(strrchr(source, '.') - source);
    char *task = kb_format("%.*s.ini", stem_size, source);
    if (kb_path_exists(task))
        return task;
    free(task);
    int folder_size = (int)(kb_path_name(source) - source);
    return kb_format("%.*s" KB_TASK_FILE, folder_size, source);
}

static int reject_source_file(const char *path, kb_error *err)
{
    char *task = task_beside(path);
    if (kb_path_exists(task))
        kb_error_set(err, KB_EINPUT, "%s is a source file, not a task; give the task beside it: %s",
                     path, kb_shell_path(task).text);
    else
        kb_error_set(
            err, KB_EINPUT,
            "%s is a source file, not a task; give its task, or write one with: kbench-tui init %s",
            path, kb_shell_path(path).text);
    free(task);
    return KB_EINPUT;
}

static int open_on_disk(kb_task **out, const char *path, const char *variant, kb_error *err)
{
    if (is_source_file(path))
        return reject_source_file(path, err);
    char *text;
    if (kb_file_read_text(&text, path, err) != KB_OK)
        return kb_fail(err, KB_EINPUT, "%s", err->message);

    kb_task *task = KB_NEW(kb_task);
    char *name = name_for_path(path);
    for (char *colon = name; (colon = strchr(colon, ':'));)
        *colon = '-'; /* A colon would be taken for the start of a variant. */
    task->name = kb_format("%s%s", name, variant);
    free(name);
    task->path = kb_strdup(path);
    kb_files_add(&task->files, KB_TASK_FILE, kb_span_of(text));
    free(text);

    task->folder = kb_path_folder(path);
    return parse_or_free(out, task, err);
}

static int reject_unknown(const char *where, const kb_catalogue *catalogue, kb_error *err)
{
    kb_speller speller = {.word = {where, strcspn(where, ":")}};
    if (kb_catalogue_find(catalogue, speller.word))
        return kb_fail(err, KB_EINPUT,
                       "'%s' is no variant; a name may end in a type and ':large', as in "
                       "softmax:bf16:large",
                       where + speller.word.size);
    KB_EACH (listing, *catalogue) {
        if (*listing->group && kb_span_is(speller.word, listing->group))
            return kb_fail(err, KB_EINPUT,
                           "%s is a group of tasks: 'kbench-tui tasks %s' lists them, and "
                           "'kbench-tui suite %s' searches them all",
                           listing->group, listing->group, where);
        kb_speller_offer(&speller, listing->name);
        if (*listing->group)
            kb_speller_offer(&speller, listing->group);
        if (*listing->alias)
            kb_speller_offer(&speller, listing->alias);
    }
    return kb_fail(err, KB_EINPUT,
                   "'%s' is not a folder with " KB_TASK_FILE ", an .ini file or a bundled task "
                   "('kbench-tui tasks' lists those)%s",
                   where, kb_speller_hint(&speller).text);
}

static int open_listed(kb_task **out, const kb_task_info *listing, const char *variant,
                       kb_error *err)
{
    kb_task *task = KB_NEW(kb_task);
    task->name = kb_format("%s%s", listing->name, variant);
    task->path = kb_path_join(listing->name, KB_TASK_FILE);
    task->asset_folder = kb_format(KB_BUNDLED_FOLDER "%s", listing->name);
    kb_files_add(&task->files, KB_TASK_FILE, kb_span_of(kb_task_bundled_text(task, KB_TASK_FILE)));
    int status = parse_or_free(out, task, err);
    if (status == KB_OK) {
        free(task->asset_folder);
        task->asset_folder = NULL;
    }
    return status;
}

int kb_task_open_bundled(kb_task **out, const char *name, kb_error *err)
{
    *out = NULL;
    kb_variant unused;
    kb_span plain = kb_variant_split(&unused, kb_span_of(name));
    kb_catalogue catalogue = kb_catalogue_read();
    const kb_task_info *listing = kb_catalogue_find(&catalogue, plain);
    int status = listing ? open_listed(out, listing, name + plain.size, err)
                         : reject_unknown(name, &catalogue, err);
    kb_catalogue_free(&catalogue);
    return status;
}

int kb_task_open(kb_task **out, const char *where, kb_error *err)
{
    *out = NULL;
    kb_variant unused;
    kb_span plain = kb_span_of(where);
    if (!kb_path_exists(where))
        plain = kb_variant_split(&unused, plain);
    char *place = kb_span_dup(plain);
    char *path = kb_path_is_folder(place) ? kb_path_join(place, KB_TASK_FILE) : kb_strdup(place);
    int status = kb_path_exists(path) ? open_on_disk(out, path, where + plain.size, err)
                                      : kb_task_open_bundled(out, where, err);
    free(path);
    free(place);
    return status;
}

kb_label kb_task_file_name(const char *name)
{
    kb_label label = kb_label_format("%s", name);
    for (char *colon = label.text; (colon = strchr(colon, ':'));)
        *colon = '-';
    return label;
}

void kb_task_free(kb_task *task)
{
    if (!task)
        return;
    KB_EACH (arg, task->args)
        kb_arg_free(arg);
    KB_EACH (size, task->sizes)
        kb_size_free(size);
    KB_EACH (assumption, task->assumptions)
        kb_expr_free(assumption->condition);
    free(task->assumptions.items);
    KB_EACH (data, task->data)
        kb_data_free(*data);
    free(task->data.items);
    KB_EACH (stored, task->stored) {
        free((*stored)->name);
        free((*stored)->path);
        free(*stored);
    }
    free(task->stored.items);
    free(task->compiled_function);
    kb_expr_free(task->tolerance.rtol);
    kb_expr_free(task->tolerance.atol);
    kb_words_free(&task->include);
    kb_words_free(&task->flags);
    kb_words_free(&task->libs);
    kb_words_free(&task->baseline_libs);
    kb_words_free(&task->sources);
    free(task->types.items);
    free(task->group);
    free(task->asset_folder);
    free(task->entry);
    free(task->folder);
    free(task->args.items);
    free(task->sizes.items);
    kb_files_free(&task->files);
    free(task->about);
    free(task->path);
    free(task->name);
    free(task);
}
