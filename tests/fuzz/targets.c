#include "tests/fuzz/targets.h"

#include <sys/mman.h>
#include <unistd.h>

#include "cfg/config.h"
#include "core/trace/read/reader.h"
#include "net/grpc_call.h"
#include "score/policy/ottl.h"
#include "score/rules/schema/schema.h"
#include "tests/support/grpc_client.h"
#include "tests/support/span_builder.h"

static void read_run(tw_arena *arena, const tw_trace *trace)
{
    tw_run run;
    if (tw_run_read(arena, &(tw_reader_options){0}, trace, &run, &(tw_error){0}))
        TW_ASSERT(tw_json_parse(arena, tw_json_print(arena, tw_run_describe(arena, &run)), NULL));
}

/* What the scanner lets in must be readable, and must come back out of a bundle. */
static void follow_request(tw_arena *arena, tw_str input, bool is_json)
{
    tw_trace_set set = {0};
    for (tw_signal signal = TW_SIGNAL_SPANS; signal <= TW_SIGNAL_LOGS; signal++)
        (void)!tw_trace_set_add(&set, arena, &(tw_otlp_body){signal, is_json, .bytes = input},
                                &(tw_error){0});
    for (size_t i = 0; i < set.count; i++) {
        tw_buf bundle = {0};
        tw_trace again = {0};
        tw_bundle_encode(&bundle, &set.traces[i], NULL, (tw_str){0});
        tw_bundle_decode(&again, arena, tw_buf_finish(&bundle, arena));
        TW_ASSERT(again.span_count == set.traces[i].span_count);
        read_run(arena, &set.traces[i]);
    }
}

static void fuzz_protobuf(tw_arena *arena, tw_str input)
{
    follow_request(arena, input, false);
}

static void fuzz_otlp_json(tw_arena *arena, tw_str input)
{
    follow_request(arena, input, true);
}

/* An empty line starts a child of the first span. Other lines are an attribute's key, "=" and its
 * value, which leaves the fuzzer free to change the JSON that dialects keep in attributes. */
static void fuzz_dialects(tw_arena *arena, tw_str input)
{
    tw_buf request = {0};
    for (uint64_t id = 1; input.len; id++) {
        tw_names texts = {0};
        for (tw_str lines = tw_str_split(&input, TW_STR("\n\n")); lines.len;) {
            tw_str value = tw_str_split(&lines, TW_STR("\n")),
                   key = tw_str_split(&value, TW_STR("="));
            *TW_PUSH(arena, texts.items, texts.count) = tw_str_copy(arena, key).ptr;
            *TW_PUSH(arena, texts.items, texts.count) = tw_str_copy(arena, value).ptr;
        }
        *TW_PUSH(arena, texts.items, texts.count) = NULL;
        tw_test_span_add(&request, (tw_test_span){1, id, id > 1, .attributes = texts.items});
    }
    follow_request(arena, tw_buf_finish(&request, arena), false);
}

static void fuzz_json(tw_arena *arena, tw_str input)
{
    const cJSON *tree = tw_json_parse(arena, input, NULL);
    if (tree) TW_ASSERT(tw_json_parse(arena, tw_json_print(arena, tree), NULL));
    tw_run run;
    if (tw_run_from_json(arena, input, &run, &(tw_error){0}))
        TW_ASSERT(tw_json_parse(arena, tw_json_print(arena, tw_run_to_json(arena, &run)), NULL));
}

/* A header's name and value on a line each, then the stream, whose last byte sets how it is cut. */
static void fuzz_grpc(tw_arena *arena, tw_str input)
{
    struct event_base *base = event_base_new();
    tw_net net = {0};
    tw_grpc_call call;
    tw_bodies_init(&net.bodies, base, TW_MIB);
    tw_grpc_call_init(&call, &net, NULL);
    tw_grpc_call_header(&call, TW_STR(":method"), TW_STR("POST"));
    tw_grpc_call_header(&call, TW_STR(":path"), TW_STR(TW_GRPC_TRACES));
    tw_grpc_call_header(&call, TW_STR("content-type"), TW_STR("application/grpc"));
    tw_str name = tw_str_split(&input, TW_STR("\n"));
    tw_grpc_call_header(&call, name, tw_str_split(&input, TW_STR("\n")));
    tw_grpc_call_end_headers(&call);
    for (size_t piece = input.len ? 1U + (uint8_t)input.ptr[input.len - 1] : 0; input.len;
         input = tw_str_skip(input, piece))
        tw_grpc_call_data(&call, tw_str_head(input, piece));
    tw_grpc_call_end_data(&call);
    tw_inbound *request = &call.request;
    tw_buf plain = {0};
    if (!request->error.kind && request->content.encoding != TW_ENCODING_NONE)
        (void)!tw_decompress(&plain, request->content.encoding,
                             (tw_str){request->body.ptr, request->body.len}, TW_MIB,
                             &request->error);
    tw_grpc_reply_build(&(tw_grpc_reply){0}, arena, &call, tw_grpc_call_code(&call),
                        request->error.message);
    tw_buf_fini(&plain);
    tw_inbound_fini(request);
    tw_bodies_fini(&net.bodies);
    event_base_free(base);
}

/* A schema on the first line, then what it is to check. */
static void fuzz_schema(tw_arena *arena, tw_str input)
{
    const cJSON *document = tw_json_parse(arena, tw_str_split(&input, TW_STR("\n")), NULL);
    const tw_schema *schema =
        document ? tw_schema_compile(document, "schema", &(tw_problems){.arena = arena}) : NULL;
    if (schema) tw_schema_validate(schema, arena, input, &(tw_str){0});
}

static void fuzz_ottl(tw_arena *arena, tw_str input)
{
    tw_buf request = {0};
    tw_trace_set set = {0};
    tw_test_run_add(&request, 1, 0, "an answer");
    TW_ASSERT(tw_trace_set_add(
        &set, arena, &(tw_otlp_body){.bytes = tw_buf_finish(&request, arena)}, &(tw_error){0}));
    for (tw_ottl_context context = TW_OTTL_SPAN; context <= TW_OTTL_EVENT; context++) {
        const tw_ottl_node *condition = tw_ottl_parse(arena, input, context, &(tw_error){0});
        if (condition) tw_ottl_test(condition, set.traces[0].spans, (tw_str){0});
    }
}

static void fuzz_config(tw_arena *arena, tw_str input)
{
    int fd = memfd_create("config", MFD_CLOEXEC);
    TW_ASSERT(fd >= 0 && write(fd, input.ptr, input.len) == (ssize_t)input.len);
    tw_config config;
    tw_config_load(&config, tw_str_format(arena, "/proc/self/fd/%d", fd).ptr,
                   &(tw_problems){.arena = arena});
    close(fd);
}

const tw_fuzz_target tw_fuzz_targets[] = {
    {"protobuf", fuzz_protobuf}, {"otlp_json", fuzz_otlp_json},
    {"dialects", fuzz_dialects}, {"json", fuzz_json},
    {"grpc", fuzz_grpc},         {"schema", fuzz_schema},
    {"ottl", fuzz_ottl},         {"config", fuzz_config},
    {"store", tw_fuzz_store},    {0},
};
