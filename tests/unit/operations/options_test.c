#include "score/vote.h"
#include "tests/support/span_builder.h"
#include "tests/unit/cfg/loading.h"

TW_LOADING_SUITE(operation_options);

#define BLOCK(members) "jevtraces: {api_key: k, " members "}\n"

Test(operation_options, the_defaults_are_the_processors)
{
    setenv("A_KEY", " secret\n", 1);
    const tw_operations_options *options =
        tw_load_valid("jevtraces:\n  api_key: ${env:A_KEY}").pipeline.operations;
    cr_expect_str_eq(options->url, "https://api.typesafe.ai/v1/systemone");
    cr_expect_str_eq(options->headers.items[0].value, "Bearer secret");
    cr_expect_str_eq(options->model, "jev-latest");
    cr_expect(options->mode == TW_OPERATIONS_ANNOTATE && options->include_span_name);
    cr_expect(options->timeout_ms == 3000 && options->min_interval_ms == 200);
    cr_expect(options->score_ttl_ms == 900000 && options->slow_span_ms == 1000);
    cr_expect(options->queue_size == 256 && options->workers == 2);
    cr_expect(options->cache_size == 10000 && options->max_state_bytes == 16384);
    cr_expect(options->resource_keys.count == 3 && options->span_keys.count == 9);
    cr_expect_null(tw_load_valid("").pipeline.operations);
}

Test(operation_options, a_server_of_ones_own_needs_no_key)
{
    const tw_operations_options *options =
        tw_load_valid("jevtraces: {base_url: 'http://judge:8008/a@b//', span_attributes: [], "
                      "mode: Annotate}")
            .pipeline.operations;
    cr_expect_str_eq(options->url, "http://judge:8008/a@b/v1/systemone");
    cr_expect(options->headers.count == 0 && options->span_keys.count == 0);
}

Test(operation_options, mistakes_are_named)
{
    static const char *const cases[][2] = {
        {"jevtraces: {}", "api_key is required"},
        {"jevtraces: {api_key: ' '}", "api_key is required"},
        {"jevtraces: {api_key: \"a\\nb\"}", "control character"},
        {"jevtraces: {api_key: '${env:UNSET}'}", "UNSET, which is not set"},
        {"jevtraces: []", "jevtraces must be"},
        {BLOCK("mode: reduce"), "annotate, adaptive"},
        {BLOCK("score_tll: 1s"), "did you mean \"score_ttl\""},
        {BLOCK("model: ''"), "jevtraces.model"},
        {BLOCK("base_url: 'ftp://a'"), "base_url"},
        {BLOCK("base_url: 'http://user:hunter2@a'"), "base_url"},
        {BLOCK("base_url: 'http://a?hunter2'"), "base_url"},
        {BLOCK("base_url: 'http://a#b'"), "base_url"},
        {BLOCK("base_url: 'http:///a'"), "base_url"},
        {BLOCK("timeout: 0s"), "jevtraces.timeout"},
        {BLOCK("min_inference_interval: 5"), "with its unit"},
        {BLOCK("workers: 0"), "at least 1"},
        {BLOCK("max_state_bytes: 255"), "at least 256"},
        {BLOCK("span_attributes: ['']"), "1 to 512 bytes"},
        {BLOCK("context_attributes: [jevtraces.model]"), "reserved"},
        {BLOCK("mode: adaptive") "tail_sampling: {policies: 3}", "policies must be a list"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_load(cases[i][0]);
        const char *report = tw_loading_report();
        cr_expect(tw_loading_problems.errors && strstr(report, cases[i][1]), "%s: %s", cases[i][0],
                  report);
        cr_expect_null(strstr(report, "hunter2"));
    }
}

/* The policies that keep a scored span of this trace and duration, as "a,b,". */
static const char *keepers(const char *yaml, const char *trace_id, uint64_t duration_ns,
                           const double *scores, size_t score_count)
{
    static const char *const keys[] = {"jevtraces.operation.diagnostic_value",
                                       "jevtraces.operation.business_criticality",
                                       "jevtraces.operation.keep_probability"};
    tw_policies *policies = tw_load_valid(yaml).pipeline.policies;
    tw_arena *arena = tw_loading_problems.arena;
    tw_buf bytes = {0}, names = {0};
    tw_attribute_put(&bytes, TW_FIELD_SPAN_ATTRIBUTES, TW_STR("jevtraces.assessment.state"),
                     TW_STRING_VALUE(TW_STR("scored")));
    for (size_t i = 0; i < score_count; i++)
        tw_attribute_put(&bytes, TW_FIELD_SPAN_ATTRIBUTES, tw_str_of(keys[i]),
                         TW_DOUBLE_VALUE(scores[i]));
    tw_span span = {&(tw_group){0}, tw_buf_finish(&bytes, arena), .start_ns = 1,
                    .end_ns = 1 + duration_ns};
    span.attributes = span.bytes;
    tw_trace trace = {.spans = &span, .span_count = 1};
    cr_assert(tw_str_unhex(tw_str_of(trace_id), &trace.id, sizeof trace.id));
    tw_votes votes = tw_trace_vote(policies, arena, &trace, NULL);
    for (size_t i = 0; i < votes.names.count; i++)
        tw_buf_format(&names, "%s,", votes.names.items[i]);
    return tw_buf_finish(&names, arena).ptr;
}

#define ORDINARY "93b885adfe0da089cdf634904fd59f71"
#define IN_BASELINE "9033e0e305f247c0c3c80d0c7848c8b3"
static const double low[] = {0.19, 0.19, 0.19};

Test(operation_options, adaptive_drops_only_what_is_routine_on_every_count)
{
    const char *yaml = BLOCK("mode: adaptive");
    cr_expect_str_eq(keepers(yaml, ORDINARY, 999999999, low, 3), "");
    cr_expect_str_eq(keepers(yaml, ORDINARY, 1000000000, low, 3), "slow-traces,");
    cr_expect_str_eq(keepers(yaml, IN_BASELINE, 1, low, 3), "routine-baseline,");
    cr_expect_str_eq(keepers(yaml, ORDINARY, 1, low, 2), "protect-or-retain,");
    for (size_t i = 0; i < 3; i++) {
        double scores[3] = {0};
        scores[i] = 0.2;
        cr_expect_str_eq(keepers(yaml, ORDINARY, 1, scores, 3), "protect-or-retain,");
    }
}

#define OWN(name, percent)                                                             \
    "tail_sampling: {policies: [{name: " name ", type: probabilistic, probabilistic: " \
    "{sampling_percentage: " percent "}}]}"

Test(operation_options, a_tail_sampling_block_joins_in)
{
    cr_expect_str_eq(keepers(BLOCK(""), ORDINARY, 1, low, 3), "jevtraces,");
    cr_expect_str_eq(keepers(BLOCK("") OWN("mine", "0"), IN_BASELINE, 1, low, 0), "");
    cr_expect_str_eq(keepers(BLOCK("mode: adaptive") OWN("mine", "100"), IN_BASELINE, 1, low, 3),
                     "mine,routine-baseline,");
    cr_expect_str_eq(
        keepers(BLOCK("mode: adaptive") OWN("routine-baseline", "0"), IN_BASELINE, 1, low, 3), "");
    cr_expect(strstr(tw_loading_report(), "\"routine-baseline\" replaces"));
    cr_expect_str_eq(keepers(BLOCK("mode: adaptive") "tail_sampling: {decision_wait: 10s}",
                             IN_BASELINE, 1, low, 3),
                     "routine-baseline,");
}
