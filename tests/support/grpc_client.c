#include "tests/support/grpc_client.h"

#include <arpa/inet.h>
#include <nghttp2/nghttp2.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/socket_client.h"

struct tw_grpc_client {
    tw_arena arena;
    int fd;
    nghttp2_session *session;
    tw_buf output;
    tw_grpc_stream *streams;
    bool has_pong, has_goaway;
};

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_len, const uint8_t *value, size_t value_len, uint8_t flags,
                     void *context)
{
    (void)flags;
    tw_arena *arena = &((tw_grpc_client *)context)->arena;
    tw_grpc_stream *stream = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    *TW_PUSH(arena, stream->fields.items, stream->fields.count) =
        (tw_pair){tw_str_copy(arena, (tw_str){(const char *)name, name_len}).ptr,
                  tw_str_copy(arena, (tw_str){(const char *)value, value_len}).ptr};
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *bytes,
                   size_t len, void *context)
{
    (void)flags, (void)context;
    tw_grpc_stream *stream = nghttp2_session_get_stream_user_data(session, id);
    tw_buf_put(&stream->received, bytes, len);
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    (void)session;
    tw_grpc_client *client = context;
    if (frame->hd.type == NGHTTP2_PING) client->has_pong = true;
    if (frame->hd.type == NGHTTP2_GOAWAY) client->has_goaway = frame->goaway.error_code == 0;
    return 0;
}

static int on_close(nghttp2_session *session, int32_t id, uint32_t code, void *context)
{
    (void)code, (void)context;
    ((tw_grpc_stream *)nghttp2_session_get_stream_user_data(session, id))->closed = true;
    return 0;
}

static void release_session(void *session)
{
    nghttp2_session_del(session);
}

tw_grpc_client *tw_grpc_connect(const char *address)
{
    tw_grpc_client *client = tw_alloc(1, sizeof *client);
    nghttp2_session_callbacks *callbacks;
    TW_ASSERT(nghttp2_session_callbacks_new(&callbacks) == 0);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    TW_ASSERT(nghttp2_session_client_new(&client->session, callbacks, client) == 0);
    nghttp2_session_callbacks_del(callbacks);
    tw_arena_own(&client->arena, client->session, release_session);
    nghttp2_submit_settings(client->session, NGHTTP2_FLAG_NONE, NULL, 0);
    client->fd = tw_socket_open(address);
    return client;
}

void tw_grpc_disconnect(tw_grpc_client *client)
{
    close(client->fd);
    for (tw_grpc_stream *one = client->streams; one; one = one->next) tw_buf_fini(&one->received);
    tw_buf_fini(&client->output);
    tw_arena_fini(&client->arena);
    free(client);
}

static ssize_t read_request(nghttp2_session *session, int32_t id, uint8_t *to, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)session, (void)id, (void)context;
    tw_grpc_stream *stream = source->ptr;
    tw_str piece = tw_str_head(stream->unsent, room);
    if (!piece.len && stream->left_open) return NGHTTP2_ERR_DEFERRED;
    stream->unsent = tw_str_skip(stream->unsent, piece.len);
    if (!stream->unsent.len && !stream->left_open) *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (piece.len) memcpy(to, piece.ptr, piece.len);
    return (ssize_t)piece.len;
}

static tw_str frame_message(tw_arena *arena, const tw_grpc_request *request)
{
    tw_buf out = {0};
    tw_buf_put(&out, (char[5]){(char)(request->encoding != TW_ENCODING_NONE)}, 5);
    tw_compress(&out, request->encoding, request->message);
    memcpy(out.ptr + 1, &(uint32_t){htonl((uint32_t)out.len - 5)}, 4);
    return tw_buf_finish(&out, arena);
}

