#include "net/routes.h"

#include "core/base/metrics.h"
#include "core/base/utf8.h"
#include "core/trace/run.h"
#include "net/reply.h"

#define JSON_TYPE "application/json"
#define PROTOBUF_TYPE "application/x-protobuf"

typedef enum { TAKES_NOTHING, TAKES_RUN, TAKES_SPANS, TAKES_LOGS } body_kind;

struct tw_route {
    tw_service service;
    body_kind takes;
    const char *method, *path;
    tw_task_fn *handle; /* is given the exchange, and sees to tw_inbound_complete */
};

static void reply_json(tw_exchange *self, tw_arena *arena, const cJSON *object)
{
    tw_buf_add(&self->reply, tw_json_print(arena, object));
    tw_buf_byte(&self->reply, '\n');
}

/* Either member may be left out. */
static void reply_fields(tw_exchange *self, const char *key, tw_str text, const char *error)
{
    tw_arena arena = {0};
    cJSON *object = tw_json_add_object(&arena, NULL, NULL);
    if (key) tw_json_add_text(&arena, object, key, text);
    if (error) tw_json_add_text(&arena, object, "error", tw_str_of(error));
    reply_json(self, &arena, object);
    tw_arena_fini(&arena);
}

static void on_queued(void *exchange, const tw_outcome *outcome)
{
    tw_exchange *self = exchange;
    if (!outcome->error.kind) {
        self->status = 202;
        reply_fields(self, "trace_id", outcome->trace_id, NULL);
    }
    tw_inbound_complete(self, outcome);
}

static void on_scored(void *exchange, const tw_outcome *outcome)
{
    if (!outcome->error.kind) {
        tw_arena arena = {0};
        cJSON *object = tw_json_add_object(&arena, NULL, NULL);
        tw_decision_add_json(&arena, object, outcome->decision, false);
        reply_json(exchange, &arena, object);
        tw_arena_fini(&arena);
    }
    tw_inbound_complete(exchange, outcome);
}

static void on_checked(void *exchange, const tw_outcome *outcome)
{
    tw_exchange *self = exchange;
    if (outcome->error.kind) {
        self->status = 503;
        reply_fields(self, "status", TW_STR("unavailable"), outcome->error.message);
    } else {
        reply_fields(self, "status", TW_STR("ready"), NULL);
    }
    tw_inbound_complete(self, outcome);
}

/* On failure it completes the request. */
static bool expand_run(tw_exchange *self)
{
    tw_otlp_body *content = &self->request.content;
    tw_outcome refusal = {0};
    if (content->encoding == TW_ENCODING_NONE) return true;
    bool ok = tw_decompress(&self->expanded, content->encoding, content->bytes,
                            TW_RUN_MAX_JSON_BYTES, &refusal.error)
              || tw_wrap(&refusal.error, "request body");
    content->bytes = tw_buf_str(&self->expanded);
    if (!ok) tw_inbound_complete(self, &refusal);
    return ok;
}

static void queue_run(void *exchange)
{
    const tw_inbound *request = exchange;
    if (expand_run(exchange))
        tw_pipeline_ingest_run(request->net->pipeline, request->content.bytes, on_queued, exchange);
}

static void score_run(void *exchange)
{
    const tw_inbound *request = exchange;
    if (expand_run(exchange))
        tw_pipeline_score_run(request->net->pipeline, request->content.bytes, on_scored, exchange);
}

static void score_spans(void *exchange)
{
    const tw_inbound *request = exchange;
    tw_pipeline_score_otlp(request->net->pipeline, &request->content, on_scored, exchange);
}

static void check_health(void *exchange)
{
    reply_fields(exchange, "status", TW_STR("ok"), NULL);
    tw_inbound_complete(exchange, &(tw_outcome){0});
}

static void check_ready(void *exchange)
{
    const tw_inbound *request = exchange;
    tw_pipeline_check_ready(request->net->pipeline, on_checked, exchange);
}

static void print_metrics(void *exchange)
{
    tw_exchange *self = exchange;
    tw_pipeline_update_metrics(self->request.net->pipeline);
    tw_metrics_print(&self->reply);
    self->content_type = "text/plain; version=0.0.4; charset=utf-8";
    tw_inbound_complete(self, &(tw_outcome){0});
}

static const tw_route routes[] = {
    {TW_SERVICE_OTLP, TAKES_SPANS, "POST", "/v1/traces", tw_inbound_ingest_otlp},
    {TW_SERVICE_OTLP, TAKES_LOGS, "POST", "/v1/logs", tw_inbound_ingest_otlp},
    {TW_SERVICE_API, TAKES_RUN, "POST", "/v1/traces", queue_run},
    {TW_SERVICE_API, TAKES_RUN, "POST", "/v1/traces:score", score_run},
    {TW_SERVICE_API, TAKES_SPANS, "POST", "/v1/otlp/traces:score", score_spans},
    {TW_SERVICE_API, TAKES_NOTHING, "GET", "/healthz", check_health},
    {TW_SERVICE_API, TAKES_NOTHING, "GET", "/readyz", check_ready},
    {TW_SERVICE_API, TAKES_NOTHING, "GET", "/metrics", print_metrics},
};

