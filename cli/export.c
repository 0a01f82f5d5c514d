/* `export` turns its options into a request for app/export.c. */
#include "app/export.h"

#include <string.h>

#include "cli/command.h"
#include "project/capture/ranking.h"

static const kb_option option_output = {
    .name = "output",
    .letter = 'o',
    .type = KB_OPTION_STRING,
    .placeholder = "FILE",
    .help = "where to write; its ending chooses the form: .cu, .hip, .patch, .py, .html, .csv, "
            ".trials.csv, .t4.json, .json or .jsonl",
    .one_off = true,
};

static const kb_option option_candidate = {
    .name = "candidate",
    .type = KB_OPTION_ID,
    .placeholder = "ID",
    .help = "export this candidate instead of the best",
    .least = 1,
    .most = INT32_MAX,
    .one_off = true,
};

static const kb_option option_force = {
    .name = "force",
    .type = KB_OPTION_FLAG,
    .help = "replace the file even if export did not write it, or it has changed since",
    .one_off = true,
};

static const kb_option option_source = {
    .name = "source",
    .type = KB_OPTION_FLAG,
    .help = "write the kernel with a host function (.cu; the default for a name with no ending)",
    .one_off = true,
};

static const kb_option option_hip = {
    .name = "hip",
    .type = KB_OPTION_FLAG,
    .help = "write HIP instead of CUDA (.hip; the default for a session on AMD)",
    .one_off = true,
};

static const kb_option option_patch = {
    .name = "patch",
    .type = KB_OPTION_FLAG,
    .help = "write the change that apply makes, as a patch (.patch)",
    .one_off = true,
};

static const kb_option option_against = {
    .name = "against",
    .type = KB_OPTION_STRING,
    .placeholder = "FILE",
    .help = "write a patch against this file, as it is now",
    .one_off = true,
};

static const kb_option option_torch = {
    .name = "torch",
    .type = KB_OPTION_FLAG,
    .help = "write a PyTorch extension, as one Python file (.py)",
    .one_off = true,
};

static const kb_option option_report = {
    .name = "report",
    .type = KB_OPTION_FLAG,
    .help = "write an HTML page about the search (.html)",
    .one_off = true,
};

static const kb_option option_csv = {
    .name = "csv",
    .type = KB_OPTION_FLAG,
    .help = "write a table of all candidates (.csv)",
    .one_off = true,
};

static const kb_option option_recording = {
    .name = "recording",
    .type = KB_OPTION_FLAG,
    .help = "write the whole session as one text file, which replay and show read (.jsonl)",
    .one_off = true,
};

static const kb_option option_trials = {
    .name = "trials",
    .type = KB_OPTION_FLAG,
    .help = "write the configurations of the kernel's source as CSV (.trials.csv)",
    .one_off = true,
};

static const kb_option option_t4 = {
    .name = "t4",
    .type = KB_OPTION_FLAG,
    .help = "write those configurations as T4 results, for other tuners (.t4.json)",
    .one_off = true,
};

/* The flag that asks for each form. Its name is also the form's name in the output of --json. */
static const kb_option *const form_flags[KB_EXPORT_FORM_COUNT] = {
    [KB_EXPORT_SOURCE] = &option_source,
    [KB_EXPORT_PATCH] = &option_patch,
    [KB_EXPORT_TORCH] = &option_torch,
    [KB_EXPORT_REPORT] = &option_report,
    [KB_EXPORT_TRIALS] = &option_trials,
    [KB_EXPORT_T4] = &option_t4,
    [KB_EXPORT_CSV] = &option_csv,
    [KB_EXPORT_JSON] = &kb_option_json,
    [KB_EXPORT_RECORDING] = &option_recording,
};

static bool is_asked_for(kb_export_form form, const kb_export_request *request,
                         const kb_settings *given)
{
    /* With -o, --json names no form. It asks for a report on standard output, as elsewhere. */
    if (form == KB_EXPORT_JSON && request->output)
        return false;
    return (form == KB_EXPORT_PATCH && request->against) ||
           kb_setting_flag(given, form_flags[form]);
}

static int read_request(kb_export_request *out, const kb_settings *given, kb_error *err)
{
    const char *output = kb_setting_string(given, &option_output);
    *out = (kb_export_request){
        .output = output && strcmp(output, "-") == 0 ? NULL : output,
        .candidate = (kb_id)kb_setting_integer(given, &option_candidate),
        .against = kb_setting_string(given, &option_against),
        .force = kb_setting_flag(given, &option_force),
    };
    if (kb_settings_find(given, option_hip.name))
        out->language = kb_setting_flag(given, &option_hip) ? KB_EXPORT_IN_HIP : KB_EXPORT_IN_CUDA;
    for (kb_export_form form = KB_EXPORT_SOURCE; form < KB_EXPORT_FORM_COUNT; form++) {
        if (!is_asked_for(form, out, given))
            continue;
        if (out->form != KB_EXPORT_BY_ENDING)
            return kb_fail(err, KB_EINPUT, "--%s and --%s are different files; export each in turn",
                           form_flags[out->form]->name, form_flags[form]->name);
        out->form = form;
    }
    return kb_export_prepare(out, err);
}

static void print_what_was_written(const kb_export_request *request)
{
    cJSON *object = cJSON_CreateObject();
    kb_json_add_string(object, "output", request->output);
    kb_json_add_string(object, "form", form_flags[request->form]->name);
    kb_print_json(object);
}

static int export_folder(kb_buffer *notices, const char *name, const kb_export_request *request,
                         kb_error *err)
{
    char *folder = kb_saved_locate(name);
    kb_saved saved = {0};
    bool is_program = kb_is_captured_folder(folder);
    int status =
        is_program ? kb_export_program(folder, request, err) : kb_saved_read(&saved, folder, err);
    if (status == KB_OK && !is_program)
        status = kb_export_write(notices, &saved, request, err);
    kb_saved_close(&saved);
    free(folder);
    return status;
}

static int export_session(const kb_invocation *invocation, kb_error *err)
{
    kb_export_request request;
    kb_buffer notices = {0};
    int status = read_request(&request, &invocation->given, err);
    if (status == KB_OK)
        status = export_folder(&notices, invocation->operands.items[0], &request, err);
    if (status == KB_OK) {
        kb_print(stderr, "%s", kb_buffer_text(&notices));
        if (request.output && kb_setting_flag(&invocation->settings, &kb_option_json))
            print_what_was_written(&request);
    }
    kb_buffer_free(&notices);
    return status;
}

const kb_subcommand kb_subcommand_export = {
    .name = "export",
    .operands = "SESSION",
    .about = "write the best kernel for use in your project, or a report or table of the search",
    .example = "export kbench-sessions/rmsnorm-20260101-120000 -o rmsnorm.cu",
    .groups = KB_GROUP_OUTPUT,
    .options =
        (const kb_option *const[]){&option_output, &option_force, &option_candidate, &option_source,
                                   &option_hip, &option_patch, &option_against, &option_torch,
                                   &option_report, &option_csv, &option_trials, &option_t4,
                                   &option_recording, NULL},
    .run = export_session,
};