tw_grpc_stream *tw_grpc_begin(tw_grpc_client *client, tw_grpc_request request)
{
    static const char *const encodings[] = {"identity", "gzip", "zstd"};
    const tw_pair headers[] = {{":method", "POST"},
                               {":scheme", "http"},
                               {":authority", "localhost"},
                               {":path", request.path ? request.path : TW_GRPC_TRACES},
                               {"te", "trailers"},
                               {"content-type", "application/grpc"},
                               {"grpc-encoding", encodings[request.encoding]},
                               request.header};
    nghttp2_nv fields[TW_COUNT(headers)];
    size_t count = 0;
    for (const tw_pair *one = headers; one < headers + TW_COUNT(headers) && one->key; one++)
        if (one->value == request.header.value
            || !tw_str_is(tw_str_of(request.header.key), one->key))
            fields[count++] = (nghttp2_nv){(uint8_t *)one->key, (uint8_t *)one->value,
                                           strlen(one->key), strlen(one->value), 0};
    tw_grpc_stream *stream = TW_NEW(&client->arena, tw_grpc_stream, 1);
    *stream = (tw_grpc_stream){.unsent = request.raw.ptr ? request.raw
                                                         : frame_message(&client->arena, &request),
                               .left_open = request.left_open,
                               .next = client->streams};
    client->streams = stream;
    nghttp2_data_provider body = {.source.ptr = stream, .read_callback = read_request};
    stream->id = nghttp2_submit_request(client->session, NULL, fields, count, &body, stream);
    TW_ASSERT(stream->id > 0);
    return stream;
}

void tw_grpc_finish(tw_grpc_client *client, tw_grpc_stream *stream)
{
    stream->left_open = false;
    nghttp2_session_resume_data(client->session, stream->id);
}

static void collect_output(tw_grpc_client *client)
{
    const uint8_t *frame;
    for (ssize_t len; (len = nghttp2_session_mem_send(client->session, &frame)) > 0;)
        tw_buf_put(&client->output, frame, (size_t)len);
}

void tw_grpc_flush(tw_grpc_client *client)
{
    collect_output(client);
    tw_socket_send(client->fd, tw_buf_str(&client->output));
    client->output.len = 0;
}

void tw_grpc_cancel(tw_grpc_client *client, const tw_grpc_stream *stream)
{
    collect_output(client);
    nghttp2_submit_rst_stream(client->session, NGHTTP2_FLAG_NONE, stream->id, NGHTTP2_CANCEL);
    tw_grpc_flush(client);
}

/* False at the end of the connection. */
static bool receive(tw_grpc_client *client)
{
    tw_buf input = {0};
    bool ok = tw_socket_receive(client->fd, &input)
              && nghttp2_session_mem_recv(client->session, (uint8_t *)input.ptr, input.len) >= 0;
    tw_buf_fini(&input);
    return ok;
}

static bool await_flag(tw_grpc_client *client, const bool *flag)
{
    do tw_grpc_flush(client);
    while (!*flag && receive(client));
    return *flag;
}

int tw_grpc_await(tw_grpc_client *client, const tw_grpc_stream *stream)
{
    int64_t code;
    await_flag(client, &stream->closed);
    return tw_str_to_i64(tw_str_of(tw_grpc_field(stream, "grpc-status")), &code) ? (int)code : -1;
}

const char *tw_grpc_field(const tw_grpc_stream *stream, const char *name)
{
    for (size_t i = 0; i < stream->fields.count; i++)
        if (strcmp(stream->fields.items[i].key, name) == 0) return stream->fields.items[i].value;
    return "";
}

bool tw_grpc_ping(tw_grpc_client *client)
{
    tw_grpc_flush(client);
    for (const tw_grpc_stream *one = client->streams; one; one = one->next)
        while (one->unsent.len && !one->closed && receive(client)) tw_grpc_flush(client);
    client->has_pong = false;
    nghttp2_submit_ping(client->session, NGHTTP2_FLAG_NONE, NULL);
    return await_flag(client, &client->has_pong);
}

bool tw_grpc_await_goaway(tw_grpc_client *client)
{
    return await_flag(client, &client->has_goaway);
}
