#include "export/annotate.h"

#include <criterion/criterion.h>
#include <math.h>

#include "core/trace/span.h"

static tw_arena arena;

static void release(void)
{
    tw_arena_fini(&arena);
}

TestSuite(annotate, .fini = release);

/* One line each, with the type shown by the value's form. */
static const char *listing(const tw_decision *decision)
{
    tw_buf text = {0};
    tw_attributes attributes = {tw_decision_attributes(&arena, decision), TW_FIELD_SPAN_ATTRIBUTES};
    for (tw_str key, any_value; tw_attributes_next(&attributes, &key, &any_value);) {
        tw_value value = tw_value_read(any_value);
        tw_buf_format(&text, "%.*s=", TW_FMT(key));
        if (value.kind == TW_VALUE_STRING) tw_buf_format(&text, "'%.*s'\n", TW_FMT(value.text));
        if (value.kind == TW_VALUE_DOUBLE) tw_buf_format(&text, "%.2f\n", value.real);
        if (value.kind == TW_VALUE_BOOL) tw_buf_format(&text, value.integer ? "true\n" : "false\n");
    }
    return tw_buf_finish(&text, &arena).ptr;
}

Test(annotate, a_judged_keep_has_every_answer_and_rule)
{
    tw_decision decision = {.agent = TW_STR("bot"),
                            .keep = true,
                            .rule = TW_RULE_ABOVE_THRESHOLD,
                            .p_keep = 0.9,
                            .severity = 0.75,
                            .reason = TW_STR("It is wrong."),
                            .cause = TW_STR("unsupported"),
                            .model = TW_STR("jev"),
                            .latency_ms = 12.5,
                            .answers = (tw_answer[]){{"wrong", 0.9}, {"rude", 0}},
                            .answer_count = 2,
                            .flags = {(const char *[]){"wrong", "long"}, 2},
                            .rules = (tw_fired_rule[]){{"loop", false, TW_STR("Twice.")},
                                                       {"size", false, TW_STR("Big.")}},
                            .rule_count = 2,
                            .trimmed = true,
                            .content_missing = true};
    cr_assert_str_eq(listing(&decision),
                     "eval.agent='bot'\neval.decision='keep'\neval.rule='above_threshold'\n"
                     "eval.reason='It is wrong.'\neval.cause='unsupported'\neval.model='jev'\n"
                     "eval.latency_ms=12.50\neval.p_keep=0.90\neval.severity=0.75\n"
                     "eval.flags='wrong,long'\neval.answers.wrong=0.90\neval.answers.rude=0.00\n"
                     "eval.rules='loop,size'\neval.rules.loop='Twice.'\neval.rules.size='Big.'\n"
                     "eval.trimmed=true\neval.content_missing=true\n");
}

Test(annotate, a_policy_keep_names_its_policies_and_has_no_scores)
{
    tw_decision decision = {.keep = true,
                            .rule = TW_RULE_POLICY,
                            .p_keep = NAN,
                            .severity = NAN,
                            .reason = TW_STR("An error."),
                            .policies = {(const char *[]){"errors", "slow"}, 2},
                            .revised = true,
                            .partial = true};
    cr_assert_str_eq(listing(&decision),
                     "eval.agent=''\neval.decision='keep'\neval.rule='policy'\n"
                     "eval.reason='An error.'\neval.model=''\neval.latency_ms=0.00\n"
                     "eval.policies='errors,slow'\ntailsampling.policy='errors'\n"
                     "eval.revised=true\neval.partial=true\n");
}
