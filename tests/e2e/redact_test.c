/* A redacted value appears nowhere. */
#include <glob.h>
#include <sys/stat.h>

#include "core/base/file.h"
#include "tests/e2e/receivers.h"
#include "tests/support/grpc_client.h"

#define RULES                                                                     \
    "queue: {compression: never}\n"                                               \
    "redact: [{builtin: email, action: hash}, {builtin: card}, {builtin: iban}, " \
    "{builtin: secret}, {pattern: 'EMP-\\d+'}, {attribute: user.name, action: delete}]\n"
#define PRIVATE                                                                 \
    "zelda@hyrule.example 4242424242424242 DE89370400440532013000 EMP-8675309 " \
    "sk-"                                                                       \
    "a1B2c3D4e5F6g7H8i9J0k1L2"
#define WITNESS "Ganymede"
#define TEXT WITNESS " " TW_RIG_WRONG " " PRIVATE

/* Returns whether the text around the values is there, which shows that the search can see. */
static bool expect_clean(const char *place, tw_str bytes)
{
    for (const char *const *part = TW_NAMES("zelda", "hyrule", "424242424242", "370400440532",
                                            "EMP-8675309", "a1B2c3D4", "Impa Sheikah");
         *part; part++)
        cr_expect(!tw_str_find(bytes, tw_str_of(*part)), "%s holds %s", place, *part);
    return tw_str_find(bytes, TW_STR(WITNESS));
}

static bool expect_clean_files(tw_rig *rig, const char *pattern)
{
    glob_t files;
    bool witnessed = false;
    cr_assert_eq(glob(tw_str_format(&rig->arena, "%s/%s", rig->dir, pattern).ptr, 0, NULL, &files),
                 0);
    for (char **path = files.gl_pathv; *path; path++) {
        tw_buf file = {0};
        cr_assert(tw_file_read(*path, &file, &(tw_error){0}), "%s", *path);
        witnessed |= expect_clean(*path, tw_buf_str(&file));
        tw_buf_fini(&file);
    }
    globfree(&files);
    return witnessed;
}

static bool expect_clean_requests(const char *place, tw_mock *mock)
{
    bool witnessed = false;
    for (size_t i = 0; i < tw_mock_count(mock); i++)
        witnessed |= expect_clean(place, tw_mock_request_at(mock, i)->body);
    return witnessed;
}

#define ATTRIBUTES                                                                          \
    "{'key':'" PRIVATE "','value':{'arrayValue':{'values':[{'stringValue':'" TEXT "'}]}}}," \
    "{'key':'user.name','value':{'stringValue':'Impa Sheikah'}}"
#define RESOURCE "'resource':{'attributes':[" ATTRIBUTES "]}"
#define SCOPE "'scope':{'name':'" PRIVATE "','attributes':[" ATTRIBUTES "]}"

static tw_str with_quotes(tw_str json)
{
    for (char *at = (char *)json.ptr; (at = strchr(at, '\''));) *at = '"';
    return json;
}

static tw_str spans_json(tw_rig *rig, uint64_t trace)
{
    return with_quotes(tw_str_format(
        &rig->arena,
        "{'resourceSpans':[{" RESOURCE ",'scopeSpans':[{" SCOPE ",'spans':[{'traceId':'%s',"
        "'spanId':'0000000000000001','name':'" PRIVATE "','traceState':'" PRIVATE "',"
        "'status':{'message':'" PRIVATE "'},'links':[{'attributes':[" ATTRIBUTES "]}],"
        "'events':[{'name':'" PRIVATE "','attributes':[" ATTRIBUTES "]}],'attributes':[" ATTRIBUTES
        ","
        "{'key':'openinference.span.kind','value':{'stringValue':'AGENT'}},"
        "{'key':'agent.name','value':{'stringValue':'zelda@hyrule.example'}},"
        "{'key':'input.value','value':{'stringValue':'" TEXT "'}},"
        "{'key':'output.value','value':{'stringValue':'" TEXT "'}}]}]}]}]}",
        tw_test_trace_hex(&rig->arena, trace)));
}

static tw_str logs_json(tw_rig *rig, uint64_t trace)
{
    return with_quotes(tw_str_format(
        &rig->arena,
        "{'resourceLogs':[{" RESOURCE ",'scopeLogs':[{" SCOPE ",'logRecords':[{'traceId':'%s',"
        "'eventName':'gen_ai.user.message','body':{'stringValue':'" TEXT "'},"
        "'attributes':[" ATTRIBUTES "]}]}]}]}",
        tw_test_trace_hex(&rig->arena, trace)));
}

