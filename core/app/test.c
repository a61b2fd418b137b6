/* tailwise test: decides written-out cases, and compares each decision with what is expected. */
#include <stdio.h>

#include "core/app/commands.h"
#include "core/app/offline.h"
#include "core/app/test_cases.h"
#include "core/base/utf8.h"

typedef struct {
    tw_arena *arena;
    const tw_test_case *current;
    int64_t repeats; /* of the current case, so far */
    bool as_json;
    size_t failed;
    tw_names matched_policies, fired_rules;
} report;

static bool has_name(tw_names names, const char *name)
{
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0) return true;
    return false;
}

static void add_names(tw_arena *arena, tw_names *set, tw_names names)
{
    for (size_t i = 0; i < names.count; i++)
        if (!has_name(*set, names.items[i]))
            *TW_PUSH(arena, set->items, set->count) =
                tw_str_copy(arena, tw_str_of(names.items[i])).ptr;
}

static const char *joined(tw_arena *arena, tw_names names)
{
    tw_buf text = {0};
    for (size_t i = 0; i < names.count; i++)
        tw_buf_format(&text, "%s%s", i ? ", " : "", names.items[i]);
    return tw_buf_finish(&text, arena).ptr;
}

static void print_line(tw_arena *arena, tw_str line)
{
    puts(tw_utf8_printable(arena, line).ptr);
}

static void add_json_names(tw_arena *arena, cJSON *object, const char *key, tw_names names)
{
    cJSON *list = tw_json_add_array(arena, object, key);
    for (size_t i = 0; i < names.count; i++)
        tw_json_add_text(arena, list, NULL, tw_str_of(names.items[i]));
}

static void compare(tw_arena *arena, tw_names *misses, const char *what, const char *expected,
                    const char *actual)
{
    if (expected[0] && strcmp(expected, actual) != 0)
        *TW_PUSH(arena, misses->items, misses->count) =
            tw_str_format(arena, "%s: expected %s, got %s", what, expected, actual).ptr;
}

static void compare_sets(tw_arena *arena, tw_names *misses, const char *what, tw_names expected,
                         tw_names actual)
{
    tw_names wanted = {0}, both = {0};
    add_names(arena, &wanted, expected);
    add_names(arena, &both, expected);
    add_names(arena, &both, actual);
    if (expected.items && (both.count != wanted.count || both.count != actual.count))
        compare(arena, misses, what, tw_str_format(arena, "[%s]", joined(arena, expected)).ptr,
                tw_str_format(arena, "[%s]", joined(arena, actual)).ptr);
}

static void print_case(const report *self, const char *name, const tw_decision *decision,
                       tw_names causes, tw_names misses)
{
    tw_arena *arena = self->arena;
    if (self->as_json) {
        cJSON *line = tw_json_add_object(arena, NULL, NULL);
        tw_json_add_text(arena, line, "case", tw_str_of(name));
        tw_json_add_bool(arena, line, "passed", !misses.count);
        add_json_names(arena, line, "misses", misses);
        tw_decision_add_json(arena, tw_json_add_object(arena, line, "result"), decision, false);
        puts(tw_json_print(arena, line).ptr);
        return;
    }
    print_line(arena,
               tw_str_format(arena, "%-4s  %s: %s (%s%s%s)", misses.count ? "FAIL" : "ok", name,
                             decision->keep ? "keep" : "drop", tw_rule_name(decision->rule),
                             causes.count ? "; " : "", joined(arena, causes)));
    for (size_t i = 0; i < misses.count; i++)
        print_line(arena, tw_str_format(arena, "        %s", misses.items[i]));
    for (size_t i = 0; misses.count && i < decision->rule_count; i++)
        print_line(arena, tw_str_format(arena, "        %s fired: %.*s", decision->rules[i].name,
                                        TW_FMT(decision->rules[i].reason)));
}

