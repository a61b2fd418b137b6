#include "net/bridge/jetstream.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "core/base/buf.h"
#include "core/base/clock.h"

enum {
    NAME_IN_USE = 10058,
    WRONG_LAST_SEQUENCE = 10071,
    WRONG_LAST_SEQUENCE_IN_FLIGHT = 10164,
    NS_PER_MS = 1000000,
    DUPLICATE_WINDOW_MS = 120000,
    FRAMING_BYTES = 256,
    MAX_PARTS = 1 << 20,
};

const cJSON *tw_js_call(tw_link *link, const char *verb, const char *target, const char *request)
{
    tw_ticket ticket = tw_link_ask(link, TW_TEXT_ON(link, "$JS.API.%s.%s", verb, target),
                                   (tw_pairs){0}, tw_str_of(request));
    return tw_json_parse(&link->arena, tw_nats_body(tw_link_reply(link, ticket)), NULL);
}

static int64_t error_code(const cJSON *answer)
{
    int64_t code = 0;
    tw_json_int(tw_json_get(tw_json_get(answer, "error"), "err_code"), &code);
    return code;
}

static tw_str error_text(tw_link *link, const cJSON *answer)
{
    return tw_json_text(&link->arena, tw_json_get(tw_json_get(answer, "error"), "description"));
}

static void insist(tw_link *link, const cJSON *answer, const char *what, const char *name)
{
    if (!answer || tw_json_get(answer, "error"))
        tw_link_fail(link, TW_MISCONFIGURED, "cannot set up %s %s: %.*s", what, name,
                     TW_FMT(error_text(link, answer)));
}

static int64_t nanoseconds(int64_t ms)
{
    return TW_MIN(ms, INT64_MAX / NS_PER_MS) * NS_PER_MS;
}

void tw_js_ensure_stream(tw_link *link, const tw_js_stream *stream, int64_t replicas)
{
    tw_arena *arena = &link->arena;
    cJSON *config = tw_json_add_object(arena, NULL, NULL);
    tw_json_add_text(arena, config, "name", tw_str_of(stream->name));
    cJSON *subjects = tw_json_add_array(arena, config, "subjects");
    for (size_t i = 0; i < TW_COUNT(stream->subjects) && stream->subjects[i]; i++)
        tw_json_add_text(arena, subjects, NULL, tw_str_of(stream->subjects[i]));
    tw_json_add_text(arena, config, "storage", TW_STR("file"));
    tw_json_add_text(arena, config, "retention",
                     tw_str_of(stream->is_work_queue ? "workqueue" : "limits"));
    tw_json_add_text(arena, config, "discard",
                     tw_str_of(stream->keeps_latest && !stream->is_bucket ? "old" : "new"));
    tw_json_add_int(arena, config, "max_msgs", stream->max_messages ? stream->max_messages : -1);
    tw_json_add_int(arena, config, "max_msgs_per_subject", stream->keeps_latest ? 1 : -1);
    tw_json_add_int(arena, config, "max_age", nanoseconds(stream->max_age_ms));
    int64_t window_ms = stream->max_age_ms ? stream->max_age_ms : DUPLICATE_WINDOW_MS;
    tw_json_add_int(arena, config, "duplicate_window",
                    nanoseconds(TW_MIN(window_ms, DUPLICATE_WINDOW_MS)));
    tw_json_add_int(arena, config, "num_replicas", replicas);
    tw_json_add_bool(arena, config, "allow_direct", true);
    tw_json_add_bool(arena, config, "allow_rollup_hdrs", stream->is_bucket);
    const char *request = tw_json_print(arena, config).ptr;
    const cJSON *answer = tw_js_call(link, "STREAM.CREATE", stream->name, request);
    if (error_code(answer) == NAME_IN_USE)
        answer = tw_js_call(link, "STREAM.UPDATE", stream->name, request);
    insist(link, answer, "stream", stream->name);
}

void tw_js_ensure_consumer(tw_link *link, const char *stream, const char *durable,
                           const char *subject, int64_t ack_wait_ms)
{
    const char *request =
        TW_TEXT_ON(link,
                   "{\"stream_name\":\"%s\",\"config\":{\"durable_name\":\"%s\","
                   "\"filter_subject\":\"%s\",\"deliver_policy\":\"all\",\"ack_policy\":"
                   "\"explicit\",\"ack_wait\":%" PRId64 ",\"max_deliver\":-1,"
                   "\"max_ack_pending\":-1}}",
                   stream, durable, subject, nanoseconds(ack_wait_ms));
    insist(link,
           tw_js_call(link, "CONSUMER.DURABLE.CREATE", TW_TEXT_ON(link, "%s.%s", stream, durable),
                      request),
           "consumer", durable);
}