static tw_str run_json(tw_rig *rig, int number)
{
    return with_quotes(tw_str_format(
        &rig->arena,
        "{'trace_id':'%d " PRIVATE "','agent':'zelda@hyrule.example','system_prompt':'" TEXT "',"
        "'question':'" PRIVATE "','question':'\\u007aelda\\u0040hyrule.example','" PRIVATE
        "':'" TEXT "',"
        "'conversation':[{'role':'user','content':'" TEXT "','extra':'" TEXT "'}],"
        "'tool_calls':[{'name':'" PRIVATE "','status':'" PRIVATE "','output':'" TEXT "',"
        "'args':{'" PRIVATE "':4242424242424242}}],'evidence':['" TEXT "'],'final_answer':'" TEXT
        "'}",
        number));
}

static tw_str as_protobuf(tw_rig *rig, tw_signal signal, tw_str json)
{
    tw_str protobuf;
    cr_assert(tw_otlp_decode(&rig->arena, &(tw_otlp_body){signal, true, .bytes = json}, &protobuf,
                             &(tw_error){0}));
    return protobuf;
}

static void post(tw_rig *rig, const char *addr, const char *path, tw_str body, long status)
{
    const char *type = body.ptr[0] == '{' ? "application/json" : "application/x-protobuf";
    tw_http_reply reply = tw_rig_request(rig, addr, path, type, body);
    cr_expect_eq(reply.status, status, "%s: %ld %.*s", path, reply.status, TW_FMT(reply.body));
    expect_clean(path, reply.body);
}

static void send_otlp(tw_rig *rig, tw_signal signal)
{
    bool logs = signal == TW_SIGNAL_LOGS;
    tw_str (*json)(tw_rig *, uint64_t) = logs ? logs_json : spans_json;
    const char *path = logs ? "/v1/logs" : "/v1/traces";
    tw_str second = as_protobuf(rig, signal, json(rig, 2));
    post(rig, rig->otlp_http_addr, path, json(rig, 1), 200);
    post(rig, rig->otlp_http_addr, path, second, 200);
    post(rig, rig->otlp_http_addr, path, tw_str_head(second, second.len - 1), 400);
    post(rig, rig->otlp_http_addr, path, tw_str_head(json(rig, 1), 90), 400);
    tw_grpc_client *client = tw_grpc_connect(rig->otlp_grpc_addr);
    tw_grpc_request call = {logs ? TW_GRPC_LOGS : TW_GRPC_TRACES,
                            as_protobuf(rig, signal, json(rig, 3)), .encoding = TW_ENCODING_GZIP};
    cr_expect_eq(tw_grpc_await(client, tw_grpc_begin(client, call)), 0);
    tw_grpc_disconnect(client);
}

Test(redact, a_value_is_nowhere_whichever_way_it_came_in)
{
    tw_back_end *archive = tw_back_end_start();
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_rig_configure(rig, tw_str_format(&rig->arena,
                                        "%sexporters: [{name: test, endpoint: '$BACK_END'}, {name: "
                                        "all, send: all, endpoint: '%s'}]",
                                        RULES, tw_back_end_url(archive))
                              .ptr);
    tw_rig_launch(rig);
    send_otlp(rig, TW_SIGNAL_LOGS);
    send_otlp(rig, TW_SIGNAL_SPANS);
    post(rig, rig->api_addr, "/v1/otlp/traces:score",
         as_protobuf(rig, TW_SIGNAL_SPANS, spans_json(rig, 4)), 200);
    post(rig, rig->api_addr, "/v1/traces", run_json(rig, 5), 202);
    post(rig, rig->api_addr, "/v1/traces:score", run_json(rig, 6), 200);
    post(rig, rig->api_addr, "/v1/traces", tw_str_head(run_json(rig, 7), 60), 400);
    tw_back_end_await_traces(rig->back_end, 6);
    tw_back_end_await_traces(archive, 6);
    expect_clean("/metrics", tw_rig_get(rig, "/metrics").body);
    cr_expect_gt(tw_rig_metric(rig, "tailwise_redactions_total", "matched"), 100);
    tw_rig_shut_down(rig);

    cr_expect(expect_clean_files(rig, "store/*"));
    expect_clean_files(rig, "engine.log");
    cr_expect(expect_clean_requests("the judge", rig->judge));
    cr_expect(expect_clean_requests("the back end", tw_back_end_mock(rig->back_end)));
    cr_expect(expect_clean_requests("the archive", tw_back_end_mock(archive)));
    tw_rig_stop(rig);
    tw_back_end_stop(archive);
}

