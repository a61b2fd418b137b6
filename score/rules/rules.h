/* Heuristic rules: failures that need no model to spot. Pure; safe from any thread. */
#pragma once

#include "core/base/settings.h"
#include "core/trace/run.h"
#include "score/decision.h"

typedef struct tw_rules tw_rules;

/* `list` is a `rules` array, or NULL. Its rules follow those of `inherited`, except that one of the
 * same name replaces the inherited rule in place. Lives as long as `problems->arena`. NULL, which
 * every function here accepts, means no rules. */
const tw_rules *tw_rules_compile(const cJSON *list, const char *path, const tw_rules *inherited,
                                 tw_problems *problems);

typedef struct {
    tw_fired_rule *fired; /* in the rules' order */
    size_t fired_count;
    size_t signal_count; /* enabled `signal` rules, fired or not: each weighs in severity */
} tw_rules_result;

tw_rules_result tw_rules_check(const tw_rules *rules, tw_arena *arena, const tw_run *run);
