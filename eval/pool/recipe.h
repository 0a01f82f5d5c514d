/* All that decides what a compilation gives, as a key for the cache. */
#ifndef KB_EVAL_POOL_RECIPE_H
#define KB_EVAL_POOL_RECIPE_H

#include "eval/pool/site.h"
#include "eval/unit.h"

/* Names this build of the worker, its compilers and its environment. The caller frees it. */
char *kb_recipe_toolchain(const kb_site *site);

/* For a unit and the request that goes with it. A unit that may read files which are neither the
 * task's nor the system's gets a key that holds for this run alone. The caller frees it. */
char *kb_recipe_of(const kb_site *site, const kb_unit_text *unit, const cJSON *request);

#endif
