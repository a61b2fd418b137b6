/* A plain TCP client, for HTTP that a library would not send: split, slow, oversized or cut short.
 * A read that waits longer than TW_MOCK_DEADLINE_SECONDS fails the test. */
#pragma once

#include "core/base/buf.h"

/* Connects to HOST:PORT; -1 if nothing listens there. */
int tw_socket_try(const char *address);
/* The same, asserting success. */
int tw_socket_open(const char *address);
/* False if the peer has closed. */
bool tw_socket_send(int fd, tw_str bytes);
/* Appends what arrives next. False at the end of the stream. */
bool tw_socket_receive(int fd, tw_buf *into);
/* Reads to the end of the stream, then closes. */
void tw_socket_await_close(int fd);

typedef struct {
    unsigned status;   /* 0 if the connection ended first */
    tw_str head, body; /* each followed by a NUL */
} tw_socket_reply;

/* Sends `start` ("POST /path"), `headers` (whole lines, such as "Origin: x\r\n") and a
 * Content-Length, unless the headers say "chunked". */
void tw_socket_send_head(int fd, const char *start, const char *headers, size_t body_bytes);
/* Reads one reply, which may be "100 Continue". */
tw_socket_reply tw_socket_read_reply(int fd, tw_arena *arena);
/* One request on a connection of its own. The whole body is sent before the reply is read. */
tw_socket_reply tw_socket_ask(tw_arena *arena, const char *address, const char *start,
                              const char *headers, tw_str body);