static bool takes_method(const tw_route *route, const char *method)
{
    return strcmp(route->method, strcmp(method, "HEAD") == 0 ? "GET" : method) == 0;
}

/* Prefers the row with the request's method. */
static const tw_route *find_route(tw_service service, const tw_request_head *head)
{
    const tw_route *found = NULL;
    for (const tw_route *route = routes; route < routes + TW_COUNT(routes); route++)
        if (route->service == service && strcmp(route->path, head->path) == 0
            && (!found || takes_method(route, head->method)))
            found = route;
    return found;
}

static void refuse_path(tw_exchange *self, const char *path)
{
    tw_buf served = {0};
    for (const tw_route *route = routes; route < routes + TW_COUNT(routes); route++)
        if (route->service == self->service)
            tw_buf_format(&served, "%s%s", served.len ? ", " : "", route->path);
    self->status = 404;
    tw_error_set(&self->request.error, TW_UNSUPPORTED, "no such path: %.*s; this port serves %.*s",
                 TW_FMT(tw_utf8_clip(tw_str_of(path), 80)), TW_FMT(tw_buf_str(&served)));
    tw_buf_fini(&served);
}

static bool has_type(const tw_request_head *head, const char *type)
{
    tw_str rest = tw_str_of(head->content_type);
    return tw_str_eq_nocase(tw_str_trim(tw_str_split(&rest, TW_STR(";"))), tw_str_of(type));
}

static bool check_content_type(tw_exchange *self, const tw_request_head *head)
{
    tw_error *err = &self->request.error;
    bool is_protobuf = has_type(head, PROTOBUF_TYPE);
    if (self->route->takes == TAKES_RUN)
        return !is_protobuf
               || tw_fail(err, TW_UNSUPPORTED,
                          "this is the JSON API; send OTLP to the port of otlp.http_addr");
    /* What curl sends when it is not told. */
    bool is_unstated = has_type(head, "") || has_type(head, "application/x-www-form-urlencoded");
    return is_protobuf || has_type(head, JSON_TYPE)
           || (is_unstated && self->service == TW_SERVICE_API)
           || tw_fail(err, TW_UNSUPPORTED, "Content-Type must be " PROTOBUF_TYPE " or " JSON_TYPE);
}

void tw_exchange_route(tw_exchange *exchange, const tw_request_head *head)
{
    tw_inbound *request = &exchange->request;
    const tw_route *route = exchange->route = find_route(exchange->service, head);
    request->content.is_json = !has_type(head, PROTOBUF_TYPE);
    if (head->has_foreign_origin) {
        exchange->status = 403;
        tw_error_set(&request->error, TW_REJECTED, "requests from another Origin are refused");
    } else if (!route) {
        refuse_path(exchange, head->path);
    } else if (!takes_method(route, head->method)) {
        exchange->status = 405;
        exchange->header = (tw_pair){"Allow", route->method};
        tw_error_set(&request->error, TW_UNSUPPORTED, "%s takes only %s", route->path,
                     route->method);
    } else if (route->takes != TAKES_NOTHING && check_content_type(exchange, head)
               && tw_encoding_parse(tw_str_of(head->content_encoding), &request->content.encoding,
                                    &request->error)) {
        request->content.signal = route->takes == TAKES_LOGS ? TW_SIGNAL_LOGS : TW_SIGNAL_SPANS;
        request->most_bytes =
            route->takes == TAKES_RUN ? TW_RUN_MAX_JSON_BYTES : TW_OTLP_MAX_BODY_BYTES;
    }
}

void tw_exchange_dispatch(tw_exchange *exchange)
{
    tw_inbound_dispatch(&exchange->request, exchange->route->handle);
}

static void reply_otlp(tw_exchange *self)
{
    const tw_inbound *request = &self->request;
    bool as_json = request->content.is_json;
    tw_grpc_code code = self->status == 403 ? TW_GRPC_PERMISSION_DENIED
                                            : tw_status_codes_of(request->error.kind).grpc;
    if (!as_json) self->content_type = PROTOBUF_TYPE;
    if (request->error.kind)
        tw_reply_status(&self->reply, as_json, code, request->error.message);
    else
        tw_reply_export(&self->reply, as_json, request->rejected_spans);
}

void tw_exchange_finish_reply(tw_exchange *exchange)
{
    const tw_error *err = &exchange->request.error;
    bool is_otlp = exchange->service == TW_SERVICE_OTLP;
    if (!exchange->status) exchange->status = tw_status_codes_of(err->kind).http;
    if (!exchange->content_type) exchange->content_type = JSON_TYPE;
    if (is_otlp)
        reply_otlp(exchange);
    else if (err->kind && !exchange->reply.len)
        reply_fields(exchange, NULL, (tw_str){0}, err->message);
    if (err->kind && exchange->route && exchange->route->takes != TAKES_NOTHING)
        tw_inbound_log_refusal(&exchange->request, is_otlp ? "otlp" : "server",
                               exchange->route->path);
}

void tw_exchange_fini(tw_exchange *exchange)
{
    tw_inbound_fini(&exchange->request);
    tw_buf_fini(&exchange->expanded);
    tw_buf_fini(&exchange->reply);
}

const char *tw_exchange_path(const tw_exchange *exchange)
{
    return exchange->route ? exchange->route->path : NULL;
}
