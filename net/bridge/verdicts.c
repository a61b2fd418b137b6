#include "net/bridge/verdicts.h"

#include <inttypes.h>

/* The value is a protobuf message. */
enum { FIELD_VERDICT = 1, FIELD_LOOKED, FIELD_CLAIMED_UNTIL, FIELD_SPAN_TO_MARK, FIELD_DECISION };

const char *tw_subject_in(tw_link *link, const tw_js_stream *stream, tw_str last)
{
    size_t start = strlen(stream->subjects[0]) - 1;
    char *subject = tw_arena_bytes(&link->arena, start + last.len + 1);
    *(char *)mempcpy(mempcpy(subject, stream->subjects[0], start), last.ptr, last.len) = 0;
    return subject;
}

const char *tw_trace_subject(tw_link *link, const tw_js_stream *stream, tw_trace_id id)
{
    return tw_subject_in(link, stream, tw_str_hex(&link->arena, &id, sizeof id));
}

tw_ticket tw_shared_get(tw_worker *worker, tw_trace_id id)
{
    const tw_js_stream *bucket = &worker->bridge->verdicts;
    return tw_js_get_last(&worker->link, bucket->name, tw_trace_subject(&worker->link, bucket, id));
}

tw_shared_verdict tw_shared_got(tw_worker *worker, tw_ticket ticket, tw_trace_id id)
{
    tw_js_stored stored = tw_js_got(&worker->link, ticket);
    tw_str value = tw_nats_body(stored.message), bytes = tw_wire_find(value, FIELD_VERDICT).bytes;
    tw_shared_verdict shared = {
        .looked = tw_wire_find(value, FIELD_LOOKED).value,
        .claimed_until_ms = (int64_t)tw_wire_find(value, FIELD_CLAIMED_UNTIL).value,
        .first_part = {tw_wire_find(value, FIELD_DECISION).bytes,
                       .span_to_mark = tw_wire_find(value, FIELD_SPAN_TO_MARK).value},
        .revision = stored.sequence};
    if (bytes.len == sizeof shared.verdict) memcpy(&shared.verdict, bytes.ptr, bytes.len);
    shared.verdict.id = id;
    shared.verdict.notes[TW_NOTE_FLAGS] |= TW_IS_SHARED;
    return shared;
}

tw_ticket tw_shared_put(tw_worker *worker, const tw_shared_verdict *shared)
{
    tw_link *link = &worker->link;
    tw_buf value = {0};
    tw_wire_put_bytes(&value, FIELD_VERDICT,
                      (tw_str){(const char *)&shared->verdict, sizeof shared->verdict});
    tw_wire_put_number(&value, FIELD_LOOKED, TW_WIRE_VARINT, shared->looked);
    tw_wire_put_number(&value, FIELD_CLAIMED_UNTIL, TW_WIRE_VARINT,
                       (uint64_t)shared->claimed_until_ms);
    tw_wire_put_number(&value, FIELD_SPAN_TO_MARK, TW_WIRE_VARINT, shared->first_part.span_to_mark);
    /* Without it, a late root is marked with the rule alone. */
    if (shared->first_part.decision_json.len < link->max_payload / 2)
        tw_wire_put_bytes(&value, FIELD_DECISION, shared->first_part.decision_json);
    tw_pair expected = {"Nats-Expected-Last-Subject-Sequence",
                        TW_TEXT_ON(link, "%" PRIu64, shared->revision)};
    tw_ticket ticket =
        tw_link_ask(link, tw_trace_subject(link, &worker->bridge->verdicts, shared->verdict.id),
                    (tw_pairs){&expected, 1}, tw_buf_str(&value));
    tw_buf_fini(&value);
    return ticket;
}

static bool beats(const tw_verdict *offered, const tw_verdict *held)
{
    bool keeps = offered->kind == TW_VERDICT_KEEP;
    if (keeps != (held->kind == TW_VERDICT_KEEP)) return keeps;
    return offered->covers != held->covers ? offered->covers > held->covers
                                           : offered->kind >= held->kind;
}

tw_shared_verdict tw_shared_merge(tw_shared_verdict held, const tw_verdict *offered,
                                  const tw_kept_summary *first_part)
{
    held.looked = TW_MAX(held.looked, offered->covers);
    held.claimed_until_ms = 0;
    if (!beats(offered, &held.verdict)) return held;
    if (held.verdict.kind != TW_VERDICT_KEEP && first_part) held.first_part = *first_part;
    held.verdict = *offered;
    return held;
}

/* Each new span replaces the marker, so a trace that is never quiet would never be looked at. The
 * subject therefore ends in the number of the current period of max_wait. */
tw_ticket tw_marker_publish(tw_worker *worker, tw_trace_id id, uint64_t sequence)
{
    tw_link *link = &worker->link;
    int64_t period = tw_server_ms(worker->bridge) / worker->pipeline->options->timing.max_wait_ms;
    return tw_link_ask(link,
                       TW_TEXT_ON(link, "%s.%" PRId64,
                                  tw_trace_subject(link, &worker->bridge->pending, id), period),
                       (tw_pairs){0}, tw_str_format(&link->arena, "%" PRIu64, sequence));
}

bool tw_marker_read(const tw_bridge *bridge, natsMsg *marker, tw_trace_id *id, uint64_t *sequence)
{
    tw_str rest =
        tw_str_skip(tw_str_of(natsMsg_GetSubject(marker)), strlen(bridge->pending.subjects[0]) - 1);
    if (!tw_str_to_u64(tw_nats_body(marker), sequence)) *sequence = 0;
    return tw_str_unhex(tw_str_split(&rest, TW_STR(".")), id, sizeof *id);
}
