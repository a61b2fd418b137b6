/* The span log and the verdicts against a model, on seeded random scripts with restarts. */
#include <criterion/criterion.h>

#include "tests/support/span_builder.h"
#include "tests/unit/store/fixture.h"

enum { TRACES = 10, STEPS = 700, SEEDS = 4 };

typedef struct {
    tw_str texts[STEPS]; /* one per fragment */
    size_t count, covered, looked_at;
    size_t surely_stored_from; /* those before may have been removed */
    tw_verdict verdict;
    int64_t last_ms, decided_ms;
} model_trace;

static model_trace traces[TRACES];

static model_trace *model_of(tw_trace_id id)
{
    for (uint64_t i = 0; i < TRACES; i++) {
        tw_trace_id known = tw_test_trace_id(i + 1);
        if (memcmp(&known, &id, sizeof id) == 0) return &traces[i];
    }
    cr_assert_fail("the store made up a trace");
    return traces;
}

static bool is_judging(const model_trace *trace)
{
    return trace->verdict.kind == TW_VERDICT_JUDGING;
}

static void send(void)
{
    size_t len = store_random_below(8) ? store_random_below(500) : store_random_below(150000);
    tw_str text = store_random_text(&the.arena, len + 1);
    uint64_t numbers[TRACES];
    size_t count = 0;
    for (uint64_t i = 0; i < TRACES; i++) {
        if (store_random_below(3 + 4 * i)) continue;
        model_trace *trace = &traces[i];
        bool past_window = store_now_ms() >= trace->last_ms + the.timing.late_window_ms;
        if (trace->covered == trace->count && past_window && !is_judging(trace))
            trace->surely_stored_from = trace->count;
        numbers[count++] = i + 1;
        trace->texts[trace->count++] = text;
        trace->last_ms = store_now_ms();
    }
    store_add_spans(numbers, count, text, false);
    store_commit();
}

/* Going backwards, the fragments are those sent last; only covered ones may be missing. */
static void check_fragments(tw_claims *claims, const tw_claim *claim, const model_trace *trace)
{
    cr_assert_eq(claim->fragment_count - claim->covered_count, trace->count - trace->covered);
    cr_assert_geq(claim->fragment_count, trace->count - trace->surely_stored_from);
    size_t sure = trace->count - trace->surely_stored_from;
    for (size_t back = 1; back <= sure; back++) {
        tw_arena arena = {0};
        tw_groups groups;
        tw_span span;
        tw_error err;
        cr_assert(tw_claims_read(claims, &arena, &claim->fragments[claim->fragment_count - back],
                                 &groups, &err));
        cr_assert_eq(groups.count, 1);
        cr_assert(tw_span_next(groups.items,
                               &(tw_str){groups.items->items.ptr, groups.items->items.len}, &span));
        cr_assert(
            tw_str_eq(tw_test_span_text(&span, "output.value"), trace->texts[trace->count - back]));
        cr_assert(
            tw_attributes_get(tw_resource_attributes(groups.items), TW_STR("service.name")).kind);
        tw_arena_fini(&arena);
    }
}

static void write_verdict(model_trace *trace, tw_verdict verdict, tw_verdict_kind kind)
{
    verdict.kind = (uint8_t)kind;
    verdict.value = store_random_below(UINT64_MAX);
    trace->verdict = verdict;
    trace->decided_ms = store_now_ms();
    bool past_window = store_now_ms() >= trace->last_ms + the.timing.late_window_ms;
    if (kind == TW_VERDICT_KEEP || (past_window && kind == TW_VERDICT_DROP))
        trace->surely_stored_from = trace->covered;
    tw_write_verdict(&the.write, &verdict);
}

static void settle(const tw_claim *claim, model_trace *trace)
{
    uint64_t choice = store_random_below(12);
    trace->looked_at = trace->count;
    if (choice < 5 && !claim->waited_out) return;
    tw_verdict verdict = claim->verdict;
    verdict.covers = claim->fragments[claim->fragment_count - 1].origin;
    trace->covered = trace->count;
    write_verdict(trace, verdict,
                  choice == 11 || verdict.kind == TW_VERDICT_KEEP ? TW_VERDICT_KEEP
                  : choice == 10                                  ? TW_VERDICT_JUDGING
                                                                  : TW_VERDICT_DROP);
}

