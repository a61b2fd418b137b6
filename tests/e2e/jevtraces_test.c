/* The jevtraces block on the real binary, against a scripted System One server. */
#include <math.h>

#include "tests/e2e/scenario.h"

#define KEY "key-for-the-mock"
#define STATE "jevtraces.assessment.state"
#define REASON "jevtraces.protection.reason"
#define KEEP "jevtraces.operation.keep_probability"
#define LAST_IN_BASELINE UINT64_C(1844674407370955263)
#define SECOND_NS UINT64_C(1000000000)

static tw_rig *rig;
static tw_mock *jev;
static uint64_t last_trace;

/* Gives the three scores in `context`, but refuses an operation named "poison" and scores one named
 * "vital" 0.9. With no scores it is down. */
static tw_mock_reply answer(void *context, tw_arena *arena, const tw_mock_request *request)
{
    static const double vital[] = {0.9, 0.9, 0.9};
    const double *scores = strstr(request->body.ptr, "\"name\":\"vital") ? vital : context;
    if (!context) return (tw_mock_reply){.status = 503};
    if (strstr(request->body.ptr, "\"name\":\"poison"))
        return (tw_mock_reply){400, .body = TW_STR("{\"detail\":\"poison\"}")};
    return (tw_mock_reply){
        200, .body = tw_str_format(arena,
                                   "{\"model\":\"other\",\"usage\":{\"input_tokens\":10},"
                                   "\"answers\":{"
                                   "\"diagnostic_value\":{\"type\":\"noul\",\"noul\":%g},"
                                   "\"business_criticality\":{\"type\":\"noul\",\"noul\":%g},"
                                   "\"keep\":{\"type\":\"noul\",\"noul\":%g}}}",
                                   scores[0], scores[1], scores[2])};
}

static double low[] = {0.05, 0.05, 0.05}, high[] = {0.9, 0.9, 0.9}, mixed[] = {0.1, 0.2, 0.3};

static void configure(const char *members, const char *more)
{
    tw_rig_configure(rig, tw_str_format(&rig->arena,
                                        "scorer: {kind: none}\n%s\n"
                                        "jevtraces:\n  api_key: ${env:MOCK_KEY}\n  base_url: %s\n"
                                        "  min_inference_interval: 1ms\n  timeout: 30s\n  <<: {%s}",
                                        more, tw_mock_url(jev, "/base/"), members)
                              .ptr);
}

static void prepare(const char *members, double *scores)
{
    jev = tw_mock_start(answer, scores);
    rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    tw_rig_set_env(rig, "MOCK_KEY", KEY);
    configure(members, "");
}

static void start(const char *members, double *scores)
{
    prepare(members, scores);
    tw_rig_launch(rig);
}

static void stop(void)
{
    tw_rig_stop(rig);
    tw_mock_stop(jev);
}

static uint64_t send_root(tw_test_span span)
{
    span.trace = ++last_trace;
    span.id = 1;
    tw_rig_send_span(rig, span);
    return last_trace;
}

static const tw_span *exported(uint64_t trace)
{
    return tw_back_end_await(rig->back_end, tw_test_trace_id(trace), 1)->spans;
}

static bool has_text(const tw_span *span, const char *key, const char *text)
{
    return tw_str_is(tw_test_span_text(span, key), text);
}

static double score_of(const tw_span *span, const char *key)
{
    tw_value value = tw_attributes_get(tw_span_attributes(span), tw_str_of(key));
    return value.kind == TW_VALUE_DOUBLE ? value.real : NAN;
}

static double metric(const char *name)
{
    return tw_rig_metric(rig, name, NULL);
}

static void await_assessments(double count)
{
    tw_rig_await_metric(rig, "jevtraces_inference_duration_count", NULL, count);
}

