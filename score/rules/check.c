/* Checking a run against compiled rules. Each rule reports its first breach. */
#include <inttypes.h>
#include <unictype.h>
#include <unistr.h>

#include "core/base/id_map.h"
#include "core/base/utf8.h"
#include "score/rules/fingerprint.h"
#include "score/rules/rule.h"

enum { QUOTED_CHARACTERS = 80 };

typedef struct {
    tw_str text;    /* empty when the expectation holds */
    bool undecided; /* the check gave up, which fires the rule but proves nothing */
} breach;

#define BREACH(arena, ...) ((breach){.text = tw_str_format(arena, __VA_ARGS__)})
static const breach no_breach;

/* Names and statuses come from the trace, so they may be of any length. */
static const char *quoted(tw_arena *arena, tw_str text)
{
    return tw_utf8_printable(arena, tw_utf8_first(text, QUOTED_CHARACTERS)).ptr;
}

static bool is_blank(tw_str text)
{
    for (ucs4_t character; text.len;) {
        int len = u8_mbtouc(&character, (const uint8_t *)text.ptr, text.len);
        if (!uc_is_property_white_space(character)) return false;
        text = tw_str_skip(text, (size_t)len);
    }
    return true;
}

static breach check_pattern(tw_arena *arena, tw_rule_pattern pattern, bool wanted, tw_str text)
{
    if (!pattern.regex) return no_breach;
    tw_regex_result result = tw_regex_find(pattern.regex, text, 0, NULL);
    if (result == (wanted ? TW_REGEX_YES : TW_REGEX_NO)) return no_breach;
    const char *source = quoted(arena, tw_str_of(pattern.source));
    if (result != TW_REGEX_GAVE_UP)
        return BREACH(arena, "%s `%s`", wanted ? "does not match" : "matches", source);
    return (breach){tw_str_format(arena, "could not be checked: `%s` backtracks too much", source),
                    .undecided = true};
}

static breach check_schema(tw_arena *arena, const tw_schema *schema, tw_str text)
{
    tw_str why;
    switch (tw_schema_validate(schema, arena, text, &why)) {
    case TW_SCHEMA_VALID: break;
    case TW_SCHEMA_INVALID: return BREACH(arena, "does not match the schema: %s", why.ptr);
    case TW_SCHEMA_NOT_JSON: return BREACH(arena, "is not valid JSON");
    case TW_SCHEMA_GAVE_UP:
        return (breach){tw_str_format(arena, "could not be checked: %s", why.ptr),
                        .undecided = true};
    }
    return no_breach;
}

/* The breach's text is a predicate, such as "is empty". */
static breach check_text(tw_arena *arena, const tw_text_expectations *expect, tw_str text)
{
    if (expect->not_empty && is_blank(text)) return BREACH(arena, "is empty");
    int64_t length = expect->min_length || expect->max_length ? (int64_t)tw_utf8_length(text) : 0;
    if (length < expect->min_length)
        return BREACH(arena, "has %" PRId64 " characters, fewer than %" PRId64, length,
                      expect->min_length);
    if (expect->max_length && length > expect->max_length)
        return BREACH(arena, "has %" PRId64 " characters, more than %" PRId64, length,
                      expect->max_length);
    breach found = check_pattern(arena, expect->matches, true, text);
    if (!found.text.len) found = check_pattern(arena, expect->not_matches, false, text);
    if (found.text.len) return found;
    if (expect->schema) return check_schema(arena, expect->schema, text);
    if (expect->json && !tw_json_valid(text)) return BREACH(arena, "is not valid JSON");
    return no_breach;
}

/* Text that the SDK did not record is unknown, not empty. */
static bool was_withheld(const tw_run *run, tw_str text)
{
    return run->content_missing && text.len == 0;
}

static breach check_answer(tw_arena *arena, const tw_heuristic *rule, const tw_run *run)
{
    if (was_withheld(run, run->final_answer) || (run->awaits_tools && !run->final_answer.len))
        return no_breach;
    breach found = check_text(arena, &rule->text, run->final_answer);
    if (found.text.len) found.text = tw_str_format(arena, "The final answer %s.", found.text.ptr);
    return found;
}

static tw_str arguments_of(const tw_tool_call *call)
{
    return call->args.len ? call->args : TW_STR("null");
}

