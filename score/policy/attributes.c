/* The policies that look for a value under a key: in attributes, or in the W3C tracestate. */
#include <float.h>
#include <stdlib.h>

#include "core/base/utf8.h"
#include "score/policy/policy.h"

enum { MAX_SHOWN_BYTES = 80 };

typedef struct {
    size_t probe;
    bool invert, in_trace_state;
    tw_str key;
    tw_value min, max; /* TW_VALUE_NONE for an open end */
    bool wanted;
    tw_str *values; /* sorted */
    const tw_regex **patterns;
    size_t value_count, pattern_count;
} lookup;

static void register_probe(lookup *self, const tw_policy_block *block, tw_probe probe)
{
    const char *key = "";
    if (tw_policy_require(block, "key")) tw_setting_text(TW_BLOCK_KEY(block, "key"), &key);
    tw_setting_bool(TW_BLOCK_KEY(block, "invert_match"), &self->invert);
    probe.key = self->key = tw_str_of(key);
    probe.settings = self;
    self->in_trace_state = probe.on_span;
    self->probe = tw_probes_add(block->probes, block->problems->arena, probe);
}

static void say_value(const tw_ballot *ballot, const char *opening, tw_value value)
{
    TW_SAW(ballot, "%s", opening);
    if (value.kind == TW_VALUE_STRING)
        TW_SAW(ballot, "\"%.*s\"", TW_FMT(tw_utf8_clip(value.text, MAX_SHOWN_BYTES)));
    else if (tw_value_is_number(value))
        TW_SAW(ballot, "%.*Lg", value.kind == TW_VALUE_INT ? 19 : 15, tw_value_number(value));
    else if (value.kind == TW_VALUE_BOOL)
        TW_SAW(ballot, "%s", value.integer ? "true" : "false");
    else
        TW_SAW(ballot, "%s", value.kind ? "not a number, a boolean or text" : "absent");
}

static void say_found(const lookup *self, const tw_ballot *ballot, tw_match found)
{
    tw_value value = ballot->tally->seen[self->probe];
    TW_SAW(ballot, "%.*s", TW_FMT(self->key));
    if (self->in_trace_state) {
        TW_SAW(ballot, " has a listed value in %s tracestate", found == TW_MATCH_YES ? "a" : "no");
        return;
    }
    say_value(ballot, " is ", value);
    if (self->min.kind) say_value(ballot, ", matches from ", self->min);
    if (self->max.kind) say_value(ballot, self->min.kind ? " to " : ", matches up to ", self->max);
    if (value.kind && self->value_count + self->pattern_count)
        TW_SAW(ballot, ", which is %slisted", found == TW_MATCH_YES ? "" : "not ");
    if (self->invert) TW_SAW(ballot, " (inverted)");
}

static tw_match match_lookup(void *settings, const tw_ballot *ballot)
{
    const lookup *self = settings;
    tw_match found = ballot->tally->results[self->probe];
    if (ballot->saw) say_found(self, ballot, found);
    return self->invert ? tw_match_negate(found) : found;
}

static tw_match number_fits(const void *settings, tw_value value)
{
    const lookup *self = settings;
    return tw_match_of(
        tw_value_is_number(value)
        && (!self->min.kind || tw_value_number(value) >= tw_value_number(self->min))
        && (!self->max.kind || tw_value_number(value) <= tw_value_number(self->max)));
}

static tw_value read_bound(const tw_policy_block *block, const char *key)
{
    double real;
    const char *text = "";
    int64_t integer;
    if (!tw_setting_real(TW_BLOCK_KEY(block, key), -DBL_MAX, DBL_MAX, &real)) return (tw_value){0};
    tw_setting_text(TW_BLOCK_KEY(block, key), &text);
    return tw_str_to_i64(tw_str_of(text), &integer) ? TW_INT_VALUE(integer) : TW_DOUBLE_VALUE(real);
}

static void read_numeric(void *settings, const tw_policy_block *block)
{
    lookup *self = settings;
    size_t errors_before = block->problems->errors;
    self->min = read_bound(block, "min_value");
    self->max = read_bound(block, "max_value");
    if (!self->min.kind && !self->max.kind && block->problems->errors == errors_before)
        tw_problems_add(block->problems, block->policy_node, "%s needs min_value or max_value",
                        block->path);
    if (self->min.kind && self->max.kind
        && tw_value_number(self->min) > tw_value_number(self->max)) {
        /* Collector configs write 0 for an open end. */
        if (tw_value_number(self->max) == 0)
            self->max.kind = TW_VALUE_NONE;
        else if (tw_value_number(self->min) == 0)
            self->min.kind = TW_VALUE_NONE;
        else
            tw_problems_add(block->problems, block->node, "%s: max_value is below min_value",
                            block->path);
    }
    register_probe(self, block, (tw_probe){.on_value = number_fits});
}