Test(jevtraces, annotate_keeps_every_span_and_says_what_was_known_on_arrival)
{
    start("model: pinned, protected_operations: [pay]", mixed);
    tw_test_span cart = {.name = "GET /cart",
                         .service = "shop",
                         .attributes = TW_NAMES("http.route", "/cart", "user.id", "private", KEEP,
                                                "stale", "jevtraces.other", "stale")};
    uint64_t cold = send_root(cart);
    await_assessments(1);
    uint64_t warm = send_root(cart);
    cart.status = TW_STATUS_ERROR;
    uint64_t failed = send_root(cart);
    uint64_t named = send_root((tw_test_span){.name = "pay"});
    uint64_t slow = send_root((tw_test_span){.duration_ns = SECOND_NS});
    uint64_t reversed = send_root((tw_test_span){.duration_ns = UINT64_MAX});
    uint64_t oversized =
        send_root((tw_test_span){.name = tw_str_format(&rig->arena, "%513d", 0).ptr});

    const tw_span *span = exported(cold);
    cr_expect(has_text(span, STATE, "pending") && has_text(span, "user.id", "private"));
    cr_expect_null(tw_str_find(span->bytes, TW_STR("stale")));
    cr_expect_null(tw_str_find(span->bytes, TW_STR("jevtraces.model")));
    span = exported(warm);
    cr_expect(has_text(span, STATE, "scored") && has_text(span, "jevtraces.model", "pinned"));
    cr_expect_eq(score_of(span, "jevtraces.operation.diagnostic_value"), 0.1);
    cr_expect_eq(score_of(span, "jevtraces.operation.business_criticality"), 0.2);
    cr_expect_eq(score_of(span, KEEP), 0.3);
    span = exported(failed);
    cr_expect(has_text(span, STATE, "protected") && has_text(span, REASON, "error"));
    cr_expect_null(tw_str_find(span->bytes, TW_STR(KEEP)));
    cr_expect(has_text(exported(named), REASON, "protected_operation"));
    cr_expect(has_text(exported(slow), REASON, "slow"));
    cr_expect(has_text(exported(reversed), REASON, "invalid_timing"));
    cr_expect(has_text(exported(oversized), STATE, "skipped"));

    cr_assert_eq(tw_mock_count(jev), 1);
    const tw_mock_request *request = tw_mock_request_at(jev, 0);
    cr_expect_str_eq(request->path, "/base/v1/systemone");
    cr_expect_str_eq(tw_mock_header(request, "Authorization"), "Bearer " KEY);
    cr_expect(strstr(request->body.ptr, "\"resource\":{\"service.name\":\"shop\"},\"attributes\":{"
                                        "\"http.route\":\"/cart\"}}}"));
    cr_expect_null(strstr(request->body.ptr, "private"));
    const char *page = tw_rig_get(rig, "/metrics").body.ptr;
    for (const char *const *line = TW_NAMES(
             "spans_processed 7", "spans_annotated 1", "spans_protected 4", "spans_skipped 1",
             "cache_hits 1", "cache_misses 1", "queue_enqueued 1", "inference_requests 1");
         *line; line++)
        cr_expect(strstr(page, tw_str_format(&rig->arena, "\njevtraces_%s\n", *line).ptr), "%s",
                  *line);
    stop();
}

Test(jevtraces, each_span_of_a_mixed_request_gets_its_own_operations_scores)
{
    enum { SPANS = 300, NAMES = 75, TRACES = 7 };
    start("", low);
    for (uint64_t round = 0; round < 2; round++) {
        tw_buf request = {0};
        for (uint64_t i = 0; i < SPANS; i++) {
            tw_str name =
                tw_str_format(&rig->arena, "%s %d", i % 3 ? "plain" : "vital", (int)i % NAMES);
            tw_test_span_add(&request,
                             (tw_test_span){1 + round * TRACES + i % TRACES, i + 1,
                                            .name = name.ptr, .service = i % 2 ? "a" : "b"});
        }
        tw_rig_send(rig, &request);
        await_assessments(2 * NAMES);
    }
    for (uint64_t trace = TRACES + 1; trace <= 2 * (uint64_t)TRACES; trace++) {
        const tw_trace *whole =
            tw_back_end_await(rig->back_end, tw_test_trace_id(trace), SPANS / TRACES);
        for (const tw_span *span = whole->spans; span < whole->spans + whole->span_count; span++)
            cr_assert_eq(score_of(span, KEEP), span->name.ptr[0] == 'v' ? 0.9 : 0.05);
    }
    cr_expect_eq(tw_mock_count(jev), 2 * NAMES);
    stop();
}

