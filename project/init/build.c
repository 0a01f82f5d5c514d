/* Finds the macros, the folders of headers and the flags with which a project compiles a file. */
#include "project/init/build.h"

#include <ctype.h>

#include "base/file.h"
#include "base/json.h"
#include "spec/cpp/tokens.h"

#define MOST_DATABASE_BYTES ((size_t)1 << 30)
#define KEPT_FLAGS "--use_fast_math -use_fast_math -std=c++20 --std=c++20"

enum {
    MOST_LEVELS = 8
};

kb_words kb_folders_above(const char *path)
{
    kb_words folders = {0};
    KB_PUSH(folders, kb_path_folder(path));
    while (folders.count < MOST_LEVELS &&
           !kb_folder_holds(folders.items[folders.count - 1], ".git")) {
        char *parent = kb_path_folder(folders.items[folders.count - 1]);
        bool is_shared = kb_word_is_among(kb_span_of(parent), "/ /usr /usr/local /home /tmp");
        if (is_shared) {
            free(parent);
            break;
        }
        KB_PUSH(folders, parent);
    }
    return folders;
}

/* Splits a command as a shell would, without expanding anything. */
static kb_words split_command(kb_span command)
{
    kb_words words = {0};
    kb_buffer word = {0};
    char quote = '\0';
    for (size_t i = 0; i < command.size; i++) {
        char byte = command.data[i];
        if (byte == '\\' && quote != '\'' && i + 1 < command.size)
            kb_buffer_putc(&word, command.data[++i]);
        else if (byte == quote)
            quote = '\0';
        else if (!quote && (byte == '"' || byte == '\''))
            quote = byte;
        else if (quote || !isspace((unsigned char)byte))
            kb_buffer_putc(&word, byte);
        else if (word.size > 0)
            KB_PUSH(words, kb_buffer_take(&word));
    }
    KB_PUSH(words, kb_buffer_take(&word));
    return words;
}

/* The value of an option that is written as "-Ivalue", "-I=value" or "-I value", or else NULL. */
static const char *value_of(const kb_words *words, size_t index, const char *option)
{
    const char *word = words->items[index];
    if (!kb_span_starts(kb_span_of(word), option))
        return NULL;
    word += strlen(option);
    if (*word)
        return word + (*word == '=');
    return index + 1 < words->count ? words->items[index + 1] : NULL;
}

static void add_folder(kb_project_build *build, const char *base, const char *name)
{
    char *path = kb_path_join(base, name);
    /* The toolkit's own headers are left to the compiler. */
    if (kb_path_is_folder(path) && !kb_folder_holds(path, "cuda_runtime.h") &&
        !kb_folder_holds(path, "stdio.h"))
        KB_PUSH(build->folders, path);
    else
        free(path);
}

static void read_words(kb_project_build *build, const kb_words *words, const char *folder);

/* CMake gives nvcc its folders in a file of options. */
static void read_options_file(kb_project_build *build, const char *folder, const char *name)
{
    char *path = kb_path_join(folder, name);
    char *text = kb_file_read_or_empty(path);
    kb_words words = split_command(kb_span_of(text));
    if (!strstr(text, "--options-file"))
        read_words(build, &words, folder);
    kb_words_free(&words);
    free(text);
    free(path);
}

static void read_words(kb_project_build *build, const kb_words *words, const char *folder)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *value;
        if ((value = value_of(words, i, "-I")) || (value = value_of(words, i, "-isystem")))
            add_folder(build, folder, value);
        else if ((value = value_of(words, i, "-D")) && !strpbrk(value, "$\n"))
            KB_PUSH(build->macros, kb_strdup(value));
        else if ((value = value_of(words, i, "--options-file")))
            read_options_file(build, folder, value);
        else if (kb_word_is_among(kb_span_of(words->items[i]), KEPT_FLAGS))
            KB_PUSH(build->flags, kb_strdup(words->items[i]));
    }
}

/* How well an entry fits the file. A header has no entry, so it takes the nearest CUDA file's. */
static size_t fit_of(const cJSON *entry, const char *path)
{
    char *named = kb_path_join(kb_json_string(entry, "directory"), kb_json_string(entry, "file"));
    char *file = realpath(named, NULL);
    size_t fit = 0;
    if (file && strcmp(file, path) == 0) {
        fit = SIZE_MAX;
    } else if (file && (kb_span_ends(kb_span_of(file), ".cu") || strstr(file, ".hip"))) {
        while (file[fit] && file[fit] == path[fit])
            fit++;
    }
    free(file);
    free(named);
    return fit;
}

