#include "tests/support/mock_server.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "core/base/buf.h"

struct tw_mock {
    struct MHD_Daemon *daemon;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    tw_arena arena;
    tw_mock_handler *handler;
    void *context;
    tw_mock_request **requests;
    size_t count, first_held;
};

static enum MHD_Result add_header(void *context, enum MHD_ValueKind kind, const char *name,
                                  const char *value)
{
    (void)kind;
    tw_mock *mock = context;
    tw_pairs *headers = &mock->requests[mock->count - 1]->headers;
    *TW_PUSH(&mock->arena, headers->items, headers->count) =
        (tw_pair){tw_str_copy(&mock->arena, tw_str_of(name)).ptr,
                  tw_str_copy(&mock->arena, tw_str_of(value)).ptr};
    return MHD_YES;
}

static tw_mock_reply record_and_answer(tw_mock *mock, struct MHD_Connection *connection,
                                       const char *method, const char *path, tw_buf *body)
{
    pthread_mutex_lock(&mock->lock);
    tw_mock_request *request = TW_NEW(&mock->arena, tw_mock_request, 1);
    *request = (tw_mock_request){.index = mock->count,
                                 .method = tw_str_copy(&mock->arena, tw_str_of(method)).ptr,
                                 .path = tw_str_copy(&mock->arena, tw_str_of(path)).ptr,
                                 .body = tw_buf_finish(body, &mock->arena)};
    *TW_PUSH(&mock->arena, mock->requests, mock->count) = request;
    MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, mock);
    pthread_cond_broadcast(&mock->changed);
    while (request->index >= mock->first_held) pthread_cond_wait(&mock->changed, &mock->lock);
    tw_mock_reply reply = {.status = MHD_HTTP_OK};
    if (mock->handler) reply = mock->handler(mock->context, &mock->arena, request);
    pthread_cond_broadcast(&mock->changed);
    pthread_mutex_unlock(&mock->lock);
    return reply;
}

static enum MHD_Result serve(void *context, struct MHD_Connection *connection, const char *path,
                             const char *method, const char *version, const char *upload,
                             size_t *upload_len, void **body)
{
    (void)version;
    if (!*body) {
        *body = tw_alloc(1, sizeof(tw_buf));
        return MHD_YES;
    }
    if (*upload_len) {
        tw_buf_put(*body, upload, *upload_len);
        *upload_len = 0;
        return MHD_YES;
    }
    tw_mock_reply reply = record_and_answer(context, connection, method, path, *body);
    if (!reply.status) return MHD_NO;
    struct MHD_Response *response = MHD_create_response_from_buffer(
        reply.body.len, (void *)reply.body.ptr, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, "Content-Type",
                            reply.content_type ? reply.content_type : "application/json");
    if (reply.header.key) MHD_add_response_header(response, reply.header.key, reply.header.value);
    enum MHD_Result queued = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return queued;
}

static void release_body(void *context, struct MHD_Connection *connection, void **body,
                         enum MHD_RequestTerminationCode code)
{
    (void)context, (void)connection, (void)code;
    if (*body) tw_buf_fini(*body);
    free(*body);
}

tw_mock *tw_mock_start(tw_mock_handler *handler, void *context)
{
    tw_mock *mock = tw_alloc(1, sizeof *mock);
    *mock = (tw_mock){.lock = PTHREAD_MUTEX_INITIALIZER,
                      .changed = PTHREAD_COND_INITIALIZER,
                      .handler = handler,
                      .context = context,
                      .first_held = SIZE_MAX};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    mock->daemon =
        MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
                         0, NULL, NULL, serve, mock, MHD_OPTION_SOCK_ADDR, &address,
                         MHD_OPTION_NOTIFY_COMPLETED, release_body, NULL, MHD_OPTION_END);
    TW_ASSERT(mock->daemon);
    return mock;
}

void tw_mock_stop(tw_mock *mock)
{
    if (!mock) return;
    tw_mock_release(mock);
    MHD_stop_daemon(mock->daemon);
    tw_arena_fini(&mock->arena);
    free(mock);
}

void tw_mock_script(tw_mock *mock, tw_mock_handler *handler, void *context)
{
    pthread_mutex_lock(&mock->lock);
    mock->handler = handler;
    mock->context = context;
    pthread_mutex_unlock(&mock->lock);
}

const char *tw_mock_url(tw_mock *mock, const char *path)
{
    unsigned port = MHD_get_daemon_info(mock->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
    pthread_mutex_lock(&mock->lock);
    tw_str url = tw_str_format(&mock->arena, "http://127.0.0.1:%u%s", port, path);
    pthread_mutex_unlock(&mock->lock);
    return url.ptr;
}

void tw_mock_hold(tw_mock *mock, size_t first)
{
    pthread_mutex_lock(&mock->lock);
    mock->first_held = first;
    pthread_cond_broadcast(&mock->changed);
    pthread_mutex_unlock(&mock->lock);
}

void tw_mock_release(tw_mock *mock)
{
    tw_mock_hold(mock, SIZE_MAX);
}

size_t tw_mock_count(tw_mock *mock)
{
    pthread_mutex_lock(&mock->lock);
    size_t count = mock->count;
    pthread_mutex_unlock(&mock->lock);
    return count;
}

const tw_mock_request *tw_mock_request_at(tw_mock *mock, size_t index)
{
    pthread_mutex_lock(&mock->lock);
    TW_ASSERT(index < mock->count);
    const tw_mock_request *request = mock->requests[index];
    pthread_mutex_unlock(&mock->lock);
    return request;
}

const char *tw_mock_header(const tw_mock_request *request, const char *name)
{
    for (size_t i = 0; i < request->headers.count; i++)
        if (strcasecmp(request->headers.items[i].key, name) == 0)
            return request->headers.items[i].value;
    return NULL;
}

bool tw_mock_await_that(tw_mock *mock, bool (*condition)(void *context), void *context)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += TW_MOCK_DEADLINE_SECONDS;
    pthread_mutex_lock(&mock->lock);
    bool holds = condition(context);
    while (!holds
           && pthread_cond_clockwait(&mock->changed, &mock->lock, CLOCK_MONOTONIC, &deadline) == 0)
        holds = condition(context);
    pthread_mutex_unlock(&mock->lock);
    return holds;
}

typedef struct {
    const tw_mock *mock;
    size_t count;
} arrivals;

static bool have_arrived(void *context)
{
    const arrivals *awaited = context;
    return awaited->mock->count >= awaited->count;
}

bool tw_mock_await(tw_mock *mock, size_t count)
{
    return tw_mock_await_that(mock, have_arrived, &(arrivals){mock, count});
}
