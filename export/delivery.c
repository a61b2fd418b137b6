#include "export/delivery.h"

#include <stdlib.h>

#include "core/base/log.h"
#include "core/base/metrics.h"
#include "core/base/utf8.h"
#include "core/trace/otlp_schema.h"
#include "core/trace/trace.h"
#include "export/files.h"
#include "export/reply.h"

enum { TIMEOUT_MS = 10000, MAX_REPLY_BYTES = 64 << 10 };
/* A back end that refuses everything would otherwise be sent every span of a trace alone. */
enum { MAX_REJECTED_SPANS_PER_TRACE = 8 };

/* What may go in one request: whole traces, or some of the spans of one. */
typedef struct {
    size_t first, count; /* parcels */
    tw_span *spans;      /* NULL for whole traces */
    size_t span_count;
} portion;

typedef struct {
    tw_str bundle; /* with its text repaired */
    unsigned rejected_spans;
} parcel_state;

typedef struct {
    tw_http *http;
    const tw_exporter_options *exporter;
    tw_parcel *parcels;
    parcel_state *states;
    tw_delivered_fn *done;
    void *context;
    tw_delivery_result result;

    tw_arena arena;
    portion sending, *waiting; /* a stack */
    size_t waiting_count;
    tw_buf body;
    tw_buf attributes;                 /* the exporter's, as fields of a Resource */
    tw_buf old_resource, new_resource; /* scratch */
} delivery;

/* The sizes are worked out first, so that the spans are copied once. */
static void add_with_attributes(delivery *self, tw_str resource_spans)
{
    size_t other_bytes = 0;
    tw_field field;
    self->old_resource.len = self->new_resource.len = 0;
    for (tw_str rest = resource_spans; tw_wire_next(&rest, &field);) {
        if (field.number == TW_FIELD_ENVELOPE)
            tw_buf_add(&self->old_resource, field.bytes);
        else
            other_bytes += field.whole.len;
    }
    tw_attributes_merge(&self->new_resource, tw_buf_str(&self->old_resource),
                        TW_FIELD_RESOURCE_ATTRIBUTES, tw_buf_str(&self->attributes));
    tw_wire_put_header(&self->body, TW_FIELD_RESOURCES,
                       tw_wire_field_size(self->new_resource.len) + other_bytes);
    tw_wire_put_bytes(&self->body, TW_FIELD_ENVELOPE, tw_buf_str(&self->new_resource));
    while (tw_wire_next(&resource_spans, &field))
        if (field.number != TW_FIELD_ENVELOPE) tw_buf_add(&self->body, field.whole);
}

static void add_bundle(delivery *self, tw_str bundle)
{
    for (tw_field field; tw_wire_next(&bundle, &field);) {
        if (field.number != TW_FIELD_RESOURCES) continue;
        if (self->attributes.len)
            add_with_attributes(self, field.bytes);
        else
            tw_buf_add(&self->body, field.whole);
    }
}

static void write_body(delivery *self, portion part)
{
    if (!part.spans) {
        for (size_t i = 0; i < part.count; i++)
            add_bundle(self, self->states[part.first + i].bundle);
        return;
    }
    tw_buf bundle = {0};
    tw_bundle_encode(&bundle, &(tw_trace){.spans = part.spans, .span_count = part.span_count}, NULL,
                     (tw_str){0});
    add_bundle(self, tw_buf_str(&bundle));
    tw_buf_fini(&bundle);
}

/* Close to the size of the body, without writing it. */
static size_t estimate_bytes(const delivery *self, portion part)
{
    size_t bytes = 0;
    for (size_t i = 0; i < part.span_count; i++) bytes += part.spans[i].bytes.len;
    for (size_t i = 0; !part.spans && i < part.count; i++)
        bytes += self->states[part.first + i].bundle.len + self->attributes.len;
    return bytes;
}

static void push(delivery *self, portion part)
{
    *TW_PUSH(&self->arena, self->waiting, self->waiting_count) = part;
}

/* Has the two halves of `part` wait. False for a single span. */
static bool split(delivery *self, portion part)
{
    if (part.count > 1) {
        size_t half = part.count / 2;
        push(self, (portion){part.first + half, .count = part.count - half});
        push(self, (portion){part.first, .count = half});
        return true;
    }
    if (!part.spans) {
        tw_trace trace = {.is_mixed = true};
        tw_bundle_decode(&trace, &self->arena, self->states[part.first].bundle);
        part = (portion){part.first, 1, trace.spans, trace.span_count};
    }
    size_t half = part.span_count / 2;
    if (!half) return false;
    push(self, (portion){part.first, 1, part.spans + half, part.span_count - half});
    push(self, (portion){part.first, 1, part.spans, half});
    return true;
}

