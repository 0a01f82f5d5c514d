/* What a compiled module and the worker know of each other. Read both as C and as C++. */
#ifndef KB_EVAL_CPU_INCLUDE_KB_LINK_H
#define KB_EVAL_CPU_INCLUDE_KB_LINK_H

#include <stdint.h>

enum {
    KB_CPU_SM_COUNT = 4, /* Small, since grids are often sized by it, and blocks run in turn. */
    KB_CPU_WARP_SIZE = 32,
    KB_CPU_MAX_THREADS = 1024,
    KB_CPU_MAX_SHARED_BYTES = 232448,
    KB_CPU_SHARED_ROOM = 384 << 10,  /* What a launch does not ask for serves as a guard. */
    KB_CPU_BRANCHES_PER_REPORT = 64, /* See kb_watch.h. */
    KB_CPU_SHARED_BAND = 1024,       /* Bytes on each side of a static shared array. */
};

typedef struct {
    uint32_t threads; /* Those that reached the barrier. */
    uint32_t votes;   /* Those among them whose predicate held. */
} kb_cpu_barrier_counts;

typedef struct {
    uint32_t lanes;                    /* Those that took part. */
    uint64_t values[KB_CPU_WARP_SIZE]; /* Meaningful for those lanes only. */
} kb_cpu_exchange;

typedef enum {
    KB_CPU_READ,
    KB_CPU_WRITE,
    KB_CPU_ATOMIC,

    /* Only a module for the sim device reports the rest, of which only the first is an access. */
    KB_CPU_REAL_ATOMIC,
    KB_CPU_BRANCH, /* A basic block begins. */
    KB_CPU_BARRIER,
    KB_CPU_SHUFFLE,
    KB_CPU_FENCE,  /* The threads may order their accesses without a barrier. */
    KB_CPU_UNROLL, /* The address is the count of a #pragma unroll. */
    KB_CPU_ROUND,  /* A round ends of a loop that a GPU's compiler cannot unroll. */
    KB_CPU_TENSOR, /* The address is the size of a product, in units of 256 products of halves. */
} kb_cpu_access;

/* The worker's services to a running thread. */
typedef struct {
    kb_cpu_barrier_counts (*sync_block)(int predicate);

    /* Waits for the live lanes of the mask. The result lasts until the caller next waits. */
    const kb_cpu_exchange *(*sync_warp)(uint32_t mask, uint64_t value);

    /* The lanes that come to the same source line once the others can go no further. */
    uint32_t (*converge)(int line);
    void (*yield)(void);

    /* These end the launch. The last two return if the access is harmless on a GPU. */
    void (*fail)(const char *file, uint32_t line, const char *what, const char *detail);
    void (*misaligned)(const char *file, uint32_t line, uintptr_t address, uint32_t alignment);
    void (*read_outside)(const char *file, uint32_t line, uintptr_t address);

    /* Only a watched module calls this; see kb_watch.h. */
    void (*access)(uintptr_t address, uint64_t bytes, kb_cpu_access kind, uintptr_t code);
} kb_cpu_services;

typedef struct {
    const char *file;
    uint32_t line;
    uint32_t grid[3];
    uint32_t block[3];
    uint64_t shared_bytes;
    void (*entry)(void **args); /* What each thread runs. */
    void **args;
} kb_cpu_launch;

/* The worker's services to a host function. */
typedef struct {
    void (*launch)(const kb_cpu_launch *launch); /* Does not return if the launch fails. */
    void *(*allocate)(uint64_t bytes);           /* NULL if there is no room. */
    int (*release)(void *memory);                /* 0 if it did not come from allocate. */
} kb_cpu_host_services;

/* A static shared array, between its two bands. */
typedef struct kb_cpu_shared_array {
    unsigned char *first_band;
    uint64_t bytes;
    const char *name;
    struct kb_cpu_shared_array *next;
} kb_cpu_shared_array;

/* Every module exports one, as kb_link. The worker fills the services and the variables. */
typedef struct {
    kb_cpu_services services;
    kb_cpu_host_services host;
    uint32_t *thread_index; /* These four are x, y and z. */
    uint32_t *block_index;
    uint32_t *block_size;
    uint32_t *grid_size;
    uint32_t *thread_rank;
    unsigned char *dynamic_shared; /* KB_CPU_SHARED_ROOM bytes; NULL if the module declares none. */
    kb_cpu_shared_array *shared_arrays; /* Listed while the module loads. */
} kb_cpu_link;

#endif
