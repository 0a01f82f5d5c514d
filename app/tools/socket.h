/* The Unix socket of a live session, which lies in its lock folder and which only its owner can
 * open. A connection carries one call: a line of JSON with a kb_tool_request, and then a line for
 * each kb_tool_reply. A caller cancels by closing it. No descriptor here blocks. */
#ifndef KB_APP_TOOLS_SOCKET_H
#define KB_APP_TOOLS_SOCKET_H

#include "base/file.h"
#include "base/record.h"

/* A line may hold a source, and JSON may spell each of its bytes with six. */
#define KB_MOST_LINE_BYTES (8 * KB_MAX_TEXT_BYTES)

/* Only the holder of the session's lock may call these two. */
int kb_socket_listen(int *out, const char *session, kb_error *err);
void kb_socket_stop_listening(int listener, const char *session);

/* Each gives -1 and sets errno if nobody is there, or if that is another user. */
int kb_socket_accept(int listener);
int kb_socket_connect(const char *session);

void kb_line_add_record(kb_buffer *out, const void *record, const kb_field *fields);

/* Sends what it can, and removes that from the buffer. False if the other end has gone. */
bool kb_socket_send(int socket, kb_buffer *unsent);

/* Gives a record that free() releases, or NULL if the line is none. */
void *kb_line_parse_record(const char *line, size_t size, const kb_field *fields);

#endif