tw_pair tw_js_content_id(tw_link *link, const char *name, tw_str body)
{
    uint64_t seed = tw_str_hash(tw_str_of(name), 0), id[] = {seed, tw_str_hash(body, seed)};
    return (tw_pair){"Nats-Msg-Id", tw_str_hex(&link->arena, id, sizeof id).ptr};
}

/* 0 unless the answer is a confirmation. */
static uint64_t confirmed_sequence(tw_str answer)
{
    const char *at = tw_str_find(answer, TW_STR("\"seq\":"));
    return at && !tw_str_find(answer, TW_STR("\"error\":")) ? strtoull(at + 6, NULL, 10) : 0;
}

uint64_t tw_js_confirmed(tw_link *link, tw_ticket ticket, tw_js_refusal expected)
{
    tw_str body = tw_nats_body(tw_link_reply(link, ticket));
    uint64_t sequence = confirmed_sequence(body);
    if (sequence || !tw_link_ok(link)) return sequence;
    const cJSON *answer = tw_json_parse(&link->arena, body, NULL);
    int64_t code = error_code(answer);
    tw_str text = error_text(link, answer);
    tw_js_refusal refusal = code == WRONG_LAST_SEQUENCE || code == WRONG_LAST_SEQUENCE_IN_FLIGHT
                                ? TW_JS_CHANGED
                            : tw_str_find(text, TW_STR("maximum messages")) ? TW_JS_FULL
                                                                            : TW_JS_NO_REFUSAL;
    if (!refusal || refusal != expected)
        tw_link_fail(link, TW_UNAVAILABLE, "JetStream did not store a message: %.*s", TW_FMT(text));
    return 0;
}

/* The parts are confirmed first, and then an empty message that names them takes the body's
 * place. */
static tw_ticket publish_in_parts(tw_link *link, const char *subject, tw_pairs headers, tw_str body,
                                  const tw_js_parts *parts)
{
    uint64_t random[2];
    tw_random_bytes(random, sizeof random);
    const char *name =
        TW_TEXT_ON(link, "%s.%s", parts->subject, tw_str_hex(&link->arena, random, 16).ptr);
    size_t count = 0, room = link->max_payload - TW_MIN(FRAMING_BYTES, link->max_payload / 2);
    for (; body.len && tw_link_ok(link); body = tw_str_skip(body, room))
        tw_js_confirmed(link,
                        tw_link_ask(link, TW_TEXT_ON(link, "%s.%zu", name, count++), (tw_pairs){0},
                                    tw_str_head(body, room)),
                        TW_JS_NO_REFUSAL);
    tw_pair *all = TW_NEW(&link->arena, tw_pair, headers.count + 1);
    all[0] = (tw_pair){TW_HEADER_PARTS, TW_TEXT_ON(link, "%zu %s", count, name)};
    for (size_t i = 0; i < headers.count; i++) all[i + 1] = headers.items[i];
    tw_ticket ticket = tw_link_ask(link, subject, (tw_pairs){all, headers.count + 1}, (tw_str){0});
    tw_str answer = tw_nats_body(tw_link_reply(link, ticket));
    if (tw_str_find(answer, TW_STR("maximum messages"))
        || (confirmed_sequence(answer) && tw_str_find(answer, TW_STR("\"duplicate\""))))
        tw_js_remove_parts(link, parts->stream, all[0].value);
    return ticket;
}

tw_ticket tw_js_publish(tw_link *link, const char *subject, tw_pairs headers, tw_str body,
                        const tw_js_parts *parts)
{
    size_t bytes = body.len + FRAMING_BYTES;
    for (size_t i = 0; i < headers.count; i++)
        bytes += strlen(headers.items[i].key) + strlen(headers.items[i].value) + 4;
    return parts && bytes > link->max_payload
               ? publish_in_parts(link, subject, headers, body, parts)
               : tw_link_ask(link, subject, headers, body);
}

/* Another producer may have written the header, and its subject goes into requests. */
static const char *read_parts(const char *header, uint64_t *count)
{
    tw_str name = tw_str_of(header);
    return tw_str_to_u64(tw_str_split(&name, TW_STR(" ")), count) && *count <= MAX_PARTS
                   && name.len > 32 && name.len < 512 && !strpbrk(name.ptr, " \t\"\\*>")
               ? name.ptr
               : NULL;
}

