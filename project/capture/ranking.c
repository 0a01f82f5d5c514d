#include "project/capture/ranking.h"

#include <math.h>

#include "base/file.h"
#include "base/record.h"

#define MOST_INDEX_BYTES ((size_t)64 << 20)

enum {
    FORMAT = 1
};

static const kb_field kernel_fields[] = {
    KB_FIELD(kb_ranked_kernel, name, STRING),
    KB_FIELD(kb_ranked_kernel, share, REAL),
    KB_FIELD(kb_ranked_kernel, calls, LONG),
    KB_FIELD(kb_ranked_kernel, time_us, REAL),
    KB_FIELD(kb_ranked_kernel, task, STRING),
    KB_FIELD(kb_ranked_kernel, why_not, STRING),
    KB_FIELD(kb_ranked_kernel, library, STRING),
    KB_FIELD(kb_ranked_kernel, symbol, STRING),
    {0},
};

static const kb_field run_fields[] = {
    KB_FIELD(kb_kernel_ranking, folder, STRING),
    KB_FIELD(kb_kernel_ranking, limit_s, REAL),
    KB_FIELD(kb_kernel_ranking, was_stopped, BOOL),
    KB_FIELD(kb_kernel_ranking, wall_s, REAL),
    KB_FIELD(kb_kernel_ranking, kernel_s, REAL),
    KB_FIELD(kb_kernel_ranking, gpu_s, REAL),
    {0},
};

static void add_word(kb_words *command, const char *word)
{
    KB_PUSH(*command, kb_strdup(word));
    KB_RESERVE(*command, command->count + 1); /* The room that this adds holds NULL. */
}

void kb_kernel_ranking_set_command(kb_kernel_ranking *ranking, const char *const *argv)
{
    kb_words_free(&ranking->command);
    for (; *argv; argv++)
        add_word(&ranking->command, *argv);
}

void kb_kernel_ranking_free(kb_kernel_ranking *ranking)
{
    KB_EACH (kernel, ranking->kernels) {
        free(kernel->name);
        free(kernel->symbol);
        free(kernel->library);
        free(kernel->task);
        free(kernel->why_not);
    }
    free(ranking->kernels.items);
    kb_words_free(&ranking->command);
    free(ranking->folder);
    *ranking = (kb_kernel_ranking){0};
}

double kb_kernel_ranking_wall_share(const kb_kernel_ranking *ranking,
                                    const kb_ranked_kernel *kernel)
{
    return ranking->wall_s > 0 ? kernel->share * fmin(ranking->gpu_s / ranking->wall_s, 1) : 0;
}

cJSON *kb_kernel_ranking_to_json(const kb_kernel_ranking *ranking, const char *folder)
{
    cJSON *index = cJSON_CreateObject();
    kb_json_add_integer(index, "format", FORMAT);
    cJSON *command = cJSON_AddArrayToObject(index, "command");
    KB_EACH (word, ranking->command)
        cJSON_AddItemToArray(command, cJSON_CreateString(*word));
    kb_record_to_json(index, ranking, run_fields);
    cJSON *kernels = cJSON_AddArrayToObject(index, "kernels");
    KB_EACH (kernel, ranking->kernels) {
        kb_ranked_kernel shown = *kernel;
        char *path = folder && kernel->task ? kb_path_join(folder, kernel->task) : NULL;
        shown.task = path ? path : kernel->task;
        kb_record_to_json(kb_json_append_object(kernels), &shown, kernel_fields);
        free(path);
    }
    return index;
}

static bool is_amount(double number)
{
    return isfinite(number) && number >= 0;
}

static bool leaves_folder(const char *path)
{
    return path[0] == '/' || strncmp(path, "../", 3) == 0 || strstr(path, "/../");
}

