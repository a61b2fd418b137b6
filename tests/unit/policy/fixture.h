/* Policies and traces written as JSON with single quotes, to keep tables of cases readable. */
#pragma once

#include "score/policy/policies.h"

#define ATTRIBUTE(key, type, value) "{'key':'" key "','value':{'" type "Value':" #value "}}"
#define TEXT_ATTRIBUTE(key, value) "{'key':'" key "','value':{'stringValue':'" value "'}}"
#define SPAN_WITH(attributes) "{'attributes':[" attributes "]}"
#define POLICY(name, type, block) "{'name':'" name "','type':'" type "','" type "':{" block "}}"
#define BLOCK_OF(policies) "{'policies':[" policies "]}"

typedef struct {
    const char *spans;    /* OTLP/JSON spans without ids, separated by commas */
    const char *resource; /* attributes; may be NULL */
    const char *id;       /* hex; may be NULL */
    int64_t now_ms;
    const tw_run *run;
    tw_occasion occasion;
} policy_trace;

typedef struct {
    const char *policy;
    policy_trace trace;
    bool kept;
} policy_case;

void policy_fixture_release(void);

/* Fails the test if the block has errors. */
tw_policies *policy_compile(const char *block);
/* Every problem and note, a line each. */
const char *policy_problems(const char *block);
/* "none", "keep a,b" or "drop a". */
const char *policy_vote(tw_policies *policies, policy_trace trace);
/* "name vote: what it saw", a line each. */
const char *policy_explain(tw_policies *policies, policy_trace trace);
/* Each case with its spans in both orders. */
void policy_check_cases(const policy_case *cases, size_t count);
