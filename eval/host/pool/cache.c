/* The keys of compiled code, and the folder in which it is kept. */
#include "eval/host/pool/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"

#define MOST_PROGRAM_BYTES ((size_t)1 << 30)

/* The other thread's compiler may hang, and its deadline must not be added to ours. */
#define LONGEST_CLAIM_WAIT_SECONDS 5.0

enum {
    SHARDS = 16,        /* Each is a folder with its share of the limit, so a trim is short. */
    TRIMS_PER_SHARE = 8 /* How often a shard is trimmed while its share is written. */
};

/* The worker's program is hashed since it holds the built-in headers and the compilers' options. */
static uint64_t hash_program(const char *path)
{
    kb_buffer program = {0};
    kb_error ignored;
    kb_file_read(&program, path, MOST_PROGRAM_BYTES, &ignored);
    uint64_t hash = kb_hash(kb_buffer_text(&program), program.size, 0);
    kb_buffer_free(&program);
    return hash;
}

char *kb_cache_key_of_toolchain(const kb_worker_config *worker_config, const kb_device_facts *facts)
{
    kb_buffer text = {0};
    kb_buffer_printf(&text, "%016" PRIx64 "\n%s\n%s\n%s\n%s\n",
                     hash_program(worker_config->program), facts->kind, facts->compiler,
                     worker_config->host_stamp,
                     worker_config->unconfined ? "unconfined" : "confined");
    KB_EACH (variable, worker_config->environment) {
        /* These are left out, since a batch system names another card in each job. */
        if (!strstr(*variable, "_VISIBLE_DEVICES="))
            kb_buffer_printf(&text, "%s\n", *variable);
    }
    return kb_buffer_take(&text);
}

static bool names_a_path(const kb_words *words)
{
    KB_EACH (word, *words) {
        if (strchr(*word, '/'))
            return true;
    }
    return false;
}