static bool read_best_entry(kb_project_build *build, const cJSON *entries, const char *path)
{
    const cJSON *best = NULL;
    size_t best_fit = 0;
    for (const cJSON *entry = entries->child; entry; entry = entry->next) {
        size_t fit = fit_of(entry, path);
        best = fit > best_fit ? entry : best;
        best_fit = KB_MAX(fit, best_fit);
    }
    kb_words words = split_command(kb_span_of(kb_json_string(best, "command")));
    const cJSON *arguments = kb_json_get(best, "arguments");
    for (const cJSON *word = arguments ? arguments->child : NULL; word; word = word->next) {
        if (cJSON_IsString(word))
            KB_PUSH(words, kb_strdup(word->valuestring));
    }
    read_words(build, &words, kb_json_string(best, "directory"));
    kb_words_free(&words);
    return best != NULL;
}

/* KB_ENOTFOUND if there is no such database, or if it has nothing for the file. */
static int read_database(kb_project_build *build, const char *database, const char *path,
                         kb_error *err)
{
    kb_buffer text = {0};
    int status = kb_path_exists(database) ? kb_file_read(&text, database, MOST_DATABASE_BYTES, err)
                                          : KB_ENOTFOUND;
    cJSON *entries = cJSON_Parse(kb_buffer_text(&text));
    if (status == KB_OK && !cJSON_IsArray(entries))
        status = kb_fail(err, KB_EINPUT, "%s is not a JSON list of commands", database);
    if (status == KB_OK && !read_best_entry(build, entries, path))
        status = KB_ENOTFOUND;
    cJSON_Delete(entries);
    kb_buffer_free(&text);
    return status;
}

static int find_database(kb_project_build *build, const kb_words *above, const char *path,
                         kb_error *err)
{
    static const char *const places[] = {"", "build/"};
    KB_EACH (folder, *above) {
        for (size_t i = 0; i < KB_COUNT(places); i++) {
            char *database = kb_format("%s/%scompile_commands.json", *folder, places[i]);
            int status = read_database(build, database, path, err);
            free(database);
            if (status != KB_ENOTFOUND)
                return status;
        }
    }
    return KB_ENOTFOUND;
}

/* Only the variables that are set under no condition count, since make is not run. */
static void read_makefile(kb_project_build *build, const char *folder)
{
    char *path = kb_path_join(folder, "Makefile");
    char *text = kb_file_read_or_empty(path);
    kb_span rest = kb_span_of(text);
    int depth = 0;
    bool is_continued = false;
    for (kb_span line; kb_span_next_line(&line, &rest);) {
        kb_span after = line;
        kb_span word = kb_span_take_name(&after);
        depth += kb_word_is_among(word, "ifeq ifneq ifdef ifndef") - kb_span_is(word, "endif");
        bool is_setting = is_continued || kb_span_take(&after, "=") || kb_span_take(&after, "+=") ||
                          kb_span_take(&after, ":=") || kb_span_take(&after, "?=");
        kb_span value = is_continued ? line : after;
        is_continued = is_setting && kb_span_ends(line, "\\");
        if (!is_setting || depth > 0)
            continue;
        const char *comment = kb_span_find(value, "#");
        kb_words words = split_command(comment ? kb_span_between(value.data, comment) : value);
        read_words(build, &words, folder);
        kb_words_free(&words);
    }
    /* A Makefile's flags may be for any of its targets. */
    kb_words_free(&build->flags);
    build->flags = (kb_words){0};
    free(text);
    free(path);
}

int kb_build_find(kb_project_build *out, const char *path, kb_error *err)
{
    static const char *const usual[] = {"",       "include", "inc",       "src",
                                        "common", "Common",  "common/inc"};
    *out = (kb_project_build){0};
    kb_words above = kb_folders_above(path);
    int status = find_database(out, &above, path, err);
    if (status == KB_ENOTFOUND) {
        status = KB_OK;
        read_makefile(out, above.items[0]);
        KB_EACH (folder, above) {
            for (size_t i = 0; i < KB_COUNT(usual); i++)
                add_folder(out, *folder, usual[i]);
        }
    }
    kb_words_free(&above);
    return status;
}

void kb_build_free(kb_project_build *build)
{
    kb_words_free(&build->folders);
    kb_words_free(&build->macros);
    kb_words_free(&build->flags);
}
