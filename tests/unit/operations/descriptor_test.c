#include "score/operations/descriptor.h"

#include "core/trace/trace.h"
#include "tests/unit/operations/fixture.h"

TestSuite(descriptor, .fini = operations_release);

#define VALUE(key, type, value) "{'key':'" key "','value':{'" type "Value':" value "}}"
#define TEXT(key, value) VALUE(key, "string", "'" value "'")
#define WITH(attributes) "'attributes':[" attributes "]"

/* Members of each message, in OTLP/JSON. */
typedef struct {
    const char *span, *resource, *scope, *block;
} parts;

typedef struct {
    uint64_t key;
    const char *state; /* "skipped" if it does not fit */
    tw_protection protection;
} described;

static described describe(parts given)
{
    tw_arena *arena = &operations_arena;
    const tw_operations_options *options = operations_options(given.block ? given.block : "");
    tw_str request = tw_str_format(
        arena,
        "{'resourceSpans':[{'resource':{%s},'scopeSpans':[{'scope':{%s},'spans':[{'traceId':"
        "'93b885adfe0da089cdf634904fd59f71','spanId':'0000000000000001'%s%s}]}]}]}",
        given.resource ? given.resource : "", given.scope ? given.scope : "", given.span ? "," : "",
        given.span ? given.span : "");
    tw_trace_set set = {0};
    tw_error err;
    tw_otlp_body body = {.is_json = true, .bytes = operations_json(request.ptr)};
    cr_assert(tw_trace_set_add(&set, arena, &body, &err), "%s", err.message);
    const tw_span *span = set.traces[0].spans;
    tw_descriptor_context resource =
        tw_descriptor_of_resource(arena, options, span->group->resource);
    tw_descriptor_context context = tw_descriptor_of_scope(&resource, span->group->scope);
    tw_descriptor descriptor;
    tw_descriptor_read(&descriptor, &context, span);
    described result = {descriptor.sum.key, "skipped", tw_operation_protection(options, span)};
    if (!tw_descriptor_fits(&descriptor)) return result;
    result.state = tw_descriptor_state(arena, &descriptor).ptr;
    cr_expect_leq(strlen(result.state), descriptor.sum.most_json_bytes);
    return result;
}

static void expect_operation(parts given, const char *members)
{
    tw_str state =
        tw_str_format(&operations_arena,
                      "{'kind':'otel_operation_metadata_assessment','operation':{%s}}", members);
    cr_expect_str_eq(describe(given).state, operations_json(state.ptr).ptr);
}

Test(descriptor, holds_what_is_allowed_in_a_fixed_order)
{
    expect_operation(
        (parts){"'name':'GET /cart','kind':2,'status':{'code':1,'message':'private'}," WITH(
                    TEXT("url.full", "private") "," TEXT("http.route", "/cart") "," TEXT(
                        "http.route", "second") "," TEXT("db.system.name", "")),
                WITH(TEXT("service.name", "shop") "," TEXT("host.name", "private")),
                "'name':'lib','version':'1.0'", NULL},
        "'name':'GET /cart','kind':'Server','status':'Ok','scope_name':'lib','scope_version':'1.0',"
        "'resource':{'service.name':'shop'},'attributes':{'db.system.name':'','http.route':'/"
        "cart'}");
    expect_operation(
        (parts){.span = "'name':'private','kind':9", .block = "'include_span_name':false"},
        "'kind':'Unspecified','status':'Unset'");
    expect_operation((parts){WITH(VALUE("c", "bool", "true") "," VALUE(
                                 "b", "double", "0.5") "," VALUE("a", "int", "'9007199254740993'")),
                             .block = "'span_attributes':['c','a','b','a']"},
                     "'kind':'Unspecified','status':'Unset','attributes':{'a':9007199254740993,"
                     "'b':0.5,'c':true}");
}

Test(descriptor, masks_secrets)
{
    expect_operation((parts){"'name':'pay 4111 1111 1111 1111'," WITH(TEXT("password", "xK29fjq7")),
                             .block = "'span_attributes':['password']"},
                     "'name':'pay [card-1]','kind':'Unspecified','status':'Unset','attributes':{"
                     "'password':'[secret-1]'}");
}

static const char *member_of_length(const char *format, size_t len, const char *unit)
{
    tw_buf text = {0};
    for (size_t i = 0; i < len; i++) tw_buf_add(&text, tw_str_of(unit));
    return tw_str_format(&operations_arena, format, tw_buf_finish(&text, &operations_arena).ptr)
        .ptr;
}

static bool is_skipped(parts given)
{
    return strcmp(describe(given).state, "skipped") == 0;
}

