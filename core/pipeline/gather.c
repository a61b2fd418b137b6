/* Reading a claimed trace's fragments, in bounded memory. */
#include "core/pipeline/assembly.h"

/* Of a trace past the first, only the start and the end stay in memory. */
#define MAX_WHOLE_BYTES (32 * TW_MIB)
#define SAMPLED_START_BYTES (4 * TW_MIB)
#define SAMPLED_END_BYTES (8 * TW_MIB)
#define SAMPLED_ROOT_BYTES (4 * TW_MIB)

static bool read_groups(tw_assembly *self, tw_arena *arena, const tw_fragment *fragment,
                        tw_groups *groups)
{
    tw_error err;
    if (tw_claims_read(self->claims, arena, fragment, groups, &err)) return true;
    bool damaged = err.kind == TW_CORRUPT;
    if (damaged) self->verdict.notes[TW_NOTE_FLAGS] |= TW_WAS_PARTIAL;
    if (damaged
        || tw_log_limit_pass(&self->settlement->pipeline->read_failure_lines, tw_mono_now()))
        TW_REPORT(TW_LOG_ERROR, "queue", "assemble trace", &err,
                  TW_SLICE("trace_id", self->trace_id));
    return damaged;
}

bool tw_assembly_add(tw_assembly *self, const tw_fragment *fragment)
{
    tw_groups groups;
    if (!read_groups(self, &self->arena, fragment, &groups)) return false;
    for (size_t i = 0; i < groups.count; i++)
        tw_trace_add_group(&self->trace, &self->arena, &groups.items[i]);
    return true;
}

/* The hashes are sums, so that they do not depend on the order. */
static void note_span(tw_assembly *self, const tw_fragment *fragment, const tw_span *span,
                      tw_tally *tally)
{
    uint32_t hash = (uint32_t)tw_str_hash((tw_str){(const char *)&span->id, sizeof span->id}, 0);
    self->all_spans_hash += hash;
    if (fragment->completes && tw_span_completes_run(span)) self->roots_hash += hash;
    tw_tally_add(tally, span);
}

static bool hold_fragment(tw_assembly *self, const tw_fragment *fragment, tw_tally *tally)
{
    size_t first = self->trace.span_count;
    if (!tw_assembly_add(self, fragment)) return false;
    for (size_t i = first; i < self->trace.span_count; i++)
        note_span(self, fragment, &self->trace.spans[i], tally);
    return true;
}

static bool skim_fragment(tw_assembly *self, const tw_fragment *fragment, tw_tally *tally)
{
    tw_arena scratch = {0};
    tw_groups groups;
    bool ok = read_groups(self, &scratch, fragment, &groups);
    for (size_t i = 0; ok && i < groups.count; i++) {
        const tw_group *group = &groups.items[i];
        tw_str rest = group->signal == TW_SIGNAL_SPANS ? group->items : (tw_str){0};
        for (tw_span span; tw_span_next(group, &rest, &span);)
            if (tw_id_map_mark(&self->trace.seen, &self->arena, span.id))
                note_span(self, fragment, &span, tally);
    }
    tw_arena_fini(&scratch);
    return ok;
}

bool tw_assembly_gather(tw_assembly *self, tw_tally *tally)
{
    const tw_claim *claim = self->claim;
    size_t total = 0, before = 0, root_bytes = 0, covered_items = 0;
    for (size_t i = 0; i < claim->fragment_count; i++) total += claim->fragments[i].bytes;
    for (size_t i = 0; i < claim->fragment_count; i++) {
        const tw_fragment *fragment = &claim->fragments[i];
        size_t after = total - before - fragment->bytes;
        bool held = total <= MAX_WHOLE_BYTES || before < SAMPLED_START_BYTES
                    || after < SAMPLED_END_BYTES
                    || (fragment->completes && root_bytes < SAMPLED_ROOT_BYTES);
        if (!(held ? hold_fragment : skim_fragment)(self, fragment, tally)) return false;
        self->sampled |= !held;
        before += fragment->bytes;
        root_bytes += fragment->completes ? fragment->bytes : 0;
        if (i >= claim->covered_count) continue;
        covered_items = self->trace.seen.count;
        self->had_root |= fragment->completes;
    }
    self->new_items = self->trace.seen.count - covered_items;
    return true;
}

void tw_assembly_cover(tw_assembly *self, size_t count)
{
    if (count)
        self->verdict.covers =
            TW_MAX(self->verdict.covers, self->claim->fragments[count - 1].origin);
    self->verdict.fragment_count = (uint32_t)count;
}
