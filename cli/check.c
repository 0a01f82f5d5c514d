/* `check` evaluates kernel files, and prints their verdicts with the details. */
#include "app/check/check.h"
#include "app/trust.h"
#include "cli/command.h"
#include "core/options.h"
#include "eval/host/options.h"

static const kb_option option_config = {
    .name = "config",
    .type = KB_OPTION_STRING,
    .placeholder = "VALUES",
    .fallback = "",
    .help = "the configuration to check, such as 'BLOCK=128 VEC=4'; by default, each tunable's "
            "first value",
    .one_off = true,
};

static const kb_option option_size = {
    .name = "size",
    .type = KB_OPTION_LIST,
    .placeholder = "VALUES",
    .help = "use only this size, such as 'M=64 N=1000', or the task's sizes that have these "
            "values; may be repeated",
    .one_off = true,
};

static const kb_option option_min_speedup = {
    .name = "min-speedup",
    .type = KB_OPTION_REAL,
    .placeholder = "X",
    .help = "exit with status 1 unless the kernel is at least X times as fast as the task's start",
    .one_off = true,
};

static const kb_option option_watch = {
    .name = "watch",
    .type = KB_OPTION_FLAG,
    .help = "check again whenever a file is saved, and time it against its last correct version",
    .one_off = true,
};

static int refuse_conflicts(const kb_settings *settings, kb_error *err)
{
    bool only_compiles = kb_setting_flag(settings, &kb_option_compile_only);
    bool only_checks = kb_setting_flag(settings, &kb_option_no_timing);
    if (!only_compiles && kb_setting_string(settings, &kb_option_arch))
        return kb_fail(err, KB_EINPUT, "--arch goes with --compile-only; a run uses its GPU's own");
    if ((only_compiles || only_checks) && kb_setting_string(settings, &option_min_speedup))
        return kb_fail(err, KB_EINPUT, "--min-speedup needs a time, which --%s leaves out",
                       only_checks ? kb_option_no_timing.name : kb_option_compile_only.name);
    if (only_checks && kb_setting_flag(settings, &kb_option_profile))
        return kb_fail(err, KB_EINPUT, "--profile needs a time, which --no-timing leaves out");
    if (kb_setting_flag(settings, &option_watch) &&
        kb_setting_string(settings, &option_min_speedup))
        return kb_fail(
            err, KB_EINPUT,
            "--min-speedup sets the exit status of one check, and does not go with --watch");
    return KB_OK;
}

static int check(const kb_invocation *invocation, kb_error *err)
{
    const kb_settings *settings = &invocation->settings;
    if (refuse_conflicts(settings, err) != KB_OK)
        return KB_EINPUT;
    kb_check_request request = {
        .task = invocation->operands.items[0],
        .files = invocation->operands.items + 1,
        .file_count = invocation->operands.count - 1,
        .config = kb_setting_string(&invocation->given, &option_config),
        .sizes = kb_setting_string(&invocation->given, &option_size),
        .least_speedup = kb_setting_real(settings, &option_min_speedup),
        .settings = settings,
    };
    return kb_setting_flag(settings, &option_watch) ? kb_check_watch(&request, err)
                                                    : kb_check_files(&request, err);
}

const kb_subcommand kb_subcommand_check = {
    .name = "check",
    .operands = "TASK FILE...",
    .about = "check and time kernels, without a search",
    .example = "check rmsnorm my_kernel.cu",
    .groups = KB_GROUP_OUTPUT | KB_GROUP_DEVICE,
    .options = (const kb_option *const[]){&option_watch, &option_config, &option_size,
                                          &kb_option_no_timing, &option_min_speedup, &kb_option_asm,
                                          &kb_option_profile, &kb_option_compile_only,
                                          &kb_option_arch, &kb_option_untrusted, NULL},
    .main_options = (const kb_option *const[]){&kb_option_device, &option_watch, &option_config,
                                               &kb_option_profile, &kb_option_asm,
                                               &kb_option_compile_only, &kb_option_json, NULL},
    .run = check,
};