bool tw_js_body(tw_link *link, natsMsg *message, const char *parts_stream, tw_str *body)
{
    *body = tw_nats_body(message);
    const char *header = body->len ? NULL : tw_nats_header(message, TW_HEADER_PARTS);
    if (!header) return true;
    uint64_t count;
    const char *name = read_parts(header, &count);
    bool found = name;
    tw_buf whole = {0};
    for (uint64_t i = 0; found && i < count; i++) {
        const char *subject = TW_TEXT_ON(link, "%s.%" PRIu64, name, i);
        natsMsg *part = tw_js_got(link, tw_js_get_last(link, parts_stream, subject)).message;
        tw_buf_add(&whole, tw_nats_body(part));
        found = part;
    }
    *body = tw_buf_finish(&whole, &link->arena);
    return found;
}

void tw_js_remove_parts(tw_link *link, const char *parts_stream, const char *parts)
{
    uint64_t count;
    const char *name = read_parts(parts, &count);
    if (name)
        tw_js_call(link, "STREAM.PURGE", parts_stream,
                   TW_TEXT_ON(link, "{\"filter\":\"%s.*\"}", name));
}

tw_ticket tw_js_get_last(tw_link *link, const char *stream, const char *subject)
{
    return tw_link_ask(link, TW_TEXT_ON(link, "$JS.API.DIRECT.GET.%s.%s", stream, subject),
                       (tw_pairs){0}, (tw_str){0});
}

tw_ticket tw_js_get_next(tw_link *link, const char *stream, const char *subject, uint64_t from)
{
    return tw_link_ask(link, TW_TEXT_ON(link, "$JS.API.DIRECT.GET.%s", stream), (tw_pairs){0},
                       tw_str_format(&link->arena, "{\"seq\":%" PRIu64 ",\"next_by_subj\":\"%s\"}",
                                     from, subject));
}

tw_js_stored tw_js_got(tw_link *link, tw_ticket ticket)
{
    tw_js_stored stored = {.message = tw_link_reply(link, ticket)};
    if (tw_str_to_u64(tw_str_of(tw_nats_header(stored.message, "Nats-Sequence")), &stored.sequence))
        return stored;
    tw_str status = tw_str_of(tw_nats_header(stored.message, "Status"));
    if (!tw_str_is(status, "404"))
        tw_link_fail(link, TW_UNAVAILABLE, "JetStream answered %.*s to a read", TW_FMT(status));
    return (tw_js_stored){0};
}

/* Old servers put a space where RFC 3339 has its T. Both are in UTC. */
int64_t tw_js_stored_at_ms(natsMsg *message)
{
    const char *text = tw_nats_header(message, "Nats-Time-Stamp");
    struct tm parts = {0};
    if (text) text = strptime(text, "%Y-%m-%d", &parts);
    if (text && *text) text = strptime(text + 1, "%H:%M:%S", &parts);
    if (!text) return 0;
    return timegm(&parts) * 1000 + (*text == '.' ? (int64_t)(strtod(text, NULL) * 1e3) : 0);
}

/* $JS.ACK.[<domain>.<account>.]<stream>.<consumer>.<deliveries>.<sequence>.<delivery>.<time>... */
tw_js_origin tw_js_origin_of(tw_arena *arena, const char *ack_subject)
{
    tw_str tokens[12] = {0};
    size_t count = 0;
    for (tw_str rest = tw_str_of(ack_subject); rest.len && count < TW_COUNT(tokens);)
        tokens[count++] = tw_str_split(&rest, TW_STR("."));
    const tw_str *from = tokens + (count > 9 ? 4 : 2);
    tw_js_origin origin = {.stream = tw_str_copy(arena, from[0]).ptr};
    tw_str_to_u64(from[2], &origin.deliveries);
    tw_str_to_u64(from[3], &origin.sequence);
    tw_str_to_i64(from[5], &origin.at_ms);
    origin.at_ms /= NS_PER_MS;
    return origin;
}

void tw_js_nak(tw_link *link, const char *ack_subject, int64_t delay_ms)
{
    tw_link_tell(link, ack_subject,
                 delay_ms > 0
                     ? TW_TEXT_ON(link, "-NAK {\"delay\":%" PRId64 "}", nanoseconds(delay_ms))
                     : "-NAK");
}