const tw_policy_type tw_policy_numeric_attribute = {
    "numeric_attribute", TW_NAMES("key", "min_value", "max_value", "invert_match"), sizeof(lookup),
    read_numeric, match_lookup};

static tw_match boolean_fits(const void *settings, tw_value value)
{
    const lookup *self = settings;
    return tw_match_of(value.kind == TW_VALUE_BOOL && value.integer == self->wanted);
}

static void read_boolean(void *settings, const tw_policy_block *block)
{
    lookup *self = settings;
    tw_setting_bool(TW_BLOCK_KEY(block, "value"), &self->wanted);
    register_probe(self, block, (tw_probe){.on_value = boolean_fits});
}

const tw_policy_type tw_policy_boolean_attribute = {"boolean_attribute",
                                                    TW_NAMES("key", "value", "invert_match"),
                                                    sizeof(lookup), read_boolean, match_lookup};

static int compare_text(const void *a, const void *b)
{
    return tw_str_compare(*(const tw_str *)a, *(const tw_str *)b);
}

static void read_values(lookup *self, const tw_policy_block *block, bool as_patterns)
{
    tw_arena *arena = block->problems->arena;
    tw_names values = {0};
    if (tw_policy_require(block, "values"))
        tw_setting_names(TW_BLOCK_KEY(block, "values"), &values);
    for (size_t i = 0; i < values.count; i++) {
        tw_str value = tw_str_of(values.items[i]);
        tw_error err;
        if (!as_patterns) {
            *TW_PUSH(arena, self->values, self->value_count) = value;
            continue;
        }
        const tw_regex *pattern = tw_regex_compile(arena, value, &err);
        *TW_PUSH(arena, self->patterns, self->pattern_count) = pattern;
        if (!pattern)
            tw_problems_add(block->problems, tw_json_get(block->node, "values"),
                            "%s.values[%zu]: %s", block->path, i, err.message);
    }
    if (self->values) qsort(self->values, self->value_count, sizeof *self->values, compare_text);
}

static tw_match text_fits(const lookup *self, tw_str text)
{
    if (text.len == 0) return TW_MATCH_NO;
    if (self->values)
        return tw_match_of(
            bsearch(&text, self->values, self->value_count, sizeof text, compare_text));
    tw_match best = TW_MATCH_NO;
    for (size_t i = 0; i < self->pattern_count && best != TW_MATCH_YES; i++) {
        tw_match match = tw_match_regex(self->patterns[i], text);
        best = TW_MAX(best, match);
    }
    return best;
}

static tw_match string_fits(const void *settings, tw_value value)
{
    return value.kind == TW_VALUE_STRING ? text_fits(settings, value.text) : TW_MATCH_NO;
}

static void read_string(void *settings, const tw_policy_block *block)
{
    bool as_patterns = false;
    tw_setting_bool(TW_BLOCK_KEY(block, "enabled_regex_matching"), &as_patterns);
    read_values(settings, block, as_patterns);
    register_probe(settings, block, (tw_probe){.on_value = string_fits});
}

const tw_policy_type tw_policy_string_attribute = {
    "string_attribute",
    TW_NAMES("key", "values", "enabled_regex_matching", "cache_max_size", "invert_match"),
    sizeof(lookup), read_string, match_lookup};

static tw_match trace_state_fits(const void *settings, const tw_span *span)
{
    const lookup *self = settings;
    for (tw_str rest = span->trace_state; rest.len;) {
        tw_str member = tw_str_trim(tw_str_split(&rest, TW_STR(",")));
        if (tw_str_eq(tw_str_split(&member, TW_STR("=")), self->key))
            return text_fits(self, member);
    }
    return TW_MATCH_NO;
}

static void read_trace_state(void *settings, const tw_policy_block *block)
{
    read_values(settings, block, false);
    register_probe(settings, block, (tw_probe){.on_span = trace_state_fits});
}

const tw_policy_type tw_policy_trace_state = {"trace_state", TW_NAMES("key", "values"),
                                              sizeof(lookup), read_trace_state, match_lookup};
