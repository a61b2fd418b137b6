/* What was decided about one trace, and why. */
#pragma once

#include "core/base/json.h"

/* The step that decided, in the order they are tried. */
typedef enum {
    TW_RULE_DROP_POLICY,
    TW_RULE_KEEP_RULE,
    TW_RULE_POLICY,
    TW_RULE_NO_POLICY,
    TW_RULE_UNFINISHED,
    TW_RULE_ABOVE_THRESHOLD,
    TW_RULE_RANDOM_FLOOR,
    TW_RULE_BELOW_THRESHOLD,
    TW_RULE_FALLBACK,
    TW_RULE_OVER_BUDGET,
} tw_rule;

typedef struct {
    const char *question;
    double value;
} tw_answer;

typedef struct {
    const char *name;
    bool keeps; /* on_fail: keep, rather than signal */
    tw_str reason;
} tw_fired_rule;

typedef struct {
    tw_str trace_id, agent;
    /* For logs and metrics: the agent's name if it has its own model, else "other" or "none". */
    const char *agent_label;
    bool keep;
    tw_rule rule;
    double p_keep, severity; /* NAN when there is none */
    tw_str reason, cause, model;
    double latency_ms;
    int64_t input_tokens;
    tw_answer *answers;
    size_t answer_count;
    tw_names flags;    /* deciding questions that reached their threshold, in priority order */
    tw_names policies; /* tail policies that voted keep, or the one that dropped it */
    tw_fired_rule *rules;
    size_t rule_count;
    bool trimmed;         /* the judge saw it cut to fit */
    bool content_missing; /* judged without its text */
    bool revised;         /* decided again after late spans */
    bool partial;         /* some earlier spans had been shed by then */
    bool exported;
} tw_decision;

const char *tw_rule_name(tw_rule rule);

/* Adds the members of a `:score` response to `object`. A log line has the same members, except that
 * `agent` is the label and `rules` holds only names. */
void tw_decision_add_json(tw_arena *arena, cJSON *object, const tw_decision *decision,
                          bool for_log);
/* Reads a `:score` response back; what is missing gets its zero. */
void tw_decision_from_json(tw_arena *arena, const cJSON *object, tw_decision *decision);
