/* Loading the templates, filling them in, and the marks by which a prompt may be split or
 * shortened. */
#include "llm/prompts.h"

#include <dirent.h>
#include <string.h>

#include "base/assets.h"
#include "base/file.h"
#include "base/text.h"
#include "llm/options.h"
#include "llm/prompt_facts.h"

#define BUILT_IN "llm/prompts/"
#define PARTS "parts/"
#define SUFFIX ".md"

static bool is_template_file(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return name[0] != '.' && suffix && strcmp(suffix, SUFFIX) == 0;
}

static int add(kb_prompts *prompts, const char *relative, const char *file, const char *text,
               kb_error *err)
{
    char *name = kb_memdup(relative, strlen(relative) - strlen(SUFFIX));
    int status = kb_templates_add(&prompts->templates, name, file, text, err);
    free(name);
    return status;
}

static int add_built_in(kb_prompts *prompts, kb_error *err)
{
    for (const kb_asset *asset = NULL; (asset = kb_asset_next(asset, BUILT_IN));) {
        const char *relative = asset->path + strlen(BUILT_IN);
        if (is_template_file(relative) &&
            add(prompts, relative, asset->path, asset->data, err) != KB_OK)
            return KB_EINPUT;
    }
    return KB_OK;
}

static int add_file(kb_prompts *prompts, const char *root, const char *relative, kb_error *err)
{
    char *path = kb_path_join(root, relative);
    char *text;
    int status = kb_file_read_text(&text, path, err);
    if (status == KB_OK)
        status = add(prompts, relative, path, text, err);
    free(text);
    free(path);
    return status;
}

static int add_files(kb_prompts *prompts, const char *root, const char *subfolder, kb_error *err)
{
    char *path = kb_format("%s/%s", root, subfolder);
    DIR *folder = opendir(path);
    free(path);
    if (!folder)
        return KB_OK;
    int status = KB_OK;
    for (const struct dirent *entry; status == KB_OK && (entry = readdir(folder));) {
        if (!is_template_file(entry->d_name))
            continue;
        char *relative = kb_format("%s%s", subfolder, entry->d_name);
        status = add_file(prompts, root, relative, err);
        free(relative);
    }
    closedir(folder);
    return status;
}

static int add_folder(kb_prompts *prompts, const char *root, kb_error *err)
{
    int status = add_files(prompts, root, "", err);
    return status == KB_OK ? add_files(prompts, root, PARTS, err) : status;
}

static int add_chosen_folder(kb_prompts *prompts, const char *root, kb_error *err)
{
    size_t before = prompts->templates.count;
    int status = add_folder(prompts, root, err);
    if (status == KB_OK && prompts->templates.count == before)
        return kb_fail(err, KB_EINPUT,
                       "--prompts takes a folder with templates such as rewrite.md; %s has none",
                       root);
    return status;
}

int kb_prompts_load(kb_prompts *out, const kb_settings *settings, kb_error *err)
{
    *out = (kb_prompts){.wants_edits = kb_setting_flag(settings, &kb_option_edits)};
    const char *chosen = kb_setting_string(settings, &kb_option_prompts);
    char *configured = kb_home_path(KB_HOME_CONFIG, "prompts");
    int status = add_built_in(out, err);
    if (status == KB_OK)
        status = add_folder(out, configured, err);
    if (status == KB_OK && chosen)
        status = add_chosen_folder(out, chosen, err);
    if (status == KB_OK)
        status = kb_templates_check(&out->templates, err);
    free(configured);
    return status == KB_OK ? KB_OK : kb_fail(err, KB_EINPUT, "%s", err->message);
}

void kb_prompts_free(kb_prompts *prompts)
{
    kb_templates_free(&prompts->templates);
}

