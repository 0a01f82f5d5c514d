/* Finds stray accesses, races in shared memory and barriers that only some threads reach, and names
 * their lines. It looks at one block at a time, as its threads run. */
#ifndef KB_EVAL_WORKER_SIM_FAULTS_H
#define KB_EVAL_WORKER_SIM_FAULTS_H

#include "eval/worker/sim/regions.h"

/* A graver fault replaces a lesser one. The lesser kinds may be harmless, and so only serve to
 * explain why a kernel has failed its checks. */
typedef enum {
    KB_SIM_FAULT_NONE,
    KB_SIM_FAULT_UNEVEN_BARRIER,
    KB_SIM_FAULT_NEAR_READ,
    KB_SIM_FAULT_POSSIBLE_RACE, /* Within a warp, or between threads that use locks or fences. */
    KB_SIM_FAULT_RACE,
    KB_SIM_FAULT_STRAY,
} kb_sim_fault_kind;

typedef struct {
    kb_sim_fault_kind kind;
    int line;
    char text[512];
} kb_sim_fault;

typedef struct {
    kb_memory_region *region; /* The one that holds the access, or that it has missed. */
    uintptr_t address;
    size_t bytes;
    kb_cpu_access kind;
    int line;
} kb_access_note;

/* Faults go to *out until the next call of this. */
void kb_faults_begin_block(kb_sim_fault *out, uint32_t threads);
void kb_faults_release(void);

/* Call this at every event, since it sees whether the last write has changed its word. */
void kb_faults_settle(void);

void kb_faults_note_shared(const kb_access_note *access);
void kb_faults_note_stray(const kb_access_note *access);
void kb_faults_note_barrier(int line);
void kb_faults_note_fence(void);

/* The last barrier of a block that was not run to its end says nothing. */
void kb_faults_end_block(bool is_whole);

#endif
