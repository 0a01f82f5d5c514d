/* A task says what is right: the arguments, the sizes and the reference. Immutable once loaded,
 * and then valid at every size. docs/tasks.md describes the file. */
#ifndef KB_SPEC_TASK_TASK_H
#define KB_SPEC_TASK_TASK_H

#include "base/text.h"
#include "spec/task/dtype.h"
#include "spec/task/files.h"

#define KB_TASK_FILE "task.ini" /* Its name among a task's files, whatever it had on disk. */

enum {
    KB_MAX_RANK = 8,
    KB_MAX_ARGS = 64,
    KB_MAX_SIZES = 256,
    KB_DEFAULT_ALIGNMENT = 256,
};

typedef enum {
    KB_ACCESS_IN,     /* Must stay unchanged. */
    KB_ACCESS_OUT,    /* It starts with wrong values, and all of it must be written. */
    KB_ACCESS_INOUT,  /* Filled first, and compared afterwards. */
    KB_ACCESS_ZEROED, /* Zeroed first, and compared afterwards. */
    KB_ACCESS_SCALAR,
} kb_access;

typedef enum {
    KB_FILL_NORMAL,
    KB_FILL_UNIFORM,
    KB_FILL_INT,
    KB_FILL_CONST,
    KB_FILL_CAUCHY,
    KB_FILL_DATA,   /* From a file or a generator: see spec/data/data.h. */
    KB_FILL_STORED, /* From a data folder: see spec/data/stored.h. */
} kb_fill_kind;

typedef struct kb_data kb_data;

typedef struct {
    char *name;
    char *path; /* Of its file; NULL if that has not been found. */
} kb_stored;

typedef struct {
    kb_fill_kind kind;
    kb_expr *parameters[2];
    const kb_data *data; /* Borrowed from the task. */
    char *matrix;        /* The A of A.offsets, whose data each size gives. */
    const struct kb_matrix_part *part;
    const kb_stored *stored; /* Borrowed from the task. */
} kb_fill;

typedef struct {
    kb_dtype type;
    size_t rank;
    kb_expr *extents[KB_MAX_RANK];
    bool is_strided; /* Otherwise it is dense and row-major, and the strides are NULL. */
    kb_expr *strides[KB_MAX_RANK];
    const char *owner; /* The buffer's name, by which a size can make it null. Borrowed, or NULL. */
} kb_shape;

/* Expressions over the sizes; NULL where the file gives none. Read with kb_task_tolerance(). */
typedef struct {
    kb_expr *rtol;
    kb_expr *atol;
} kb_tolerance;

typedef struct {
    char *name;
    int line;
    kb_access access;
    kb_shape shape; /* A scalar has only the type. */
    kb_fill fill;   /* A size may replace it: see kb_fill_at(). */
    kb_expr *value; /* A scalar's; NULL takes the size of its name. */
    kb_tolerance tolerance;
    size_t alignment; /* In bytes: all that a kernel may rely on. */
    bool is_symbol;   /* A __constant__ or __device__ array of this name, and no parameter. */
    bool is_partial;  /* Only some of this output is written, and the rest stays as it was. */

    /* These are for a field of an array of structs; see spec/task/fields.h. */
    char *array;            /* The NAME of NAME.FIELD; NULL for any other argument. */
    size_t field;           /* How many fields come before it. */
    size_t field_alignment; /* 0 for that of its type. */
} kb_arg;

typedef enum {
    KB_SIZE_CHECK,
    KB_SIZE_HIDDEN, /* Checked, and never shown to a model. */
    KB_SIZE_TIME,
} kb_size_kind;

typedef struct {
    char *name; /* Of a buffer or of a matrix. */
    kb_fill fill;
} kb_named_fill;

typedef struct {
    kb_size_kind kind;
    int line;
    char *label; /* "M=3 N=17". */
    /* The sizes, then 0 or 1 for each buffer that is null at some size, then the scalars. */
    KB_ARRAY(kb_binding) bindings;
    KB_ARRAY(kb_named_fill) fills;
    KB_ARRAY(char *) nulls; /* The buffers that its line makes null. */
    size_t footprint;       /* The bytes of all buffers together. */
    double bytes;           /* The least traffic and work; NaN if the task does not say. */
    double flops;
    double weight; /* 0 for a large size that is timed apart from the score. */
    bool is_large; /* A time size from a `large` line. */
} kb_size;

typedef struct {
    const char *name; /* Both are borrowed from the task's files. */
    const char *text;
    bool is_python;
    bool is_kernelbench; /* See kb_source_is_kernelbench(). */
} kb_task_source;

typedef struct {
    kb_expr *condition; /* True at every size. */
    int line;
} kb_assumption;

typedef KB_ARRAY(kb_dtype) kb_types;

/* Which of the tasks that one file stands for: see spec/task/variant.h. */
typedef struct {
    bool has_type;
    kb_dtype type; /* What T stands for. */
    bool is_large; /* Whether the large sizes take the place of the time sizes. */
} kb_variant;

