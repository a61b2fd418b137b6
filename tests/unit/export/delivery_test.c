#include "export/delivery.h"

#include <criterion/criterion.h>

#include "core/base/metrics.h"
#include "core/base/utf8.h"
#include "tests/support/back_end.h"
#include "tests/support/span_builder.h"

static tw_arena arena;
static tw_http *http;
static tw_back_end *back_end;
static tw_exporter_options exporter;
static tw_parcel *parcels;
static size_t parcel_count, completions;
static tw_delivery_result result;

static void set_up(void)
{
    http = tw_http_open();
    back_end = tw_back_end_start();
    exporter = (tw_exporter_options){"test", tw_back_end_url(back_end), .ca_file = ""};
}

static void tear_down(void)
{
    tw_http_close(http);
    tw_back_end_stop(back_end);
    tw_arena_fini(&arena);
}

TestSuite(delivery, .init = set_up, .fini = tear_down);

/* Consumes `request`. */
static void add_parcel(tw_buf *request)
{
    TW_PUSH(&arena, parcels, parcel_count)->bundle = tw_buf_finish(request, &arena);
}

/* Traces 1 to `count`, of three spans each. */
static void add_runs(size_t count)
{
    for (size_t trace = 1; trace <= count; trace++) {
        tw_buf request = {0};
        tw_test_run_add(&request, trace, 2, "The Seine");
        add_parcel(&request);
    }
}

static const char *filler(size_t len)
{
    return memset(tw_arena_array(&arena, len + 1, 1), 'x', len);
}

/* Span number `odd_one` has `odd_output`. */
static void add_long_trace(uint64_t trace, size_t span_count, const char *output, size_t odd_one,
                           const char *odd_output)
{
    tw_buf request = {0};
    for (size_t id = 1; id <= span_count; id++)
        tw_test_span_add(&request,
                         (tw_test_span){trace, id, .output = id == odd_one ? odd_output : output});
    add_parcel(&request);
}

static void note_completion(void *context, const tw_delivery_result *outcome)
{
    (void)context;
    result = *outcome;
    completions++;
}

static void start(void)
{
    completions = 0;
    tw_delivery_start(http, &exporter, parcels, parcel_count, note_completion, NULL);
    cr_assert_eq(completions, 0);
}

static void deliver(void)
{
    start();
    while (!completions) tw_http_wait(http, TW_NEVER);
    cr_assert_eq(completions, 1);
}

static size_t request_count(void)
{
    return tw_mock_count(tw_back_end_mock(back_end));
}

static const tw_mock_request *request_at(size_t index)
{
    return tw_mock_request_at(tw_back_end_mock(back_end), index);
}

static size_t spans_received(uint64_t trace)
{
    const tw_trace *found = tw_back_end_find(back_end, tw_test_trace_id(trace));
    return found ? found->span_count : 0;
}

static size_t failures(void)
{
    size_t count = 0;
    for (size_t i = 0; i < parcel_count; i++) count += parcels[i].error.kind != TW_OK;
    return count;
}

static bool metrics_hold(const char *sample)
{
    tw_buf text = {0};
    tw_metrics_print(&text);
    return tw_str_find(tw_buf_finish(&text, &arena), tw_str_of(sample));
}

static tw_mock_reply give(void *reply, tw_arena *scratch, const tw_mock_request *request)
{
    (void)scratch, (void)request;
    return *(tw_mock_reply *)reply;
}

static tw_mock_reply limit_size(void *max_bytes, tw_arena *scratch, const tw_mock_request *request)
{
    (void)scratch;
    return (tw_mock_reply){.status = request->body.len > *(size_t *)max_bytes ? 413 : 200};
}

static tw_mock_reply refuse_poison(void *context, tw_arena *scratch, const tw_mock_request *request)
{
    (void)context, (void)scratch;
    if (!tw_str_find(request->body, TW_STR("poison"))) return (tw_mock_reply){.status = 200};
    return (tw_mock_reply){400, .body = TW_STR("\x08\x03\x12\x08"
                                               "bad\nspan")};
}

Test(delivery, traces_share_one_plain_request_with_the_exporters_headers)
{
    exporter.headers = (tw_pairs){&(tw_pair){"Authorization", "Basic abc"}, 1};
    add_runs(20);
    deliver();
    cr_assert(result.answered && failures() == 0);
    cr_assert_eq(request_count(), 1);
    cr_assert_str_eq(tw_mock_header(request_at(0), "Content-Type"), "application/x-protobuf");
    cr_assert_str_eq(tw_mock_header(request_at(0), "Authorization"), "Basic abc");
    cr_assert_null(tw_mock_header(request_at(0), "Content-Encoding"));
    tw_str rest = request_at(0)->body;
    for (size_t i = 0; i < parcel_count; rest = tw_str_skip(rest, parcels[i++].bundle.len))
        cr_assert(tw_str_starts(rest, parcels[i].bundle));
    cr_assert(metrics_hold("tailwise_export_duration_seconds_count{tailwise_exporter=\"test\"} 1"));
}

