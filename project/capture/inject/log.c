/* The log has a buffer of its own and not a FILE's, which a forked child would write out again. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "project/capture/inject/inject.h"

enum {
    BUFFER_BYTES = 1 << 18,
    NAME_SLOTS = 1 << 14,
};

static struct {
    pthread_mutex_t lock;
    int folder;
    int file;
    pid_t owner;
    size_t used;
    char buffer[BUFFER_BYTES];
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Atomic uint64_t logged_names[NAME_SLOTS];

bool kb_log_open(const char *folder)
{
    shared.folder = open(folder, O_DIRECTORY | O_CLOEXEC);
    unsigned number = 0;
    do {
        char name[32];
        snprintf(name, sizeof name, KB_LOG_PREFIX "%08u", number++);
        shared.file = kb_log_create(name);
    } while (shared.file < 0 && errno == EEXIST);
    shared.owner = getpid();
    return shared.folder >= 0 && shared.file >= 0;
}

bool kb_log_is_ours(void)
{
    return getpid() == shared.owner;
}

int kb_log_create(const char *name)
{
    return openat(shared.folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

bool kb_log_write_all(int file, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

/* After a failed write nothing more is written, so that the log is at worst cut short. */
static void write_out(void)
{
    if (shared.file >= 0 && !kb_log_write_all(shared.file, shared.buffer, shared.used))
        shared.file = -1;
    shared.used = 0;
}

static void append(const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(shared.buffer + shared.used, bytes, size);
    shared.used += size;
}

void kb_log_add(kb_fact_kind kind, const void *first, size_t first_size, const void *second,
                size_t second_size)
{
    kb_fact_head head = {kind, (uint32_t)(first_size + second_size)};
    if (sizeof head + head.size > BUFFER_BYTES)
        return;
    pthread_mutex_lock(&shared.lock);
    if (shared.used + sizeof head + head.size > BUFFER_BYTES)
        write_out();
    append(&head, sizeof head);
    append(first, first_size);
    append(second, second_size);
    pthread_mutex_unlock(&shared.lock);
}

void kb_log_flush(void)
{
    pthread_mutex_lock(&shared.lock);
    write_out();
    pthread_mutex_unlock(&shared.lock);
}

uint64_t kb_log_name(const char *name)
{
    size_t length = strlen(name);
    uint64_t hash = kb_fact_hash(name, length, 0);
    _Atomic uint64_t *slot = &logged_names[hash % NAME_SLOTS];
    if (atomic_load(slot) != hash) {
        kb_log_add(KB_FACT_NAME, name, length, NULL, 0);
        atomic_store(slot, hash);
    }
    return hash;
}