static bool includes_by_path(const char *text)
{
    for (const char *found = text; (found = strstr(found, "include"));) {
        found += strlen("include");
        found += strspn(found, " \t");
        if ((*found == '"' || *found == '<') && (found[1] == '/' || found[1] == '.'))
            return true;
    }
    return false;
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

static bool environment_adds_headers(void)
{
    static const char *const flags[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS",
                                        "HIPCC_COMPILE_FLAGS_APPEND"};
    for (size_t i = 0; i < KB_COUNT(flags); i++) {
        const char *value = getenv(flags[i]);
        if (value && (strstr(value, "-I") || strstr(value, "include")))
            return true;
    }
    return is_set("CPATH") || is_set("CPLUS_INCLUDE_PATH") || is_set("KBENCH_SANDBOX_READ");
}

static bool reads_other_files(const kb_unit_text *unit)
{
    if (!unit->kernel)
        return false;
    KB_EACH (header, unit->headers) {
        if (includes_by_path(header->data))
            return true;
    }
    KB_EACH (source, unit->sources) {
        if (includes_by_path(source->data))
            return true;
    }
    const kb_task *task = unit->kernel->task;
    return includes_by_path(kb_buffer_text(&unit->text)) || names_a_path(&task->flags) ||
           names_a_path(&task->libs) || environment_adds_headers();
}

char *kb_cache_key_of_unit(const char *toolchain, const kb_worker_config *worker_config,
                           const kb_unit_text *unit, const cJSON *request)
{
    /* The workers' folder has a random name, so no other pool has a key with it. */
    const char *run = !unit || reads_other_files(unit) ? worker_config->folder : "";
    char *json = cJSON_PrintUnformatted(request);
    char *key =
        kb_format("%s%s\n%s\n%s", toolchain, run, json, unit ? kb_buffer_text(&unit->text) : "");
    free(json);
    return key;
}

struct kb_cache {
    char *folder;
    size_t share_bytes;
    atomic_size_t untrimmed_bytes[SHARDS];

    pthread_mutex_t mutex;
    pthread_cond_t claim_ended;
    KB_ARRAY(const char *) claims; /* The oldest comes first. */
};

static bool is_private(const char *folder)
{
    struct stat info;
    return stat(folder, &info) == 0 && info.st_uid == geteuid() && chmod(folder, 0700) == 0;
}

kb_cache *kb_cache_open(const char *folder, size_t limit_bytes)
{
    kb_error ignored;
    if (limit_bytes == 0 || kb_folder_make(folder, &ignored) != KB_OK || !is_private(folder))
        return NULL;
    kb_cache *self = KB_NEW(kb_cache);
    self->folder = kb_strdup(folder);
    self->share_bytes = limit_bytes / SHARDS;
    pthread_mutex_init(&self->mutex, NULL);
    pthread_cond_init(&self->claim_ended, NULL);
    /* Earlier runs may have filled a shard, so the first write to each one trims it. */
    for (size_t i = 0; i < SHARDS; i++)
        atomic_init(&self->untrimmed_bytes[i], self->share_bytes);
    return self;
}

void kb_cache_close(kb_cache *cache)
{
    if (!cache)
        return;
    pthread_cond_destroy(&cache->claim_ended);
    pthread_mutex_destroy(&cache->mutex);
    free(cache->claims.items);
    free(cache->folder);
    free(cache);
}

static bool has_earlier_claim(const kb_cache *self, const char *key)
{
    const char *const *claim = self->claims.items;
    while (*claim != key && strcmp(*claim, key) != 0)
        claim++;
    return *claim != key;
}

void kb_cache_claim(kb_cache *cache, const char *key, const kb_client *client)
{
    double deadline = kb_clock_now() + LONGEST_CLAIM_WAIT_SECONDS;
    pthread_mutex_lock(&cache->mutex);
    KB_PUSH(cache->claims, key);
    while (has_earlier_claim(cache, key) && kb_clock_now() < deadline &&
           !kb_client_has_cancelled(client))
        kb_wait_until(&cache->claim_ended, &cache->mutex, kb_clock_now() + KB_CANCEL_CHECK_SECONDS);
    pthread_mutex_unlock(&cache->mutex);
}

void kb_cache_end_claim(kb_cache *cache, const char *key)
{
    pthread_mutex_lock(&cache->mutex);
    size_t kept = 0;
    KB_EACH (claim, cache->claims) {
        if (*claim != key)
            cache->claims.items[kept++] = *claim;
    }
    cache->claims.count = kept;
    pthread_cond_broadcast(&cache->claim_ended);
    pthread_mutex_unlock(&cache->mutex);
}

static size_t shard_of(const char *key)
{
    return kb_hash_text(key, 0) % SHARDS;
}

static char *path_of(const kb_cache *self, const char *key)
{
    return kb_format("%s/%zx/%016" PRIx64, self->folder, shard_of(key), kb_hash_text(key, 0));
}

/* An entry is a checksum, the key, a NUL, a JSON object, a NUL, and the image. It holds the whole
 * key because a source could be written to share another's hash. */
static void pack(kb_buffer *out, const char *key, const kb_binary *binary)
{
    cJSON *head = cJSON_CreateObject();
    kb_binary_to_json(head, binary);
    kb_json_add_string(head, "ptx", binary->ptx);
    kb_json_add_string(head, "remark", binary->compiler_warning);
    char *json = cJSON_PrintUnformatted(head);
    uint64_t sum = 0;
    kb_buffer_add(out, &sum, sizeof sum);
    kb_buffer_add(out, key, strlen(key) + 1);
    kb_buffer_add(out, json, strlen(json) + 1);
    kb_buffer_add(out, binary->image.data, binary->image.size);
    sum = kb_hash(out->data + sizeof sum, out->size - sizeof sum, 0);
    memcpy(out->data, &sum, sizeof sum);
    free(json);
    cJSON_Delete(head);
}

static bool unpack(kb_binary *out, const kb_buffer *entry, const char *key)
{
    uint64_t sum;
    size_t key_bytes = strlen(key) + 1;
    if (entry->size <= sizeof sum + key_bytes)
        return false;
    memcpy(&sum, entry->data, sizeof sum);
    kb_span rest = {entry->data + sizeof sum, entry->size - sizeof sum};
    if (sum != kb_hash(rest.data, rest.size, 0) || memcmp(rest.data, key, key_bytes) != 0)
        return false;

    rest = kb_span_from(rest, key_bytes);
    kb_span image = kb_span_from(rest, KB_MIN(strlen(rest.data) + 1, rest.size));
    cJSON *head = cJSON_Parse(rest.data);
    kb_binary_from_json(out, head);
    kb_buffer_add(&out->image, image.data, image.size);
    cJSON_Delete(head);
    return true;
}

bool kb_cache_find(kb_binary *out, const kb_cache *cache, const char *key)
{
    if (!cache)
        return false;
    char *path = path_of(cache, key);
    kb_buffer entry = {0};
    kb_error ignored;
    bool is_found = kb_file_read(&entry, path, cache->share_bytes, &ignored) == KB_OK &&
                    unpack(out, &entry, key);
    if (is_found)
        utimensat(AT_FDCWD, path, NULL, 0);
    kb_buffer_free(&entry);
    free(path);
    return is_found;
}

typedef struct {
    char *name;
    size_t bytes;
    double used_at;
} cached_file;

static int compare_newest_first(const void *left, const void *right)
{
    double a = ((const cached_file *)left)->used_at;
    double b = ((const cached_file *)right)->used_at;
    return (a < b) - (a > b);
}

static void trim(const char *folder, size_t most_bytes)
{
    DIR *shard = opendir(folder);
    if (!shard)
        return;
    KB_ARRAY(cached_file) files = {0};
    for (const struct dirent *entry; (entry = readdir(shard));) {
        struct stat info;
        if (fstatat(dirfd(shard), entry->d_name, &info, 0) != 0 || !S_ISREG(info.st_mode))
            continue;
        double used_at = (double)info.st_mtim.tv_sec + 1e-9 * (double)info.st_mtim.tv_nsec;
        KB_PUSH(files, (cached_file){kb_strdup(entry->d_name), (size_t)info.st_size, used_at});
    }
    if (files.count > 1)
        qsort(files.items, files.count, sizeof(cached_file), compare_newest_first);
    size_t bytes = 0;
    KB_EACH (file, files) {
        bytes += file->bytes;
        if (bytes > most_bytes)
            unlinkat(dirfd(shard), file->name, 0);
        free(file->name);
    }
    free(files.items);
    closedir(shard);
}

/* A trim leaves room for this entry, and for all that is written before the next trim. */
static void make_room(kb_cache *self, size_t shard, const char *folder, size_t bytes)
{
    size_t slack_bytes = self->share_bytes / TRIMS_PER_SHARE;
    if (atomic_fetch_add(&self->untrimmed_bytes[shard], bytes) + bytes <= slack_bytes)
        return;
    atomic_store(&self->untrimmed_bytes[shard], 0);
    trim(folder, self->share_bytes - slack_bytes - bytes);
}

void kb_cache_keep(kb_cache *cache, const char *key, const kb_binary *binary)
{
    if (!cache)
        return;
    char *path = path_of(cache, key);
    char *folder = kb_path_folder(path);
    kb_buffer entry = {0};
    kb_error ignored;
    pack(&entry, key, binary);
    if (entry.size <= cache->share_bytes / 2) {
        mkdir(folder, 0700);
        make_room(cache, shard_of(key), folder, entry.size);
        kb_file_write(path, (kb_span){entry.data, entry.size}, &ignored);
    }
    kb_buffer_free(&entry);
    free(folder);
    free(path);
}
