/* Small requests that would be large in memory or on disk. */
#include <sys/stat.h>

#include "tests/e2e/receivers.h"
#include "tests/faults/harness.h"
#include "tests/support/grpc_client.h"

#define MEMORY_CAP_BYTES (256 * TW_MIB)
#define PROTOBUF "application/x-protobuf"
#define JSON "application/json"
#define NOTHING_COMES_DUE "otlp: {idle_timeout: 5m, max_wait: 10m}"
enum { AT_ONCE = 16, GRPC_INVALID_ARGUMENT = 3, GRPC_RESOURCE_EXHAUSTED = 8 };

/* This cap also counts memory that is never touched, so threads get smaller stacks. */
static tw_rig *start_capped(const char *yaml)
{
    tw_rig *rig = tw_rig_open(yaml, TW_RIG_LOCAL_JUDGE);
    rig->limits[RLIMIT_DATA] = MEMORY_CAP_BYTES;
    rig->limits[RLIMIT_STACK] = TW_MIB;
    tw_rig_launch(rig);
    return rig;
}

static void expect_service_then_stop(tw_rig *rig)
{
    tw_rig_send_run(rig, UINT32_MAX, TW_RUN_CALLS, TW_GOOD_ANSWER);
    tw_rig_await_decision(rig, tw_test_trace_hex(&rig->arena, UINT32_MAX));
    tw_rig_stop(rig);
}

static tw_str repeated(tw_rig *rig, const char *before, tw_str piece, size_t times,
                       const char *after)
{
    tw_buf text = {0};
    tw_buf_add(&text, tw_str_of(before));
    while (times--) tw_buf_add(&text, piece);
    tw_buf_add(&text, tw_str_of(after));
    return tw_buf_finish(&text, &rig->arena);
}

typedef struct {
    size_t pending, accepted, busy, too_large;
} tally;

static void count_answer(void *context, const tw_http_reply *reply)
{
    tally *self = context;
    self->pending--;
    self->accepted += reply->status == 200;
    self->busy += reply->status == 503;
    self->too_large += reply->status == 413;
}

static tally post_at_once(tw_rig *rig, const char *addr, const char *path, const char *type,
                          const char *encoding, tw_str body, size_t count)
{
    tally answers = {.pending = count};
    tw_http_request request = {tw_str_format(&rig->arena, "http://%s%s", addr, path).ptr,
                               {&(tw_pair){"Content-Encoding", encoding}, 1},
                               type,
                               body,
                               .timeout_ms = TW_MOCK_DEADLINE_SECONDS * 1000,
                               .max_reply_bytes = TW_KIB};
    while (count--) tw_http_start(rig->http, &request, count_answer, &answers);
    while (answers.pending) tw_http_wait(rig->http, TW_NEVER);
    return answers;
}

static int export_by_grpc(tw_rig *rig, tw_grpc_request request)
{
    tw_grpc_client *client = tw_grpc_connect(rig->otlp_grpc_addr);
    int status = tw_grpc_await(client, tw_grpc_begin(client, request));
    tw_grpc_disconnect(client);
    return status;
}

Test(input, bombs_are_refused_on_every_transport)
{
    tw_rig *rig = start_capped(NULL);
    const char *const routes[][3] = {{rig->otlp_http_addr, "/v1/traces", PROTOBUF},
                                     {rig->otlp_http_addr, "/v1/logs", JSON},
                                     {rig->api_addr, "/v1/traces", JSON},
                                     {rig->api_addr, "/v1/traces:score", JSON}};
    tw_str spaces = repeated(rig, "", TW_STR("                "), 80 * TW_MIB / 16, "");
    double most_seconds = 0;
    for (tw_encoding encoding = TW_ENCODING_GZIP; encoding <= TW_ENCODING_ZSTD; encoding++) {
        const char *name = encoding == TW_ENCODING_GZIP ? "gzip" : "zstd";
        tw_str bomb = repeated(rig, "", tw_compressed(rig, encoding, spaces), 13, "");
        for (size_t i = 0; i < TW_COUNT(routes); i++) {
            double start = tw_engine_cpu_seconds(rig);
            tally one = post_at_once(rig, routes[i][0], routes[i][1], routes[i][2], name, bomb, 1);
            most_seconds = TW_MAX(most_seconds, tw_engine_cpu_seconds(rig) - start);
            cr_assert_eq(one.too_large, 1, "%s to %s", name, routes[i][1]);
        }
        tally many =
            post_at_once(rig, rig->otlp_http_addr, "/v1/traces", PROTOBUF, name, bomb, AT_ONCE);
        cr_assert_eq(many.too_large + many.busy, AT_ONCE);
        cr_assert_eq(export_by_grpc(rig, (tw_grpc_request){.message = spaces, encoding}),
                     GRPC_RESOURCE_EXHAUSTED);
    }
    tw_figure("a bomb of 1 GiB took at most %.2f s of CPU; peak RSS %zu MiB", most_seconds,
              tw_engine_kib(rig, "VmHWM") / TW_KIB);
    expect_service_then_stop(rig);
}