static breach check_calls(tw_arena *arena, const tw_heuristic *rule, const tw_run *run)
{
    bool of_output = rule->subject == TW_SUBJECT_TOOL_OUTPUT;
    for (size_t i = 0; i < run->call_count; i++) {
        const tw_tool_call *call = &run->calls[i];
        if (rule->tool[0] && !tw_str_is(call->name, rule->tool)) continue;
        if (rule->ok_status && !tw_tool_call_ok(call))
            return BREACH(arena, "Call %zu (%s) ended with status %s.", i + 1,
                          quoted(arena, call->name), quoted(arena, call->status));
        if (was_withheld(run, of_output ? call->output : call->args)) continue;
        breach found =
            check_text(arena, &rule->text, of_output ? call->output : arguments_of(call));
        if (!found.text.len) continue;
        found.text = tw_str_format(arena, "The %s of call %zu (%s) %s.",
                                   of_output ? "output" : "argument list", i + 1,
                                   quoted(arena, call->name), found.text.ptr);
        return found;
    }
    return no_breach;
}

static uint64_t call_fingerprint(const tw_tool_call *call)
{
    tw_arena scratch = {0};
    size_t cost = 0;
    tw_str args = arguments_of(call);
    const cJSON *tree = tw_json_parse(&scratch, args, NULL);
    /* Arguments too large for a tree are compared as text. */
    const uint64_t parts[] = {
        tw_keyed_hash(call->name.ptr, call->name.len),
        tree ? tw_json_fingerprint(&scratch, tree, &cost) : tw_keyed_hash(args.ptr, args.len),
    };
    tw_arena_fini(&scratch);
    return tw_keyed_hash(parts, sizeof parts);
}

static breach check_repeats(tw_arena *arena, int64_t limit, const tw_run *run)
{
    if (limit == 0 || (int64_t)run->call_count <= limit) return no_breach;
    tw_id_map first_calls = {0};
    int64_t *times = TW_NEW(arena, int64_t, run->call_count);
    for (size_t i = 0; i < run->call_count; i++) {
        const tw_tool_call *call = &run->calls[i];
        if (was_withheld(run, call->args)) continue;
        size_t first = tw_id_map_add(&first_calls, arena, call_fingerprint(call), i);
        if (++times[first] > limit)
            return BREACH(arena,
                          "Call %zu (%s) makes %" PRId64
                          " calls with the same arguments, more than %" PRId64 ".",
                          i + 1, quoted(arena, call->name), times[first], limit);
    }
    return no_breach;
}

/* From 1; 0 when the tool was never called. */
static size_t first_call_to(const tw_run *run, const char *tool)
{
    for (size_t i = 0; i < run->call_count; i++)
        if (tw_str_is(run->calls[i].name, tool)) return i + 1;
    return 0;
}

static breach check_run(tw_arena *arena, const tw_run_expectations *expect, const tw_run *run)
{
    if (expect->max_tool_calls && (int64_t)run->call_count > expect->max_tool_calls)
        return BREACH(arena, "The run made %zu tool calls, more than %" PRId64 ".", run->call_count,
                      expect->max_tool_calls);
    breach found = check_repeats(arena, expect->max_repeated_calls, run);
    if (found.text.len) return found;
    for (size_t i = 0; i < expect->requires_tools.count; i++) {
        const char *tool = expect->requires_tools.items[i];
        if (!first_call_to(run, tool))
            return BREACH(arena, "The run never called the required tool %s.", tool);
    }
    for (size_t i = 0; i < expect->forbids_tools.count; i++) {
        const char *tool = expect->forbids_tools.items[i];
        size_t call = first_call_to(run, tool);
        if (call) return BREACH(arena, "Call %zu (%s) uses a forbidden tool.", call, tool);
    }
    return no_breach;
}

static breach check_rule(tw_arena *arena, const tw_heuristic *rule, const tw_run *run)
{
    switch (rule->subject) {
    case TW_SUBJECT_FINAL_ANSWER: return check_answer(arena, rule, run);
    case TW_SUBJECT_TOOL_OUTPUT:
    case TW_SUBJECT_TOOL_ARGS: return check_calls(arena, rule, run);
    case TW_SUBJECT_RUN: return check_run(arena, &rule->run, run);
    }
    return no_breach;
}

tw_rules_result tw_rules_check(const tw_rules *rules, tw_arena *arena, const tw_run *run)
{
    tw_rules_result result = {0};
    for (size_t i = 0; rules && i < rules->count; i++) {
        const tw_heuristic *rule = &rules->items[i];
        if (!rule->enabled) continue;
        result.signal_count += !rule->keeps;
        breach found = check_rule(arena, rule, run);
        if (!found.text.len) continue;
        tw_str reason = rule->reason[0] && !found.undecided ? tw_str_of(rule->reason) : found.text;
        *TW_PUSH(arena, result.fired, result.fired_count) =
            (tw_fired_rule){rule->name, rule->keeps, reason};
    }
    return result;
}