typedef struct {
    char *name;         /* With its variant: "softmax:bf16". */
    char *path;         /* Of task.ini, for messages. */
    char *folder;       /* Where its files were read; NULL for a copy. */
    char *asset_folder; /* Its folder among the assets, while a bundled task loads; else NULL. */
    char *about;
    char *group; /* "" if it has none. */
    kb_types types;
    kb_variant variant;
    kb_files files;
    bool has_hip_file; /* If not, none of the headers can make a kernel HIP. */
    kb_task_source reference;
    kb_task_source start;
    kb_task_source baseline; /* These two are optional: without one, its text is NULL. */
    kb_task_source verify;
    kb_task_source origin; /* Optional too: JSON that says where in a project the kernel stands. */
    kb_span compiled; /* A cubin that runs in the reference's place, among `files`; or empty. */
    char *compiled_function; /* The kernel's symbol in it. */
    const kb_data *inputs;   /* The function that makes the inputs with no fill; may be NULL. */
    char *entry;             /* The host function's name; may be NULL. */
    const char *precision;   /* The least that a kernel may compute in, as "tf32"; may be NULL. */
    double precision_rtol;
    bool is_compared_in_norm; /* `accuracy = norm`: errors count against the whole output. */
    bool is_in_eval_mode;     /* `mode = eval`: for a PyTorch model. */
    bool is_timed_warm;       /* `timing = warm`: the cache is not emptied before a timed launch. */
    bool is_float64_copy;     /* It is a copy of a task with float64 for every real type. */
    kb_tolerance tolerance;
    KB_ARRAY(kb_assumption) assumptions;
    kb_words include;       /* We search these folders ourselves, in headers.c. */
    kb_words flags;         /* One argument of the compiler each. */
    kb_words libs;          /* The same for the linker: "cublas" has become "-lcublas". */
    kb_words baseline_libs; /* More of those, for the baseline alone. */
    kb_words sources;       /* The names of further files to link, which are among `files`. */
    KB_ARRAY(kb_data *) data;
    KB_ARRAY(kb_stored *) stored;
    KB_ARRAY(kb_arg) args;
    KB_ARRAY(kb_size) sizes; /* In the file's order. */
} kb_task;

/* `where` is a folder with task.ini, an .ini file, or the name of a bundled task; each may end in
 * a variant, as in "softmax:bf16". */
int kb_task_open(kb_task **out, const char *where, kb_error *err);
int kb_task_open_bundled(kb_task **out, const char *name, kb_error *err);

/* Loads a task again from a copy of its files. */
int kb_task_from_files(kb_task **out, const char *name, const kb_files *files, kb_error *err);
void kb_task_free(kb_task *task); /* Accepts NULL. */

/* Gives "softmax-bf16" for "softmax:bf16", since a colon in a file's name misleads scp and
 * tar. */
kb_label kb_task_file_name(const char *name);

int kb_task_find_arg(const kb_task *task, const char *name); /* Its index, or -1. */
bool kb_arg_is_output(const kb_arg *arg);
bool kb_arg_is_filled(const kb_arg *arg);
kb_scope kb_size_scope(const kb_size *size);

/* A null buffer has no elements, and a kernel gets a null pointer for it. */
bool kb_shape_is_null(const kb_shape *shape, const kb_scope *scope);
bool kb_task_may_be_null(const kb_task *task, const char *name); /* Whether any size says so. */

typedef struct {
    double rtol; /* Each is NaN for the default. An exact output has 0 for both. */
    double atol;
} kb_bounds;

kb_bounds kb_task_tolerance(const kb_task *task, const kb_arg *output, const kb_size *size);

/* Only the baseline may have a setup, and link the baseline's libraries. */
bool kb_task_is_baseline(const kb_task *task, const char *source);

/* The flags and libs as one line for the user to approve, since they can make a compiler run
 * anything. NULL if there are none. The caller frees it. */
char *kb_task_describe_flags(const kb_task *task);

/* Reads "f32[M,N]" from the front of *rest. Release the shape even after a failure. */
int kb_shape_parse(kb_shape *out, kb_span *rest, kb_error *err);
void kb_shape_free(kb_shape *shape);

typedef struct {
    int64_t extents[KB_MAX_RANK];
    int64_t strides[KB_MAX_RANK]; /* In elements. */
    int64_t count;                /* Of the elements in memory, with any gaps between them. */
    int64_t width;                /* Of a row in memory: at least 1, and a divisor of the count. */
    size_t bytes;
} kb_layout;

int kb_shape_resolve(kb_layout *out, const kb_shape *shape, const kb_scope *scope, kb_error *err);

int64_t kb_task_largest_count(const kb_task *task, const kb_arg *arg); /* Over all sizes. */

/* Gives the indices of the element at a place in memory. For a place in a gap between elements,
 * it gives those of the element before the gap. */
void kb_layout_locate(int64_t out[KB_MAX_RANK], const kb_layout *layout, size_t rank,
                      int64_t place);

/* The fill in force at a size. Its parts are borrowed. */
kb_fill kb_fill_at(const kb_arg *arg, const kb_size *size);

/* The fill's two numbers at one size, with defaults for those left out. */
int kb_fill_resolve(double out[2], const kb_fill *fill, const kb_scope *scope, kb_error *err);

/* "in f32[M,N] normal", as the file would have it. The caller frees it. */
char *kb_arg_describe(const kb_arg *arg);

#endif
