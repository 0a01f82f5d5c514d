/* What the steps of kb_guess_learn() share. Private to project/init/learn. */
#ifndef KB_PROJECT_INIT_LEARN_LEARNER_H
#define KB_PROJECT_INIT_LEARN_LEARNER_H

#include "project/init/guess.h"

enum {
    KB_MAX_DIMENSIONS = 2 * KB_MAX_ARGS,
    KB_PROBE_BUDGET = 1 << 20, /* In steps; see kb_watcher. */
    KB_WHOLE_GRID_BUDGET = 64 * KB_PROBE_BUDGET,
    KB_MAX_SURVEYED = 12,
};

#define KB_WRITE_INPUTS "write a function that makes the inputs, and name it in 'inputs = gen.py'"

/* A size's line lists the last two after the others, and in this order, since their rules may use
 * the names before them. */
typedef enum {
    KB_VARIES_WORK,  /* The work grows with it. */
    KB_VARIES_OTHER, /* It changes only values or addresses. */
    KB_IS_TIED,      /* To a number, or to another dimension. */
    KB_IS_STRIDE,
} kb_dimension_role;

typedef struct {
    const char *name;
    kb_dimension_role role;
    kb_label rule; /* The expression that gives its value, in the last two roles. */
    int64_t step;  /* Its values are multiples of this. */
    int64_t least;
    int64_t most;
    int64_t usual; /* The value that the project uses; 0 if unknown. */
    int power;     /* The work grows with this power of it. */
} kb_learnt_dimension;

/* A value for each dimension. */
typedef struct {
    int64_t values[KB_MAX_DIMENSIONS];
    uint64_t nulls; /* The buffers that are null pointers have the bit 1 << arg. */
} kb_point;

typedef struct {
    int seed;
    bool is_extreme;  /* Each buffer holds only one end of its fill, and nothing is random. */
    uint64_t highest; /* The buffers that then hold the high end have the bit 1 << arg. */
} kb_probe_values;

#define KB_RANDOM_VALUES ((kb_probe_values){0})
#define KB_LOWEST_VALUES ((kb_probe_values){.is_extreme = true})

typedef struct {
    kb_guess *guess;
    const kb_learn_request *request;
    kb_learnt_dimension dimensions[KB_MAX_DIMENSIONS];
    size_t count;
    kb_point base;                      /* A small size at which the function works. */
    bool is_ascending;                  /* Whether later dimensions get the larger values. */
    uint64_t nulls;                     /* These buffers are null at every size. */
    kb_point surveyed[KB_MAX_SURVEYED]; /* If there are any, no other size is known to work. */
    size_t surveyed_count;
    bool is_index[KB_MAX_ARGS];
    bool is_touched[KB_MAX_ARGS]; /* At one of the sizes that the task lists. */
    kb_error failure;             /* Of the last probe that failed. */
} kb_learner;

/* probe.c */

/* Runs the function with the fills that the guess has now. False if that fails. */
bool kb_probe_with(kb_memory_use *out, kb_learner *self, kb_point point, kb_probe_values values,
                   int64_t budget);
bool kb_probe(kb_memory_use *out, kb_learner *self,
              kb_point point); /* Random, and the usual budget. */

kb_point kb_point_resolve(const kb_learner *self, kb_point point); /* Applies the rules. */
int64_t kb_point_evaluate(const kb_learner *self, const kb_point *point, const char *expression);

/* The result is NULL if there is no room. The guess gets the name too. */
kb_learnt_dimension *kb_learner_add_dimension(kb_learner *self, const char *buffer,
                                              const char *suffix);

double kb_usage_work(const kb_memory_use *usage); /* The accesses that the whole grid would make. */
double kb_usage_steps(const kb_memory_use *usage);     /* The steps that it would take. */
bool kb_usage_is_complete(const kb_memory_use *usage); /* Every block has run. */
bool kb_usage_writes(const kb_memory_use *usage);
int kb_usage_find_race(const kb_memory_use *usage); /* The argument's index, or -1. */
int64_t kb_usage_items(const kb_learner *self, const kb_memory_use *usage,
                       size_t arg); /* Of its shape. */
bool kb_share_an_array(const kb_guessed_arg *a, const kb_guessed_arg *b);

/* dimensions.c */

typedef enum {
    KB_SCALE_SMALL,
    KB_SCALE_MEDIUM,
    KB_SCALE_HIDDEN,
    KB_SCALE_TIME,
} kb_scale_of_size;

bool kb_learn_base(kb_learner *self); /* False if the function works at no size that was tried. */
void kb_learn_dimensions(kb_learner *self);
kb_point kb_point_at_scale(const kb_learner *self, kb_scale_of_size scale);
kb_point kb_point_at_random(const kb_learner *self, uint64_t number);

/* races.c */

int kb_learn_to_avoid_races(kb_learner *self, kb_error *err);

/* survey.c */

/* Searches for single sizes at which the function works well, and takes the first as the base. */
bool kb_survey(kb_learner *self);

/* strides.c */

void kb_learn_strides(kb_learner *self);

/* reals.c */

void kb_fill_reals(kb_learner *self, kb_guessed_fill fill);
bool kb_hangs_on_other_values(kb_learner *self);
int kb_learn_reals(kb_learner *self, kb_error *err);

/* integers.c */

int kb_learn_integers(kb_learner *self, kb_error *err);

/* fit.c */

enum {
    KB_MAX_WATCHED_RUNS = 24
};

/* One number, as it was seen at several sizes. */
typedef struct {
    kb_point points[KB_MAX_WATCHED_RUNS]; /* Resolved. */
    int64_t values[KB_MAX_WATCHED_RUNS];
    size_t count;
} kb_series;

/* Each gives a product whose factors have `separator` between them, or NULL. The caller frees it.
 * The first is equal to every value. The second is never less, and not much more. */
char *kb_fit_exactly(const kb_learner *self, const kb_series *series, const char *separator);
char *kb_fit_from_above(const kb_learner *self, const kb_series *series, const char *separator);

/* extents.c */

/* Gives the buffers their kinds and shapes, and the guess its sizes. */
int kb_learn_extents(kb_learner *learner, kb_error *err);

#endif
