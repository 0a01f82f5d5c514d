/* What `optimize` has to know of a program beyond its suite's options: the command, the folder in
 * which that runs, and the options of the capture and the proof. They are kept in optimize.json. */
#ifndef KB_APP_OPTIMIZE_RECIPE_H
#define KB_APP_OPTIMIZE_RECIPE_H

#include "base/settings.h"
#include "project/capture/ranking.h"

#define KB_RECIPE_FILE "optimize.json"

/* Empty when zeroed. */
typedef struct {
    kb_kernel_ranking program; /* It has only a command and a folder. */
    kb_settings options;
    bool
        is_changed; /* The user has given a command or an option that differs from the saved one. */
} kb_recipe;

/* Takes what the folder has saved, and then the command, which may be NULL, and the given options.
 * Fails if what remains of the saved ones lacks the user's approval. Free *out even then. */
int kb_recipe_make(kb_recipe *out, const char *folder, const char *const *command,
                   const kb_settings *given, kb_error *err);

int kb_recipe_write(const kb_recipe *recipe, const char *folder,
                    kb_error *err); /* Approves it too. */
void kb_recipe_free(kb_recipe *recipe);

const char *const *kb_recipe_command(const kb_recipe *recipe);

#endif
