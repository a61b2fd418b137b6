/* The run record: one agent run as rules and judges see it, whichever way it arrived.
 * All text is valid UTF-8, may hold NULs, and lives in the arena the run was read into or in the
 * bytes it was read from. */
#pragma once

#include "core/base/json.h"

enum { TW_RUN_MAX_AGENT_BYTES = 128 };
#define TW_RUN_MAX_JSON_BYTES (8 * TW_MIB)

typedef enum { TW_ROLE_USER, TW_ROLE_ASSISTANT } tw_role;

typedef struct {
    tw_role role;
    tw_str content;
} tw_turn;

typedef struct {
    tw_str name;
    tw_str args;   /* compact JSON; empty if absent */
    tw_str status; /* never empty: "ok", "error" or the agent's own word */
    tw_str output;
} tw_tool_call;

/* What one model call used. `model` is empty when its span names none. */
typedef struct {
    tw_str model;
    double input_tokens, output_tokens, cached_input_tokens, cost_usd;
} tw_model_use;

typedef struct {
    tw_str trace_id, agent, system_prompt, question, final_answer;
    tw_turn *turns;
    size_t turn_count;
    tw_tool_call *calls; /* in start order */
    size_t call_count;
    tw_str *evidence;
    size_t evidence_count;

    /* Known from spans only; zero otherwise. Tokens count once, and input includes cached. */
    tw_str model;
    int64_t input_tokens, output_tokens, cached_input_tokens;
    double cost_usd;    /* as the trace states it */
    tw_model_use *uses; /* the parts of those totals; none when only an agent span has them */
    size_t use_count;
    int64_t model_calls;
    uint64_t duration_ns;
    bool unfinished;      /* its root never came, and its outermost agent span has no answer */
    bool content_missing; /* text was not captured, or was cut by the SDK's attribute limit */
    bool ended_in_error;  /* its root span failed */
    bool awaits_tools;    /* a lone model call that ends in tool calls: not a missing answer */
} tw_run;

static inline bool tw_tool_call_ok(const tw_tool_call *call)
{
    return tw_str_is(call->status, "ok");
}

/* Reads the object that `reader` is at, in the JSON API's shape. Fails with TW_INVALID, naming the
 * field; syntax errors are left for the caller's tw_json_read_end. `extras`, if not NULL, receives
 * the `label` and `task` of a labelled row, which the run itself never holds. */
typedef struct {
    tw_str label, task;
} tw_run_extras;

TW_MUST_USE bool tw_run_read_json(tw_arena *arena, tw_json_reader *reader, tw_run *run,
                                  tw_run_extras *extras, tw_error *err);
/* The same for text that is exactly one run. */
TW_MUST_USE bool tw_run_from_json(tw_arena *arena, tw_str json, tw_run *run, tw_error *err);

/* The JSON API's shape. */
cJSON *tw_run_to_json(tw_arena *arena, const tw_run *run);
/* A hash of everything that shape holds. */
uint64_t tw_run_hash(const tw_run *run);
