#include <criterion/criterion.h>
#include <math.h>

#include "core/trace/trace.h"
#include "tests/unit/trace/generator.h"

#define IDS "\"traceId\":\"0102030405060708090a0b0c0d0e0f10\",\"spanId\":\"0100000000000000\""

static tw_arena arena;
static tw_error err;

static void release(void)
{
    tw_arena_fini(&arena);
}

TestSuite(otlp_json, .fini = release);

static bool decode(tw_signal signal, tw_str json, tw_str *protobuf)
{
    return tw_otlp_decode(&arena, &(tw_otlp_body){signal, true, .bytes = json}, protobuf, &err);
}

/* The one span with these members; NULL if the request is refused or the span skipped. */
static const tw_span *span_with(const char *members)
{
    tw_trace_set set = {0};
    tw_str json = tw_str_format(
        &arena, "{\"resourceSpans\":[{\"scopeSpans\":[{\"spans\":[{%s}]}]}]}", members);
    err = (tw_error){0};
    bool ok = tw_trace_set_add(&set, &arena, &(tw_otlp_body){.is_json = true, .bytes = json}, &err);
    return ok && set.count ? set.traces->spans : NULL;
}

static tw_value value_of(const char *any_value)
{
    const tw_span *span = span_with(
        tw_str_format(&arena, IDS ",\"attributes\":[{\"key\":\"k\",\"value\":{%s}}]", any_value)
            .ptr);
    cr_assert_not_null(span, "%s: %s", any_value, err.message);
    return tw_attributes_get(tw_span_attributes(span), TW_STR("k"));
}

Test(otlp_json, any_request_gives_the_bytes_of_its_protobuf_twin)
{
    tw_generator generator = {0};
    for (int round = 0; round < 300; round++) {
        tw_signal signal = round % 2;
        tw_str protobuf;
        tw_generator_request(&generator, signal);
        cr_assert(decode(signal, tw_buf_str(&generator.json), &protobuf), "%s", err.message);
        cr_assert(tw_str_eq(protobuf, tw_buf_str(&generator.protobuf)), "round %d", round);
        size_t cut = 1 + tw_generator_below(&generator, generator.json.len - 1);
        cr_assert_not(decode(signal, (tw_str){generator.json.ptr, cut}, &protobuf));
        cr_assert(strstr(err.message, "invalid JSON"), "round %d: %s", round, err.message);
        tw_arena_fini(&arena);
    }
    tw_generator_fini(&generator);
}

Test(otlp_json, integers_keep_every_digit)
{
    cr_expect_eq(value_of("\"intValue\":9007199254740993").integer, 9007199254740993);
    cr_expect_eq(value_of("\"intValue\":\"-9223372036854775808\"").integer, INT64_MIN);
    cr_expect_eq(value_of("\"intValue\":1e3").integer, 1000);
    const tw_span *span = span_with(
        IDS
        ",\"startTimeUnixNano\":1800000000000000123,\"endTimeUnixNano\":\"18446744073709551615\"");
    cr_expect(span && span->start_ns == 1800000000000000123 && span->end_ns == UINT64_MAX);
}

Test(otlp_json, doubles_may_be_named)
{
    cr_expect(isnan(value_of("\"doubleValue\":\"NaN\"").real));
    cr_expect_eq(value_of("\"doubleValue\":\"-Infinity\"").real, -INFINITY);
}

Test(otlp_json, enums_may_be_named)
{
    const tw_span *span =
        span_with(IDS ",\"kind\":\"SPAN_KIND_CLIENT\",\"status\":{\"code\":\"STATUS_CODE_ERROR\"}");
    cr_expect(span && span->kind == 3 && span->status == TW_STATUS_ERROR);
    span = span_with(IDS ",\"kind\":\"SPAN_KIND_OF_THE_FUTURE\",\"parentSpanId\":\"\"");
    cr_expect(span && span->kind == 0 && span->parent_id == 0);
}

Test(otlp_json, a_bad_id_costs_only_its_span)
{
    const char *ids[] = {"",
                         "0",
                         "zz00000000000000",
                         "01000000000000000",
                         "AQAAAAAAAAA=",
                         "010000000000000001000000000000000100000000000000"};
    for (size_t i = 0; i < TW_COUNT(ids); i++) {
        tw_str members = tw_str_format(
            &arena, "\"traceId\":\"0102030405060708090a0b0c0d0e0f10\",\"spanId\":\"%s\"", ids[i]);
        cr_expect(!span_with(members.ptr) && !err.kind, "%s", ids[i]);
    }
}

Test(otlp_json, a_wrong_type_names_its_field)
{
    const char *cases[][2] = {
        {"\"name\":7", "name must be a string"},
        {"\"status\":[]", "status must be an object"},
        {"\"attributes\":{}", "attributes must be an array"},
        {"\"startTimeUnixNano\":-1", "startTimeUnixNano must be a whole number"},
        {"\"endTimeUnixNano\":\"18446744073709551616\"", "endTimeUnixNano must be a whole number"},
        {"\"attributes\":[{\"value\":{\"intValue\":1.5}}]", "intValue must be a whole number"},
        {"\"attributes\":[{\"value\":{\"boolValue\":1}}]", "boolValue must be true or false"},
        {"\"attributes\":[{\"value\":{\"bytesValue\":\"*\"}}]", "bytesValue must be base64"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        cr_expect_null(span_with(cases[i][0]));
        cr_expect(err.kind == TW_INVALID && strstr(err.message, cases[i][1]), "%s", err.message);
    }
}

Test(otlp_json, a_request_is_one_object_or_nothing)
{
    tw_str protobuf;
    cr_expect(decode(TW_SIGNAL_SPANS, TW_STR(" \r\n"), &protobuf) && !protobuf.len);
    cr_expect(decode(TW_SIGNAL_SPANS, TW_STR("\xEF\xBB\xBF{}\r\n"), &protobuf) && !protobuf.len);
    cr_expect_not(decode(TW_SIGNAL_SPANS, TW_STR("[]"), &protobuf));
    cr_expect_not(decode(TW_SIGNAL_SPANS, TW_STR("{} {}"), &protobuf));
}