/* Writes the next request's body. False when nothing is left to send. */
static bool prepare_next(delivery *self)
{
    while (self->waiting_count) {
        portion part = self->sending = self->waiting[--self->waiting_count];
        if (self->states[part.first].rejected_spans >= MAX_REJECTED_SPANS_PER_TRACE) continue;
        size_t estimate = estimate_bytes(self, part);
        if (estimate > TW_DELIVERY_MAX_BYTES && split(self, part)) continue;
        self->body.len = 0;
        tw_buf_reserve(&self->body, estimate);
        write_body(self, part);
        if (self->body.len > TW_DELIVERY_MAX_BYTES && split(self, part)) continue;
        if (self->body.len) return true;
    }
    return false;
}

static void finish(void *context, bool cancelled)
{
    (void)cancelled;
    delivery *self = context;
    self->done(self->context, &self->result);
    tw_buf_fini(&self->body);
    tw_buf_fini(&self->attributes);
    tw_buf_fini(&self->old_resource);
    tw_buf_fini(&self->new_resource);
    tw_arena_fini(&self->arena);
    free(self);
}

static void count_partial_success(delivery *self, tw_str body)
{
    static tw_log_limit limit;
    tw_partial_success partial = tw_otlp_reply_partial(&self->arena, body);
    if (partial.rejected_spans)
        TW_METRIC_ADD(TW_METRIC_EXPORT_REJECTED, partial.rejected_spans, self->exporter->name);
    if ((partial.rejected_spans || partial.message.len) && tw_log_limit_pass(&limit, tw_mono_now()))
        TW_LOG(TW_LOG_WARN, "export partly accepted", TW_TEXT("component", "export"),
               TW_TEXT("exporter", self->exporter->name),
               TW_INT("rejected_spans", partial.rejected_spans),
               TW_SLICE("error", partial.message));
}

static void fail(delivery *self, portion part, const tw_error *err)
{
    for (size_t i = 0; i < part.count; i++) self->parcels[part.first + i].error = *err;
}

static void handle_failure(delivery *self, const tw_error *err)
{
    if (tw_error_retryable(err)) {
        /* The back end is at fault, so the rest would fare no better. */
        fail(self, self->sending, err);
        while (self->waiting_count) fail(self, self->waiting[--self->waiting_count], err);
    } else if (!split(self, self->sending)) {
        fail(self, self->sending, err);
        self->states[self->sending.first].rejected_spans += err->kind == TW_REJECTED;
    }
}

static bool send_next(delivery *self);

static void on_reply(void *context, const tw_http_reply *reply)
{
    delivery *self = context;
    tw_error err;
    bool ok = tw_otlp_reply_ok(reply, "the back end", &err);
    TW_METRIC_OBSERVE(TW_METRIC_EXPORT_DURATION, reply->elapsed_ms / 1000, self->exporter->name,
                      ok ? NULL : tw_error_kind_name(err.kind));
    if (reply->status) self->result.answered = true;
    if (ok) {
        count_partial_success(self, reply->body);
    } else {
        if (tw_error_retryable(&err)) self->result.retry_after_ms = reply->retry_after_ms;
        handle_failure(self, &err);
    }
    if (!send_next(self)) finish(self, false);
}

static bool send_next(delivery *self)
{
    for (tw_error err; self->exporter->files && prepare_next(self);)
        if (!tw_files_append(self->exporter->files, self->http, tw_buf_str(&self->body), &err))
            handle_failure(self, &err);
    if (!prepare_next(self)) return false;
    tw_http_request request = {.url = self->exporter->endpoint,
                               .headers = self->exporter->headers,
                               .content_type = "application/x-protobuf",
                               .body = tw_buf_str(&self->body),
                               .ca_file = self->exporter->ca_file,
                               .timeout_ms = TIMEOUT_MS,
                               .max_reply_bytes = MAX_REPLY_BYTES};
    tw_http_start(self->http, &request, on_reply, self);
    return true;
}

void tw_delivery_start(tw_http *http, const tw_exporter_options *exporter, tw_parcel *parcels,
                       size_t count, tw_delivered_fn *done, void *context)
{
    delivery *self = tw_alloc(1, sizeof *self);
    *self = (delivery){http, exporter, parcels, .done = done, .context = context};
    for (size_t i = 0; i < exporter->resource_attributes.count; i++) {
        const tw_pair *pair = &exporter->resource_attributes.items[i];
        tw_attribute_put(&self->attributes, TW_FIELD_RESOURCE_ATTRIBUTES, tw_str_of(pair->key),
                         TW_STRING_VALUE(tw_utf8_repair(&self->arena, tw_str_of(pair->value))));
    }
    self->states = TW_NEW(&self->arena, parcel_state, count);
    for (size_t i = 0; i < count; i++) {
        parcels[i].error.kind = TW_OK;
        self->states[i].bundle =
            tw_schema_repair_text(&self->arena, tw_schema_of(TW_SIGNAL_SPANS), parcels[i].bundle);
    }
    if (count) push(self, (portion){.count = count});
    if (!send_next(self)) tw_http_after(http, 0, finish, self);
}