/* Field 1 of a request, its resource, an attribute, then values that are arrays of values. */
static tw_str nested_protobuf(tw_rig *rig, size_t depth)
{
    enum { LEVEL_BYTES = 5, LENGTH_BITS = 7, MORE = 0x80 };
    static const uint8_t outer[] = {1, 1, 1, 2}, inner[] = {5, 1};
    tw_buf bytes = {0};
    for (size_t level = 0; level < depth; level++) {
        uint8_t field = level < TW_COUNT(outer) ? outer[level] : inner[level % 2];
        tw_buf_byte(&bytes, (char)(field << 3 | TW_WIRE_BYTES));
        size_t len = (depth - level - 1) * LEVEL_BYTES;
        for (size_t i = 1; i < LEVEL_BYTES; i++, len >>= LENGTH_BITS)
            tw_buf_byte(&bytes, (char)(len % MORE | (i + 1 < LEVEL_BYTES ? MORE : 0)));
    }
    return tw_buf_finish(&bytes, &rig->arena);
}

static void expect_too_deep(tw_rig *rig, const char *addr, const char *type, tw_str body)
{
    tw_http_reply reply = tw_rig_request(rig, addr, "/v1/traces", type, body);
    cr_assert(reply.status == 400 && tw_str_find(reply.body, TW_STR("nest")), "%ld: %s",
              reply.status, reply.body.ptr);
}

Test(input, deep_nesting_is_refused_on_every_transport)
{
    enum { DEPTH = 500000 };
    tw_rig *rig = start_capped(NULL);
    tw_str protobuf = nested_protobuf(rig, DEPTH);
    tw_str values = repeated(rig, "{\"resourceSpans\":[{\"resource\":{\"attributes\":[{\"value\":",
                             TW_STR("{\"arrayValue\":{\"values\":["), DEPTH, "");
    tw_str arrays = repeated(rig, "{\"question\":\"q\",\"other\":", TW_STR("["), DEPTH, "");
    double start = tw_engine_cpu_seconds(rig);
    expect_too_deep(rig, rig->otlp_http_addr, PROTOBUF, protobuf);
    expect_too_deep(rig, rig->otlp_http_addr, JSON, values);
    expect_too_deep(rig, rig->otlp_http_addr, JSON, arrays);
    expect_too_deep(rig, rig->api_addr, JSON, arrays);
    cr_assert_eq(export_by_grpc(rig, (tw_grpc_request){.message = protobuf}),
                 GRPC_INVALID_ARGUMENT);
    tw_figure("five refusals took %.2f s of CPU", tw_engine_cpu_seconds(rig) - start);
    expect_service_then_stop(rig);
}

/* Each of these values is two bytes as text, and a node once it is parsed. */
Test(input, wide_json_stays_within_the_cap)
{
    tw_rig *rig = start_capped(NULL);
    tw_str run = repeated(rig, "{\"question\":\"q\",\"tool_calls\":[{\"name\":\"t\",\"args\":[",
                          TW_STR("0,"), 4 * TW_MIB - TW_KIB, "0]}],\"final_answer\":\"a\"}");
    long status = tw_rig_post(rig, "/v1/traces", run).status;
    cr_assert(status == 202 || status == 413, "status %ld", status);
    tw_str list = repeated(rig, "[", TW_STR("0,"), 4 * TW_MIB, "0]");
    tw_rig_send_span(rig, (tw_test_span){1, 1, .kind = "LLM", .input = list.ptr, list.ptr});
    tw_rig_await_decision(rig, tw_test_trace_hex(&rig->arena, 1));
    expect_service_then_stop(rig);
}

