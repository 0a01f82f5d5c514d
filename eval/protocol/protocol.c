/* Reads and writes frames, and packs a task's files into one. */
#include "eval/protocol/protocol.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/record.h"

#define MAGIC "KBW1"
#define MAX_HEAD_BYTES ((uint32_t)64 << 20)
#define MAX_BLOB_BYTES ((uint64_t)16 << 30)

typedef struct {
    char magic[4];
    uint32_t head_size;
    uint64_t blob_size;
} preamble;

void kb_frame_free(kb_frame *frame)
{
    cJSON_Delete(frame->head);
    frame->head = NULL;
    kb_buffer_free(&frame->blob);
}

/* Called after a read or write that moved nothing. */
static int await(const kb_stream *stream, ssize_t result, short events, kb_error *err)
{
    if (result < 0 && errno == EINTR)
        return KB_OK;
    if (result < 0 && errno == EAGAIN && stream->wait)
        return stream->wait(stream->descriptor, events, stream->payload, err);
    return kb_fail(err, KB_ECLOSED, "the connection to the worker closed");
}

int kb_stream_write(const kb_stream *stream, kb_span bytes, kb_error *err)
{
    int status = KB_OK;
    while (status == KB_OK && bytes.size > 0) {
        ssize_t sent = write(stream->descriptor, bytes.data, bytes.size);
        if (sent > 0)
            bytes = kb_span_from(bytes, (size_t)sent);
        else
            status = await(stream, sent, POLLOUT, err);
    }
    return status;
}

/* The buffer grows only as bytes arrive, so a false size cannot take the memory. */
int kb_stream_read(kb_buffer *out, const kb_stream *stream, size_t size, kb_error *err)
{
    int status = KB_OK;
    while (status == KB_OK && out->size < size) {
        char chunk[65536];
        ssize_t got = read(stream->descriptor, chunk, KB_MIN(sizeof chunk, size - out->size));
        if (got > 0)
            kb_buffer_add(out, chunk, (size_t)got);
        else
            status = await(stream, got, POLLIN, err);
    }
    return status;
}

int kb_frame_write(const kb_stream *stream, const cJSON *head, kb_span blob, kb_error *err)
{
    char *json = cJSON_PrintUnformatted(head);
    preamble sizes = {.head_size = htole32((uint32_t)strlen(json)),
                      .blob_size = htole64(blob.size)};
    memcpy(sizes.magic, MAGIC, sizeof sizes.magic);
    kb_buffer front = {0};
    kb_buffer_add(&front, &sizes, sizeof sizes);
    kb_buffer_puts(&front, json);
    free(json);

    int status = kb_stream_write(stream, (kb_span){front.data, front.size}, err);
    kb_buffer_free(&front);
    return status == KB_OK ? kb_stream_write(stream, blob, err) : status;
}

static int read_preamble(preamble *out, const kb_stream *stream, kb_error *err)
{
    kb_buffer bytes = {0};
    int status = kb_stream_read(&bytes, stream, sizeof *out, err);
    if (status == KB_OK) {
        memcpy(out, kb_buffer_text(&bytes), sizeof *out);
        out->head_size = le32toh(out->head_size);
        out->blob_size = le64toh(out->blob_size);
        if (memcmp(out->magic, MAGIC, sizeof out->magic) != 0 || out->head_size > MAX_HEAD_BYTES ||
            out->blob_size > MAX_BLOB_BYTES)
            status = kb_fail(err, KB_ECLOSED, "expected a worker's message, and got '%s'",
                             kb_buffer_text(&bytes));
    }
    kb_buffer_free(&bytes);
    return status;
}

int kb_frame_read(kb_frame *out, const kb_stream *stream, kb_error *err)
{
    *out = (kb_frame){0};
    preamble sizes = {0};
    kb_buffer json = {0};
    int status = read_preamble(&sizes, stream, err);
    if (status == KB_OK)
        status = kb_stream_read(&json, stream, sizes.head_size, err);
    if (status == KB_OK)
        status = kb_stream_read(&out->blob, stream, sizes.blob_size, err);
    if (status == KB_OK)
        out->head = cJSON_Parse(kb_buffer_text(&json));
    if (status == KB_OK && !cJSON_IsObject(out->head))
        status = kb_fail(err, KB_ECLOSED, "a worker's message is not a JSON object");
    kb_buffer_free(&json);
    if (status != KB_OK)
        kb_frame_free(out);
    return status;
}