Test(jevtraces, a_server_that_hangs_holds_up_neither_spans_nor_shutdown)
{
    start("queue_size: 2, workers: 1", low);
    tw_mock_hold(jev, 0);
    send_root((tw_test_span){.name = "first"});
    cr_assert(tw_mock_await(jev, 1));
    for (int i = 0; i < 10; i++)
        send_root((tw_test_span){.name = tw_str_format(&rig->arena, "name %d", i).ptr});
    for (uint64_t trace = 1; trace <= last_trace; trace++)
        cr_expect(has_text(exported(trace), STATE, "pending"));
    cr_expect_eq(metric("jevtraces_queue_enqueued"), 3);
    cr_expect_eq(metric("jevtraces_queue_rejected"), 8);
    tw_rig_shut_down(rig);
    cr_expect_eq(tw_mock_count(jev), 1);
    cr_expect_eq(tw_rig_count_lines(rig, TW_NAMES("component", "jevtraces")), 0);
    stop();
}

Test(jevtraces, an_annotation_survives_a_kill_and_a_resend)
{
    prepare("", mixed);
    configure("", "otlp: {idle_timeout: 1h, max_wait: 1h, span_max_age: 2h}");
    tw_rig_launch(rig);
    uint64_t cold = send_root((tw_test_span){0});
    await_assessments(1);
    uint64_t warm = send_root((tw_test_span){0});
    tw_rig_send_span(rig, (tw_test_span){cold, .id = 1});
    tw_rig_kill(rig);
    configure("", "");
    tw_mock_script(jev, answer, high);
    tw_rig_launch(rig);
    cr_expect(has_text(exported(cold), STATE, "pending"));
    cr_expect_eq(score_of(exported(warm), KEEP), 0.3);
    cr_expect_eq(tw_mock_count(jev), 1);
    stop();
}

Test(jevtraces, spans_to_score_at_once_are_annotated_but_not_in_the_archive)
{
    tw_back_end *archive = tw_back_end_start();
    prepare("mode: adaptive", low);
    configure("mode: adaptive", tw_str_format(&rig->arena,
                                              "exporters: [{name: kept, endpoint: '$BACK_END'}, "
                                              "{name: archive, endpoint: '%s', send: all}]",
                                              tw_back_end_url(archive))
                                    .ptr);
    tw_rig_launch(rig);
    tw_buf request = {0};
    tw_test_span_add(&request, (tw_test_span){++last_trace, .id = 1});
    tw_http_reply reply =
        tw_rig_request(rig, rig->api_addr, "/v1/otlp/traces:score", "application/x-protobuf",
                       tw_buf_finish(&request, &rig->arena));
    cr_assert_eq(reply.status, 200);
    send_root((tw_test_span){.name = "queued"});
    for (uint64_t trace = 1; trace <= last_trace; trace++) {
        cr_expect(has_text(exported(trace), STATE, "pending"));
        const tw_span *archived = tw_back_end_await(archive, tw_test_trace_id(trace), 1)->spans;
        cr_expect_null(tw_str_find(archived->bytes, TW_STR("jevtraces.")));
    }
    stop();
    tw_back_end_stop(archive);
}

Test(jevtraces, the_model_sees_only_redacted_text)
{
    prepare("", low);
    configure("", "redact: [{builtin: email, action: mask}]");
    tw_rig_launch(rig);
    send_root((tw_test_span){.name = "GET /users/ada@example.com"});
    cr_assert(tw_mock_await(jev, 1));
    const char *body = tw_mock_request_at(jev, 0)->body.ptr;
    cr_expect(strstr(body, "GET /") && !strstr(body, "example.com"), "%s", body);
    stop();
}

