/* Late spans of a kept trace follow it to the back ends. */
#include <math.h>

#include "core/pipeline/admin/card.h"
#include "core/pipeline/assembly.h"
#include "core/pipeline/kept_parts.h"
#include "core/pipeline/sharing.h"
#include "core/pipeline/traffic.h"
#include "export/annotate.h"

#define MAX_PART_BYTES (8 * TW_MIB)

static const tw_span *span_to_mark(tw_assembly *self, uint64_t named)
{
    const tw_trace *trace = &self->trace;
    for (size_t i = 0; named && i < trace->span_count; i++)
        if (trace->spans[i].id == named) return &trace->spans[i];
    uint8_t *flags = &self->verdict.notes[TW_NOTE_FLAGS];
    const tw_span *root = tw_trace_root(&self->arena, trace);
    bool first_root = !(*flags & TW_WAS_COMPLETE) && tw_span_completes_run(root);
    bool first_top = !(*flags & TW_TOP_WAS_MARKED) && !root->parent_id;
    *flags |= (first_root ? TW_WAS_COMPLETE : 0) | (first_top ? TW_TOP_WAS_MARKED : 0);
    return first_root || first_top ? root : NULL;
}

/* Once the first part is gone, the verdict still knows the rule. */
static tw_str attributes_of(tw_assembly *self, tw_str decision_json)
{
    tw_decision decision = {.keep = true,
                            .rule = self->verdict.notes[TW_NOTE_RULE],
                            .p_keep = NAN,
                            .severity = NAN,
                            .reason = TW_STR("The trace was kept before its root arrived.")};
    if (decision_json.len)
        tw_decision_from_json(&self->arena, tw_json_parse(&self->arena, decision_json, NULL),
                              &decision);
    return tw_decision_attributes(&self->arena, &decision);
}

bool tw_assembly_follow(tw_assembly *self)
{
    tw_claim *claim = self->claim;
    tw_kept_summary first;
    tw_error err;
    if (!tw_kept_parts_read(self->claims->store, &self->arena, self->verdict.value, &self->trace,
                            &first, &err))
        return false;
    if (self->first_part) first.decision_json = self->first_part->decision_json;
    if (self->first_part) first.span_to_mark = self->first_part->span_to_mark;
    size_t count = claim->covered_count;
    for (size_t bytes = 0; count < claim->fragment_count && bytes < MAX_PART_BYTES; count++) {
        if (!tw_assembly_add(self, &claim->fragments[count])) return false;
        bytes += claim->fragments[count].bytes;
    }
    tw_assembly_cover(self, count);
    claim->unfinished = count < claim->fragment_count;

    if (self->trace.span_count) {
        const tw_span *marked = span_to_mark(self, first.span_to_mark);
        uint8_t *flags = &self->verdict.notes[TW_NOTE_FLAGS];
        if ((*flags & (TW_WAS_COMPLETE | TW_WAS_OBSERVED)) == TW_WAS_COMPLETE) {
            *flags |= TW_WAS_OBSERVED;
            tw_traffic_observe_kept(self);
        }
        tw_buf bundle = {0};
        tw_bundle_encode(&bundle, &self->trace, marked,
                         marked ? attributes_of(self, first.decision_json) : (tw_str){0});
        tw_kept_summary summary = {.previous = self->verdict.value, .trace = &self->trace};
        self->verdict.value = tw_kept_part_write(self->settlement, &self->arena, self->trace_id,
                                                 &summary, tw_buf_str(&bundle));
        tw_card_follow(self->settlement, &self->arena, first.number, &self->trace, marked);
        self->settlement->late_spans += self->trace.span_count;
        tw_budget_charge(self->settlement->pipeline->budget, bundle.len, tw_mono_now());
        tw_buf_fini(&bundle);
    }
    tw_settle_verdict(self->settlement, &self->verdict);
    return true;
}
