#include "eval/protocol/handover.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

enum {
    STREAM_BYTES = 3 * sizeof(int)
};

typedef struct {
    pid_t pid;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(STREAM_BYTES)];
} message_parts;

static struct msghdr message_of(message_parts *parts)
{
    parts->data = (struct iovec){&parts->pid, sizeof parts->pid};
    return (struct msghdr){
        .msg_iov = &parts->data,
        .msg_iovlen = 1,
        .msg_control = parts->control,
        .msg_controllen = sizeof parts->control,
    };
}

int kb_handover_send(int socket, const kb_process *worker)
{
    message_parts parts = {.pid = worker->pid};
    struct msghdr message = message_of(&parts);
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(STREAM_BYTES);
    const int streams[] = {worker->input, worker->output, worker->errors};
    memcpy(CMSG_DATA(header), streams, STREAM_BYTES);
    return sendmsg(socket, &message, MSG_NOSIGNAL) < 0 ? errno : 0;
}

int kb_handover_receive(kb_process *out, int socket, kb_error *err)
{
    message_parts parts = {0};
    struct msghdr message = message_of(&parts);
    ssize_t got = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    const struct cmsghdr *header = got == sizeof parts.pid ? CMSG_FIRSTHDR(&message) : NULL;
    int streams[] = {-1, -1, -1};
    if (header)
        memcpy(streams, CMSG_DATA(header), KB_MIN(header->cmsg_len - CMSG_LEN(0), STREAM_BYTES));
    *out = (kb_process){parts.pid, streams[0], streams[1], streams[2]};
    return out->errors >= 0 ? KB_OK : kb_fail(err, KB_EIO, "a forked worker came without streams");
}
