/* What passes between the main program and the library that it injects into the user's program.
 * Both are built together, so the files hold these structs as they lie in memory.
 *
 * The two share a work folder. Each watched process writes one log there, which is a sequence of
 * facts: a kb_fact_head, and then the struct that its kind names. */
#ifndef KB_PROJECT_CAPTURE_FACTS_H
#define KB_PROJECT_CAPTURE_FACTS_H

#include <stdint.h>

/* The variables of the environment that tell the library what to do. */
#define KB_WATCH_FOLDER "KBENCH_WATCH_FOLDER"
#define KB_WATCH_PASS "KBENCH_WATCH_PASS"         /* A kb_watch_pass. */
#define KB_WATCH_DEADLINE "KBENCH_WATCH_DEADLINE" /* Milliseconds on the monotonic clock. */
#define KB_WATCH_CUPTI "KBENCH_WATCH_CUPTI"       /* Folders to look in, with colons between. */

/* The files in the work folder. */
#define KB_LOG_PREFIX "log-" /* A number follows, in the order in which the processes began. */
#define KB_MODULE_PREFIX "module-"       /* Compiled code that a process has loaded. */
#define KB_ORDERS_FILE "orders"          /* An array of kb_record_order. */
#define KB_MEMORY_FILE "memory-%u-%u-%s" /* The order, its region, and "before" or "after". */

typedef enum {
    KB_PASS_TIME,   /* Only the kernels' times are logged. */
    KB_PASS_SURVEY, /* The launches and the modules are logged too. */
    KB_PASS_RECORD, /* The orders are carried out, and nothing is timed. */
} kb_watch_pass;

enum {
    KB_MAX_PARAMETERS = 256,
    KB_MAX_PARAMETER_BYTES = 32768,
    KB_MAX_POINTERS = 256,
    KB_MAX_ORDERED = 64,
};

typedef enum {
    KB_FACT_PROBLEM,  /* A text that says why the process cannot be watched. */
    KB_FACT_NAME,     /* A kernel's symbol, as a text. Other facts name it by kb_fact_hash(). */
    KB_FACT_CALLER,   /* The name's hash, and the path of the file whose code launched it. */
    KB_FACT_RUN,      /* kb_run_fact */
    KB_FACT_LAUNCH,   /* kb_launch_fact, its parameters, its pointers, and the parameters' bytes. */
    KB_FACT_CALL,     /* kb_call_fact */
    KB_FACT_RECORDED, /* kb_recorded_fact */
} kb_fact_kind;

typedef struct {
    uint32_t kind;
    uint32_t size; /* Of what follows. */
} kb_fact_head;

typedef struct {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes; /* The dynamic ones. */
} kb_launch_shape;

/* The GPU has run a kernel. */
typedef struct {
    uint64_t name;
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t correlation; /* That of the call which launched it, or which launched its graph. */
    kb_launch_shape shape;
} kb_run_fact;

/* A launch that differs from those logged before. A process numbers its launches from 0. */
typedef struct {
    uint64_t name;
    kb_launch_shape shape;
    uint32_t cluster[3];
    uint32_t is_cooperative;
    uint32_t is_in_graph;
    uint32_t cache_bytes;    /* Of its GPU's L2 cache. */
    uint32_t has_parameters; /* It is 0 if the driver does not tell them. */
    uint32_t parameter_count;
    uint32_t pointer_count;
    uint32_t parameter_bytes;
    uint32_t unused;
} kb_launch_fact;

typedef struct {
    uint32_t offset;
    uint32_t size;
} kb_parameter_fact;

typedef enum {
    KB_MEMORY_DEVICE, /* Managed memory counts as this. */
    KB_MEMORY_HOST,
    KB_MEMORY_PEER,
} kb_memory_kind;

/* Eight bytes among the parameters that hold an address which the driver knows. */
typedef struct {
    uint32_t offset;
    uint32_t memory; /* A kb_memory_kind. */
    uint64_t address;
    uint64_t start; /* These two bound its allocation. */
    uint64_t end;
} kb_pointer_fact;

/* The program has made a launch, or has put it into a graph that it can now run. */
typedef struct {
    uint32_t launch;
    uint32_t correlation;
} kb_call_fact;

typedef struct {
    uint32_t order;
    uint32_t launch;
    uint32_t has_after; /* A launch in a graph has none, and its `before` follows the graph. */
    char problem[244];  /* Empty if all its regions were written. */
} kb_recorded_fact;

typedef struct {
    char variable[256]; /* A variable of the kernel's module; empty for a parameter. */
    uint32_t pointer;   /* The offset of the parameter's pointer. */
    uint16_t wants_before;
    uint16_t wants_after;
    uint64_t lead; /* The bytes before that pointer with which the region starts. */
    uint64_t bytes;
} kb_ordered_region;

typedef struct {
    kb_parameter_fact place;
    unsigned char bytes[8];
} kb_wanted_value;

/* Asks for the memory of one launch. It is the first with this shape and these values that follows
 * `earlier` calls of the same kernel in one process. */
typedef struct {
    uint64_t name;
    uint64_t earlier;
    kb_launch_shape shape;
    uint32_t region_count;
    kb_ordered_region regions[KB_MAX_ORDERED];
    uint32_t earlier_graph_runs; /* For a launch in a graph: the runs of it to let pass. */
    uint32_t value_count;
    kb_wanted_value values[KB_MAX_ORDERED];
} kb_record_order;

/* FNV-1a, since the library links nothing but the C library. The result is never 0. */
static inline uint64_t kb_fact_hash(const void *bytes, uint64_t size, uint64_t seed)
{
    uint64_t hash = seed ^ 0xcbf29ce484222325;
    for (uint64_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return hash ? hash : 1;
}

#endif