Test(jevtraces, a_refused_operation_does_not_pause_the_others)
{
    start("", low);
    send_root((tw_test_span){.name = "poison"});
    await_assessments(1);
    send_root((tw_test_span){.name = "healthy"});
    await_assessments(2);
    cr_expect(has_text(exported(send_root((tw_test_span){.name = "healthy"})), STATE, "scored"));
    cr_expect_eq(metric("jevtraces_inference_failures"), 1);
    const cJSON *line = tw_rig_await_lines(rig, TW_NAMES("component", "jevtraces"), 1);
    const char *text = tw_json_print(&rig->arena, line).ptr;
    cr_expect(strstr(text, "HTTP 400") && !strstr(text, "poison") && !strstr(text, KEY), "%s",
              text);
    stop();
}

static bool span_then_refreshed(tw_rig *self, void *unused)
{
    (void)self, (void)unused;
    send_root((tw_test_span){0});
    return metric("jevtraces_inference_duration_count") >= 2;
}

Test(jevtraces, spans_bring_new_scores)
{
    start("score_ttl: 2s", low);
    send_root((tw_test_span){0});
    await_assessments(1);
    tw_mock_script(jev, answer, high);
    tw_rig_await(rig, "a second assessment", span_then_refreshed, NULL);
    cr_expect_eq(score_of(exported(send_root((tw_test_span){0})), KEEP), 0.9);
    stop();
}

/* Worked out here, so that the engine is not its own oracle. */
static bool in_baseline(uint64_t trace)
{
    tw_trace_id id = tw_test_trace_id(trace);
    uint64_t hash = 0xcbf29ce484222325;
    for (const char *at = "jevtraces-experiment-v1"; *at; at++)
        hash = (hash ^ (uint8_t)*at) * 0x100000001b3;
    for (size_t i = 0; i < sizeof id; i++) hash = (hash ^ id.bytes[i]) * 0x100000001b3;
    return hash <= LAST_IN_BASELINE;
}

/* A routine root and `child`, under the next trace id that is, or is not, in the baseline. */
static uint64_t send_pair(bool baseline, tw_test_span child)
{
    while (in_baseline(++last_trace) != baseline) {
    }
    tw_buf request = {0};
    child.trace = last_trace;
    child.id = 2;
    child.parent = 1;
    tw_test_span_add(&request, child);
    tw_test_span_add(&request, (tw_test_span){last_trace, .id = 1});
    tw_rig_send(rig, &request);
    return last_trace;
}

static void expect_kept_whole(uint64_t trace, const char *policy)
{
    const tw_span *root =
        tw_marked_span(tw_back_end_await(rig->back_end, tw_test_trace_id(trace), 2));
    cr_expect(root && has_text(root, "tailsampling.policy", policy), "%s", policy);
}

static size_t count_kept(const uint64_t *traces, size_t count)
{
    for (size_t i = 0; i < count; i++)
        tw_rig_await_decision(rig, tw_test_trace_hex(&rig->arena, traces[i]));
    tw_await_empty_queues(rig);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        kept += tw_back_end_find(rig->back_end, tw_test_trace_id(traces[i])) != NULL;
    return kept;
}

