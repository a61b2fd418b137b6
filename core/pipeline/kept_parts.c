#include "core/pipeline/kept_parts.h"

#include "store/kept.h"

/* A summary is a protobuf message. */
enum { FIELD_TRACE_ID = 1, FIELD_DECISION, FIELD_SPAN_TO_MARK, FIELD_PREVIOUS, FIELD_SPAN_IDS };

uint64_t tw_kept_part_write(tw_settlement *settlement, tw_arena *scratch, tw_str trace_id,
                            const tw_kept_summary *summary, tw_str bundle)
{
    tw_pipeline *pipeline = settlement->pipeline;
    tw_buf bytes = {0};
    tw_wire_put_bytes(&bytes, FIELD_TRACE_ID, trace_id);
    tw_wire_put_bytes(&bytes, FIELD_DECISION, summary->decision_json);
    tw_wire_put_number(&bytes, FIELD_SPAN_TO_MARK, TW_WIRE_VARINT, summary->span_to_mark);
    tw_wire_put_number(&bytes, FIELD_PREVIOUS, TW_WIRE_VARINT, summary->previous);
    size_t span_count = summary->trace ? summary->trace->span_count : 0;
    tw_wire_put_header(&bytes, FIELD_SPAN_IDS, span_count * sizeof(uint64_t));
    for (size_t i = 0; i < span_count; i++)
        tw_buf_put(&bytes, &summary->trace->spans[i].id, sizeof(uint64_t));

    size_t holds = bundle.len ? tw_exporters_count(pipeline, TW_SEND_KEPT) : 0;
    uint64_t part =
        tw_write_kept(&settlement->write, tw_buf_finish(&bytes, scratch), bundle, holds);
    if (holds)
        tw_exporters_publish(pipeline, &settlement->write, TW_SEND_KEPT, trace_id,
                             (tw_publication){.kept = part, .kept_bytes = bundle.len});
    return part;
}

bool tw_kept_summary_read(tw_store *store, tw_arena *arena, uint64_t part, tw_kept_summary *summary,
                          tw_error *err)
{
    tw_str bytes;
    if (!tw_kept_read(store, part, TW_KEPT_SUMMARY, arena, &bytes, err)) return false;
    *summary = (tw_kept_summary){
        tw_wire_find(bytes, FIELD_DECISION).bytes, tw_wire_find(bytes, FIELD_SPAN_TO_MARK).value,
        tw_wire_find(bytes, FIELD_PREVIOUS).value,
        .span_ids = tw_wire_find(bytes, FIELD_SPAN_IDS).bytes, .number = part};
    return true;
}

void tw_span_ids_mark(tw_trace *trace, tw_arena *arena, tw_str ids)
{
    for (uint64_t id; ids.len >= sizeof id; ids = tw_str_skip(ids, sizeof id)) {
        memcpy(&id, ids.ptr, sizeof id);
        tw_id_map_mark(&trace->seen, arena, id);
    }
}

bool tw_kept_parts_read(tw_store *store, tw_arena *arena, uint64_t part, tw_trace *trace,
                        tw_kept_summary *first, tw_error *err)
{
    for (*first = (tw_kept_summary){0}; part; part = first->previous) {
        if (!tw_kept_summary_read(store, arena, part, first, err))
            return err->kind != TW_UNAVAILABLE;
        tw_span_ids_mark(trace, arena, first->span_ids);
    }
    return true;
}
