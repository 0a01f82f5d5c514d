/* Finds the places where host code calls a function. */
#ifndef KB_PROJECT_INIT_SITES_H
#define KB_PROJECT_INIT_SITES_H

#include "spec/cpp/outline.h"

/* A call, as in "name<template arguments><<<geometry>>>(arguments)". */
typedef struct {
    const kb_declaration *caller;
    const kb_span *name;
    kb_slice template_arguments;
    kb_slice geometry; /* Its `first` is NULL unless the call is a launch. */
    kb_slice shared;   /* The bytes of shared memory; may be empty. */
    kb_slice arguments;
    kb_slice parameters;  /* Of the declaration that gives the default arguments. */
    kb_slice whole;       /* From the kernel's name to the closing bracket. */
    bool takes_addresses; /* The arguments are a list such as cudaLaunchKernel() takes. */
} kb_site;

kb_slice kb_site_argument(const kb_site *site, size_t index); /* The given one, or the default. */

bool kb_site_read(kb_site *out, kb_slice code, const kb_span *name); /* False if it is no call. */

/* Moves to the function's next call in the outline. Start from a zeroed site. A kernel may also be
 * launched through a variable, or by a function whose name has "launch" in it. */
bool kb_site_next(kb_site *site, const kb_outline *outline, const kb_declaration *function);

bool kb_site_fits(const kb_site *site, kb_slice parameters); /* By its arguments' count. */

bool kb_is_member(const kb_span *name); /* It follows a "." or a "->". */

kb_slice kb_template_arguments_at(kb_slice code, const kb_span *opener); /* Empty if none. */

/* Empty past the last. The commas between a template's angle brackets separate no items. */
kb_slice kb_nth_item(kb_slice list, size_t index);

/* The position of the parameter that has the name, or -1. */
int kb_parameter_index(kb_parameter *out, kb_slice parameters, kb_span name);

/* The expression without the casts and the brackets around it. */
kb_slice kb_without_casts(kb_slice expression);

#endif
