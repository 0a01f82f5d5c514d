/* Puts the results of searches into the user's own files, and proves them in the user's program.
 * It serves the `apply` subcommand, the apply command and a patch. */
#ifndef KB_APP_APPLY_APPLY_H
#define KB_APP_APPLY_APPLY_H

#include "app/saved.h"
#include "base/settings.h"
#include "project/apply/timing.h"
#include "project/export/export.h"

/* A captured folder keeps the JSON of its last proof under this name. */
#define KB_PROOF_FILE "proof.json"

extern const kb_option kb_option_build;
extern const kb_option kb_option_verify;
extern const kb_option kb_option_in;
extern const kb_option kb_option_timed_runs;

/* All of it is borrowed. */
typedef struct {
    kb_id candidate;     /* KB_NONE for the best. */
    const char *folder;  /* The task's; NULL for the one in which this user ran it. */
    const char *against; /* The kernel's file; NULL for the one that the task names. */
    bool is_undo;
    bool is_dry_run;
    const char *build; /* These two are commands for a shell, or NULL. */
    const char *verify;

    const char *const *command; /* The program to compare and to time; or NULL. */
    const char *command_folder; /* NULL for the current one. */
    double run_limit_s;         /* 0 for none. */
    size_t rounds;              /* 0 times nothing. */

    /* They choose the device on which further calls are checked. With NULL, none is. */
    const kb_settings *settings;

    /* Optional. It gets each piece of news, which may be several lines of a program's own text. */
    void (*report)(const char *text, void *payload);
    void *payload;
} kb_apply_request;

/* Starts a request from --build, --verify, --timed-runs and --run-limit. */
int kb_apply_request_read(kb_apply_request *out, const kb_settings *settings, kb_error *err);

/* How often the program runs for this many changes: if all goes well, and at the very most. */
size_t kb_apply_usual_runs(const kb_apply_request *request, size_t changes);
size_t kb_apply_most_runs(const kb_apply_request *request, size_t changes);

/* What became of one session's result. */
typedef struct {
    char *name; /* The task's. */
    kb_id candidate;
    kb_words files;        /* Those that changed, or would. */
    bool is_kept;          /* The user's files now hold the candidate. */
    char *why_not;         /* NULL unless it was refused or taken out again. */
    double kernel_speedup; /* As the search measured it; NaN if it only estimated it. */
    bool has_calls;        /* The program or its test has run, and could have logged calls. */
    kb_call_counts calls;
} kb_applied;

typedef struct {
    KB_ARRAY(kb_applied) applied;
    kb_gains gains;    /* Of the changes that were kept, together. */
    double saved_s;    /* What the searches predict them to save in one run; may be NaN. */
    size_t runs;       /* Of the program. */
    kb_buffer patch;   /* Only a dry run makes one. */
    kb_buffer notices; /* Lines that the user should read. */
} kb_apply_result;

/* These block until all commands have run, and kb_stop_request() ends them with KB_ECLOSED. After a
 * failure the files are as they were. Release *out even then. The folder is a session, a suite or a
 * captured folder, whose command is the default. */
int kb_apply(kb_apply_result *out, const kb_saved *saved, const kb_apply_request *request,
             kb_error *err);
int kb_apply_folder(kb_apply_result *out, const char *folder, const kb_apply_request *request,
                    kb_error *err);
void kb_apply_result_free(kb_apply_result *result);

/* Says in a few lines, with no newline at the end, what a successful request did. The caller frees
 * it. */
char *kb_apply_describe(const kb_apply_result *result, const kb_apply_request *request);

/* `failure` is NULL after a success. The caller deletes the object. */
cJSON *kb_apply_json(const kb_apply_result *result, const kb_apply_request *request,
                     const char *failure);

/* Appends the same change as a patch. `against` may be NULL. */
int kb_apply_make_patch(kb_buffer *out, const kb_saved *saved, const kb_export *what,
                        const char *against, kb_error *err);

/* Records where the task of a new session lies. The session itself does not say, since a path in
 * it could have been put there by anyone. */
void kb_apply_remember_folder(const kb_saved *saved);

#endif
