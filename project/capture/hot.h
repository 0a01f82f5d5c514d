/* One of the program's hot kernels, on its way to a task. The steps are declared in their order.
 * Each fails with KB_EINPUT and a reason for the user, which reads well after "no task, since". */
#ifndef KB_PROJECT_CAPTURE_HOT_H
#define KB_PROJECT_CAPTURE_HOT_H

#include "project/capture/survey.h"
#include "project/init/draft.h"
#include "spec/kernel/kernel.h"

enum {
    KB_AXES = 7, /* Three of the grid, three of the block, and the shared bytes. */
};

typedef enum {
    KB_SLOT_SCALAR,
    KB_SLOT_POINTER,
    KB_SLOT_VARIABLE, /* A __constant__ or __device__ variable. */
} kb_slot_kind;

/* A number or a piece of memory that the kernel gets. */
typedef struct {
    kb_slot_kind kind;
    const kb_arg *arg;  /* In the draft. For an array of structs, it is the first field. */
    size_t field_count; /* Of the arguments that it stands for. */
    uint32_t offset;    /* Among the parameters' bytes. */
    int64_t lanes;      /* The numbers in one item of a plain buffer, such as 4 for float4. */
    size_t item_bytes;
    char *symbol; /* A variable's, in the cubin. */
    uint64_t variable_bytes;
    kb_expr *count; /* Of a pointer's items, if an expression over the scalars gives it. */
} kb_hot_slot;

/* The memory that one launch reaches through a slot. */
typedef struct {
    uint64_t address; /* 0 for a null pointer. */
    uint64_t start;
    uint64_t bytes;
    size_t root; /* The slot whose buffer holds it. That is its own, unless the two overlap. */
} kb_reach;

/* A launch that becomes a size of the task. */
typedef struct {
    kb_size_kind kind;
    size_t call;    /* In the survey. */
    double time_us; /* Of all the launches that it stands for. */
    uint64_t place; /* The same in each capture of the program: see spec/data/stored.h. */
    kb_reach reaches[KB_MAX_ARGS];

    /* The rest is set once it has been ordered and recorded. */
    uint32_t order;
    const kb_surveyed_launch *recorded; /* NULL if the recording failed. */
    kb_label before[KB_MAX_ARGS];       /* By argument: the stored names, or "". */
    kb_label after[KB_MAX_ARGS];
} kb_chosen_launch;

typedef struct {
    uint32_t process;
    uint64_t address;
} kb_boundary;

/* Every address at which some launch of the program begins a buffer, and the ends of the
 * allocations. A program that cuts one allocation into many arrays shows their limits this way. */
typedef KB_ARRAY(kb_boundary) kb_boundaries;

typedef struct {
    /* The caller sets these, and they are borrowed. */
    const kb_program_survey *survey;
    const kb_boundaries *boundaries;
    const kb_surveyed_kernel *kernel;
    const char *name;   /* Demangled. */
    const char *folder; /* Of its task. It is absolute. */

    /* signature.c */
    kb_span module;
    char *function;
    kb_draft draft;
    kb_task *drafted; /* Its kinds are guesses, and its shapes and sizes are not used. */
    kb_kernel *start;
    KB_ARRAY(kb_hot_slot) slots;
    KB_ARRAY(const kb_surveyed_launch *) launches; /* All of this kernel. */

    /* shapes.c and choice.c */
    bool is_wide; /* Buffers take all that the kernel could reach, and not what it seems to. */
    char *axes[KB_AXES];        /* Each is an expression. */
    bool is_dimension[KB_AXES]; /* No scalar gives the axis, so it has a name of its own. */
    bool keeps_tunables;
    KB_ARRAY(kb_chosen_launch) chosen;
    bool is_warm;

    /* recording.c, by argument */
    bool is_changed[KB_MAX_ARGS];
    double most_changed[KB_MAX_ARGS]; /* The largest share of it that one launch has changed. */
    bool is_idle[KB_MAX_ARGS];        /* The source suggests an output, but it stays zero. */
    bool is_partial[KB_MAX_ARGS];

    bool changes_little; /* The usual tolerance would not tell its outputs from its inputs. */
} kb_hot_kernel;

