/* Why a kernel is slow, and at which line. Nsight Compute and the sim device both give their
 * results in this form, and `check`, the screen and the prompts all show it.
 *
 * A line counts from 1 in the kernel's own file, and 0 stands for the whole kernel. A share is a
 * part of the kernel's time, from 0 to 1. The lists are empty when zeroed, and own their texts. */
#ifndef KB_CORE_FINDINGS_H
#define KB_CORE_FINDINGS_H

#include "base/json.h"
#include "base/text.h"

typedef enum {
    KB_FINDING_UNCOALESCED,
    KB_FINDING_BANK_CONFLICT,
    KB_FINDING_DIVERGENCE,
    KB_FINDING_ATOMIC_CONTENTION,
    KB_FINDING_SPILL,
    KB_FINDING_OCCUPANCY,      /* Its line is the `//@ launch` line, if there is one. */
    KB_FINDING_TOO_FEW_BLOCKS, /* The same holds for this one. */
    KB_FINDING_BARRIER,
    KB_FINDING_TENSOR_CORES_UNUSED,
    KB_FINDING_REPEATED_LOADS,  /* The same data is loaded again and again. */
    KB_FINDING_MEMORY_LATENCY,  /* Too few loads are in flight to keep the memory busy. */
    KB_FINDING_SLOW_MATH,       /* Double precision, divisions or special functions. */
    KB_FINDING_LAUNCH_OVERHEAD, /* The kernel makes many short launches. */
    KB_FINDING_OTHER,           /* A kind that a later version has saved. */
} kb_finding_kind;

typedef struct {
    kb_finding_kind kind;
    int line;
    double share; /* The time that would be saved if this were mended. */
    char *text;   /* What was measured, such as "32 sectors a request where 4 would do". */
} kb_finding;

/* The costliest comes first. */
typedef KB_ARRAY(kb_finding) kb_findings;

/* Keeps the list short and in order. A finding that costs too little to be worth mending is
 * dropped, and so is the cheaper of two that have the same kind and line. */
void kb_findings_add(kb_findings *findings, kb_finding_kind kind, int line, double share,
                     const char *format, ...) KB_PRINTF(5);
void kb_findings_free(kb_findings *findings); /* Leaves it empty. */

const char *kb_finding_title(kb_finding_kind kind);  /* Such as "bank conflicts". */
const char *kb_finding_advice(kb_finding_kind kind); /* Sentences on what usually mends it. */

/* Such as "line 7: bank conflicts, 41% of the time". */
kb_label kb_finding_heading(const kb_finding *finding);

/* Appends an indented item for each finding: its heading, its line of the source unless that is
 * NULL, what was measured, and the advice. People and models are both given this text. */
void kb_findings_describe(kb_buffer *out, const kb_findings *findings, const char *source);

/* Appends a phrase on what an edit did to each kind of finding, such as "bank conflicts 41% ->
 * none; barriers none -> 8%". Lines are not compared, since an edit moves them. */
void kb_findings_describe_change(kb_buffer *out, const kb_findings *before,
                                 const kb_findings *after);

cJSON *kb_findings_to_json(const kb_findings *findings); /* An array, which the caller deletes. */
kb_findings kb_findings_from_json(const cJSON *array);   /* Accepts anything, NULL included. */

/* Where the time goes, whether it is well spent or not. */
typedef struct {
    int line;
    double share;
} kb_line_cost;

/* In the order of the lines. */
typedef KB_ARRAY(kb_line_cost) kb_line_costs;

void kb_line_costs_add(kb_line_costs *costs, int line, double share); /* Adds to the line's cost. */
double kb_line_costs_get(const kb_line_costs *costs, int line);       /* 0 if it has none. */
cJSON *kb_line_costs_to_json(const kb_line_costs *costs);
kb_line_costs kb_line_costs_from_json(const cJSON *array);

#endif
