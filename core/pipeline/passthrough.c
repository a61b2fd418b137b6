#include "core/pipeline/passthrough.h"

#include <stdlib.h>

#include "core/pipeline/direct.h"
#include "export/reply.h"
#include "export/telemetry/peer.h"

/* Bodies that wait for a slow endpoint must leave the listeners room for traces. */
enum { MAX_REQUESTS = 256, TIMEOUT_MS = 10000 };
#define MAX_WAITING_BYTES (16 * TW_MIB)

typedef struct {
    tw_errand errand;
    tw_request request;
    tw_otlp_body body;
} passage;

static void end(passage *self, const tw_error *failure)
{
    tw_request_end(&self->request, failure);
    free(self);
}

static void on_reply(void *context, const tw_http_reply *reply)
{
    passage *self = context;
    tw_pipeline *pipeline = self->request.pipeline;
    tw_outcome *outcome = &self->request.outcome;
    pipeline->passing.requests--;
    pipeline->passing.bytes -= self->body.bytes.len;
    if (tw_peer_reply_ok(reply, "metrics", &outcome->error)) {
        tw_arena arena = {0};
        tw_partial_success partial = tw_otlp_reply_partial(&arena, reply->body);
        outcome->rejected_spans = (size_t)partial.rejected_spans;
        tw_error_set(&outcome->error, TW_OK, "%.*s", TW_FMT(partial.message));
        tw_arena_fini(&arena);
    } else {
        tw_log_report_seldom(&pipeline->passing.failure_lines, "otlp", "pass metrics through",
                             &outcome->error);
        if (outcome->error.kind == TW_REJECTED || reply->status == 415)
            outcome->error.kind = TW_INVALID;
    }
    end(self, NULL);
}

static void send_on(passage *self, tw_http *http)
{
    static const char *const encodings[] = {[TW_ENCODING_GZIP] = "gzip",
                                            [TW_ENCODING_ZSTD] = "zstd",
                                            [TW_ENCODING_DEFLATE] = "deflate"};
    const tw_otlp_peer *peer = &self->request.pipeline->options->metrics_passthrough;
    tw_arena arena = {0};
    tw_http_request request = tw_peer_request(peer, self->body.bytes);
    tw_pairs *headers = &request.headers;
    *headers = (tw_pairs){0};
    for (size_t i = 0; i < peer->headers.count; i++)
        *TW_PUSH(&arena, headers->items, headers->count) = peer->headers.items[i];
    if (self->body.encoding != TW_ENCODING_NONE)
        *TW_PUSH(&arena, headers->items, headers->count) =
            (tw_pair){"Content-Encoding", encodings[self->body.encoding]};
    if (self->body.is_json) request.content_type = "application/json";
    request.timeout_ms = TIMEOUT_MS;
    tw_http_start(http, &request, on_reply, self);
    tw_arena_fini(&arena);
}

static void start(tw_errand *errand, tw_http *http)
{
    passage *self = TW_OWNER(errand, passage, errand);
    tw_pipeline *pipeline = self->request.pipeline;
    if (!http) {
        end(self, &tw_shutting_down);
        return;
    }
    /* It takes none of the judges' workers. */
    tw_direct_done(pipeline);
    if (pipeline->passing.requests >= MAX_REQUESTS
        || pipeline->passing.bytes >= MAX_WAITING_BYTES) {
        end(self, &(tw_error){TW_FULL, "busy: too much is waiting for the metrics endpoint"});
        return;
    }
    pipeline->passing.requests++;
    pipeline->passing.bytes += self->body.bytes.len;
    send_on(self, http);
}

void tw_pipeline_pass_metrics(tw_pipeline *pipeline, const tw_otlp_body *body, tw_outcome_fn *done,
                              void *context)
{
    tw_request request;
    if (!tw_request_begin(&request, pipeline, done, context)) return;
    passage *self = tw_alloc(1, sizeof *self);
    *self = (passage){{.start = start, .is_urgent = true}, request, *body};
    if (tw_str_of(pipeline->options->metrics_passthrough.endpoint).len)
        tw_direct_send(pipeline, &self->errand);
    else
        end(self, &(tw_error){TW_NOT_FOUND, "tailwise stores no metrics; to have them passed on, "
                                            "set otlp.metrics_passthrough.endpoint"});
}
