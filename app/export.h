/* Writes a session's results to a file, for the `export` subcommand and the export command. */
#ifndef KB_APP_EXPORT_H
#define KB_APP_EXPORT_H

#include "app/saved.h"
#include "project/export/export.h"

/* The forms are tried in this order, so ".trials.csv" has to come before ".csv". */
typedef enum {
    KB_EXPORT_BY_ENDING, /* The ending of the file's name chooses one of the others. */
    KB_EXPORT_SOURCE,
    KB_EXPORT_PATCH,
    KB_EXPORT_TORCH,
    KB_EXPORT_REPORT,
    KB_EXPORT_TRIALS,
    KB_EXPORT_T4,
    KB_EXPORT_CSV,
    KB_EXPORT_JSON,
    KB_EXPORT_RECORDING,
    KB_EXPORT_FORM_COUNT,
} kb_export_form;

typedef enum {
    KB_EXPORT_USUAL_LANGUAGE, /* That of the file's ending, or else that of the session's device. */
    KB_EXPORT_IN_CUDA,
    KB_EXPORT_IN_HIP,
} kb_export_language;

typedef struct {
    const char *output; /* NULL for standard output. */
    kb_export_form form;
    kb_export_language language;
    kb_id candidate;     /* KB_NONE for the best. */
    const char *against; /* The file that a patch applies to; NULL for the task's start. */
    bool force;          /* Replaces even a file that no export wrote. */
} kb_export_request;

/* Fails unless the candidate, or the best for KB_NONE, is correct on the session's device. */
int kb_export_choose(kb_export *out, const kb_saved *saved, kb_id asked, kb_error *err);

/* Settles the form, and fails if the export would overwrite something of the user's. */
int kb_export_prepare(kb_export_request *request, kb_error *err);

/* Writes a prepared request. The file is replaced whole or not at all. Lines that the user should
 * read are added to `notices`. */
int kb_export_write(kb_buffer *notices, const kb_saved *saved, const kb_export_request *request,
                    kb_error *err);

/* Writes the report of a captured folder, for a prepared request. */
int kb_export_program(const char *folder, const kb_export_request *request, kb_error *err);

#endif
