/* Writes the JSON file that a task names as its origin. */
#include "project/init/origin.h"

#include "base/json.h"
#include "project/init/excerpt.h"
#include "project/init/sites.h"

char *kb_origin_path(const char *beside, const char *path)
{
    char *whole = kb_format("%s/", path);
    size_t shared = 0;
    for (size_t i = 0; beside[i] && beside[i] == whole[i]; i++)
        shared = beside[i] == '/' ? i + 1 : shared;
    kb_buffer out = {0};
    for (const char *rest = beside + shared; (rest = strchr(rest, '/')); rest++)
        kb_buffer_puts(&out, "../");
    kb_buffer_puts(&out, whole + shared);
    free(whole);
    if (out.size == 0)
        kb_buffer_puts(&out, "./");
    kb_buffer_truncate(&out, out.size - 1);
    return kb_buffer_take(&out);
}

static void add_place(cJSON *list, const kb_project_text *program, kb_span compiled,
                      const char *beside)
{
    kb_project_text_piece place = kb_project_text_locate(program, compiled.data);
    if (!place.path)
        return;
    cJSON *item = kb_json_append_object(list);
    char *file = kb_origin_path(beside, place.path);
    char *text = kb_span_dup(kb_project_text_written(program, compiled));
    kb_json_add_string(item, "file", file);
    kb_json_add_integer(item, "line", place.line);
    kb_json_add_string(item, "text", text);
    free(text);
    free(file);
}

static void add_launches(cJSON *list, const kb_project_text *program, const kb_declaration *kernel,
                         const kb_span *first, const char *beside)
{
    const kb_outline *outline = &program->parts.outline;
    for (kb_site site = {0}; kb_site_next(&site, outline, kernel);) {
        kb_span start = kb_outline_place(outline, site.whole.first)->written;
        kb_span end = kb_outline_place(outline, site.whole.end)->written;
        int index = cJSON_GetArraySize(list);
        add_place(list, program, kb_span_between(start.data, kb_span_end(end)), beside);
        if (site.name == first && index > 0 && index < cJSON_GetArraySize(list))
            cJSON_InsertItemInArray(list, 0, cJSON_DetachItemFromArray(list, index));
    }
}

/* A second definition of a name, such as a better overload, changes what the kernel does although
 * each of its parts is still there. The counts let `apply` see that. */
static void add_definitions(cJSON *list, const kb_project_text *program,
                            const kb_project_text_file *file, const char *beside)
{
    kb_source_parts own = {0};
    char *name_of_file = kb_origin_path(beside, file->path);
    KB_EACH (part, program->parts) {
        bool is_kernel = part->declaration && part->declaration->is_kernel;
        if (!part->is_marked || part->names.count == 0 || is_kernel)
            continue;
        const char *path = kb_project_text_locate(program, kb_part_text(part).data).path;
        if (!path || strcmp(path, file->path) != 0)
            continue;
        if (own.count == 0) {
            kb_parts_free(&own);
            own = kb_parts_of_cpp(file->text);
        }
        cJSON *item = kb_json_append_object(list);
        char *name = kb_span_dup(part->names.items[0]);
        kb_json_add_string(item, "file", name_of_file);
        kb_json_add_string(item, "name", name);
        kb_json_add_integer(item, "count", kb_parts_count_definitions(&own, kb_span_of(name)));
        free(name);
    }
    free(name_of_file);
    kb_parts_free(&own);
}

char *kb_origin_make(const kb_project_text *program, const kb_declaration *kernel,
                     const kb_span *launch, const char *beside)
{
    cJSON *origin = cJSON_CreateObject();
    char *name = kb_span_dup(*kernel->name);
    kb_json_add_string(origin, "kernel", name);
    free(name);
    cJSON *parts = cJSON_AddArrayToObject(origin, "parts");
    KB_EACH (part, program->parts) {
        if (part->is_marked && !kb_part_is_condition(part))
            add_place(parts, program, kb_part_text(part), beside);
    }
    add_launches(cJSON_AddArrayToObject(origin, "launches"), program, kernel, launch, beside);
    cJSON *definitions = cJSON_AddArrayToObject(origin, "definitions");
    KB_EACH (file, program->files) {
        if (file->path)
            add_definitions(definitions, program, file, beside);
    }
    char *text = kb_allocated(cJSON_Print(origin));
    char *file = kb_format("%s\n", text);
    cJSON_free(text);
    cJSON_Delete(origin);
    return file;
}
