#include "tests/unit/redact/fixture.h"

#include "core/trace/redact/rules.h"
#include "tests/unit/cfg/loading.h"

tw_arena redact_arena;

void redact_fixture_release(void)
{
    tw_arena_fini(&redact_arena);
    tw_loading_end();
}

tw_redactor *redactor_of(const char *rules)
{
    tw_loading_begin();
    return tw_load_valid(tw_str_format(&redact_arena, "redact: %s", rules).ptr)
        .pipeline.reader.redactor;
}

tw_str redacted(const tw_redactor *redactor, tw_str text)
{
    tw_redact_text(&(tw_redaction){redactor, .arena = &redact_arena}, (tw_str){0}, &text);
    return text;
}

void expect_text(tw_str actual, const char *expected)
{
    cr_expect(tw_str_is(actual, expected), "got %.*s\nnot %s", TW_FMT(actual), expected);
}

void expect_cases(const char *rules, const tw_pair *cases, size_t count)
{
    const tw_redactor *redactor = redactor_of(rules);
    for (size_t i = 0; i < count; i++)
        expect_text(redacted(redactor, tw_str_of(cases[i].key)),
                    cases[i].value ? cases[i].value : cases[i].key);
}
