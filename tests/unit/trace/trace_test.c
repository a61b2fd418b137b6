#include <criterion/criterion.h>

#include "core/trace/trace.h"
#include "tests/support/span_builder.h"
#include "tests/unit/trace/generator.h"

static tw_arena arena;
static tw_trace_set set;

static void release(void)
{
    tw_arena_fini(&arena);
}

TestSuite(trace, .fini = release);

static void add(tw_trace_set *into, tw_signal signal, tw_str request)
{
    tw_error err;
    tw_otlp_body body = {signal, .bytes = tw_str_copy(&arena, request)};
    cr_assert(tw_trace_set_add(into, &arena, &body, &err), "%s", err.message);
}

static void add_span(tw_test_span span)
{
    tw_buf request = {0};
    tw_test_span_add(&request, span);
    add(&set, TW_SIGNAL_SPANS, tw_buf_finish(&request, &arena));
}

static tw_str bundle_of(const tw_trace *trace, const tw_span *marked, tw_str attributes)
{
    tw_buf bundle = {0};
    tw_bundle_encode(&bundle, trace, marked, attributes);
    return tw_buf_finish(&bundle, &arena);
}

static bool same_group(const tw_group *a, const tw_group *b)
{
    return a->signal == b->signal && tw_str_eq(a->resource, b->resource)
           && tw_str_eq(a->scope, b->scope);
}

static void expect_same(const tw_trace *a, const tw_trace *b)
{
    cr_assert(a->span_count == b->span_count && a->log_count == b->log_count);
    for (size_t i = 0; i < a->span_count; i++)
        cr_assert(tw_str_eq(a->spans[i].bytes, b->spans[i].bytes)
                  && same_group(a->spans[i].group, b->spans[i].group));
    for (size_t i = 0; i < a->log_count; i++)
        cr_assert(tw_str_eq(a->logs[i].bytes, b->logs[i].bytes)
                  && same_group(a->logs[i].group, b->logs[i].group));
}

Test(trace, resending_changes_nothing_and_a_bundle_loses_nothing)
{
    tw_generator generator = {0};
    size_t spans = 0, logs = 0;
    for (int round = 0; round < 30; round++, tw_arena_fini(&arena)) {
        tw_trace_set once = {0}, twice = {0};
        for (int i = 0; i < 6; i++) {
            tw_generator_request(&generator, i % 2);
            add(&once, i % 2, tw_buf_str(&generator.protobuf));
            add(&twice, i % 2, tw_buf_str(&generator.protobuf));
            add(&twice, i % 2, tw_buf_str(&generator.protobuf));
        }
        cr_assert_eq(once.count, twice.count);
        for (size_t i = 0; i < once.count; i++) {
            tw_trace decoded = {0};
            tw_bundle_decode(&decoded, &arena, bundle_of(&once.traces[i], NULL, (tw_str){0}));
            expect_same(&once.traces[i], &decoded);
            expect_same(&once.traces[i], &twice.traces[i]);
            spans += decoded.span_count;
            logs += decoded.log_count;
        }
    }
    tw_generator_fini(&generator);
    cr_expect(spans > 100 && logs > 10, "%zu spans, %zu log records", spans, logs);
}

Test(trace, the_first_copy_of_a_span_wins_within_its_own_trace)
{
    add_span((tw_test_span){1, 5, .name = "first"});
    add_span((tw_test_span){2, 5, .name = "other"});
    add_span((tw_test_span){1, 5, .name = "second"});
    cr_assert(set.count == 2 && set.traces[0].span_count == 1 && set.traces[1].span_count == 1);
    cr_expect(tw_str_is(set.traces[0].spans->name, "first"));
}

Test(trace, twin_log_records_of_one_request_both_count)
{
    tw_str twins = TW_STR("\x12\2\x10\1\x12\2\x10\1");
    tw_group group = {TW_SIGNAL_LOGS, .items = twins};
    tw_trace trace = {0};
    tw_trace_add_group(&trace, &arena, &group);
    tw_trace_add_group(&trace, &arena, &group);
    cr_expect_eq(trace.log_count, 2);
}

Test(trace, a_bundle_is_a_request_that_names_each_resource_once_and_marks_one_span)
{
    const char *const attributes[] = {"eval.decision", "forged", "own", "kept", NULL};
    for (uint64_t id = 1; id <= 3; id++) add_span((tw_test_span){1, id, .attributes = attributes});
    tw_buf mark = {0};
    tw_attribute_put(&mark, TW_FIELD_SPAN_ATTRIBUTES, TW_STR("eval.decision"),
                     TW_STRING_VALUE(TW_STR("keep")));
    tw_str bundle = bundle_of(set.traces, &set.traces->spans[1], tw_buf_finish(&mark, &arena));
    cr_expect_eq(tw_wire_find(bundle, TW_FIELD_RESOURCES).whole.len, bundle.len);

    tw_trace_set received = {0};
    add(&received, TW_SIGNAL_SPANS, bundle);
    cr_assert_eq(received.traces->span_count, 3);
    const tw_span *spans = received.traces->spans;
    cr_expect(tw_str_eq(spans[0].bytes, set.traces->spans[0].bytes));
    cr_expect(tw_str_is(tw_test_span_text(&spans[1], "eval.decision"), "keep"));
    cr_expect(tw_str_is(tw_test_span_text(&spans[1], "own"), "kept"));
    cr_expect_null(tw_str_find(spans[1].bytes, TW_STR("forged")));
}