static int add_kernel(kb_kernel_ranking *ranking, const cJSON *item, kb_error *err)
{
    kb_ranked_kernel kernel;
    kb_record_from_json(&kernel, item, kernel_fields);
    if (!kernel.name || !is_amount(kernel.share) || !is_amount(kernel.time_us))
        return kb_fail(err, KB_EINPUT, "a kernel lacks its name, its share or its time");
    if (kernel.task && leaves_folder(kernel.task))
        return kb_fail(err, KB_EINPUT, "the task '%s' lies outside the folder", kernel.task);
    kernel.symbol = kb_strdup(kernel.symbol ? kernel.symbol : kernel.name);
    kernel.name = kb_strdup(kernel.name);
    kernel.library = kb_strdup(kernel.library);
    kernel.task = kb_strdup(kernel.task);
    kernel.why_not = kb_strdup(kernel.why_not);
    KB_PUSH(ranking->kernels, kernel);
    return KB_OK;
}

static int read_index(kb_kernel_ranking *out, const cJSON *index, kb_error *err)
{
    if (kb_json_integer(index, "format") != FORMAT)
        return kb_fail(err, KB_EINPUT, "this version reads only format %d; update kbench-tui",
                       FORMAT);
    kb_record_from_json(out, index, run_fields);
    out->folder = kb_strdup(out->folder);
    const cJSON *command = kb_json_get(index, "command");
    const cJSON *item;
    cJSON_ArrayForEach (item, command) {
        if (!cJSON_IsString(item))
            return kb_fail(err, KB_EINPUT, "its command is not a list of words");
        add_word(&out->command, item->valuestring);
    }
    if (out->command.count == 0 || !out->folder || !is_amount(out->limit_s) ||
        !is_amount(out->wall_s) || !is_amount(out->kernel_s) || !is_amount(out->gpu_s))
        return kb_fail(err, KB_EINPUT, "it lacks its command, its folder or its times");
    const cJSON *kernels = kb_json_get(index, "kernels");
    cJSON_ArrayForEach (item, kernels) {
        if (add_kernel(out, item, err) != KB_OK)
            return KB_EINPUT;
    }
    return KB_OK;
}

int kb_kernel_ranking_parse(kb_kernel_ranking *out, kb_span text, kb_error *err)
{
    *out = (kb_kernel_ranking){0};
    cJSON *index = cJSON_ParseWithLength(text.data, text.size);
    int status = cJSON_IsObject(index) ? read_index(out, index, err)
                                       : kb_fail(err, KB_EINPUT, "it is not a JSON object");
    cJSON_Delete(index);
    return status;
}

bool kb_is_captured_folder(const char *folder)
{
    char *path = kb_path_join(folder, KB_CAPTURE_INDEX);
    bool exists = kb_path_exists(path);
    free(path);
    return exists;
}

int kb_kernel_ranking_read(kb_kernel_ranking *out, const char *folder, kb_error *err)
{
    *out = (kb_kernel_ranking){0};
    char *path = kb_path_join(folder, KB_CAPTURE_INDEX);
    kb_buffer text = {0};
    int status = kb_file_read(&text, path, MOST_INDEX_BYTES, err);
    if (status == KB_OK &&
        kb_kernel_ranking_parse(out, (kb_span){kb_buffer_text(&text), text.size}, err) != KB_OK)
        status = kb_fail_at(err, KB_EINPUT, path, 0);
    kb_buffer_free(&text);
    free(path);
    return status;
}

int kb_kernel_ranking_write(const kb_kernel_ranking *ranking, const char *folder, kb_error *err)
{
    cJSON *index = kb_kernel_ranking_to_json(ranking, NULL);
    char *json = kb_allocated(cJSON_Print(index));
    char *text = kb_format("%s\n", json);
    char *path = kb_path_join(folder, KB_CAPTURE_INDEX);
    int status = kb_file_write(path, kb_span_of(text), err);
    free(path);
    free(text);
    cJSON_free(json);
    cJSON_Delete(index);
    return status;
}