void kb_hot_free(kb_hot_kernel *hot);

/* signature.c */

/* The kernel's name without its namespaces and template arguments. The caller frees it. */
char *kb_plain_kernel_name(const char *demangled);

/* Finds the cubin among those in the survey's work folder, then the source, and then what the bytes
 * of the parameters mean. */
int kb_hot_read(kb_hot_kernel *hot, const char *work_folder, const char *program_folder,
                const kb_words *source_folders, kb_error *err);

/* A draft passes 0 for a pointer that the kernel never uses. It has no slot. */
bool kb_is_unused_pointer(const kb_launch_arg *passed);

kb_value kb_slot_value(const kb_hot_slot *slot, const kb_surveyed_launch *launch);
const char *kb_hot_code(const kb_hot_kernel *hot); /* The excerpt, without its //@ lines. */

/* shapes.c */

typedef struct {
    kb_binding bindings[KB_MAX_ARGS + KB_AXES + KB_MAX_TUNABLES];
    kb_scope scope; /* It points into this struct. */
} kb_launch_values;

/* Binds the scalars, and the axes that are dimensions. */
void kb_hot_bind(kb_launch_values *out, const kb_hot_kernel *hot, const kb_surveyed_launch *launch);
uint32_t kb_axis_of(const kb_surveyed_launch *launch, size_t axis);

/* Finds expressions for the axes and for the lengths of the buffers. */
void kb_hot_fit(kb_hot_kernel *hot);

/* reach.c */

kb_boundaries kb_boundaries_of(const kb_program_survey *survey); /* The caller frees the items. */

/* The first boundary above an address. There is one for any address within an allocation. */
uint64_t kb_boundary_after(const kb_boundaries *boundaries, uint32_t process, uint64_t address);

/* Fills in one for each slot. */
int kb_hot_reach(kb_reach *out, const kb_hot_kernel *hot, const kb_surveyed_launch *launch,
                 kb_error *err);

/* choice.c */

/* Chooses the launches to record. With `is_cut`, the next run may not get as far as this one. */
int kb_hot_choose(kb_hot_kernel *hot, bool is_cut, kb_error *err);

/* recording.c */

typedef KB_ARRAY(kb_record_order) kb_record_orders;

bool kb_slot_is_shared(const kb_hot_kernel *hot, size_t slot); /* Its buffer holds another's too. */
uint64_t kb_hot_recording_bytes(const kb_hot_kernel *hot);
void kb_hot_order(kb_record_orders *orders, kb_hot_kernel *hot);

/* Moves what was recorded from the work folder into the data folder. The kernel borrows from
 * `recording` from then on. */
int kb_hot_collect(kb_hot_kernel *hot, const kb_program_survey *recording, const char *work_folder,
                   const char *data_folder, kb_error *err);

/* Makes the next choice a wide one. False if that would record nothing more. */
bool kb_hot_widen(kb_hot_kernel *hot);

/* buffers.c */

/* Whether the `reads_outputs` of a manner would give another task. */
bool kb_hot_can_read_outputs(const kb_hot_kernel *hot);

/* Corrects the task from why the evaluator refused the task. False if none changes. */
bool kb_hot_heed(kb_hot_kernel *hot, const char *objection);

/* task_text.c */

typedef struct {
    const char *precision; /* NULL for what the kernel uses. */
    bool reads_outputs;    /* Outputs are taken to be read too, whatever the source suggests. */
    bool expects_outputs;  /* The sizes name the program's outputs, for the check of the task. */
} kb_task_manner;

/* Writes the task's files. This alone may fail with KB_EIO. */
int kb_hot_write(const kb_hot_kernel *hot, const kb_task_manner *manner, kb_error *err);

/* Whether capture wrote the task in this folder. The second removes only what it wrote there. */
bool kb_is_captured_task(const char *folder);
void kb_captured_task_remove(const char *folder);

#endif