Test(input, many_large_compressed_bodies_stay_within_the_cap)
{
    tw_rig *rig = start_capped(NOTHING_COMES_DUE);
    tw_buf spans = {0};
    const char *text = repeated(rig, "", TW_STR("text"), 15 * TW_KIB, "").ptr;
    for (uint64_t trace = 1; trace <= 1000; trace++)
        tw_test_span_add(&spans, (tw_test_span){trace, 1, .output = text});
    tw_str body = tw_compressed(rig, TW_ENCODING_ZSTD, tw_buf_str(&spans));
    tw_buf_fini(&spans);
    tally answers =
        post_at_once(rig, rig->otlp_http_addr, "/v1/traces", PROTOBUF, "zstd", body, AT_ONCE);
    cr_assert(answers.accepted && answers.accepted + answers.busy == AT_ONCE);
    tw_figure("%zu of %d bodies of 59 MiB accepted; peak RSS %zu MiB", answers.accepted, AT_ONCE,
              tw_engine_kib(rig, "VmHWM") / TW_KIB);
    tw_rig_stop(rig);
}

/* One resource that hardly compresses, and under it a span of each trace from `first` on. */
static tw_http_reply share_resource(tw_rig *rig, size_t resource_bytes, uint64_t first,
                                    size_t traces)
{
    tw_buf noise = {0}, request = {0};
    while (noise.len < resource_bytes)
        tw_buf_format(&noise, "%zx", (size_t)tw_str_hash(TW_STR("noise"), noise.len));
    size_t resource = tw_wire_open(&request, TW_FIELD_RESOURCES);
    enum { SCHEMA_URL = 3, TRACE_ID = 1, SPAN_ID = 2 };
    tw_wire_put_bytes(&request, SCHEMA_URL, tw_buf_str(&noise));
    size_t scope = tw_wire_open(&request, TW_FIELD_CHILDREN);
    for (uint64_t trace = first; trace < first + traces; trace++) {
        tw_trace_id id = tw_test_trace_id(trace);
        size_t span = tw_wire_open(&request, TW_FIELD_CHILDREN);
        tw_wire_put_bytes(&request, TRACE_ID, (tw_str){(const char *)&id, sizeof id});
        tw_wire_put_bytes(&request, SPAN_ID, TW_STR("12345678"));
        tw_wire_close(&request, span);
    }
    tw_wire_close(&request, scope);
    tw_wire_close(&request, resource);
    tw_http_reply reply =
        tw_rig_request(rig, rig->otlp_http_addr, "/v1/traces", PROTOBUF, tw_buf_str(&request));
    tw_buf_fini(&noise);
    tw_buf_fini(&request);
    return reply;
}

Test(input, a_huge_resource_under_very_many_traces_is_refused)
{
    tw_rig *rig = start_capped(TW_KEEP_ALL);
    tw_http_reply reply = share_resource(rig, TW_MIB, 1, 20000);
    cr_assert(reply.status == 413 && tw_str_find(reply.body, TW_STR("resource")), "status %ld",
              reply.status);
    expect_service_then_stop(rig);
}

Test(input, huge_resources_that_come_due_together_are_not_read_together)
{
    enum { TRACES = 36 };
    tw_rig *rig = start_capped(NOTHING_COMES_DUE);
    for (uint64_t trace = 1; trace <= TRACES; trace++)
        cr_assert_eq(share_resource(rig, 7 * TW_MIB, trace, 1).status, 200);
    tw_rig_shut_down(rig);
    tw_rig_configure(rig, NULL);
    tw_rig_launch(rig);
    tw_rig_await_lines(rig, TW_DECISIONS, TRACES);
    expect_service_then_stop(rig);
}

Test(input, traces_that_each_copy_their_resource_wait_for_room_on_disk)
{
    enum { TRACES = 8000, BUDGET_MIB = 16 };
    tw_rig *rig = start_capped(TW_KEEP_ALL "queue: {max_bytes: 16MiB}");
    tw_mock_hold(tw_back_end_mock(rig->back_end), 0);
    cr_assert_eq(share_resource(rig, 15 * TW_KIB, 1, TRACES).status, 200);
    tw_rig_await_lines(rig, TW_NAMES("msg", "store decisions", "kind", "full"), 1);
    tw_mock_release(tw_back_end_mock(rig->back_end));
    tw_back_end_await_traces(rig->back_end, TRACES);
    struct stat file;
    cr_assert(stat(tw_store_file(rig), &file) == 0);
    tw_figure("the file reached %zu MiB under a budget of %d", (size_t)file.st_size / TW_MIB,
              BUDGET_MIB);
    cr_assert_lt((size_t)file.st_size, 2 * BUDGET_MIB * TW_MIB);
    expect_service_then_stop(rig);
}
