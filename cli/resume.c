/* `resume` goes on with a saved session's search. */
#include "cli/screen.h"
#include "core/options.h"

static const kb_option option_from = {
    .name = "from",
    .type = KB_OPTION_ID,
    .placeholder = "ID",
    .help = "leave the session as it is, and go on from this candidate in a copy (which --session "
            "names)",
    .least = 1,
    .most = INT32_MAX,
    .one_off = true,
};

static const kb_option option_approve_flags = {
    .name = "approve-flags",
    .type = KB_OPTION_FLAG,
    .help = "use the compiler flags and libraries of a task that someone else wrote",
    .one_off = true,
};

static int resume(const kb_invocation *invocation, kb_error *err)
{
    kb_search_request request = {
        .session = invocation->operands.items[0],
        .from = (kb_id)kb_setting_integer(&invocation->given, &option_from),
        .approves_flags = kb_setting_flag(&invocation->given, &option_approve_flags),
        .given = &invocation->given,
        .configured = &invocation->configured,
        .progress = stderr,
    };
    if (request.from == KB_NONE && kb_settings_find(request.given, kb_option_session.name))
        return kb_fail(err, KB_EINPUT, "--session names a copy, and needs --from ID");
    return kb_search_for_user(request, &invocation->settings, err);
}

const kb_subcommand kb_subcommand_resume = {
    .name = "resume",
    .operands = "SESSION",
    .about = "go on with a saved session, or bring a running one back to the screen",
    .example = "resume kbench-sessions/rmsnorm-20260101-120000 --budget 100",
    .groups = KB_GROUPS_OF_A_SEARCH,
    .options =
        (const kb_option *const[]){&option_from, &option_approve_flags, &kb_option_listen, NULL},
    .main_options =
        (const kb_option *const[]){&kb_option_budget, &kb_option_time, &kb_option_model,
                                   &kb_option_device, &option_from, &kb_option_headless, NULL},
    .run = resume,
};
