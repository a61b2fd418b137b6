#include "tests/unit/policy/fixture.h"

#include <criterion/criterion.h>

#include "core/trace/trace.h"

static tw_arena arena;

void policy_fixture_release(void)
{
    tw_arena_fini(&arena);
}

static cJSON *parse(tw_str quoted)
{
    char *text = (char *)tw_str_copy(&arena, quoted).ptr;
    for (char *at = text; (at = strchr(at, '\''));) *at = '"';
    tw_error err;
    cJSON *tree = tw_json_parse(&arena, tw_str_of(text), &err);
    cr_assert(tree, "%s: %s", text, err.message);
    return tree;
}

static tw_policies *compile(const char *block, const char **said)
{
    tw_problems problems = {.arena = &arena};
    tw_policies *policies = tw_policies_compile(parse(tw_str_of(block)), &problems);
    cr_assert_eq(!policies, problems.errors > 0);
    tw_buf lines = {0};
    for (size_t i = 0; i < problems.count; i++)
        tw_buf_format(&lines, "%s%s\n", problems.items[i].is_note ? "note: " : "",
                      problems.items[i].text);
    *said = tw_buf_finish(&lines, &arena).ptr;
    return policies;
}

tw_policies *policy_compile(const char *block)
{
    const char *said;
    tw_policies *policies = compile(block, &said);
    cr_assert(policies, "%s: %s", block, said);
    return policies;
}

const char *policy_problems(const char *block)
{
    const char *said;
    compile(block, &said);
    return said;
}

static const tw_trace *build(policy_trace trace)
{
    cJSON *spans = parse(tw_str_format(&arena, "[%s]", trace.spans)), *span;
    const char *id = trace.id ? trace.id : "5b8efff798038103d269b633813fc60c";
    size_t number = 0;
    cJSON_ArrayForEach (span, spans) {
        tw_json_add_text(&arena, span, "traceId", tw_str_of(id));
        tw_json_add_text(&arena, span, "spanId", tw_str_format(&arena, "%016zx", ++number));
    }
    const cJSON *resource =
        parse(tw_str_format(&arena, "{'attributes':[%s]}", trace.resource ? trace.resource : ""));
    tw_otlp_body body = {.is_json = true};
    body.bytes =
        tw_str_format(&arena,
                      "{\"resourceSpans\":[{\"resource\":%s,\"scopeSpans\":[{\"scope\":"
                      "{\"name\":\"lib\",\"version\":\"1.2\"},\"spans\":%s}]}]}",
                      tw_json_print(&arena, resource).ptr, tw_json_print(&arena, spans).ptr);
    tw_trace_set set = {0};
    tw_error err;
    cr_assert(tw_trace_set_add(&set, &arena, &body, &err), "%s", err.message);
    cr_assert_eq(set.count, 1);
    return set.traces;
}

static const char *const words[] = {"none", "keep", "drop"};

const char *policy_explain(tw_policies *policies, policy_trace trace)
{
    tw_policy_account *accounts;
    size_t count = tw_policies_explain(policies, &arena, build(trace), trace.run, &accounts);
    tw_buf text = {0};
    for (size_t i = 0; i < count; i++)
        tw_buf_format(&text, "%s %s: %.*s\n", accounts[i].name, words[accounts[i].vote],
                      TW_FMT(accounts[i].saw));
    return tw_buf_finish(&text, &arena).ptr;
}

static const char *vote(tw_policies *policies, policy_trace described, bool backwards)
{
    const tw_trace *trace = build(described);
    tw_tally *tally = tw_tally_begin(policies, &arena, trace->id);
    for (size_t i = 0; i < trace->span_count; i++)
        tw_tally_add(tally, &trace->spans[backwards ? trace->span_count - 1 - i : i]);
    tw_tally_set_trace(tally, trace, described.occasion);
    tw_votes votes = tw_tally_vote(policies, tally, described.run, (tw_mono){described.now_ms});
    tw_buf text = {0};
    tw_buf_add(&text, tw_str_of(words[votes.vote]));
    for (size_t i = 0; i < votes.names.count; i++)
        tw_buf_format(&text, "%c%s", i ? ',' : ' ', votes.names.items[i]);
    return tw_buf_finish(&text, &arena).ptr;
}

const char *policy_vote(tw_policies *policies, policy_trace trace)
{
    return vote(policies, trace, false);
}

void policy_check_cases(const policy_case *cases, size_t count)
{
    for (const policy_case *one = cases; one < cases + count; one++) {
        tw_policies *policies =
            policy_compile(tw_str_format(&arena, BLOCK_OF("%s"), one->policy).ptr);
        for (int backwards = 0; backwards < 2; backwards++) {
            const char *got = vote(policies, one->trace, backwards);
            cr_expect_str_eq(got, one->kept ? "keep p" : "none", "%s on %s gave %s", one->policy,
                             one->trace.spans, got);
        }
    }
}