Test(descriptor, is_skipped_rather_than_cut)
{
    for (size_t len = 512; len <= 513; len++) {
        const char *name = member_of_length("'name':'%s'", len, "\\u0001");
        const parts cases[] = {
            {.span = name},
            {.scope = name},
            {.scope = member_of_length("'version':'%s'", len, "x")},
            {.span = member_of_length(WITH(TEXT("http.route", "%s")), len, "x")},
            {.resource = member_of_length(WITH(TEXT("service.name", "%s")), len, "x")},
        };
        for (size_t i = 0; i < TW_COUNT(cases); i++)
            cr_expect_eq(is_skipped(cases[i]), len > 512, "case %zu, %zu bytes", i, len);
        cr_expect_not(is_skipped((parts){name, .block = "'include_span_name':false"}));
    }
    static const char *const unfit[] = {
        WITH(VALUE("http.route", "array", "{}")),
        WITH(VALUE("http.route", "kvlist", "{}")),
        WITH(VALUE("http.route", "bytes", "'YQ=='")),
        WITH("{'key':'http.route','value':{}}"),
        WITH(VALUE("http.route", "double", "'NaN'")),
        WITH(VALUE("http.route", "double", "'Infinity'")),
    };
    for (size_t i = 0; i < TW_COUNT(unfit); i++)
        cr_expect(is_skipped((parts){.span = unfit[i]}), "%s", unfit[i]);
    cr_expect_not(is_skipped((parts){.span = WITH(VALUE("unlisted", "array", "{}"))}));

    size_t room = 256 + 1 - strlen(describe((parts){.span = "'name':'x'"}).state);
    for (size_t len = room; len <= room + 1; len++)
        cr_expect_eq(is_skipped((parts){member_of_length("'name':'%s'", len, "x"),
                                        .block = "'max_state_bytes':256"}),
                     len > room);
}

Test(descriptor, keys_are_equal_exactly_when_states_are)
{
    static const parts cases[] = {
        {0},
        {.span = "'startTimeUnixNano':5," WITH(TEXT("user.id", "a"))},
        {.resource = WITH(TEXT("service.instance.id", "a"))},
        {.span = "'name':'a'"},
        {.scope = "'name':'a'"},
        {.scope = "'version':'a'"},
        {.span = "'kind':1"},
        {.span = "'kind':9"},
        {.span = "'status':{'code':1}"},
        {.resource = WITH(TEXT("service.name", "a"))},
        {.resource = WITH(TEXT("deployment.environment.name", "a"))},
        {.span = WITH(TEXT("db.operation.name", "a"))},
        {.span = WITH(TEXT("rpc.method", ""))},
        {.span = WITH(TEXT("rpc.method", "1"))},
        {.span = WITH(VALUE("rpc.method", "int", "1"))},
        {.span = WITH(VALUE("rpc.method", "bool", "true"))},
        {.span = WITH(TEXT("rpc.method", "a") "," TEXT("rpc.system", "b"))},
        {.span = WITH(TEXT("rpc.system", "b") "," TEXT("rpc.method", "a"))},
        {.span = WITH(TEXT("rpc.method", "b") "," TEXT("rpc.system", "a"))},
        {.span = WITH(TEXT("rpc.method", "ab") "," TEXT("rpc.system", ""))},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        for (size_t j = 0; j < i; j++) {
            described a = describe(cases[i]), b = describe(cases[j]);
            cr_expect_eq(a.key == b.key, strcmp(a.state, b.state) == 0, "%s\n%s", a.state, b.state);
        }
    }
}

#define TIMES(start, end) "'startTimeUnixNano':" #start ",'endTimeUnixNano':" #end

Test(descriptor, the_first_reason_to_protect_wins)
{
    static const struct {
        const char *span;
        tw_protection expected;
    } cases[] = {
        {"'name':'pay','status':{'code':2}", TW_PROTECTED_ERROR},
        {"'name':'pay'", TW_PROTECTED_NAME},
        {"'name':'buy'," TIMES(1, 2), TW_PROTECTED_NAME},
        {TIMES(0, 2000000000), TW_PROTECTED_TIMING},
        {TIMES(2, 1), TW_PROTECTED_TIMING},
        {TIMES(1, 1000000001), TW_PROTECTED_SLOW},
        {TIMES(1, 18446744073709551615), TW_PROTECTED_SLOW},
        {TIMES(1, 1000000000), TW_UNPROTECTED},
        {"'name':'Pay'," TIMES(1, 1), TW_UNPROTECTED},
    };
    const char *block = "'protected_operations':['pay','sell','buy'],'include_span_name':false";
    for (size_t i = 0; i < TW_COUNT(cases); i++)
        cr_expect_eq(describe((parts){cases[i].span, .block = block}).protection, cases[i].expected,
                     "%s", cases[i].span);
}
