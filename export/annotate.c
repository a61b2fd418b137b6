#include "export/annotate.h"

#include <math.h>

#include "core/trace/span.h"

static void put(tw_buf *out, const char *key, tw_value value)
{
    tw_attribute_put(out, TW_FIELD_SPAN_ATTRIBUTES, tw_str_of(key), value);
}

static void put_if_known(tw_buf *out, const char *key, double number)
{
    if (!isnan(number)) put(out, key, TW_DOUBLE_VALUE(number));
}

/* Comma-separated, since some back ends cannot filter on an array. */
static void put_names(tw_buf *out, const char *key, tw_names names)
{
    tw_buf list = {0};
    for (size_t i = 0; i < names.count; i++) {
        if (i) tw_buf_byte(&list, ',');
        tw_buf_add(&list, tw_str_of(names.items[i]));
    }
    if (names.count) put(out, key, TW_STRING_VALUE(tw_buf_str(&list)));
    tw_buf_fini(&list);
}

static void put_rules(tw_buf *out, tw_arena *arena, const tw_decision *decision)
{
    tw_names names = {0};
    for (size_t i = 0; i < decision->rule_count; i++)
        *TW_PUSH(arena, names.items, names.count) = decision->rules[i].name;
    put_names(out, "eval.rules", names);
    for (size_t i = 0; i < names.count; i++)
        put(out, tw_str_format(arena, "eval.rules.%s", names.items[i]).ptr,
            TW_STRING_VALUE(decision->rules[i].reason));
}

tw_str tw_decision_attributes(tw_arena *arena, const tw_decision *decision)
{
    tw_buf out = {0};
    put(&out, "eval.agent", TW_STRING_VALUE(decision->agent));
    put(&out, "eval.decision", TW_STRING_VALUE(tw_str_of(decision->keep ? "keep" : "drop")));
    put(&out, "eval.rule", TW_STRING_VALUE(tw_str_of(tw_rule_name(decision->rule))));
    put(&out, "eval.reason", TW_STRING_VALUE(decision->reason));
    if (decision->cause.len) put(&out, "eval.cause", TW_STRING_VALUE(decision->cause));
    put(&out, "eval.model", TW_STRING_VALUE(decision->model));
    put_if_known(&out, "eval.latency_ms", decision->latency_ms);
    put_if_known(&out, "eval.p_keep", decision->p_keep);
    put_if_known(&out, "eval.severity", decision->severity);
    put_names(&out, "eval.flags", decision->flags);
    for (size_t i = 0; i < decision->answer_count; i++)
        put_if_known(&out,
                     tw_str_format(arena, "eval.answers.%s", decision->answers[i].question).ptr,
                     decision->answers[i].value);
    put_rules(&out, arena, decision);
    put_names(&out, "eval.policies", decision->policies);
    if (decision->rule == TW_RULE_POLICY && decision->policies.count)
        put(&out, "tailsampling.policy", TW_STRING_VALUE(tw_str_of(decision->policies.items[0])));

    if (decision->trimmed) put(&out, "eval.trimmed", TW_BOOL_VALUE(true));
    if (decision->content_missing) put(&out, "eval.content_missing", TW_BOOL_VALUE(true));
    if (decision->revised) put(&out, "eval.revised", TW_BOOL_VALUE(true));
    if (decision->partial) put(&out, "eval.partial", TW_BOOL_VALUE(true));
    return tw_buf_finish(&out, arena);
}
