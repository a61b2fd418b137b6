/* One pass over each span, whatever the number of policies. */
#include "score/policy/policy.h"

size_t tw_probes_add(tw_probes *probes, tw_arena *arena, tw_probe probe)
{
    const tw_probe **list =
        probe.on_span ? &probes->on_span : &probes->by_key_length[probe.key.len % TW_PROBE_BUCKETS];
    probe.next = *list;
    probe.index = probes->count++;
    probes->attribute_count += !probe.on_span;
    *list = memcpy(TW_NEW(arena, tw_probe, 1), &probe, sizeof probe);
    return probe.index;
}

tw_tally *tw_tally_new(const tw_probes *probes, tw_arena *arena, tw_trace_id id)
{
    tw_tally *tally = tw_arena_array(arena, 1, sizeof *tally + probes->count);
    tally->probes = probes;
    tally->arena = arena;
    tally->id = id;
    tally->start_ns = UINT64_MAX;
    tally->attribute_probes_open = probes->attribute_count;
    return tally;
}

void tw_tally_set_trace(tw_tally *tally, const tw_trace *trace, tw_occasion occasion)
{
    if (!tally) return;
    tally->trace = trace;
    tally->occasion = occasion;
}

static bool is_open(const tw_tally *tally, const tw_probe *probe)
{
    return tally->results[probe->index] != TW_MATCH_YES;
}

static void record(tw_tally *tally, const tw_probe *probe, tw_match match)
{
    if (match > tally->results[probe->index]) tally->results[probe->index] = (uint8_t)match;
}

static void probe_attributes(tw_tally *tally, tw_attributes attributes)
{
    const tw_probe *const *buckets = tally->probes->by_key_length;
    for (tw_str key, any_value; tw_attributes_next(&attributes, &key, &any_value);) {
        for (const tw_probe *one = buckets[key.len % TW_PROBE_BUCKETS]; one; one = one->next) {
            if (!is_open(tally, one) || !tw_str_eq(key, one->key)) continue;
            tw_value value = tw_value_read(any_value);
            record(tally, one, one->on_value(one->settings, value));
            if (tally->seen && (!tally->seen[one->index].kind || !is_open(tally, one)))
                tally->seen[one->index] = value;
            tally->attribute_probes_open -= !is_open(tally, one);
        }
    }
}

/* A caller may read each group into the same buffer, so the bounds alone do not identify one: its
 * spans must also advance. */
static bool enters_group(tw_tally *tally, const tw_span *span)
{
    uintptr_t start = (uintptr_t)span->group->items.ptr, end = start + span->group->items.len;
    uintptr_t at = (uintptr_t)span->bytes.ptr;
    bool same = start == tally->group_start && end == tally->group_end && at > tally->last_span;
    tally->group_start = start;
    tally->group_end = end;
    tally->last_span = at;
    return !same;
}

void tw_tally_add(tw_tally *tally, const tw_span *span)
{
    if (!tally) return;
    tally->spans++;
    tally->bytes += span->bytes.len;
    tally->statuses |= 1U << span->status;
    tally->flags |= span->flags;
    if (span->start_ns) tally->start_ns = TW_MIN(tally->start_ns, span->start_ns);
    tally->end_ns = TW_MAX(tally->end_ns, span->end_ns);

    if (tally->attribute_probes_open) {
        if (enters_group(tally, span)) probe_attributes(tally, tw_resource_attributes(span->group));
        probe_attributes(tally, tw_span_attributes(span));
    }
    for (const tw_probe *one = tally->probes->on_span; one; one = one->next)
        if (is_open(tally, one)) record(tally, one, one->on_span(one->settings, span));
}