/* What a running engine exports for the address. */
static tw_str exported_hash(tw_rig *rig, uint64_t trace)
{
    tw_rig_send_span(rig, (tw_test_span){trace, 1, .input = "zelda@hyrule.example"});
    const tw_span *span = tw_back_end_await(rig->back_end, tw_test_trace_id(trace), 1)->spans;
    tw_str hash = tw_str_copy(&rig->arena, tw_test_span_text(span, "input.value"));
    cr_assert(tw_str_starts(hash, TW_STR("[email#")));
    return hash;
}

Test(redact, the_stored_key_outlives_a_kill_and_serves_the_commands)
{
    tw_rig *rig = tw_rig_start(TW_KEEP_ALL RULES, TW_RIG_LOCAL_JUDGE);
    tw_str hash = exported_hash(rig, 1);
    struct stat key;
    cr_assert_eq(stat(tw_str_format(&rig->arena, "%s/store/redact.key", rig->dir).ptr, &key), 0);
    cr_expect_eq(key.st_mode & 0777, 0600);
    tw_rig_kill(rig);
    tw_rig_launch(rig);
    cr_expect(tw_str_eq(exported_hash(rig, 2), hash));

    const char *spans = tw_rig_write(rig, "spans.json", spans_json(rig, 3));
    const char *run = tw_rig_write(rig, "run.json", run_json(rig, 4));
    for (const char *const *command = TW_NAMES("inspect", "score"); *command; command++) {
        tw_rig_result result =
            tw_rig_run(rig, TW_NAMES(*command, "-config", rig->config_path, spans, run));
        expect_clean(*command, result.out);
        cr_expect(result.status == 0 && tw_str_find(result.out, hash), "%s", result.out.ptr);
    }
    tw_rig_shut_down(rig);

    tw_rig_write(rig, "store/redact.key", TW_STR("\n"));
    tw_rig_result result = tw_rig_run(rig, TW_NAMES("-config", rig->config_path));
    cr_expect(result.status == 1 && strstr(result.err.ptr, "redact.key holds no key"));
    tw_rig_stop(rig);
}

Test(redact, engines_agree_only_on_a_shared_key)
{
    const char *const configs[] = {TW_KEEP_ALL RULES "redact_key_env: KEY", TW_KEEP_ALL RULES};
    tw_rig *rigs[4];
    tw_str hashes[4];
    for (size_t i = 0; i < 4; i++) {
        rigs[i] = tw_rig_open(configs[i / 2], TW_RIG_LOCAL_JUDGE);
        tw_rig_set_env(rigs[i], "KEY", "sixteen or more characters");
        tw_rig_launch(rigs[i]);
        hashes[i] = exported_hash(rigs[i], 1);
    }
    cr_expect(tw_str_eq(hashes[0], hashes[1]) && !tw_str_eq(hashes[2], hashes[3]));
    for (size_t i = 0; i < 4; i++) tw_rig_stop(rigs[i]);
}

Test(redact, a_run_whose_content_is_withheld_does_not_pass_for_unfinished)
{
    for (const char *const *action = TW_NAMES("mask", "delete", "hash", "length"); *action;
         action++) {
        tw_rig *rig = tw_rig_open(NULL, TW_RIG_SCRIPTED_JUDGE);
        tw_rig_configure(
            rig,
            tw_str_format(&rig->arena, "redact: [{attribute: '*put.value', action: %s}]", *action)
                .ptr);
        tw_rig_launch(rig);
        tw_rig_send_run(rig, 1, TW_RUN_CALLS, TW_BAD_ANSWER);
        tw_expect_decision(rig, tw_test_trace_hex(&rig->arena, 1), 1, "drop", "below_threshold");
        tw_rig_post(rig, "/v1/traces", tw_json_run_make(rig, 2, TW_BAD_ANSWER).json);
        tw_expect_decision(rig, tw_json_run_make(rig, 2, "").id, 1, "drop", "below_threshold");
        tw_rig_stop(rig);
    }
}
