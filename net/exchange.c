#include "net/exchange.h"

#include <stdlib.h>

#include "core/base/utf8.h"
#include "net/access.h"
#include "net/passthrough.h"
#include "net/reply.h"

#define JSON_TYPE "application/json"
#define PROTOBUF_TYPE "application/x-protobuf"

void tw_exchange_reply_json(tw_exchange *exchange, tw_arena *arena, const cJSON *object)
{
    tw_buf_add(&exchange->reply, tw_json_print(arena, object));
    tw_buf_byte(&exchange->reply, '\n');
}

void tw_exchange_reply_fields(tw_exchange *exchange, const char *key, tw_str text,
                              const char *error)
{
    tw_arena arena = {0};
    cJSON *object = tw_json_add_object(&arena, NULL, NULL);
    if (key) tw_json_add_text(&arena, object, key, text);
    if (error) tw_json_add_text(&arena, object, "error", tw_str_of(error));
    tw_exchange_reply_json(exchange, &arena, object);
    tw_arena_fini(&arena);
}

static void refuse_path(tw_exchange *self)
{
    tw_buf served = {0};
    for (const tw_route *route = tw_routes; route->method; route++)
        if (route->service == self->service && !strchr(route->path, '{'))
            tw_buf_format(&served, "%s%s", served.len ? ", " : "", route->path);
    tw_error_set(&self->request.error, TW_NOT_FOUND, "no such path: %.*s; this port serves %.*s",
                 TW_FMT(tw_utf8_clip(tw_str_of(self->path), 80)), TW_FMT(tw_buf_str(&served)));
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
    if (self->route.takes == TW_TAKES_RUN)
        return !is_protobuf
               || tw_fail(err, TW_UNSUPPORTED,
                          "this is the JSON API; send OTLP to the port of otlp.http_addr");
    /* What curl sends when it is not told. */
    bool is_unstated = has_type(head, "") || has_type(head, "application/x-www-form-urlencoded");
    return is_protobuf || has_type(head, JSON_TYPE)
           || (is_unstated && self->service == TW_SERVICE_API)
           || tw_fail(err, TW_UNSUPPORTED, "Content-Type must be " PROTOBUF_TYPE " or " JSON_TYPE);
}

static bool check_site(tw_exchange *self, const tw_request_head *head)
{
    /* A browser names the Origin of every POST, so ingest stays open under any name. */
    bool is_rebound = head->has_foreign_host && !tw_route_is_ingest(&self->route);
    if (!head->has_foreign_origin && !is_rebound) return true;
    self->status = 403;
    return tw_fail(
        &self->request.error, TW_REJECTED, "%s",
        head->has_foreign_origin
            ? "requests from another Origin are refused"
            : "this port listens on loopback, so Host must be localhost or an IP address");
}

static bool check_token(tw_exchange *self, const tw_request_head *head)
{
    const tw_net *net = self->request.net;
    bool is_admin = self->route.takes == TW_TAKES_OPERATION;
    if (!is_admin && !(net->options.ingest_token && tw_route_is_ingest(&self->route))) return true;
    const char *token = is_admin ? tw_admin_token(net->admin) : net->options.ingest_token;
    if (tw_bearer_is(tw_str_of(head->authorization), token)) return true;
    self->status = 401;
    self->header = (tw_pair){"WWW-Authenticate", "Bearer"};
    return tw_fail(&self->request.error, TW_REJECTED, "%s",
                   is_admin ? "this needs the header Authorization: Bearer TOKEN, with the admin "
                              "token; `tailwise console` prints a link that holds it"
                            : TW_NEEDS_INGEST_TOKEN);
}

static bool check_route(tw_exchange *self, const char *method)
{
    const tw_route *route = &self->route;
    if (!route->path) {
        refuse_path(self);
        return false;
    }
    if (strcmp(route->method, method) == 0) return true;
    self->status = 405;
    self->header = (tw_pair){"Allow", route->method};
    return tw_fail(&self->request.error, TW_UNSUPPORTED, "%s takes only %s", route->path,
                   route->method);
}

void tw_exchange_route(tw_exchange *exchange, const tw_request_head *head)
{
    tw_inbound *request = &exchange->request;
    const tw_route *route = &exchange->route;
    const char *method = strcmp(head->method, "HEAD") == 0 ? "GET" : head->method;
    exchange->route = tw_route_find(exchange->service, method, exchange->path);
    request->content.is_json = !has_type(head, PROTOBUF_TYPE);
    if (check_site(exchange, head) && check_token(exchange, head) && check_route(exchange, method)
        && route->takes != TW_TAKES_NOTHING
        && (route->takes == TW_TAKES_OPERATION || check_content_type(exchange, head))
        && tw_encoding_parse(tw_str_of(head->content_encoding), &request->content.encoding,
                             &request->error)) {
        request->content.signal = route->takes == TW_TAKES_LOGS ? TW_SIGNAL_LOGS : TW_SIGNAL_SPANS;
        request->most_bytes = tw_route_most_bytes(route);
    }
}

void tw_exchange_dispatch(tw_exchange *exchange)
{
    if (exchange->route.takes == TW_TAKES_OPERATION)
        tw_inbound_dispatch_slow(&exchange->request, exchange->route.handle);
    else
        tw_inbound_dispatch(&exchange->request, exchange->route.handle);
}

static void reply_otlp(tw_exchange *self)
{
    const tw_inbound *request = &self->request;
    bool as_json = request->content.is_json;
    tw_grpc_code code = self->status == 401   ? TW_GRPC_UNAUTHENTICATED
                        : self->status == 403 ? TW_GRPC_PERMISSION_DENIED
                                              : tw_status_codes_of(request->error.kind).grpc;
    if (!as_json) self->content_type = PROTOBUF_TYPE;
    if (request->error.kind)
        tw_reply_status(&self->reply, as_json, code, request->error.message);
    else if (self->route.handle == tw_inbound_pass_metrics)
        tw_reply_metrics(&self->reply, as_json, request);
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
        tw_exchange_reply_fields(exchange, NULL, (tw_str){0}, err->message);
    if (err->kind && tw_route_is_ingest(&exchange->route))
        tw_inbound_log_refusal(&exchange->request, is_otlp ? "otlp" : "server",
                               exchange->route.path);
}

void tw_exchange_fini(tw_exchange *exchange)
{
    tw_inbound_fini(&exchange->request);
    free(exchange->query.items);
    tw_buf_fini(&exchange->reply);
}
