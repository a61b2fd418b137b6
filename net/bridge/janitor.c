/* The span stream has no age limit of its own, which would take undecided spans while every engine
 * is down. Spans go once they are span_max_age older than the oldest marker. */
#include <inttypes.h>

#include "net/bridge/verdicts.h"

/* Any engine's write will do, since all that matters is that it was recent. */
static void learn_time(tw_worker *worker)
{
    tw_link *link = &worker->link;
    tw_bridge *bridge = worker->bridge;
    const char *subject = tw_subject_in(link, &bridge->verdicts, TW_STR("clock"));
    uint64_t written = tw_js_confirmed(
        link, tw_link_ask(link, subject, (tw_pairs){0}, TW_STR("now")), TW_JS_NO_REFUSAL);
    int64_t now_ms = tw_mono_now().ms;
    tw_js_stored read = tw_js_got(link, tw_js_get_last(link, bridge->verdicts.name, subject));
    if (read.message && read.sequence >= written)
        bridge->server_ahead_ms = tw_js_stored_at_ms(read.message) - now_ms;
    else if (!bridge->server_ahead_ms)
        bridge->server_ahead_ms = tw_wall_now().unix_ms - now_ms;
}

static tw_js_stored first_from(tw_link *link, const tw_js_stream *stream, uint64_t sequence)
{
    return tw_js_got(link, tw_js_get_next(link, stream->name, stream->subjects[0], sequence));
}

/* The first sequence that was stored at `cutoff_ms` or later. */
static uint64_t search(tw_link *link, const tw_js_stream *stream, uint64_t low, int64_t cutoff_ms)
{
    const cJSON *info = tw_js_call(link, "STREAM.INFO", stream->name, "");
    int64_t last = 0;
    tw_json_int(tw_json_get(tw_json_get(info, "state"), "last_seq"), &last);
    for (uint64_t high = (uint64_t)last + 1; low < high && tw_link_ok(link);) {
        uint64_t middle = low + (high - low) / 2;
        tw_js_stored probe = first_from(link, stream, middle);
        if (probe.message && tw_js_stored_at_ms(probe.message) < cutoff_ms)
            low = probe.sequence + 1;
        else
            high = middle;
    }
    return low;
}

void tw_janitor_sweep(tw_worker *worker)
{
    tw_link *link = &worker->link;
    const tw_bridge *bridge = worker->bridge;
    learn_time(worker);
    tw_js_stored marker = first_from(link, &bridge->pending, 1);
    int64_t cutoff_ms = (marker.message ? tw_js_stored_at_ms(marker.message) : tw_server_ms(bridge))
                        - worker->pipeline->options->timing.span_max_age_ms;
    tw_js_stored oldest = first_from(link, &bridge->spans, 1);
    if (!oldest.message || tw_js_stored_at_ms(oldest.message) >= cutoff_ms) return;
    uint64_t kept = search(link, &bridge->spans, oldest.sequence + 1, cutoff_ms);
    tw_js_call(link, "STREAM.PURGE", bridge->spans.name,
               TW_TEXT_ON(link, "{\"seq\":%" PRIu64 "}", kept));
}
