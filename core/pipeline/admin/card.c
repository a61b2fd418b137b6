#include "core/pipeline/admin/card.h"

#include "core/base/utf8.h"
#include "store/disk.h"
#include "store/review.h"

_Static_assert(sizeof(tw_card_head) == 64, "the stored form has no padding");

/* The list reads every card, so they are short. */
static const size_t max_bytes[TW_CARD_FIELD_COUNT] = {
    [TW_CARD_TRACE_ID] = TW_CARD_ID_BYTES,
    [TW_CARD_AGENT] = TW_RUN_MAX_AGENT_BYTES,
    [TW_CARD_RULE] = 32,
    [TW_CARD_CAUSE] = 128,
    [TW_CARD_FLAGS] = 2048,
    [TW_CARD_POLICIES] = 2048,
    [TW_CARD_REASON] = 240,
    [TW_CARD_QUESTION] = 240,
    [TW_CARD_ANSWER] = 160,
};

static tw_str join(tw_arena *arena, tw_names names)
{
    size_t len = 0;
    for (size_t i = 0; i < names.count; i++) len += strlen(names.items[i]) + 1;
    char *text = tw_arena_bytes(arena, len), *end = text;
    for (size_t i = 0; i < names.count; i++) end = stpcpy(end, names.items[i]) + 1;
    return (tw_str){text, len};
}

/* A trace that is not an agent run is known by its service and its root's name. */
static void name_by_root(tw_arena *arena, const tw_trace *trace, tw_str *fields)
{
    const tw_span *root = tw_trace_root(arena, trace);
    if (!root) return;
    fields[TW_CARD_QUESTION] = root->name;
    if (!fields[TW_CARD_ANSWER].len) fields[TW_CARD_ANSWER] = root->status_message;
    if (fields[TW_CARD_AGENT].len) return;
    tw_value service =
        tw_attributes_get(tw_resource_attributes(root->group), TW_STR("service.name"));
    if (service.kind == TW_VALUE_STRING) fields[TW_CARD_AGENT] = service.text;
}

static tw_str encode(tw_arena *arena, tw_card_head head, const tw_str *fields)
{
    size_t len = sizeof head;
    for (size_t i = 0; i < TW_CARD_FIELD_COUNT; i++) {
        head.lengths[i] = (uint16_t)tw_utf8_clip(fields[i], max_bytes[i]).len;
        len += head.lengths[i] + 1U;
    }
    /* A NUL after each field keeps a search from matching across two. */
    char *bytes = TW_NEW(arena, char, len), *end = mempcpy(bytes, &head, sizeof head);
    for (size_t i = 0; i < TW_CARD_FIELD_COUNT; end += head.lengths[i++] + 1)
        if (head.lengths[i]) memcpy(end, fields[i].ptr, head.lengths[i]);
    return (tw_str){bytes, len};
}

void tw_card_write(tw_write *write, tw_arena *scratch, uint64_t number, tw_trace_id id,
                   const tw_settled *settled)
{
    const tw_decision *decision = settled->decision;
    const tw_trace *trace = settled->trace;
    const tw_run *run = settled->run ? settled->run : &(tw_run){0};
    tw_str fields[TW_CARD_FIELD_COUNT] = {
        [TW_CARD_TRACE_ID] = decision->trace_id,
        [TW_CARD_AGENT] = decision->agent,
        [TW_CARD_RULE] = tw_str_of(tw_rule_name(decision->rule)),
        [TW_CARD_CAUSE] = decision->cause,
        [TW_CARD_FLAGS] = join(scratch, decision->flags),
        [TW_CARD_POLICIES] = join(scratch, decision->policies),
        [TW_CARD_REASON] = decision->reason,
        [TW_CARD_QUESTION] = tw_str_trim(run->question),
        [TW_CARD_ANSWER] = tw_str_trim(run->final_answer),
    };
    if (trace && !run->question.len) name_by_root(scratch, trace, fields);

    size_t span_count = !trace ? run->call_count + 1 : settled->in_parts ? 0 : trace->span_count;
    tw_card_head head = {tw_wall_now(),        decision->severity,  decision->p_keep, id,
                         (uint32_t)span_count, .is_rebuilt = !trace};
    tw_write_card(write, number, encode(scratch, head, fields));
}

void tw_card_follow(tw_settlement *settlement, tw_arena *scratch, uint64_t number,
                    const tw_trace *late, bool has_root)
{
    tw_str bytes, mark;
    tw_card card;
    tw_run run;
    tw_error unavailable;
    if (!tw_card_read(settlement->write.store, number, scratch, &bytes, &mark, &unavailable)
        || !tw_card_decode(bytes, &card))
        return;
    card.head.span_count += (uint32_t)late->span_count;
    if (has_root
        && tw_run_read(scratch, &settlement->pipeline->options->reader, late, &run, &unavailable)) {
        if (run.agent.len) card.fields[TW_CARD_AGENT] = run.agent;
        if (run.question.len) card.fields[TW_CARD_QUESTION] = tw_str_trim(run.question);
        if (run.final_answer.len) card.fields[TW_CARD_ANSWER] = tw_str_trim(run.final_answer);
    }
    tw_write_card(&settlement->write, number, encode(scratch, card.head, card.fields));
}

bool tw_card_decode(tw_str bytes, tw_card *card)
{
    if (!TW_TAKE(&bytes, card->head)) return false;
    card->text = bytes;
    for (size_t i = 0; i < TW_CARD_FIELD_COUNT; i++) {
        card->fields[i] = tw_str_head(bytes, card->head.lengths[i]);
        bytes = tw_str_skip(bytes, card->head.lengths[i] + 1U);
    }
    return true;
}
