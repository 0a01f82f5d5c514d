/* Opens the two ends of a session's socket, and moves lines of JSON through it. */
#include "app/tools/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/process.h"
#include "sessions/lock.h"

#define SOCKET_FILE "socket"

static int open_lock_folder(const char *session)
{
    char *path = kb_path_join(session, KB_LOCK_FOLDER);
    int folder = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    free(path);
    return folder;
}

/* An address holds only about a hundred bytes, so it names the folder by its descriptor. */
static struct sockaddr_un address_in(int folder)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_FILE, folder);
    return address;
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* It leaves errno as it is. */
static void close_if_open(int descriptor)
{
    int cause = errno;
    if (descriptor >= 0)
        close(descriptor);
    errno = cause;
}

int kb_socket_listen(int *out, const char *session, kb_error *err)
{
    int folder = open_lock_folder(session);
    struct sockaddr_un address = address_in(folder);
    unlinkat(folder, SOCKET_FILE, 0); /* A holder that was killed has left its socket. */
    *out = new_socket();
    /* The file takes its mode from the socket, so it is never open to others. */
    bool listens = *out >= 0 && fchmod(*out, S_IRUSR | S_IWUSR) == 0 &&
                   bind(*out, (struct sockaddr *)&address, sizeof address) == 0 &&
                   listen(*out, SOMAXCONN) == 0;
    int status = listens ? KB_OK
                         : kb_fail(err, KB_EIO, "cannot make a socket in %s/" KB_LOCK_FOLDER ": %s",
                                   session, strerror(errno));
    close_if_open(folder);
    if (!listens) {
        close_if_open(*out);
        *out = -1;
    }
    return status;
}

void kb_socket_stop_listening(int listener, const char *session)
{
    close(listener);
    /* If another process has taken the lock meanwhile, the file is that one's socket. */
    int other = kb_socket_connect(session);
    int folder = open_lock_folder(session);
    if (other < 0)
        unlinkat(folder, SOCKET_FILE, 0);
    close_if_open(folder);
    close_if_open(other);
}

/* The file's mode does not stop root, and not every file system keeps it. */
static int keep_if_ours(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid())
        return connection;
    close_if_open(connection);
    errno = EACCES;
    return -1;
}

int kb_socket_accept(int listener)
{
    return keep_if_ours(accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK));
}

int kb_socket_connect(const char *session)
{
    int folder = open_lock_folder(session);
    struct sockaddr_un address = address_in(folder);
    int connection = new_socket();
    bool is_connected =
        connection >= 0 && connect(connection, (struct sockaddr *)&address, sizeof address) == 0;
    close_if_open(folder);
    if (is_connected)
        return keep_if_ours(connection);
    close_if_open(connection);
    return -1;
}

bool kb_socket_send(int socket, kb_buffer *unsent)
{
    if (unsent->size == 0)
        return true;
    ssize_t sent = send(socket, unsent->data, unsent->size, MSG_NOSIGNAL);
    if (sent > 0)
        kb_buffer_drop_front(unsent, (size_t)sent);
    return sent >= 0 || errno == EAGAIN || errno == EINTR;
}

void kb_line_add_record(kb_buffer *out, const void *record, const kb_field *fields)
{
    cJSON *json = cJSON_CreateObject();
    kb_record_to_json(json, record, fields);
    char *line = kb_allocated(cJSON_PrintUnformatted(json));
    kb_buffer_printf(out, "%s\n", line);
    free(line);
    cJSON_Delete(json);
}

void *kb_line_parse_record(const char *line, size_t size, const kb_field *fields)
{
    cJSON *json = cJSON_Parse(line);
    void *borrowed = kb_alloc(1, size);
    bool is_sound = cJSON_IsObject(json) && kb_record_from_json(borrowed, json, fields);
    void *record = is_sound ? kb_record_clone(borrowed, size, fields) : NULL;
    free(borrowed);
    cJSON_Delete(json);
    return record;
}
