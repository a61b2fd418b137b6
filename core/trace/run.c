#include "core/trace/run.h"

#include "core/base/utf8.h"

static const char *const role_names[] = {"user", "assistant"};

typedef struct {
    tw_arena *arena;
    tw_json_reader *reader;
    tw_run *run;
    tw_error *err;
} parser;

/* Null leaves `out` unset. */
static bool read_text(parser *self, tw_json_value value, const char *field, tw_str *out)
{
    if (value.kind == TW_JSON_STRING) *out = tw_json_string(self->arena, value);
    return value.kind == TW_JSON_STRING || value.kind == TW_JSON_NULL
           || tw_fail(self->err, TW_INVALID, "%s must be a string", field);
}

/* A string's content, or any other value as compact JSON; null is empty. */
static tw_str read_loosely(parser *self, tw_json_value value)
{
    if (value.kind == TW_JSON_STRING) return tw_json_string(self->arena, value);
    if (value.kind == TW_JSON_NULL) return (tw_str){0};
    return tw_json_compact(self->arena, tw_json_skip(self->reader, value));
}

static bool read_turn(parser *self, tw_json_value value)
{
    tw_turn *turn = TW_PUSH(self->arena, self->run->turns, self->run->turn_count);
    tw_str key, role = {0};
    bool ok = value.kind == TW_JSON_OBJECT || tw_fail(self->err, TW_INVALID, "must be an object");
    while (ok && tw_json_read_member(self->reader, &key, &value)) {
        if (tw_str_is(key, "role"))
            ok = read_text(self, value, "role", &role);
        else if (tw_str_is(key, "content"))
            ok = read_text(self, value, "content", &turn->content);
        else
            tw_json_skip(self->reader, value);
    }
    turn->role = tw_str_eq_nocase(role, TW_STR("user")) ? TW_ROLE_USER : TW_ROLE_ASSISTANT;
    return ok
           && (tw_str_eq_nocase(role, tw_str_of(role_names[turn->role]))
               || tw_fail(self->err, TW_INVALID, "role must be \"user\" or \"assistant\""));
}

static bool read_call(parser *self, tw_json_value value)
{
    tw_tool_call *call = TW_PUSH(self->arena, self->run->calls, self->run->call_count);
    bool ok = value.kind == TW_JSON_OBJECT || tw_fail(self->err, TW_INVALID, "must be an object");
    for (tw_str key; ok && tw_json_read_member(self->reader, &key, &value);) {
        if (tw_str_is(key, "name"))
            ok = read_text(self, value, "name", &call->name);
        else if (tw_str_is(key, "output"))
            ok = read_text(self, value, "output", &call->output);
        else if (tw_str_is(key, "args"))
            call->args = tw_json_compact(self->arena, tw_json_skip(self->reader, value));
        else if (tw_str_is(key, "status"))
            call->status = read_loosely(self, value);
        else
            tw_json_skip(self->reader, value);
    }
    if (!call->status.len || tw_str_eq_nocase(call->status, TW_STR("ok")))
        call->status = TW_STR("ok");
    return ok && (call->name.len || tw_fail(self->err, TW_INVALID, "name is required"));
}

static bool read_evidence(parser *self, tw_json_value value)
{
    return read_text(self, value, "each item",
                     TW_PUSH(self->arena, self->run->evidence, self->run->evidence_count));
}

static bool read_list(parser *self, tw_json_value value, const char *field,
                      bool (*read_item)(parser *, tw_json_value))
{
    if (value.kind == TW_JSON_NULL) return true;
    if (value.kind != TW_JSON_ARRAY)
        return tw_fail(self->err, TW_INVALID, "%s must be an array", field);
    for (size_t i = 0; tw_json_read_element(self->reader, &value); i++)
        if (!read_item(self, value)) return tw_wrap(self->err, "%s[%zu]", field, i);
    return true;
}

static bool read_member(parser *self, tw_str key, tw_json_value value, tw_run_extras *extras)
{
    tw_run *run = self->run;
    const struct {
        const char *name;
        tw_str *text;
    } texts[] = {{"trace_id", &run->trace_id},
                 {"agent", &run->agent},
                 {"system_prompt", &run->system_prompt},
                 {"question", &run->question},
                 {"final_answer", &run->final_answer}};
    for (size_t i = 0; i < TW_COUNT(texts); i++)
        if (tw_str_is(key, texts[i].name))
            return read_text(self, value, texts[i].name, texts[i].text);
    if (tw_str_is(key, "conversation")) return read_list(self, value, "conversation", read_turn);
    if (tw_str_is(key, "tool_calls")) return read_list(self, value, "tool_calls", read_call);
    if (tw_str_is(key, "evidence")) return read_list(self, value, "evidence", read_evidence);
    if (extras && tw_str_is(key, "label"))
        extras->label = read_loosely(self, value);
    else if (extras && tw_str_is(key, "task"))
        extras->task = read_loosely(self, value);
    else
        tw_json_skip(self->reader, value);
    return true;
}