Test(delivery, resource_attributes_are_set_on_every_resource)
{
    tw_pair pairs[] = {{"service.name", "renamed"}, {"openinference.project.name", "review"}};
    exporter.resource_attributes = (tw_pairs){pairs, TW_COUNT(pairs)};
    add_runs(1);
    /* The same trace again, with one more span that has no resource at all. */
    tw_buf one = {0}, bare = {0};
    tw_test_span_add(&one, (tw_test_span){1, .id = 9});
    tw_str resource_spans = tw_wire_find(tw_buf_finish(&one, &arena), TW_FIELD_RESOURCES).bytes;
    tw_wire_put_bytes(&bare, TW_FIELD_RESOURCES,
                      tw_wire_find(resource_spans, TW_FIELD_CHILDREN).whole);
    add_parcel(&bare);
    deliver();

    const tw_trace *trace = tw_back_end_await(back_end, tw_test_trace_id(1), 4);
    for (size_t i = 0; i < trace->span_count; i++) {
        tw_attributes attributes = tw_resource_attributes(trace->spans[i].group);
        size_t seen = 0;
        for (tw_str key, value; tw_attributes_next(&attributes, &key, &value); seen++) {
            cr_assert(seen < TW_COUNT(pairs) && tw_str_is(key, pairs[seen].key));
            cr_assert(tw_str_is(tw_value_read(value).text, pairs[seen].value));
        }
        cr_assert_eq(seen, TW_COUNT(pairs));
    }
}

Test(delivery, bad_utf8_is_repaired_and_log_records_stay_behind)
{
    tw_buf request = {0};
    tw_test_span_add(&request, (tw_test_span){1, 1, .output = "cut \xE2\x82"});
    tw_wire_put_bytes(&request, 15, TW_STR("\x1A\x06record"));
    add_parcel(&request);
    deliver();
    const tw_trace *trace = tw_back_end_await(back_end, tw_test_trace_id(1), 1);
    tw_str output = tw_test_span_text(&trace->spans[0], "output.value");
    cr_assert(tw_utf8_valid(output) && tw_str_starts(output, TW_STR("cut \xEF\xBF\xBD")));
    cr_assert_null(tw_str_find(request_at(0)->body, TW_STR("record")));
}

Test(delivery, nothing_to_send_makes_no_request)
{
    deliver();
    tw_buf only_logs = {0};
    tw_wire_put_bytes(&only_logs, 15, TW_STR(""));
    add_parcel(&only_logs);
    deliver();
    cr_assert(request_count() == 0 && failures() == 0 && !result.answered);
}

Test(delivery, no_request_passes_the_limit)
{
    exporter.resource_attributes = (tw_pairs){&(tw_pair){"note", filler(1000)}, 1};
    add_long_trace(1, 3, filler(TW_MIB), 0, NULL);
    add_long_trace(2, 30, filler(TW_MIB / 3), 0, NULL);
    tw_buf request = {0};
    for (uint64_t id = 1; id <= 6000; id++)
        tw_test_span_add(&request, (tw_test_span){3, id, .service = id % 2 ? "a" : "b"});
    add_parcel(&request);
    deliver();
    cr_assert(failures() == 0 && tw_back_end_repeats(back_end) == 0);
    cr_assert(spans_received(1) == 3 && spans_received(2) == 30 && spans_received(3) == 6000);
    for (size_t i = 0; i < request_count(); i++)
        cr_assert_leq(request_at(i)->body.len, TW_DELIVERY_MAX_BYTES);
}

Test(delivery, one_span_past_the_limit_is_still_offered)
{
    add_long_trace(1, 3, "small", 2, filler(TW_DELIVERY_MAX_BYTES + 1));
    deliver();
    cr_assert(failures() == 0 && spans_received(1) == 3);
}

Test(delivery, a_413_splits_by_trace_then_by_span)
{
    tw_back_end_script(back_end, limit_size, &(size_t){3000});
    add_runs(9);
    add_long_trace(10, 50, filler(500), 0, NULL);
    add_long_trace(11, 5, "small", 4, filler(3000));
    deliver();
    for (uint64_t trace = 1; trace <= 9; trace++) cr_assert_eq(spans_received(trace), 3);
    cr_assert(spans_received(10) == 50 && spans_received(11) == 4);
    cr_assert(failures() == 1 && parcels[10].error.kind == TW_TOO_LARGE);
    cr_assert_eq(tw_back_end_repeats(back_end), 0);
}

