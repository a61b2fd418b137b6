#include "tests/support/socket_client.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "net/address.h"
#include "tests/support/mock_server.h"

int tw_socket_try(const char *address)
{
    tw_arena arena = {0};
    tw_address parts;
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM};
    TW_ASSERT(tw_address_parse(address, &parts));
    TW_ASSERT(getaddrinfo(tw_str_copy(&arena, parts.host).ptr,
                          tw_str_format(&arena, "%u", parts.port).ptr, &hints, &found)
              == 0);
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval deadline = {.tv_sec = TW_MOCK_DEADLINE_SECONDS};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &deadline, sizeof deadline);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &deadline, sizeof deadline);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    bool connected = connect(fd, found->ai_addr, found->ai_addrlen) == 0;
    if (!connected) close(fd);
    freeaddrinfo(found);
    tw_arena_fini(&arena);
    return connected ? fd : -1;
}

int tw_socket_open(const char *address)
{
    int fd = tw_socket_try(address);
    if (fd < 0) cr_assert_fail("cannot connect to %s", address);
    return fd;
}

bool tw_socket_send(int fd, tw_str bytes)
{
    while (bytes.len) {
        ssize_t sent = send(fd, bytes.ptr, bytes.len, MSG_NOSIGNAL);
        if (sent < 0) return false;
        bytes = tw_str_skip(bytes, (size_t)sent);
    }
    return true;
}

static bool receive_up_to(int fd, tw_buf *into, size_t most)
{
    ssize_t got = recv(fd, tw_buf_reserve(into, most), most, 0);
    if (got < 0 && errno == EAGAIN) cr_assert_fail("the server neither answered nor closed");
    if (got > 0) into->len += (size_t)got;
    return got > 0;
}

bool tw_socket_receive(int fd, tw_buf *into)
{
    return receive_up_to(fd, into, 64 * TW_KIB);
}

void tw_socket_await_close(int fd)
{
    tw_buf ignored = {0};
    while (tw_socket_receive(fd, &ignored)) ignored.len = 0;
    tw_buf_fini(&ignored);
    close(fd);
}

void tw_socket_send_head(int fd, const char *start, const char *headers, size_t body_bytes)
{
    tw_buf head = {0};
    tw_buf_format(&head, "%s HTTP/1.1\r\n%s", start, headers);
    if (!strstr(headers, "Host:")) tw_buf_format(&head, "Host: localhost\r\n");
    if (!strstr(headers, "chunked")) tw_buf_format(&head, "Content-Length: %zu\r\n", body_bytes);
    tw_buf_add(&head, TW_STR("\r\n"));
    tw_socket_send(fd, tw_buf_str(&head));
    tw_buf_fini(&head);
}

tw_socket_reply tw_socket_read_reply(int fd, tw_arena *arena)
{
    tw_buf head = {0}, body = {0};
    bool whole = true;
    while (whole && !tw_str_ends(tw_buf_str(&head), TW_STR("\r\n\r\n")))
        whole = receive_up_to(fd, &head, 1);
    tw_socket_reply reply = {.head = tw_buf_finish(&head, arena)};
    const char *length = strcasestr(reply.head.ptr, "Content-Length:");
    size_t expected = length ? strtoul(strchr(length, ':') + 1, NULL, 10) : 0;
    while (whole && body.len < expected) whole = receive_up_to(fd, &body, expected - body.len);
    reply.body = tw_buf_finish(&body, arena);
    if (whole) reply.status = (unsigned)strtoul(reply.head.ptr + strlen("HTTP/1.1 "), NULL, 10);
    return reply;
}

tw_socket_reply tw_socket_ask(tw_arena *arena, const char *address, const char *start,
                              const char *headers, tw_str body)
{
    int fd = tw_socket_open(address);
    tw_socket_send_head(fd, start, headers, body.len);
    cr_assert(tw_socket_send(fd, body), "%s: the server closed while the body was sent", start);
    tw_socket_reply reply = tw_socket_read_reply(fd, arena);
    close(fd);
    return reply;
}
