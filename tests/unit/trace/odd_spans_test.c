#include <criterion/criterion.h>

#include "core/trace/otlp_scan.h"
#include "core/trace/otlp_schema.h"

static tw_arena arena;

static void release(void)
{
    tw_arena_fini(&arena);
}

TestSuite(odd_spans, .fini = release);

/* A request of one span whose parent is elsewhere, with `members` added. */
static tw_str request_with(const char *members)
{
    tw_str protobuf, json = tw_str_format(&arena,
                                          "{\"resourceSpans\":[{\"scopeSpans\":[{\"spans\":[{"
                                          "\"traceId\":\"%032d\",\"spanId\":\"%016d\","
                                          "\"parentSpanId\":\"%016d\",%s}]}]}]}",
                                          1, 2, 3, members);
    tw_error err;
    return tw_otlp_decode(&arena, &(tw_otlp_body){.is_json = true, .bytes = json}, &protobuf, &err)
               ? protobuf
               : (tw_str){0};
}

static bool completes(const char *members)
{
    tw_otlp_request request;
    tw_error err;
    cr_assert(tw_otlp_scan(&arena, TW_SIGNAL_SPANS, request_with(members), &request, &err));
    cr_assert_eq(request.fragment_count, 1);
    return request.fragments->completes;
}

#define MARKED(value)                                                 \
    "\"attributes\":[{\"key\":\"a\",\"value\":{\"intValue\":\"1\"}}," \
    "{\"key\":\"langfuse.internal.is_app_root\",\"value\":{\"boolValue\":" value "}}]"

Test(odd_spans, the_scan_sees_a_root_marker_under_any_scope)
{
    cr_assert(completes(MARKED("true")) && completes("\"flags\":769"));
    cr_assert(!completes(MARKED("false")) && !completes("\"flags\":257"));
}

Test(odd_spans, a_malformed_link_id_is_left_out_of_an_export)
{
    tw_str broken =
        request_with("\"links\":[{\"traceId\":\"zz\",\"spanId\":\"00000000000000aa\"}]");
    cr_assert(tw_str_eq(tw_schema_repair_text(&arena, tw_schema_of(TW_SIGNAL_SPANS), broken),
                        request_with("\"links\":[{\"spanId\":\"00000000000000aa\"}]")));
}

Test(odd_spans, an_integer_that_a_double_would_change_is_refused)
{
    cr_assert(request_with("\"startTimeUnixNano\":1.5e3").ptr);
    cr_assert_not(request_with("\"startTimeUnixNano\":1800000000000000123.0").ptr);
}

Test(odd_spans, a_deflated_body_is_the_plain_one)
{
    tw_str plain = request_with("\"name\":\"n\""), inflated;
    tw_otlp_body body = {0};
    tw_buf deflated = {0};
    tw_error err;
    cr_assert(tw_encoding_parse(TW_STR("Deflate"), &body.encoding, &err));
    tw_compress(&deflated, body.encoding, plain);
    body.bytes = tw_buf_finish(&deflated, &arena);
    cr_assert_eq(body.bytes.ptr[0], 0x78, "HTTP's deflate has the zlib header");
    cr_assert(tw_otlp_decode(&arena, &body, &inflated, &err) && tw_str_eq(inflated, plain));
}
