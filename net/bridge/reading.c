#include "net/bridge/reading.h"

/* Past this, only one trace is read on. */
#define ROOMY_BYTES (64 * TW_MIB)

static void ask_next(tw_worker *worker, tw_marked_trace *trace, uint64_t from)
{
    const tw_js_stream *spans = &worker->bridge->spans;
    trace->from = from;
    trace->ticket = tw_js_get_next(&worker->link, spans->name,
                                   tw_trace_subject(&worker->link, spans, trace->marker.id), from);
}

/* Returns where to read on, or 0. The first read only finds out whether anything is new. */
static uint64_t take_reply(tw_link *link, tw_marked_trace *trace, size_t *bytes)
{
    tw_js_stored stored = tw_js_got(link, trace->ticket);
    if (!stored.message) return 0;
    *bytes += tw_nats_body(stored.message).len;
    if (!trace->count && trace->from > 1) return 1;
    TW_PUSH(&link->arena, trace->messages, trace->count)->stored = stored;
    return stored.sequence + 1;
}

size_t tw_marked_traces_read(tw_worker *worker, tw_marked_trace *traces, size_t count)
{
    tw_marked_trace *end = traces + count;
    for (tw_marked_trace *trace = traces; trace < end; trace++)
        trace->ticket = tw_shared_get(worker, trace->marker.id);
    for (tw_marked_trace *trace = traces; trace < end; trace++) {
        trace->shared = tw_shared_got(worker, trace->ticket, trace->marker.id);
        trace->from = trace->shared.verdict.covers + 1;
    }
    for (size_t bytes = 0;;) {
        size_t asked = 0;
        for (tw_marked_trace *trace = traces; trace < end; trace++) {
            trace->was_put_off |=
                trace->from
                && ((asked && bytes > ROOMY_BYTES) || worker->bridge->phase != TW_SHARING);
            if (trace->was_put_off) trace->from = 0;
            if (trace->from) ask_next(worker, trace, trace->from);
            asked += trace->from != 0;
        }
        if (!asked) return bytes;
        for (tw_marked_trace *trace = traces; trace < end; trace++)
            if (trace->from) trace->from = take_reply(&worker->link, trace, &bytes);
    }
}

void tw_marked_trace_decode(tw_worker *worker, tw_marked_trace *trace)
{
    tw_link *link = &worker->link;
    for (tw_span_message *one = trace->messages; one < trace->messages + trace->count; one++) {
        natsMsg *message = one->stored.message;
        tw_signal signal = tw_str_is(tw_str_of(tw_nats_header(message, TW_HEADER_SIGNAL)), "logs")
                               ? TW_SIGNAL_LOGS
                               : TW_SIGNAL_SPANS;
        tw_str body;
        tw_error err;
        bool ok = (tw_js_body(link, message, worker->bridge->spans.name, &body)
                   || tw_fail(&err, TW_CORRUPT, "a part of a split message is gone"))
                  && tw_fragment_decode(&link->arena, signal, body, trace->marker.id,
                                        &one->fragment, &err);
        one->bytes = body.len;
        if (ok || !tw_link_ok(link)) continue;
        trace->shared.verdict.notes[TW_NOTE_FLAGS] |= TW_WAS_PARTIAL;
        TW_REPORT(TW_LOG_ERROR, "queue", "assemble trace", &err,
                  TW_SLICE("trace_id", tw_str_hex(&link->arena, &trace->marker.id, 16)),
                  TW_INT("sequence", one->stored.sequence));
    }
}
