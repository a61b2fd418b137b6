/* The policy that keeps a trace when a condition holds for one of its spans or their events. */
#include "score/policy/ottl.h"

typedef struct {
    const tw_ottl_node **items;
    size_t count;
} conditions;

typedef struct {
    conditions on_span, on_event;
    bool errors_count;
    size_t probe;
} ottl_policy;

static tw_match test_each(conditions list, const tw_span *span, tw_str event, tw_match best)
{
    for (size_t i = 0; i < list.count && best != TW_MATCH_YES; i++) {
        tw_match match = tw_ottl_test(list.items[i], span, event);
        best = TW_MAX(best, match);
    }
    return best;
}

static tw_match test_span(const void *settings, const tw_span *span)
{
    const ottl_policy *self = settings;
    tw_match best = test_each(self->on_span, span, (tw_str){0}, TW_MATCH_NO);
    tw_str rest = span->bytes;
    for (tw_field field; self->on_event.count && tw_wire_next(&rest, &field);)
        if (field.number == TW_FIELD_SPAN_EVENTS)
            best = test_each(self->on_event, span, field.bytes, best);
    return best;
}

static conditions read_conditions(const tw_policy_block *block, const char *key,
                                  tw_ottl_context context)
{
    tw_arena *arena = block->problems->arena;
    conditions list = {0};
    tw_names texts = {0};
    tw_setting_names(TW_BLOCK_KEY(block, key), &texts);
    for (size_t i = 0; i < texts.count; i++) {
        tw_error err;
        const tw_ottl_node *condition =
            tw_ottl_parse(arena, tw_str_of(texts.items[i]), context, &err);
        *TW_PUSH(arena, list.items, list.count) = condition;
        if (!condition)
            tw_problems_add(block->problems,
                            cJSON_GetArrayItem(tw_json_get(block->node, key), (int)i),
                            "%s.%s[%zu]: %s", block->path, key, i, err.message);
    }
    return list;
}

static void read_ottl(void *settings, const tw_policy_block *block)
{
    enum { PROPAGATE, IGNORE };
    ottl_policy *self = settings;
    int mode = IGNORE; /* as the Collector behaves, though it documents propagate */
    tw_setting_choice(TW_BLOCK_KEY(block, "error_mode"), TW_NAMES("propagate", "ignore", "silent"),
                      &mode);
    self->errors_count = mode == PROPAGATE;
    self->on_span = read_conditions(block, "span", TW_OTTL_SPAN);
    self->on_event = read_conditions(block, "spanevent", TW_OTTL_EVENT);
    if (self->on_span.count + self->on_event.count == 0)
        tw_problems_add(block->problems, block->policy_node,
                        "%s needs a condition under span or spanevent", block->path);
    self->probe = tw_probes_add(block->probes, block->problems->arena,
                                (tw_probe){.on_span = test_span, .settings = self});
}

static tw_match match_ottl(void *settings, const tw_ballot *ballot)
{
    const ottl_policy *self = settings;
    tw_match found = ballot->tally->results[self->probe];
    TW_SAW(ballot, "%s condition holds%s", found == TW_MATCH_YES ? "a" : "no",
           found == TW_MATCH_ERROR ? ", and one met an error" : "");
    return found == TW_MATCH_ERROR && !self->errors_count ? TW_MATCH_NO : found;
}

const tw_policy_type tw_policy_ottl_condition = {"ottl_condition",
                                                 TW_NAMES("error_mode", "span", "spanevent"),
                                                 sizeof(ottl_policy), read_ottl, match_ottl};
