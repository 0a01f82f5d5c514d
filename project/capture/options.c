#include "project/capture/options.h"

const kb_option kb_option_run_limit = {
    .name = "run-limit",
    .type = KB_OPTION_DURATION,
    .placeholder = "TIME",
    .help = "stop each run of the program after this long, and use what it has done so far",
};

const kb_option kb_option_top = {
    .name = "top",
    .type = KB_OPTION_INTEGER,
    .placeholder = "N",
    .fallback = "5",
    .help = "write tasks for at most this many of the program's own kernels",
    .most = 100,
};

const kb_option kb_option_kernel = {
    .name = "kernel",
    .type = KB_OPTION_LIST,
    .placeholder = "NAME",
    .help = "write a task for this kernel, and not for the costliest; may be repeated",
    .one_off = true,
};

const kb_option kb_option_precision = {
    .name = "precision",
    .type = KB_OPTION_CHOICE,
    .placeholder = "TYPE",
    .help = "the narrowest type that a rewrite may compute in; by default, what the kernel uses",
    .choices = (const char *const[]){"f64", "f32", "tf32", "f16", "bf16", "f8e4m3", "f8e5m2", NULL},
};

const kb_option kb_option_source = {
    .name = "source-folder",
    .type = KB_OPTION_LIST,
    .placeholder = "FOLDER",
    .help = "look here too for the source of the kernels; may be repeated",
    .one_off = true,
};
