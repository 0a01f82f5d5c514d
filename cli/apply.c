/* `apply` turns its options into a request for app/apply/. */
#include "app/apply/apply.h"

#include "cli/command.h"
#include "project/capture/options.h"

static const kb_option option_candidate = {
    .name = "candidate",
    .type = KB_OPTION_ID,
    .placeholder = "ID",
    .help = "apply this candidate instead of the best",
    .least = 1,
    .most = INT32_MAX,
    .one_off = true,
};

static const kb_option option_dry_run = {
    .name = "dry-run",
    .type = KB_OPTION_FLAG,
    .help = "print the change as a patch, and change nothing",
    .one_off = true,
};

static const kb_option option_undo = {
    .name = "undo",
    .type = KB_OPTION_FLAG,
    .help = "take the change out again, and keep your own edits",
    .one_off = true,
};

static const kb_option option_against = {
    .name = "against",
    .type = KB_OPTION_STRING,
    .placeholder = "FILE",
    .help = "the file that has the kernel, if the task does not name it",
    .one_off = true,
};

static void print_news(const char *text, void *payload)
{
    (void)payload;
    kb_print(stderr, "%s\n", text);
}

static int read_request(kb_apply_request *out, const kb_invocation *invocation, kb_error *err)
{
    const kb_settings *given = &invocation->given;
    if (kb_apply_request_read(out, &invocation->settings, err) != KB_OK)
        return KB_EINPUT;
    out->candidate = (kb_id)kb_setting_integer(given, &option_candidate);
    out->folder = kb_setting_string(given, &kb_option_in);
    out->against = kb_setting_string(given, &option_against);
    out->is_undo = kb_setting_flag(given, &option_undo);
    out->is_dry_run = kb_setting_flag(given, &option_dry_run);
    out->report = print_news;
    if (out->is_undo && out->candidate != KB_NONE)
        return kb_fail(err, KB_EINPUT,
                       "--undo takes out whichever candidate was applied; leave out --candidate");
    if (out->is_undo && invocation->operands.count > 1)
        return kb_fail(err, KB_EINPUT, "--undo runs no program; leave out '%s'",
                       invocation->operands.items[1]);
    return KB_OK;
}

static void print_text(const kb_apply_result *result, const kb_apply_request *request)
{
    if (result->patch.size > 0) {
        kb_print_exactly(stdout, (kb_span){result->patch.data, result->patch.size});
        return;
    }
    char *text = kb_apply_describe(result, request);
    kb_print(request->is_dry_run ? stderr : stdout, "%s\n", text);
    free(text);
}

static int apply(const kb_invocation *invocation, kb_error *err)
{
    kb_apply_request request;
    if (read_request(&request, invocation, err) != KB_OK)
        return KB_EINPUT;
    size_t words = invocation->operands.count - 1;
    const char **command = kb_alloc(words + 1, sizeof *command);
    memcpy(command, invocation->operands.items + 1, words * sizeof *command);
    request.command = words > 0 ? command : NULL;

    kb_apply_result result;
    int status = kb_apply_folder(&result, invocation->operands.items[0], &request, err);
    kb_print(stderr, "%s", kb_buffer_text(&result.notices));
    if (kb_setting_flag(&invocation->settings, &kb_option_json))
        kb_print_json(kb_apply_json(&result, &request, status == KB_OK ? NULL : err->message));
    else if (status == KB_OK)
        print_text(&result, &request);
    kb_apply_result_free(&result);
    free(command);
    return status;
}

const kb_subcommand kb_subcommand_apply = {
    .name = "apply",
    .operands = "SESSION [COMMAND...]",
    .about = "put the best kernels into your own files, and prove them in your program",
    .example = "apply kbench-sessions/blur-20260101-120000 --build make -- ./blur photo.png",
    .groups = KB_GROUP_OUTPUT | KB_GROUP_DEVICE,
    .options =
        (const kb_option *const[]){&option_candidate, &option_dry_run, &option_undo,
                                   &kb_option_build, &kb_option_verify, &kb_option_timed_runs,
                                   &kb_option_run_limit, &kb_option_in, &option_against, NULL},
    .run = apply,
};
