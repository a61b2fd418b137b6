#include "export/telemetry/peer.h"

#include <stdio.h>
#include <unistd.h>

#include "core/trace/span.h"
#include "export/reply.h"

tw_http_request tw_peer_request(const tw_otlp_peer *peer, tw_str body)
{
    return (tw_http_request){
        peer->endpoint, peer->headers,           "application/x-protobuf",      body,
        peer->ca_file,  TW_TELEMETRY_TIMEOUT_MS, .max_reply_bytes = 64 * TW_KIB};
}

bool tw_peer_reply_ok(const tw_http_reply *reply, const char *signal, tw_error *err)
{
    char name[32];
    snprintf(name, sizeof name, "the %s endpoint", signal);
    if (reply->status / 100 == 3 || reply->status == 404 || reply->status == 405)
        return tw_fail(err, TW_MISCONFIGURED,
                       "%s answered %ld: it must be the whole URL, usually ending in /v1/%s", name,
                       reply->status, signal);
    return tw_otlp_reply_ok(reply, name, err);
}

static void put_text(tw_buf *out, tw_pair pair)
{
    tw_attribute_put(out, 1, tw_str_of(pair.key), TW_STRING_VALUE(tw_str_of(pair.value)));
}

static bool has_key(tw_pairs pairs, const char *key)
{
    for (size_t i = 0; i < pairs.count; i++)
        if (strcmp(pairs.items[i].key, key) == 0) return true;
    return false;
}

/* Without an instance id, a back end would take the counters of two replicas for one. */
static void put_resource(tw_buf *out, tw_pairs configured)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    const tw_pair defaults[] = {{"service.name", "tailwise"},
                                {"service.version", TW_VERSION},
                                {"service.instance.id", host}};
    size_t resource = tw_wire_open(out, 1);
    for (size_t i = 0; i < TW_COUNT(defaults); i++)
        if (!has_key(configured, defaults[i].key)) put_text(out, defaults[i]);
    for (size_t i = 0; i < configured.count; i++) put_text(out, configured.items[i]);
    tw_wire_close(out, resource);
}

void tw_own_export_encode(tw_buf *out, tw_pairs resource_attributes, tw_str items)
{
    size_t of_resource = tw_wire_open(out, 1);
    put_resource(out, resource_attributes);
    size_t of_scope = tw_wire_open(out, 2), scope = tw_wire_open(out, 1);
    tw_wire_put_bytes(out, 1, TW_STR("tailwise"));
    tw_wire_put_bytes(out, 2, TW_STR(TW_VERSION));
    tw_wire_close(out, scope);
    tw_buf_add(out, items);
    tw_wire_close(out, of_scope);
    tw_wire_close(out, of_resource);
}
