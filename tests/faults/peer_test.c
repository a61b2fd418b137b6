/* Judges and back ends that misbehave in ways that an HTTP library would not. */
#include <arpa/inet.h>
#include <poll.h>
#include <unistd.h>

#include "core/base/thread.h"
#include "tests/faults/harness.h"
#include "tests/support/socket_client.h"

typedef enum { HANGS, DRIPS, RESETS, REDIRECTS, BABBLES, FLOODS, FLOODS_HEADERS, MANNERS } manner;
enum { RUNS = 4, DRIP_MS = 20, MOST_RESIDENT_KIB = 64 * 1024 };

typedef struct {
    manner manner;
    const char *redirection;
    int listener;
    pthread_t thread;
    _Atomic size_t calls, most_sent_bytes;
} rogue;

static void flood(rogue *self, int fd, tw_str head, tw_str piece)
{
    tw_buf pieces = {0};
    while (pieces.len < 64 * TW_KIB) tw_buf_add(&pieces, piece);
    size_t sent = 0;
    tw_socket_send(fd, head);
    while (sent < 1024 * TW_MIB && tw_socket_send(fd, tw_buf_str(&pieces))) sent += pieces.len;
    self->most_sent_bytes = TW_MAX(self->most_sent_bytes, sent);
    tw_buf_fini(&pieces);
}

static void misbehave(rogue *self, int fd)
{
    char unread[4096];
    if (read(fd, unread, sizeof unread) <= 0) return;
    switch (self->manner) {
    case DRIPS:
        tw_socket_send(fd, TW_STR("HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n"));
        while (tw_socket_send(fd, TW_STR(" "))) poll(NULL, 0, DRIP_MS);
        return;
    case RESETS:
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
        return;
    case REDIRECTS: tw_socket_send(fd, tw_str_of(self->redirection)); break;
    case BABBLES: tw_socket_send(fd, TW_STR("\x15\x03\x01\xff\xfe garbage\r\n\r\n")); break;
    case FLOODS: flood(self, fd, TW_STR("HTTP/1.1 502 Bad Gateway\r\n\r\n"), TW_STR("[")); break;
    case FLOODS_HEADERS: flood(self, fd, TW_STR("HTTP/1.1 200 OK\r\n"), TW_STR("a: b\r\n")); break;
    case HANGS:
    case MANNERS: break;
    }
    while (read(fd, unread, sizeof unread) > 0) continue;
}

static void *serve(void *context)
{
    rogue *self = context;
    for (int fd; (fd = accept(self->listener, NULL, NULL)) >= 0; self->calls++) {
        misbehave(self, fd);
        close(fd);
    }
    return NULL;
}

static const char *start_rogue(rogue *self, tw_arena *arena)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t len = sizeof address;
    self->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    TW_ASSERT(bind(self->listener, (struct sockaddr *)&address, len) == 0);
    TW_ASSERT(listen(self->listener, SOMAXCONN) == 0);
    TW_ASSERT(getsockname(self->listener, (struct sockaddr *)&address, &len) == 0);
    self->thread = tw_thread_start("rogue", serve, self);
    return tw_str_format(arena, "http://127.0.0.1:%d/v1/traces", ntohs(address.sin_port)).ptr;
}

/* Each manner must end in a retry, and cost nothing once the peer is replaced by a sound one. */
static void suffer(const char *settings, manner first)
{
    for (manner each = first; each < MANNERS; each++) {
        tw_rig *rig = tw_rig_open(NULL, TW_RIG_SCRIPTED_JUDGE);
        tw_mock *elsewhere = tw_mock_start(NULL, NULL);
        rogue peer = {each,
                      .redirection = tw_str_format(&rig->arena,
                                                   "HTTP/1.1 307 Go\r\nLocation: %s\r\nConnection: "
                                                   "close\r\nContent-Length: 0\r\n\r\n",
                                                   tw_mock_url(elsewhere, "/"))
                                         .ptr};
        const char *url = start_rogue(&peer, &rig->arena);
        tw_rig_set_env(rig, "SECRET", "key=secret");
        tw_rig_configure(rig, tw_str_format(&rig->arena, settings, url).ptr);
        tw_rig_launch(rig);
        const tw_trace_id *ids = tw_send_bad_runs(rig, RUNS);
        tw_rig_await_metric(rig, "tailwise_queue_awaiting_replay", NULL, 1);
        cr_assert_lt(tw_engine_kib(rig, "VmHWM"), MOST_RESIDENT_KIB, "manner %d", each);
        tw_rig_kill(rig);
        shutdown(peer.listener, SHUT_RDWR);
        pthread_join(peer.thread, NULL);
        close(peer.listener);
        cr_assert(peer.calls && peer.most_sent_bytes < 64 * TW_MIB, "manner %d", each);
        cr_assert_eq(tw_mock_count(elsewhere), 0);

        tw_rig_configure(rig, NULL);
        tw_rig_launch(rig);
        tw_await_runs(rig->back_end, ids, RUNS);
        tw_mock_stop(elsewhere);
        tw_rig_stop(rig);
    }
}

Test(peer, a_judge_that_hangs_drips_resets_redirects_babbles_or_floods_is_tried_again)
{
    suffer("scorer: {endpoint: '%s', timeout: 300ms, api_key_env: SECRET}\n"
           "queue: {max_deliver: 1}",
           HANGS);
}

Test(peer, a_back_end_that_hangs_drips_resets_redirects_babbles_or_floods_is_tried_again)
{
    /* An export's time limit is fixed, and too long for the quick run. */
    suffer("exporters: [{name: test, endpoint: '%s', max_deliver: 1, "
           "headers_env: SECRET}]",
           tw_size(RESETS, HANGS));
}
