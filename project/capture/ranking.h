/* Where a program's time goes, and the index file in which a captured folder keeps that. Nothing
 * here depends on how the program reaches the GPU. docs/capture.md describes the folder. */
#ifndef KB_PROJECT_CAPTURE_RANKING_H
#define KB_PROJECT_CAPTURE_RANKING_H

#include "base/json.h"
#include "base/span.h"

#define KB_CAPTURE_INDEX "capture.json"

/* A kernel, or any other part of a program that can have a task. It owns its strings. */
typedef struct {
    char *name;    /* For people, as "blur<float, 3>". */
    char *symbol;  /* The exact name under which the program runs it. */
    char *library; /* The vendor's library that it belongs to; NULL for the program's own code. */
    int64_t calls;
    double time_us; /* Of all its calls together. */
    double share;   /* Of the time of all kernels, from 0 to 1. */

    /* In a captured folder exactly one of these two is set, and elsewhere neither is. */
    char *task; /* Its .ini file within the folder, as "blur/task.ini". */
    char *why_not;
} kb_ranked_kernel;

/* Empty when zeroed. */
typedef struct {
    kb_words command; /* A NULL follows the last word, so the items serve as an argv. */
    char *folder;     /* Where the program ran. It is absolute. */
    double limit_s;   /* 0 for none. */
    bool was_stopped; /* The run reached its limit, so the times cover only its beginning. */
    double wall_s;
    double kernel_s; /* The sum of the kernels' times. */
    double gpu_s;    /* The time during which any kernel ran, which is less if some overlap. */
    KB_ARRAY(kb_ranked_kernel) kernels; /* The costliest first. */
} kb_kernel_ranking;

void kb_kernel_ranking_set_command(kb_kernel_ranking *ranking, const char *const *argv);
void kb_kernel_ranking_free(kb_kernel_ranking *ranking); /* Leaves it empty. */

/* The share of the wall time that would go if this kernel took no time at all. */
double kb_kernel_ranking_wall_share(const kb_kernel_ranking *ranking,
                                    const kb_ranked_kernel *kernel);

/* The index, which is also what `capture --json` prints. Each task's path is put under `folder`,
 * unless that is NULL. */
cJSON *kb_kernel_ranking_to_json(const kb_kernel_ranking *ranking, const char *folder);

/* Release *out even after a failure. A task that lies outside the folder is an error. */
int kb_kernel_ranking_parse(kb_kernel_ranking *out, kb_span text, kb_error *err);

/* The index is written last, so a folder that has one is complete. The folder may be someone
 * else's, so get the command approved before you run it: see app/capture.h. */
bool kb_is_captured_folder(const char *folder);
int kb_kernel_ranking_read(kb_kernel_ranking *out, const char *folder, kb_error *err);
int kb_kernel_ranking_write(const kb_kernel_ranking *ranking, const char *folder, kb_error *err);

#endif