bool tw_run_read_json(tw_arena *arena, tw_json_reader *reader, tw_run *run, tw_run_extras *extras,
                      tw_error *err)
{
    parser self = {arena, reader, run, err};
    *run = (tw_run){0};
    if (extras) *extras = (tw_run_extras){0};
    tw_json_value value = tw_json_read(reader);
    if (value.kind != TW_JSON_OBJECT) return tw_fail(err, TW_INVALID, "a trace must be an object");
    bool has_spans = false;
    for (tw_str key; tw_json_read_member(reader, &key, &value);) {
        has_spans |= tw_str_is(key, "resourceSpans");
        if (!read_member(&self, key, value, extras)) return false;
    }
    if (has_spans && !run->question.len)
        return tw_fail(err, TW_INVALID,
                       "the body holds OTLP spans; send it to /v1/traces on the OTLP/HTTP port");
    if (!tw_str_trim(run->question).len) return tw_fail(err, TW_INVALID, "question is required");
    if (!run->final_answer.ptr)
        return tw_fail(err, TW_INVALID, "final_answer is required; send \"\" if the run gave none");
    if (run->agent.len > TW_RUN_MAX_AGENT_BYTES)
        return tw_fail(err, TW_INVALID, "agent is longer than %d bytes", TW_RUN_MAX_AGENT_BYTES);
    return true;
}

bool tw_run_from_json(tw_arena *arena, tw_str json, tw_run *run, tw_error *err)
{
    tw_json_reader reader = tw_json_reader_of(json);
    if (tw_run_read_json(arena, &reader, run, NULL, err)) return tw_json_read_end(&reader, err);
    /* A syntax error is the truer cause, when there is one. */
    tw_json_read_close(&reader, err);
    return false;
}

cJSON *tw_run_to_json(tw_arena *arena, const tw_run *run)
{
    cJSON *json = tw_json_add_object(arena, NULL, NULL);
    tw_json_add_text(arena, json, "trace_id", run->trace_id);
    tw_json_add_text(arena, json, "agent", run->agent);
    tw_json_add_text(arena, json, "system_prompt", run->system_prompt);
    tw_json_add_text(arena, json, "question", run->question);
    cJSON *list = tw_json_add_array(arena, json, "conversation");
    for (size_t i = 0; i < run->turn_count; i++) {
        cJSON *turn = tw_json_add_object(arena, list, NULL);
        tw_json_add_text(arena, turn, "role", tw_str_of(role_names[run->turns[i].role]));
        tw_json_add_text(arena, turn, "content", run->turns[i].content);
    }
    list = tw_json_add_array(arena, json, "tool_calls");
    for (size_t i = 0; i < run->call_count; i++) {
        cJSON *call = tw_json_add_object(arena, list, NULL);
        tw_json_add_text(arena, call, "name", run->calls[i].name);
        if (run->calls[i].args.len) tw_json_add_raw(arena, call, "args", run->calls[i].args);
        tw_json_add_text(arena, call, "status", run->calls[i].status);
        tw_json_add_text(arena, call, "output", run->calls[i].output);
    }
    list = tw_json_add_array(arena, json, "evidence");
    for (size_t i = 0; i < run->evidence_count; i++)
        tw_json_add_text(arena, list, NULL, run->evidence[i]);
    tw_json_add_text(arena, json, "final_answer", run->final_answer);
    return json;
}

uint64_t tw_run_hash(const tw_run *run)
{
    const tw_str texts[] = {run->trace_id, run->agent, run->system_prompt, run->question,
                            run->final_answer};
    uint64_t hash = run->turn_count << 40 ^ run->call_count << 20 ^ run->evidence_count;
    for (size_t i = 0; i < TW_COUNT(texts); i++) hash = tw_str_hash(texts[i], hash);
    for (size_t i = 0; i < run->turn_count; i++)
        hash = tw_str_hash(run->turns[i].content, hash + run->turns[i].role);
    for (size_t i = 0; i < run->call_count; i++) {
        const tw_tool_call *call = &run->calls[i];
        hash = tw_str_hash(call->args, tw_str_hash(call->name, hash));
        hash = tw_str_hash(call->output, tw_str_hash(call->status, hash));
    }
    for (size_t i = 0; i < run->evidence_count; i++) hash = tw_str_hash(run->evidence[i], hash);
    return hash;
}
