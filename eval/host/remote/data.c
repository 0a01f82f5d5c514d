#include "eval/host/remote/data.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "eval/host/remote/link.h"
#include "spec/data/stored.h"

#define PIECE_BYTES ((size_t)16 << 20)
#define KEPT_SECONDS (14 * 24 * 3600) /* Since a file was last offered. */

static int send_frame(const kb_stream *stream, cJSON *head, kb_span blob, kb_error *err)
{
    int status = kb_frame_write(stream, head, blob, err);
    cJSON_Delete(head);
    return status;
}

/* The link's side. */

static cJSON *make_offer(const kb_task *task, bool may_share_files)
{
    cJSON *head = cJSON_CreateObject();
    cJSON *files = cJSON_AddArrayToObject(head, "offer");
    kb_map offered = {0};
    KB_EACH (stored, task->stored) {
        const char *path = (*stored)->path;
        if (!path || kb_map_get(&offered, kb_hash_text(path, 0)))
            continue;
        kb_map_set(&offered, kb_hash_text(path, 0), 1);
        cJSON *file = kb_json_append_object(files);
        kb_json_add_string(file, "hash", kb_path_name(path));
        kb_json_add_string(file, "path", may_share_files ? path : NULL);
    }
    kb_map_free(&offered);
    return head;
}

/* The far end is not trusted, so it gets only files of this task. */
static const char *path_of(const kb_task *task, const cJSON *hash)
{
    KB_EACH (stored, task->stored) {
        const char *path = (*stored)->path;
        if (path && cJSON_IsString(hash) && strcmp(kb_path_name(path), hash->valuestring) == 0)
            return path;
    }
    return NULL;
}

static int send_file(const kb_stream *writer, const char *path, kb_error *err)
{
    kb_span content;
    int status = kb_file_map(&content, path, err);
    kb_span rest = content;
    for (bool is_last = false; status == KB_OK && !is_last;) {
        kb_span piece = {rest.data, KB_MIN(rest.size, PIECE_BYTES)};
        rest = kb_span_from(rest, piece.size);
        is_last = rest.size == 0;
        cJSON *head = cJSON_CreateObject();
        kb_json_add_string(head, "hash", kb_path_name(path));
        cJSON_AddBoolToObject(head, "is_last", is_last);
        status = send_frame(writer, head, piece, err);
    }
    kb_file_unmap(content);
    return status;
}

static int send_wanted(kb_transport *transport, const kb_task *task, const cJSON *wanted,
                       kb_error *err)
{
    double bytes = 0;
    const cJSON *hash;
    cJSON_ArrayForEach (hash, wanted) {
        const char *path = path_of(task, hash);
        struct stat info;
        if (!path || stat(path, &info) != 0)
            return kb_fail(err, KB_EVENDOR, "the worker wants data that is not here");
        bytes += (double)info.st_size;
    }
    if (bytes > 0) {
        char *text = kb_format("%s: sending %s of recorded inputs", transport->origin,
                               kb_label_bytes(bytes).text);
        kb_post_text(transport->inbox, KB_MESSAGE_NOTICE, 0, text);
        free(text);
    }
    kb_stream writer = kb_transport_writer(transport);
    int status = KB_OK;
    cJSON_ArrayForEach (hash, wanted) {
        if (status == KB_OK)
            status = send_file(&writer, path_of(task, hash), err);
    }
    return status;
}

int kb_data_offer(kb_transport *transport, const kb_task *task, kb_error *err)
{
    if (task->stored.count == 0)
        return KB_OK;
    kb_stream reader = kb_transport_reader(transport);
    kb_stream writer = kb_transport_writer(transport);
    cJSON *offer = make_offer(task, kb_remote_address_is_slurm(transport->origin));
    kb_frame reply = {0};
    int status = send_frame(&writer, offer, (kb_span){0}, err);
    if (status == KB_OK)
        status = kb_frame_read(&reply, &reader, err);
    if (status == KB_OK)
        status = send_wanted(transport, task, kb_json_get(reply.head, "wanted"), err);
    kb_frame_free(&reply);
    if (status == KB_OK)
        status = kb_frame_read(&reply, &reader, err);
    if (status == KB_OK && *kb_json_string(reply.head, "error"))
        status = kb_fail(err, KB_EVENDOR,
                         "%s; choose another place with --worker-setup 'export XDG_CACHE_HOME=DIR'",
                         kb_json_string(reply.head, "error"));
    kb_frame_free(&reply);
    return status;
}