cJSON *kb_request_new(const char *op)
{
    cJSON *request = cJSON_CreateObject();
    kb_json_add_string(request, "op", op);
    return request;
}

kb_buffer kb_task_pack(cJSON *head, const kb_task *task)
{
    kb_json_add_string(head, "name", task->name);
    cJSON *paths = cJSON_AddObjectToObject(head, "stored");
    KB_EACH (stored, task->stored)
        kb_json_add_string(paths, (*stored)->name, (*stored)->path);
    cJSON *files = cJSON_AddArrayToObject(head, "files");
    kb_buffer bytes = {0};
    KB_EACH (file, task->files) {
        cJSON *entry = kb_json_append_object(files);
        kb_json_add_string(entry, "name", file->name);
        kb_json_add_integer(entry, "size", (int64_t)file->size);
        kb_buffer_add(&bytes, file->data, file->size);
    }
    return bytes;
}

int kb_task_unpack(kb_task **out, const kb_frame *frame, kb_error *err)
{
    kb_files files = {0};
    kb_span rest = {kb_buffer_text(&frame->blob), frame->blob.size};
    const cJSON *list = kb_json_get(frame->head, "files");
    const cJSON *file;
    cJSON_ArrayForEach (file, list) {
        size_t size = KB_MIN((size_t)kb_json_integer(file, "size"), rest.size);
        kb_files_add(&files, kb_json_string(file, "name"), (kb_span){rest.data, size});
        rest = kb_span_from(rest, size);
    }
    int status = kb_task_from_files(out, kb_json_string(frame->head, "name"), &files, err);
    for (size_t i = 0; status == KB_OK && i < (*out)->stored.count; i++) {
        kb_stored *stored = (*out)->stored.items[i];
        stored->path = kb_json_copy_string(kb_json_get(frame->head, "stored"), stored->name);
    }
    kb_files_free(&files);
    return status;
}

static const kb_field usage_fields[] = {
    KB_FIELD(kb_memory_use, accesses, LONG),
    KB_FIELD(kb_memory_use, steps, LONG),
    KB_FIELD(kb_memory_use, places, LONG),
    KB_FIELD(kb_memory_use, writers, LONG),
    KB_FIELD(kb_memory_use, blocks, LONG),
    KB_FIELD(kb_memory_use, blocks_run, LONG),
    {0},
};

static const kb_field buffer_usage_fields[] = {
    KB_FIELD(kb_buffer_usage, first, LONG),      KB_FIELD(kb_buffer_usage, extent, LONG),
    KB_FIELD(kb_buffer_usage, touched, LONG),    KB_FIELD(kb_buffer_usage, inputs, LONG),
    KB_FIELD(kb_buffer_usage, written, LONG),    KB_FIELD(kb_buffer_usage, atomic, LONG),
    KB_FIELD(kb_buffer_usage, changed, LONG),    KB_FIELD(kb_buffer_usage, not_finite, LONG),
    KB_FIELD(kb_buffer_usage, collisions, LONG), KB_FIELD(kb_buffer_usage, digest, HASH),
    KB_FIELD(kb_buffer_usage, is_uniform, BOOL), {0},
};

void kb_usage_to_json(cJSON *object, const kb_memory_use *usage, size_t arg_count)
{
    kb_record_to_json(object, usage, usage_fields);
    cJSON *list = cJSON_AddArrayToObject(object, "buffers");
    for (size_t i = 0; i < arg_count; i++)
        kb_record_to_json(kb_json_append_object(list), &usage->buffers[i], buffer_usage_fields);
}

void kb_usage_from_json(kb_memory_use *out, const cJSON *object)
{
    kb_record_from_json(out, object, usage_fields);
    const cJSON *list = kb_json_get(object, "buffers");
    for (int i = 0; i < KB_MAX_ARGS; i++)
        kb_record_from_json(&out->buffers[i], cJSON_GetArrayItem(list, i), buffer_usage_fields);
}