Test(jevtraces, adaptive_keeps_a_tenth_of_the_routine_and_all_the_rest)
{
    enum { ROUTINE = 200 };
    start("mode: adaptive, protected_operations: [POST /checkout]", low);
    const tw_test_span routine = {0};
    expect_kept_whole(send_pair(false, routine), "protect-or-retain");
    await_assessments(1);

    uint64_t traces[ROUTINE];
    for (size_t i = 0; i < ROUTINE; i++) traces[i] = send_pair(i % 10 == 0, routine);
    for (size_t i = 0; i < ROUTINE; i += 10) expect_kept_whole(traces[i], "routine-baseline");
    cr_expect_eq(count_kept(traces, ROUTINE), 20);

    expect_kept_whole(send_pair(false, (tw_test_span){.status = TW_STATUS_ERROR}), "errors");
    expect_kept_whole(send_pair(false, (tw_test_span){.duration_ns = SECOND_NS}), "slow-traces");
    expect_kept_whole(send_pair(false, (tw_test_span){.start_ns = SECOND_NS}), "slow-traces");
    for (const char *const *name =
             TW_NAMES("POST /checkout", tw_str_format(&rig->arena, "%513d", 0).ptr);
         *name; name++)
        expect_kept_whole(send_pair(false, (tw_test_span){.name = *name}), "protect-or-retain");

    tw_rig_send_span(rig, (tw_test_span){traces[1], 3, 1, .status = TW_STATUS_ERROR});
    tw_back_end_await(rig->back_end, tw_test_trace_id(traces[1]), 3);

    tw_mock_script(jev, answer, NULL);
    for (int i = 0; i < 2; i++)
        expect_kept_whole(send_pair(false, (tw_test_span){.name = "new"}), "protect-or-retain");
    tw_rig_await_metric(rig, "jevtraces_inference_failures", NULL, 1);
    traces[0] = send_pair(false, routine);
    cr_expect_eq(count_kept(traces, 1), 0, "fresh scores outlast an outage");
    stop();
}

Test(jevtraces, adaptive_keeps_everything_once_scores_rise)
{
    start("mode: adaptive, score_ttl: 2s", low);
    send_root((tw_test_span){0});
    await_assessments(1);
    tw_mock_script(jev, answer, high);
    tw_rig_await(rig, "a second assessment", span_then_refreshed, NULL);
    uint64_t traces[10];
    for (size_t i = 0; i < TW_COUNT(traces); i++) traces[i] = send_pair(false, (tw_test_span){0});
    for (size_t i = 0; i < TW_COUNT(traces); i++) expect_kept_whole(traces[i], "protect-or-retain");
    stop();
}

static double figure(const cJSON *report, const char *question, const char *key)
{
    return tw_json_real(tw_json_get(question ? tw_json_get(report, question) : report, key), NAN);
}

Test(jevtraces, eval_measures_agreement_with_labelled_operations)
{
    prepare("", low);
    const char *file = tw_rig_write(rig, "operations.json",
                                    TW_STR("[{\"name\":\"vital\",\"expected\":[true,true,false]},"
                                           "{\"name\":\"idle\",\"expected\":[false,true,null]},"
                                           "{\"name\":\"poison\",\"expected\":[true,true,true]}]"));
    tw_rig_result result =
        tw_rig_run(rig, TW_NAMES("eval", "-json", "-config", rig->config_path, file));
    cr_expect_eq(result.status, 1, "one request failed");
    const cJSON *report = tw_json_parse(&rig->arena, result.out, NULL);
    cr_expect(figure(report, NULL, "operations") == 3 && figure(report, NULL, "failures") == 1);
    cr_expect_eq(figure(report, NULL, "input_tokens"), 20);
    cr_expect_eq(figure(report, NULL, "routine_against_label"), 1);
    cr_expect_eq(figure(report, "diagnostic_value", "agreement"), 1);
    cr_expect_eq(figure(report, "diagnostic_value", "always_yes"), 0.5);
    cr_expect_eq(figure(report, "diagnostic_value", "auc"), 1);
    cr_expect_eq(figure(report, "business_criticality", "missed_yes"), 1);
    cr_expect(figure(report, "keep", "labelled") == 1 && figure(report, "keep", "agreement") == 0);

    const char *example = TW_SOURCE_DIR "/docs/examples/operations.jsonl";
    result = tw_rig_run(rig, TW_NAMES("eval", "-config", rig->config_path, example));
    cr_expect(result.status == 0 && strstr(result.out.ptr, "Requests: 9, of which 0 failed"),
              "%s%s", result.out.ptr, result.err.ptr);
    result = tw_rig_run(rig, TW_NAMES("eval", example));
    cr_expect(result.status == 1 && strstr(result.err.ptr, "jevtraces block"));
    stop();
}
