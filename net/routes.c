#include "net/routes.h"

#include "core/base/metrics.h"
#include "core/trace/run.h"
#include "net/exchange.h"
#include "net/page.h"
#include "net/passthrough.h"
#include "net/reply.h"

#define MAX_OPERATION_BYTES (16 * TW_MIB)

static void on_queued(void *exchange, const tw_outcome *outcome)
{
    tw_exchange *self = exchange;
    if (!outcome->error.kind) {
        self->status = 202;
        tw_exchange_reply_fields(self, "trace_id", outcome->trace_id, NULL);
    }
    tw_inbound_complete(self, outcome);
}

static void on_scored(void *exchange, const tw_outcome *outcome)
{
    if (!outcome->error.kind) {
        tw_arena arena = {0};
        cJSON *object = tw_json_add_object(&arena, NULL, NULL);
        tw_decision_add_json(&arena, object, outcome->decision, false);
        tw_exchange_reply_json(exchange, &arena, object);
        tw_arena_fini(&arena);
    }
    tw_inbound_complete(exchange, outcome);
}

static void on_checked(void *exchange, const tw_outcome *outcome)
{
    tw_exchange *self = exchange;
    if (outcome->error.kind) {
        self->status = 503;
        tw_exchange_reply_fields(self, "status", TW_STR("unavailable"), outcome->error.message);
    } else {
        tw_exchange_reply_fields(self, "status", TW_STR("ready"), NULL);
    }
    tw_inbound_complete(self, outcome);
}

/* On failure it completes the request. */
static bool expand_body(tw_exchange *self)
{
    return tw_inbound_expand(&self->request, tw_route_most_bytes(&self->route));
}

static void queue_run(void *exchange)
{
    const tw_inbound *request = exchange;
    if (expand_body(exchange))
        tw_pipeline_ingest_run(request->net->pipeline, request->content.bytes, on_queued, exchange);
}

static void score_run(void *exchange)
{
    const tw_inbound *request = exchange;
    if (expand_body(exchange))
        tw_pipeline_score_run(request->net->pipeline, request->content.bytes, on_scored, exchange);
}

static void score_spans(void *exchange)
{
    const tw_inbound *request = exchange;
    if (expand_body(exchange))
        tw_pipeline_score_otlp(request->net->pipeline, &request->content, on_scored, exchange);
}

static void check_health(void *exchange)
{
    tw_exchange_reply_fields(exchange, "status", TW_STR("ok"), NULL);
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

static void serve_file(void *exchange)
{
    tw_exchange *self = exchange;
    tw_outcome outcome = {0};
    tw_str contents;
    if (tw_page_find(self->path, &self->content_type, &contents)) {
        tw_buf_add(&self->reply, contents);
    } else {
        tw_error_set(&outcome.error, TW_NOT_FOUND, "the review page has no such file");
    }
    tw_inbound_complete(self, &outcome);
}

static void list_listeners(void *exchange)
{
    const tw_net_options *options = &((tw_inbound *)exchange)->net->options;
    tw_arena arena = {0};
    cJSON *object = tw_json_add_object(&arena, NULL, NULL);
    tw_json_add_text(&arena, object, "api", tw_str_of(options->api_addr));
    tw_json_add_text(&arena, object, "otlp_http", tw_str_of(options->otlp_http_addr));
    tw_json_add_text(&arena, object, "otlp_grpc", tw_str_of(options->otlp_grpc_addr));
    tw_json_add_text(&arena, object, "ingest_token_env", tw_str_of(options->ingest_token_env));
    tw_exchange_reply_json(exchange, &arena, object);
    tw_arena_fini(&arena);
    tw_inbound_complete(exchange, &(tw_outcome){0});
}

static unsigned operation_status(tw_error_kind kind)
{
    return kind == TW_INTERNAL || kind == TW_CORRUPT ? 500 : tw_status_codes_of(kind).http;
}

static void call_operation(void *exchange)
{
    tw_exchange *self = exchange;
    if (!expand_body(self)) return;
    tw_arena arena = {0};
    tw_outcome outcome = {0};
    tw_admin_request asked = {self->route.method, self->path, self->query,
                              self->request.content.bytes};
    tw_admin_reply reply;
    if (tw_admin_call(self->request.net->admin, &arena, &asked, &reply, &outcome.error)) {
        self->content_type = reply.content_type;
        tw_buf_add(&self->reply, reply.body);
    }
    self->status = operation_status(outcome.error.kind);
    tw_arena_fini(&arena);
    tw_inbound_complete(self, &outcome);
}

const tw_route tw_routes[] = {
    {TW_SERVICE_OTLP, TW_TAKES_SPANS, "POST", "/v1/traces", tw_inbound_ingest_otlp},
    {TW_SERVICE_OTLP, TW_TAKES_LOGS, "POST", "/v1/logs", tw_inbound_ingest_otlp},
    {TW_SERVICE_OTLP, TW_TAKES_SPANS, "POST", "/v1/metrics", tw_inbound_pass_metrics},
    {TW_SERVICE_PROMETHEUS, TW_TAKES_NOTHING, "GET", "/metrics", print_metrics},
    {TW_SERVICE_API, TW_TAKES_RUN, "POST", "/v1/traces", queue_run},
    {TW_SERVICE_API, TW_TAKES_RUN, "POST", "/v1/traces:score", score_run},
    {TW_SERVICE_API, TW_TAKES_SPANS, "POST", "/v1/otlp/traces:score", score_spans},
    {TW_SERVICE_API, TW_TAKES_NOTHING, "GET", "/healthz", check_health},
    {TW_SERVICE_API, TW_TAKES_NOTHING, "GET", "/readyz", check_ready},
    {TW_SERVICE_API, TW_TAKES_NOTHING, "GET", "/metrics", print_metrics},
    {TW_SERVICE_API, TW_TAKES_NOTHING, "GET", "/", serve_file},
    {TW_SERVICE_API, TW_TAKES_NOTHING, "GET", "/docs", serve_file},
    {TW_SERVICE_API, TW_TAKES_NOTHING, "GET", "/openapi.yaml", serve_file},
    {TW_SERVICE_API, TW_TAKES_NOTHING, "GET", "/page/{file}", serve_file},
    {TW_SERVICE_API, TW_TAKES_OPERATION, "GET", "/v1/listeners", list_listeners},
    {0},
};

static bool has_path(const tw_route *route, const char *path)
{
    size_t fixed = strcspn(route->path, "{");
    return strncmp(route->path, path, fixed) == 0 && (route->path[fixed] || !path[fixed]);
}

tw_route tw_route_find(tw_service service, const char *method, const char *path)
{
    tw_route found = {0};
    for (const tw_route *route = tw_routes; route->method; route++)
        if (route->service == service && has_path(route, path)
            && (!found.path || strcmp(route->method, method) == 0))
            found = *route;
    if (found.path || service != TW_SERVICE_API) return found;
    const tw_admin_operation *operation = tw_admin_find(method, path);
    if (!operation) operation = tw_admin_find(NULL, path);
    if (!operation) return found;
    return (tw_route){service, TW_TAKES_OPERATION, operation->method, operation->path,
                      call_operation};
}

bool tw_route_is_ingest(const tw_route *route)
{
    return route->takes != TW_TAKES_NOTHING && route->takes != TW_TAKES_OPERATION;
}

size_t tw_route_most_bytes(const tw_route *route)
{
    if (route->takes == TW_TAKES_OPERATION) return MAX_OPERATION_BYTES;
    return route->takes == TW_TAKES_RUN ? TW_RUN_MAX_JSON_BYTES : TW_OTLP_MAX_BODY_BYTES;
}
