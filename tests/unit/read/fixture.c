#include "tests/unit/read/fixture.h"

tw_arena read_arena;
tw_reader_options read_options;
static tw_trace_set added;
static uint64_t clock_ns;

static const char *quoted(const char *text)
{
    if (!text) return NULL;
    char *copy = (char *)tw_str_copy(&read_arena, tw_str_of(text)).ptr;
    for (char *at = copy; (at = strchr(at, '\''));) *at = '"';
    return copy;
}

static void add_body(tw_otlp_body body)
{
    tw_error err;
    if (!tw_trace_set_add(&added, &read_arena, &body, &err)) cr_assert_fail("%s", err.message);
}

void read_add_span(tw_test_span span)
{
    enum { STEP_NS = 1000 };
    tw_names attributes = {0};
    for (const char *const *text = span.attributes; text && *text; text++)
        *TW_PUSH(&read_arena, attributes.items, attributes.count) = quoted(*text);
    *TW_PUSH(&read_arena, attributes.items, attributes.count) = NULL;
    span.attributes = attributes.items;
    span.input = quoted(span.input);
    span.output = quoted(span.output);
    if (!span.start_ns) span.start_ns = clock_ns += 2 * STEP_NS;
    if (!span.duration_ns) span.duration_ns = STEP_NS;
    tw_buf request = {0};
    tw_test_span_add(&request, span);
    add_body((tw_otlp_body){.bytes = tw_buf_finish(&request, &read_arena)});
}

void read_add_json(tw_signal signal, const char *resource)
{
    tw_buf json = {0};
    tw_buf_format(&json, "{\"%s\":[", signal == TW_SIGNAL_LOGS ? "resourceLogs" : "resourceSpans");
    for (tw_str rest = tw_str_of(quoted(resource)); rest.len;) {
        tw_buf_add(&json, tw_str_split(&rest, TW_STR("$TRACE")));
        if (rest.len) tw_buf_add(&json, tw_str_of(tw_test_trace_hex(&read_arena, 0)));
    }
    tw_buf_add(&json, TW_STR("]}"));
    add_body((tw_otlp_body){signal, .is_json = true, .bytes = tw_buf_finish(&json, &read_arena)});
}

const tw_trace *read_take_trace(void)
{
    cr_assert_eq(added.count, 1);
    const tw_trace *trace = added.traces;
    added = (tw_trace_set){0};
    return trace;
}

void read_expect(const char *members)
{
    tw_run run;
    tw_error err;
    cr_assert(tw_run_read(&read_arena, &read_options, read_take_trace(), &run, &err), "%s: %s",
              members, err.message);
    tw_str line = tw_json_print(&read_arena, tw_run_describe(&read_arena, &run));
    const cJSON *got = tw_json_parse(&read_arena, line, NULL), *member;
    const cJSON *wanted =
        tw_json_parse(&read_arena, tw_str_format(&read_arena, "{%s}", quoted(members)), &err);
    cr_assert(wanted, "%s: %s", members, err.message);
    cJSON_ArrayForEach (member, wanted) {
        const cJSON *value = tw_json_get(got, member->string);
        cr_expect(cJSON_IsNull(member) ? !value : cJSON_Compare(member, value, true),
                  "%s should be %s in %s", member->string, tw_json_print(&read_arena, member).ptr,
                  line.ptr);
    }
}

void read_expect_no_run(void)
{
    tw_run run;
    tw_error err;
    cr_assert_not(tw_run_read(&read_arena, &read_options, read_take_trace(), &run, &err));
    cr_assert_eq(err.kind, TW_UNSCORABLE);
}

void read_clean_up(void)
{
    tw_arena_fini(&read_arena);
}