/* The server's side. */

bool kb_frame_is_offer(const kb_frame *frame)
{
    return kb_json_get(frame->head, "offer") != NULL;
}

static char *cache_folder(void)
{
    return kb_home_path(KB_HOME_CACHE, KB_DATA_FOLDER);
}

static void remove_unused(const char *folder)
{
    kb_words files = kb_folder_list(folder, "");
    KB_EACH (file, files) {
        struct stat info;
        if (stat(*file, &info) == 0 && info.st_mtime < time(NULL) - KEPT_SECONDS)
            unlink(*file);
    }
    kb_words_free(&files);
}

/* Marks the copy as used. */
static bool is_at_hand(const cJSON *file, const char *folder)
{
    char *copy = kb_path_join(folder, kb_json_string(file, "hash"));
    bool is_here = utimensat(AT_FDCWD, copy, NULL, 0) == 0;
    free(copy);
    return is_here || access(kb_json_string(file, "path"), R_OK) == 0;
}

/* All of the file's frames are read even after a failure, so that the two ends stay in step. */
static bool receive_file(const kb_stream *input, const char *folder, const char *hash,
                         kb_error *failure)
{
    char *path = kb_path_join(folder, hash);
    kb_replacement draft;
    bool is_open = failure->code == KB_OK && kb_folder_make(folder, failure) == KB_OK &&
                   kb_replacement_open(&draft, path, failure) == KB_OK;
    int status = KB_OK;
    kb_error ignored;
    for (bool is_last = false; status == KB_OK && !is_last;) {
        kb_frame piece;
        status = kb_frame_read(&piece, input, &ignored);
        is_last = kb_json_bool(piece.head, "is_last");
        if (is_open && piece.blob.size > 0)
            fwrite(piece.blob.data, piece.blob.size, 1, draft.stream);
        kb_frame_free(&piece);
    }
    if (is_open)
        kb_replacement_close(&draft, status, failure);
    free(path);
    return status == KB_OK;
}

bool kb_data_accept(const kb_frame *offer, const kb_stream *input, const kb_stream *output)
{
    char *folder = cache_folder();
    cJSON *reply = cJSON_CreateObject();
    cJSON *wanted = cJSON_AddArrayToObject(reply, "wanted");
    const cJSON *files = kb_json_get(offer->head, "offer");
    const cJSON *file;
    cJSON_ArrayForEach (file, files) {
        const char *hash = kb_json_string(file, "hash");
        if (kb_is_stored_hash(kb_span_of(hash)) && !is_at_hand(file, folder))
            cJSON_AddItemToArray(wanted, cJSON_CreateString(hash));
    }
    remove_unused(folder);
    kb_error failure = {0};
    bool is_connected = kb_frame_write(output, reply, (kb_span){0}, &failure) == KB_OK;
    cJSON_ArrayForEach (file, wanted)
        is_connected = is_connected && receive_file(input, folder, file->valuestring, &failure);
    cJSON_Delete(reply);
    free(folder);

    cJSON *outcome = cJSON_CreateObject();
    kb_json_add_string(outcome, "error", failure.code == KB_OK ? NULL : failure.message);
    kb_wire_send(output, outcome);
    return is_connected;
}

/* A file without a copy is one that both ends can read. */
void kb_data_use_copies(kb_task *task)
{
    char *folder = cache_folder();
    KB_EACH (each, task->stored) {
        kb_stored *stored = *each;
        char *copy = stored->path ? kb_path_join(folder, kb_path_name(stored->path)) : NULL;
        if (copy && kb_path_exists(copy)) {
            free(stored->path);
            stored->path = copy;
        } else {
            free(copy);
        }
    }
    free(folder);
}
