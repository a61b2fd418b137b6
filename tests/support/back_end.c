#include "tests/support/back_end.h"

#include <criterion/criterion.h>
#include <pthread.h>

#include "tests/support/span_builder.h"

struct tw_back_end {
    tw_mock *mock;

    pthread_mutex_t lock; /* guards this group */
    tw_mock_handler *handler;
    void *context;
    unsigned status;
    tw_buf accepted; /* the bodies not yet filed, as tw_str */

    tw_arena arena;
    tw_trace_set traces;
    size_t span_count;
};

static tw_mock_reply answer(void *context, tw_arena *arena, const tw_mock_request *request)
{
    tw_back_end *self = context;
    pthread_mutex_lock(&self->lock);
    tw_mock_reply reply = {.status = self->status, .content_type = "application/x-protobuf"};
    if (self->handler) reply = self->handler(self->context, arena, request);
    if (reply.status / 100 == 2) tw_buf_put(&self->accepted, &request->body, sizeof request->body);
    pthread_mutex_unlock(&self->lock);
    return reply;
}

tw_back_end *tw_back_end_start(void)
{
    tw_back_end *self = tw_alloc(1, sizeof *self);
    *self = (tw_back_end){.lock = PTHREAD_MUTEX_INITIALIZER, .status = 200};
    self->mock = tw_mock_start(answer, self);
    return self;
}

void tw_back_end_stop(tw_back_end *self)
{
    if (!self) return;
    tw_mock_stop(self->mock);
    tw_buf_fini(&self->accepted);
    tw_arena_fini(&self->arena);
    free(self);
}

const char *tw_back_end_url(tw_back_end *self)
{
    return tw_mock_url(self->mock, "/v1/traces");
}

tw_mock *tw_back_end_mock(tw_back_end *self)
{
    return self->mock;
}

static void set_script(tw_back_end *self, tw_mock_handler *handler, void *context, unsigned status)
{
    pthread_mutex_lock(&self->lock);
    self->handler = handler;
    self->context = context;
    self->status = status;
    pthread_mutex_unlock(&self->lock);
}

void tw_back_end_script(tw_back_end *self, tw_mock_handler *handler, void *context)
{
    set_script(self, handler, context, 0);
}

void tw_back_end_answer(tw_back_end *self, unsigned status)
{
    set_script(self, NULL, NULL, status);
}

static void file_request(tw_back_end *self, tw_str bytes)
{
    tw_otlp_request request;
    tw_error err;
    tw_otlp_body body = {.signal = TW_SIGNAL_SPANS, .bytes = bytes};
    bool valid = tw_otlp_scan(&self->arena, body.signal, bytes, &request, &err)
                 && tw_trace_set_add(&self->traces, &self->arena, &body, &err);
    if (!valid) cr_assert_fail("the back end got a bad request: %s", err.message);
    if (!request.accepted || request.skipped)
        cr_assert_fail("the back end got no spans, or spans with bad ids");
    self->span_count += request.accepted;
}

const tw_trace_set *tw_back_end_traces(tw_back_end *self)
{
    pthread_mutex_lock(&self->lock);
    tw_buf fresh = self->accepted;
    self->accepted = (tw_buf){0};
    pthread_mutex_unlock(&self->lock);
    for (size_t i = 0; i < fresh.len / sizeof(tw_str); i++)
        file_request(self, ((const tw_str *)fresh.ptr)[i]);
    tw_buf_fini(&fresh);
    return &self->traces;
}

size_t tw_back_end_repeats(tw_back_end *self)
{
    const tw_trace_set *set = tw_back_end_traces(self);
    size_t distinct = 0;
    for (size_t i = 0; i < set->count; i++) distinct += set->traces[i].span_count;
    return self->span_count - distinct;
}

const tw_trace *tw_back_end_find(tw_back_end *self, tw_trace_id id)
{
    const tw_trace_set *set = tw_back_end_traces(self);
    for (size_t i = 0; i < set->count; i++)
        if (memcmp(&set->traces[i].id, &id, sizeof id) == 0) return &set->traces[i];
    return NULL;
}

static bool has_news(void *context)
{
    tw_back_end *self = context;
    pthread_mutex_lock(&self->lock);
    bool found = self->accepted.len > 0;
    pthread_mutex_unlock(&self->lock);
    return found;
}

const tw_trace *tw_back_end_await(tw_back_end *self, tw_trace_id id, size_t span_count)
{
    for (;;) {
        const tw_trace *trace = tw_back_end_find(self, id);
        if (trace && trace->span_count >= span_count) return trace;
        if (!tw_mock_await_that(self->mock, has_news, self))
            cr_assert_fail("the back end got %zu of %zu spans of trace %s",
                           trace ? trace->span_count : 0, span_count,
                           tw_str_hex(&self->arena, &id, sizeof id).ptr);
    }
}

const tw_trace_set *tw_back_end_await_traces(tw_back_end *self, size_t count)
{
    while (tw_back_end_traces(self)->count < count)
        if (!tw_mock_await_that(self->mock, has_news, self))
            cr_assert_fail("the back end got %zu of %zu traces", self->traces.count, count);
    return &self->traces;
}

const tw_span *tw_marked_span(const tw_trace *trace)
{
    const tw_span *marked = NULL;
    for (size_t i = 0; i < trace->span_count; i++) {
        if (!tw_test_span_text(&trace->spans[i], "eval.decision").len) continue;
        cr_assert_null(marked, "two spans of one trace carry a decision");
        marked = &trace->spans[i];
    }
    return marked;
}