/* The name of the flag by which a template picks its advice; NULL if there is none. */
static const char *generation_of(const char *arch)
{
    static const struct {
        const char *prefix;
        long least;
        const char *flag;
    } newest_first[] = {
        {"sm_", 100, "is_blackwell"}, {"sm_", 90, "is_hopper"}, {"sm_", 80, "is_ampere"},
        {"sm_", 70, "is_volta"},      {"gfx", 1000, "is_rdna"}, {"gfx", 90, "is_cdna"},
    };
    for (size_t i = 0; i < KB_COUNT(newest_first); i++) {
        size_t length = strlen(newest_first[i].prefix);
        if (strncmp(arch, newest_first[i].prefix, length) == 0 &&
            strtol(arch + length, NULL, 10) >= newest_first[i].least)
            return newest_first[i].flag;
    }
    return NULL;
}

static void add_amount(cJSON *gpu, const char *name, double amount, const char *unit)
{
    if (amount > 0)
        kb_json_add_string(gpu, name, kb_label_format("%.4g %s", amount, unit).text);
}

static void describe_gpu(cJSON *gpu, const cJSON *device)
{
    const char *kind = kb_json_string(device, "kind");
    /* The advice for a generation is about instructions that the sim device cannot run. */
    const char *generation =
        kb_json_bool(device, "is_sim") ? NULL : generation_of(kb_json_string(device, "arch"));
    cJSON_AddBoolToObject(gpu, "is_nvidia", strcmp(kind, "cuda") == 0);
    cJSON_AddBoolToObject(gpu, "is_amd", strcmp(kind, "hip") == 0);
    if (generation)
        cJSON_AddTrueToObject(gpu, generation);
    add_amount(gpu, "shared", kb_json_number(device, "max_shared_bytes") / 0x1p10, "KiB");
    add_amount(gpu, "l2", kb_json_number(device, "l2_bytes") / 0x1p20, "MiB");
    add_amount(gpu, "bandwidth", kb_json_number(device, "copy_bandwidth") / 1e9, "GB/s");
    add_amount(gpu, "flops", kb_json_number(device, "peak_flops") / 1e12, "TFLOP/s");
}

int kb_prompts_render(char **out, const kb_prompts *prompts, const char *role, const cJSON *facts,
                      kb_error *err)
{
    cJSON *own = cJSON_CreateObject();
    cJSON_AddBoolToObject(own, "wants_edits", prompts->wants_edits);
    describe_gpu(cJSON_AddObjectToObject(own, "gpu"), kb_json_get(facts, "device"));
    kb_template_scope outer = {own, NULL};
    kb_template_scope scope = {facts, &outer};

    kb_buffer text = {0};
    int status = kb_templates_render(&text, &prompts->templates, role, &scope, err);
    *out = status == KB_OK ? kb_buffer_take(&text) : NULL;
    kb_buffer_free(&text);
    cJSON_Delete(own);
    return status;
}

int kb_prompts_compose(char **out, const kb_prompts *prompts, const kb_prompt_request *request,
                       kb_error *err)
{
    cJSON *facts = kb_prompt_facts(request);
    int status = kb_prompts_render(out, prompts, request->role, facts, err);
    cJSON_Delete(facts);
    return status;
}

#define FIXED_END "\n---\n"
#define BACKGROUND_START "\n<background>\n"
#define BACKGROUND_END "\n</background>\n"

kb_span kb_prompt_fixed_part(const char *prompt)
{
    const char *end = strstr(prompt, FIXED_END);
    return (kb_span){prompt, end ? (size_t)(end - prompt) : 0};
}

bool kb_prompt_shrink(char *prompt)
{
    char *start = NULL;
    for (char *next = prompt; (next = strstr(next, BACKGROUND_START)); next++)
        start = next;
    const char *end = start ? strstr(start, BACKGROUND_END) : NULL;
    if (!end)
        return false;
    const char *kept = end + strlen(BACKGROUND_END);
    memmove(start + 1, kept, strlen(kept) + 1);
    return true;
}
