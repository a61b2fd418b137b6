/* The policy that tells a failed tool call that stayed failed from one that a retry fixed. */
#include <stdlib.h>

#include "score/policy/policy.h"

enum { UNRECOVERED, RECOVERED, ANY };

typedef struct {
    int outcome;
    bool same_arguments;
    tw_names tools;
    const char *name_key, *failed_key;
} tool_failure;

typedef struct {
    tw_str name, args;
    bool failed;
    uint64_t start_ns, span_id; /* only for one read from a span */
} call;

typedef struct {
    call *items;
    size_t count;
} call_list;

static void read_tool_failure(void *settings, const tw_policy_block *block)
{
    tool_failure *self = settings;
    self->name_key = self->failed_key = "";
    tw_setting_choice(TW_BLOCK_KEY(block, "outcome"), TW_NAMES("unrecovered", "recovered", "any"),
                      &self->outcome);
    tw_setting_bool(TW_BLOCK_KEY(block, "same_arguments"), &self->same_arguments);
    tw_setting_names(TW_BLOCK_KEY(block, "tools"), &self->tools);
    tw_setting_text(TW_BLOCK_KEY(block, "name_key"), &self->name_key);
    tw_setting_text(TW_BLOCK_KEY(block, "failed_key"), &self->failed_key);
    if (self->failed_key[0] && !self->name_key[0])
        tw_problems_add(block->problems, block->node, "%s: failed_key needs name_key", block->path);
    if (self->same_arguments && self->name_key[0])
        tw_problems_add(block->problems, block->node,
                        "%s: same_arguments cannot be used with name_key", block->path);
    block->probes->need_run |= !self->name_key[0];
}

static call_list calls_of_run(tw_arena *arena, const tw_run *run)
{
    call_list calls = {0};
    for (size_t i = 0; run && i < run->call_count; i++)
        *TW_PUSH(arena, calls.items, calls.count) = (call){
            run->calls[i].name, run->calls[i].args, .failed = !tw_tool_call_ok(&run->calls[i])};
    return calls;
}

static int by_start(const void *left, const void *right)
{
    const call *a = left, *b = right;
    if (a->start_ns != b->start_ns) return a->start_ns < b->start_ns ? -1 : 1;
    return (a->span_id > b->span_id) - (a->span_id < b->span_id);
}

static call_list calls_of_spans(const tool_failure *self, tw_arena *arena, const tw_trace *trace)
{
    call_list calls = {0};
    for (size_t i = 0; trace && i < trace->span_count; i++) {
        const tw_span *span = &trace->spans[i];
        tw_value name = tw_attributes_get(tw_span_attributes(span), tw_str_of(self->name_key));
        if (name.kind != TW_VALUE_STRING) continue;
        tw_value flag = tw_attributes_get(tw_span_attributes(span), tw_str_of(self->failed_key));
        bool failed =
            span->status == TW_STATUS_ERROR || (flag.kind == TW_VALUE_BOOL && flag.integer);
        *TW_PUSH(arena, calls.items, calls.count) =
            (call){name.text, {0}, failed, span->start_ns, span->id};
    }
    if (calls.items) qsort(calls.items, calls.count, sizeof *calls.items, by_start);
    return calls;
}

static bool is_watched(const tool_failure *self, tw_str tool)
{
    for (size_t i = 0; i < self->tools.count; i++)
        if (tw_str_is(tool, self->tools.items[i])) return true;
    return !self->tools.count;
}

static tw_match match_tool_failure(void *settings, const tw_ballot *ballot)
{
    const tool_failure *self = settings;
    const tw_tally *tally = ballot->tally;
    call_list calls = self->name_key[0] ? calls_of_spans(self, tally->arena, tally->trace)
                                        : calls_of_run(tally->arena, ballot->run);
    size_t failures[ANY + 1] = {0}, unused;
    tw_str first_failed = {0};
    tw_id_map succeeded_later = {0};
    for (size_t i = calls.count; i--;) {
        const call *one = &calls.items[i];
        if (!is_watched(self, one->name)) continue;
        uint64_t key = tw_str_hash(one->name, self->same_arguments ? tw_str_hash(one->args, 0) : 0);
        if (!one->failed) {
            tw_id_map_mark(&succeeded_later, tally->arena, key);
            continue;
        }
        int outcome = tw_id_map_get(&succeeded_later, key, &unused) ? RECOVERED : UNRECOVERED;
        failures[outcome]++;
        failures[ANY]++;
        if (self->outcome == outcome || self->outcome == ANY) first_failed = one->name;
    }
    TW_SAW(ballot, "failed tool calls: %zu never recovered, %zu fixed by a retry",
           failures[UNRECOVERED], failures[RECOVERED]);
    if (first_failed.len) TW_SAW(ballot, "; first \"%.*s\"", TW_FMT(first_failed));
    bool found = failures[self->outcome];
    bool may_change = tally->occasion.is_provisional && (!found || self->outcome == UNRECOVERED);
    return may_change ? TW_MATCH_TOO_EARLY : tw_match_of(found);
}

const tw_policy_type tw_policy_tool_failure = {
    "tool_failure", TW_NAMES("outcome", "tools", "same_arguments", "name_key", "failed_key"),
    sizeof(tool_failure), read_tool_failure, match_tool_failure};