static void check_verdict(const model_trace *trace, tw_verdict found)
{
    int64_t life_ms = trace->verdict.kind == TW_VERDICT_KEEP ? the.options.kept_max_age_ms
                                                             : the.timing.span_max_age_ms;
    bool may_be_gone = !is_judging(trace) && store_now_ms() >= trace->decided_ms + life_ms;
    cr_assert((may_be_gone && !found.kind)
              || (found.kind == trace->verdict.kind && found.value == trace->verdict.value));
}

static void assemble(void)
{
    for (tw_claims claims; tw_spans_claim(the.store, false, &claims);) {
        for (const tw_claim *claim = claims.items; claim < claims.items + claims.count; claim++) {
            model_trace *trace = model_of(claim->verdict.id);
            cr_assert(trace->covered < trace->count && !is_judging(trace), "it is not open");
            cr_assert(trace->looked_at < trace->count || claim->waited_out, "it was to be held");
            check_verdict(trace, claim->verdict);
            check_fragments(&claims, claim, trace);
            settle(claim, trace);
        }
        tw_claims_end_reading(&claims);
        store_commit();
        tw_claims_release(&claims, true);
    }
    for (const model_trace *trace = traces; trace < traces + TRACES; trace++) {
        int64_t silent_ms = store_now_ms() - trace->last_ms;
        if (trace->covered == trace->count || is_judging(trace)) continue;
        cr_assert_lt(silent_ms, the.timing.root_wait_ms);
        cr_assert(trace->looked_at == trace->count || silent_ms < the.timing.idle_timeout_ms);
    }
}

static void judge(void)
{
    for (model_trace *trace = traces; trace < traces + TRACES; trace++)
        if (is_judging(trace)) write_verdict(trace, trace->verdict, TW_VERDICT_DROP);
    store_commit();
}

static void restart(void)
{
    /* So that the store's running time, which resumes from its last record, is the model's. */
    store_add_spans(&(uint64_t){1}, 1, TW_STR("x"), false);
    store_commit();
    if (traces->covered == traces->count) traces->surely_stored_from = traces->count;
    traces->texts[traces->count++] = TW_STR("x");
    the.options.compression = (int)store_random_below(3);
    store_restart();
    for (model_trace *trace = traces; trace < traces + TRACES; trace++) {
        if (trace->covered == trace->count) continue;
        trace->last_ms = store_now_ms();
        trace->looked_at = trace->covered;
    }
}

static void check_all(void)
{
    size_t open = 0;
    for (uint64_t i = 0; i < TRACES; i++) {
        open += traces[i].covered < traces[i].count || is_judging(&traces[i]);
        check_verdict(&traces[i], tw_verdict_find(the.store, tw_test_trace_id(i + 1)));
    }
    cr_assert_eq(tw_store_measure(the.store).open_traces, open);
}

Test(spans_model, no_open_span_is_lost_and_no_covered_one_comes_due)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        memset(traces, 0, sizeof traces);
        store_prepare();
        the.random = seed << 40;
        the.options.kept_max_age_ms = 2 * HOUR_MS;
        the.timing.late_window_ms = (int64_t)seed * 2 * MINUTE_MS;
        store_open();
        for (int step = 0; step < STEPS; step++) {
            uint64_t choice = store_random_below(100);
            if (choice < 35) send();
            if (choice >= 35 && choice < 60) assemble();
            if (choice >= 60 && choice < 64) judge();
            if (choice >= 64 && choice < 88) store_advance((int64_t)store_random_below(20000));
            if (choice >= 88 && choice < 97) store_age((int64_t)store_random_below(8 * MINUTE_MS));
            if (choice >= 97) restart();
            check_all();
        }
        for (int round = 0; round < 6; round++) {
            judge();
            store_age(2 * HOUR_MS);
            if (round < 3) assemble();
        }
        cr_assert_lt(tw_store_measure(the.store).used_bytes, 128 * TW_KIB,
                     "something never expires");
        store_remove();
    }
}