static void check_case(void *context, size_t row, const tw_decision *decision)
{
    static const char *const verdicts[] = {
        [TW_EXPECT_ANY] = "", [TW_EXPECT_KEEP] = "keep", [TW_EXPECT_DROP] = "drop"};
    report *self = context;
    tw_arena *arena = self->arena;
    (void)row;
    if (++self->repeats < self->current->repeat) return;
    self->repeats = 0;
    const tw_test_case *item = self->current++;
    const tw_expectation *expect = &item->expect;
    tw_names fired = {0}, causes = {0}, misses = {0};
    for (size_t i = 0; i < decision->rule_count; i++)
        *TW_PUSH(arena, fired.items, fired.count) = decision->rules[i].name;
    compare(arena, &misses, "verdict", verdicts[expect->verdict], decision->keep ? "keep" : "drop");
    compare(arena, &misses, "rule", expect->rule, tw_rule_name(decision->rule));
    compare_sets(arena, &misses, "policies", expect->policies, decision->policies);
    compare_sets(arena, &misses, "rules", expect->rules, fired);

    add_names(arena, &causes, decision->policies);
    add_names(arena, &causes, fired);
    print_case(self, item->name, decision, causes, misses);
    self->failed += misses.count > 0;
    add_names(arena, &self->matched_policies, decision->policies);
    add_names(arena, &self->fired_rules, fired);
}

/* The entries of a list of policies or rules that are on, and not in `used`. */
static tw_names unused(tw_problems *problems, const cJSON *list, tw_names used)
{
    tw_names names = {0};
    for (const cJSON *entry = list ? list->child : NULL; entry; entry = entry->next) {
        const char *name = "";
        bool enabled = true;
        tw_setting_text(problems, tw_json_get(entry, "name"), "name", &name);
        tw_setting_bool(problems, tw_json_get(entry, "enabled"), "enabled", &enabled);
        if (enabled && !has_name(used, name))
            *TW_PUSH(problems->arena, names.items, names.count) = name;
    }
    return names;
}

static void print_summary(const report *self, tw_call *call, size_t count)
{
    tw_arena *arena = self->arena;
    tw_names policies = unused(&call->problems, tw_json_get(call->config.tail_sampling, "policies"),
                               self->matched_policies);
    tw_names rules = unused(&call->problems, call->config.scorer.rules, self->fired_rules);
    if (self->as_json) {
        cJSON *line = tw_json_add_object(arena, NULL, NULL);
        tw_json_add_int(arena, line, "cases", (int64_t)count);
        tw_json_add_int(arena, line, "failed", (int64_t)self->failed);
        add_json_names(arena, line, "policies_never_matched", policies);
        add_json_names(arena, line, "rules_never_fired", rules);
        puts(tw_json_print(arena, line).ptr);
        return;
    }
    printf("\n%zu of %zu cases passed\n", count - self->failed, count);
    if (policies.count)
        print_line(arena, tw_str_format(arena, "policies that never matched: %s",
                                        joined(arena, policies)));
    if (rules.count)
        print_line(arena, tw_str_format(arena, "rules that never fired: %s", joined(arena, rules)));
}

static int refuse(const tw_problems *problems)
{
    for (size_t i = 0; i < problems->count; i++)
        fprintf(stderr, "tailwise: %s\n", problems->items[i].text);
    return TW_EXIT_FAILED;
}

int tw_command_test(tw_call *call)
{
    report self = {.arena = &call->arena};
    const tw_flag flags[] = {
        {"json", NULL, "print one JSON line for each case, then one of totals",
         .is_set = &self.as_json},
    };
    tw_call_parse(call, flags, TW_COUNT(flags));
    if (call->files.count > 1) {
        fprintf(stderr, "tailwise: test takes one file of cases\n");
        return TW_EXIT_USAGE;
    }
    tw_problems problems = {.arena = &call->arena};
    tw_test_cases file = tw_test_cases_read(call->files.items[0], &problems);
    if (problems.errors) return refuse(&problems);
    if (!call->config_path && file.config_path[0]) call->config_path = file.config_path;
    if (!tw_call_configure(call, true)) return TW_EXIT_FAILED;
    const tw_input_row *rows = tw_test_cases_build(&file, &call->config.pipeline.reader, &problems);
    if (problems.errors) return refuse(&problems);

    tw_error err;
    tw_input_row *repeated = NULL;
    size_t count = 0;
    for (size_t i = 0; i < file.count; i++)
        for (int64_t n = 0; n < file.cases[i].repeat; n++)
            *TW_PUSH(&call->arena, repeated, count) = rows[i];
    /* A file of cases is mostly keeps, so it says nothing of what a budget would shed. */
    call->config.pipeline.budget = (tw_budget_options){0};
    self.current = file.cases;
    if (!tw_offline_decide(call, repeated, count, check_case, &self, &err))
        return tw_call_fail(&err);
    print_summary(&self, call, file.count);
    return self.failed ? TW_EXIT_FAILED : TW_EXIT_OK;
}
