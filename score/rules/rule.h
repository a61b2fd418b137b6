/* A compiled rule, as compile.c makes it and check.c reads it. A limit of 0 is unset. */
#pragma once

#include "core/base/id_map.h"
#include "core/trace/regex.h"
#include "score/rules/rules.h"
#include "score/rules/schema/schema.h"

typedef enum {
    TW_SUBJECT_FINAL_ANSWER,
    TW_SUBJECT_TOOL_OUTPUT,
    TW_SUBJECT_TOOL_ARGS,
    TW_SUBJECT_RUN,
} tw_rule_subject;

typedef struct {
    const char *source;
    const tw_regex *regex; /* NULL when unset */
} tw_rule_pattern;

typedef struct {
    bool not_empty, json;
    int64_t min_length, max_length;
    tw_rule_pattern matches, not_matches;
    const tw_schema *schema;
} tw_text_expectations;

typedef struct {
    int64_t max_tool_calls, max_repeated_calls;
    tw_names requires_tools, forbids_tools;
} tw_run_expectations;

typedef struct {
    const char *name;
    const char *reason; /* "" for a generated one */
    bool enabled, keeps;
    tw_rule_subject subject;
    const char *tool; /* "" for every call */
    bool ok_status;
    tw_text_expectations text;
    tw_run_expectations run;
} tw_heuristic;

/* Disabled rules stay, to hold their place for a manifest that replaces them. */
struct tw_rules {
    tw_heuristic *items;
    size_t count;
    tw_id_map by_name;
};
