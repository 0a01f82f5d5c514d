/* What the steps of kb_learn_extents() share. Private to project/init/learn. */
#ifndef KB_PROJECT_INIT_LEARN_SHAPER_H
#define KB_PROJECT_INIT_LEARN_SHAPER_H

#include "project/init/learn/learner.h"

enum {
    KB_SIZE_BUDGET = 4 * KB_PROBE_BUDGET,
    KB_SCALE_COUNT = KB_SCALE_TIME + 1,
};

/* What the function did at one size. */
typedef struct {
    kb_point point; /* Resolved. */
    kb_memory_use usage;
    int64_t items[KB_MAX_ARGS];         /* The most, over all values of the inputs. */
    int64_t least_written[KB_MAX_ARGS]; /* In elements. */
} kb_size_sample;

typedef struct {
    kb_learner *learner;
    kb_guessed_arg *args;
    size_t arg_count;
    kb_size_sample samples[KB_MAX_WATCHED_RUNS];
    size_t count;
    const kb_size_sample *sizes[KB_SCALE_COUNT]; /* NULL for one that was left out. */
    char *shapes[KB_MAX_ARGS];                   /* NULL for a buffer whose length is measured. */
    bool is_read_in_a_variant[KB_MAX_ARGS];      /* An output may take the place of a null input. */
    bool depends_on_values;
    KB_ARRAY(uint64_t) extremes; /* The values of kb_probe_values.highest that showed something. */
} kb_shaper;

/* extents.c */

bool kb_needs_shape(const kb_guessed_arg *arg);
bool kb_measures_a_length(const kb_shaper *self);
int64_t kb_length_at(const kb_shaper *self, const kb_size_sample *size,
                     size_t arg); /* In items of its shape. */
double kb_share_reached(const kb_shaper *self, const kb_size_sample *size, size_t arg);

/* size_lines.c */

kb_label kb_length_name(const kb_guessed_arg *arg); /* Of the dimension for a measured length. */
void kb_write_size_lines(kb_shaper *self, const kb_size_sample *smallest);

/* kinds.c */

void kb_learn_kind(kb_shaper *self, size_t index);

#endif
