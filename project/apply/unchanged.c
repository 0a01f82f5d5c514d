/* Compares the project's kernel, and all that it uses, with the task's copy. */
#include "base/file.h"
#include "base/hash.h"
#include "project/apply/sources.h"
#include "project/export/rewrite.h"

static int refuse_changed(const kb_project_file *source, kb_span name, kb_error *err)
{
    char *path = kb_path_for_user(source->file->path);
    kb_error_set(err, KB_EINPUT,
                 "%s:%d: %.*s has changed since the task was made, so the search's result may no "
                 "longer do the same; reverse that edit, or run init and the search again",
                 path, kb_parts_find(&source->parts, name, NULL)->part->line, KB_SPAN_ARGS(name));
    free(path);
    return KB_EINPUT;
}

/* A part that the project does not declare comes from a header that was not found, or from the
 * compiler's flags. */
static int check_part(const kb_project *project, const kb_source_part *part, kb_error *err)
{
    kb_span name = part->names.items[0];
    const kb_project_file *source = kb_project_find_declarer(project, name);
    if (!source || kb_project_has_code(project, kb_part_text(part)))
        return KB_OK;
    return refuse_changed(source, name, err);
}

/* The entry says how many definitions of a name a file had when init read it. */
static int check_definitions(const kb_project *project, const cJSON *entry, kb_error *err)
{
    kb_span name = kb_span_of(kb_json_string(entry, "name"));
    const char *file = kb_path_name(kb_json_string(entry, "file"));
    const kb_project_file *grown = NULL;
    KB_EACH (source, *project) {
        if (strcmp(kb_path_name(source->file->path), file) != 0)
            continue;
        int64_t count = kb_parts_count_definitions(&source->parts, name);
        if (count > 0 && count <= kb_json_integer(entry, "count"))
            return KB_OK;
        grown = count > 0 ? source : grown;
    }
    return grown ? refuse_changed(grown, name, err) : KB_OK;
}

static void mark_surely_included(bool *marks, const kb_project *project, size_t index)
{
    if (marks[index])
        return;
    marks[index] = true;
    KB_EACH (header, project->items[index].sure_includes)
        mark_surely_included(marks, project, *header);
}

static uint64_t key_of(const char *path, const char *name)
{
    return kb_hash_text(name, kb_hash_text(kb_path_name(path), 0));
}

/* The map has a key for each name in each file, and one with an empty name for each file. */
static kb_map index_definitions(const cJSON *definitions)
{
    kb_map listed = {0};
    const cJSON *entry;
    cJSON_ArrayForEach (entry, definitions) {
        const char *file = kb_json_string(entry, "file");
        kb_map_set(&listed, key_of(file, ""), 1);
        kb_map_set(&listed, key_of(file, kb_json_string(entry, "name")), 1);
    }
    return listed;
}

/* Whether init has found a definition in the file: of this name, or with "" of any. */
static bool is_listed(const kb_map *listed, const kb_project_file *source, const char *name)
{
    return kb_map_get(listed, key_of(source->file->path, name)) != 0;
}

/* init has left out the host's functions, and perhaps what an #if governs. */
static bool would_have_been_listed(const kb_project_file *source, kb_span name)
{
    for (const kb_declarer *at = NULL; (at = kb_parts_find(&source->parts, name, at));) {
        const kb_declaration *declaration = at->part->declaration;
        kb_slice tokens = kb_slice_of(&at->part->tokens);
        bool is_for_device = declaration ? declaration->kind == KB_DECLARES_FUNCTION &&
                                               !declaration->is_member &&
                                               kb_slice_find(declaration->head, "__device__")
                                         : kb_slice_is_at(tokens, tokens.first + 1, "define");
        if (is_for_device && kb_same_token(at->part->names.items[0], name) &&
            !kb_project_file_has_condition(source, tokens.first->data))
            return true;
    }
    return false;
}

/* Looks for a new overload or macro in the files that are compiled with the kernel. */
static int check_other_files(const kb_project *project, const cJSON *definitions, kb_error *err)
{
    kb_map listed = index_definitions(definitions);
    bool *is_compiled = kb_alloc(project->count, sizeof *is_compiled);
    for (size_t i = 0; i < project->count; i++) {
        if (i == 0 || is_listed(&listed, &project->items[i], ""))
            mark_surely_included(is_compiled, project, i);
    }
    int status = KB_OK;
    const cJSON *entry;
    cJSON_ArrayForEach (entry, definitions) {
        const char *name = kb_json_string(entry, "name");
        KB_EACH (source, *project) {
            if (status == KB_OK && is_compiled[source - project->items] &&
                !is_listed(&listed, source, name) &&
                would_have_been_listed(source, kb_span_of(name)))
                status = refuse_changed(source, kb_span_of(name), err);
        }
    }
    free(is_compiled);
    kb_map_free(&listed);
    return status;
}

int kb_project_check_unchanged(const kb_project *project, const kb_kernel *original, kb_error *err)
{
    char *source = kb_source_with_headers(original->source, original->task);
    kb_source_parts parts = kb_parts_of(source, original);
    kb_parts_mark_entries(&parts, original);
    kb_parts_mark_used(&parts, NULL);
    int status = KB_OK;
    KB_EACH (part, parts) {
        if (status == KB_OK && part->is_marked && part->names.count > 0)
            status = check_part(project, part, err);
    }
    cJSON *origin = cJSON_Parse(original->task->origin.text);
    const cJSON *entry;
    cJSON_ArrayForEach (entry, kb_json_get(origin, "definitions")) {
        if (status == KB_OK)
            status = check_definitions(project, entry, err);
    }
    if (status == KB_OK)
        status = check_other_files(project, kb_json_get(origin, "definitions"), err);
    cJSON_Delete(origin);
    kb_parts_free(&parts);
    free(source);
    return status;
}