Test(delivery, a_refused_span_takes_nothing_else_with_it)
{
    tw_back_end_script(back_end, refuse_poison, NULL);
    add_long_trace(100, 7, "fine", 3, "poison");
    add_runs(12);
    deliver();
    cr_assert(failures() == 1 && parcels[0].error.kind == TW_REJECTED);
    cr_assert_str_eq(parcels[0].error.message, "the back end answered 400: bad\\u000aspan");
    cr_assert(spans_received(100) == 6 && tw_back_end_traces(back_end)->count == 13);
}

Test(delivery, a_back_end_that_refuses_everything_is_not_sent_every_span_alone)
{
    tw_back_end_answer(back_end, 422);
    add_long_trace(1, 2000, "fine", 0, NULL);
    deliver();
    cr_assert_eq(parcels[0].error.kind, TW_REJECTED);
    cr_assert_lt(request_count(), 40);
}

Test(delivery, the_back_ends_own_faults_fail_every_trace_after_one_request)
{
    const struct {
        unsigned status;
        tw_error_kind kind;
    } cases[] = {{401, TW_MISCONFIGURED}, {403, TW_MISCONFIGURED}, {404, TW_MISCONFIGURED},
                 {405, TW_MISCONFIGURED}, {415, TW_MISCONFIGURED}, {307, TW_MISCONFIGURED},
                 {408, TW_TIMEOUT},       {429, TW_UNAVAILABLE},   {500, TW_UNAVAILABLE},
                 {503, TW_UNAVAILABLE},   {507, TW_UNAVAILABLE}};
    add_runs(2);
    add_long_trace(3, 5, filler(TW_MIB), 0, NULL);
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_back_end_answer(back_end, cases[i].status);
        deliver();
        cr_assert(result.answered && request_count() == i + 1);
        for (size_t j = 0; j < parcel_count; j++)
            cr_assert_eq(parcels[j].error.kind, cases[i].kind, "status %u", cases[i].status);
    }
    tw_back_end_answer(back_end, 202);
    deliver();
    cr_assert_eq(failures(), 0);
}

Test(delivery, retry_after_is_passed_on)
{
    tw_back_end_script(back_end, give, &(tw_mock_reply){429, .header = {"Retry-After", "7"}});
    add_runs(1);
    deliver();
    cr_assert_eq(result.retry_after_ms, 7000);
    cr_assert(metrics_hold("tailwise_exporter=\"test\",error_type=\"unavailable\"} 1"));
}

Test(delivery, a_refusal_of_credentials_is_not_quoted)
{
    tw_back_end_script(back_end, give, &(tw_mock_reply){401, .body = TW_STR("bad key sk-123")});
    add_runs(1);
    deliver();
    cr_assert_null(strstr(parcels[0].error.message, "sk-123"));
}

Test(delivery, a_dropped_connection_is_no_answer)
{
    tw_back_end_answer(back_end, 0);
    add_runs(2);
    deliver();
    cr_assert(!result.answered && failures() == 2 && tw_error_retryable(&parcels[1].error));
}

Test(delivery, closing_the_client_ends_it_with_every_trace_retryable)
{
    tw_mock_hold(tw_back_end_mock(back_end), 0);
    add_long_trace(1, 5, filler(TW_MIB), 0, NULL);
    add_runs(1);
    start();
    tw_http_close(http);
    http = NULL;
    cr_assert_eq(completions, 1);
    cr_assert(tw_error_retryable(&parcels[0].error) && tw_error_retryable(&parcels[1].error));
}

Test(delivery, partial_success_is_counted_and_not_retried)
{
    const tw_str bodies[] = {
        TW_STR("\x0A\x06\x08\x02\x12\x02no"),
        TW_STR("{\"partialSuccess\":{\"rejectedSpans\":\"30\",\"errorMessage\":\"no\"}}"),
        TW_STR("{\"partialSuccess\":{\"rejectedSpans\":400}}"),
        TW_STR("{\"partialSuccess\":{\"rejectedSpans\":-5}}"),
        TW_STR("{\"id\": "),
        TW_STR("<html>OK</html>")};
    add_runs(1);
    for (size_t i = 0; i < TW_COUNT(bodies); i++) {
        tw_back_end_script(back_end, give, &(tw_mock_reply){200, .body = bodies[i]});
        deliver();
        cr_assert(failures() == 0 && request_count() == i + 1);
    }
    cr_assert(metrics_hold("tailwise_export_rejected_spans_total{tailwise_exporter=\"test\"} 432"));
}
