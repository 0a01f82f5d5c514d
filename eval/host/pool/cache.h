/* Compiled code on disk, found by all that went into it. Only this process reads and writes it:
 * no worker is told where it is, and the sandbox does not let one in. Any number of threads and of
 * runs may use one folder at once. A failure only costs a compilation, so none is reported. */
#ifndef KB_EVAL_HOST_POOL_CACHE_H
#define KB_EVAL_HOST_POOL_CACHE_H

#include "base/span.h"
#include "eval/host/pool/worker.h"
#include "eval/protocol/binary.h"
#include "eval/protocol/unit.h"

typedef struct kb_cache kb_cache;

/* NULL if the limit is 0, or the folder cannot be this user's alone. All the others accept NULL. */
kb_cache *kb_cache_open(const char *folder, size_t limit_bytes);
void kb_cache_close(kb_cache *cache);

/* *out must be empty, and stays so unless the result is true. */
bool kb_cache_find(kb_binary *out, const kb_cache *cache, const char *key);

/* Keeps two threads from compiling the same thing at once. A claim waits a few seconds at most for
 * the earlier claims of an equal key to end. End it with the same pointer. `cache` is not NULL. */
void kb_cache_claim(kb_cache *cache, const char *key, const kb_client *client);
void kb_cache_end_claim(kb_cache *cache, const char *key);

/* Makes room by dropping what has gone unused for longest. */
void kb_cache_keep(kb_cache *cache, const char *key, const kb_binary *binary);

/* The part of a key that all units share: this build of the worker, its compilers and its
 * environment. The caller frees it. */
char *kb_cache_key_of_toolchain(const kb_worker_config *worker_config,
                                const kb_device_facts *facts);

/* The key of a unit and the request that compiles it. If the unit may read files that are neither
 * the task's nor the system's, the key holds for this pool alone. So does that of a Python file,
 * for which `unit` is NULL. The caller frees the key. */
char *kb_cache_key_of_unit(const char *toolchain, const kb_worker_config *worker_config,
                           const kb_unit_text *unit, const cJSON *request);

#endif
