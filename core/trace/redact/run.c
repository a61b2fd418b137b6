/* A run that came as JSON. An attribute rule covers a member under its own name, under the name it
 * is exported by, and under those that the same text has in spans. */
#include "core/base/utf8.h"
#include "core/trace/redact/rules.h"

#define INPUT "input.value", "gen_ai.input.messages", "llm.input_messages.0.message.content"

static const tw_redact_rule *rule_for(const tw_redaction *self, const char *const *names)
{
    const tw_redact_rule *first = NULL;
    for (; *names; names++) {
        const tw_redact_rule *rule = tw_redactor_rule_for(self->redactor, tw_str_of(*names));
        if (rule && (!first || rule < first)) first = rule;
    }
    return first;
}

static bool redact(tw_redaction *self, const tw_redact_rule *rule, tw_str *text)
{
    if (!rule || !text->len) return tw_redact_text(self, (tw_str){0}, text);
    *text = tw_redact_stand_in(self, rule, *text);
    return true;
}

static void redact_required(tw_redaction *self, const tw_redact_rule *rule, tw_str *text)
{
    if (redact(self, rule, text) && !tw_str_trim(*text).len) *text = TW_REDACTED;
}

static void redact_calls(tw_redaction *self, tw_run *run)
{
    const tw_redact_rule *name =
        rule_for(self, TW_NAMES("tool_calls.name", "tool.name", "gen_ai.tool.name"));
    const tw_redact_rule *args =
        rule_for(self, TW_NAMES("tool_calls", "tool_calls.args", "input.value",
                                "gen_ai.tool.call.arguments"));
    const tw_redact_rule *output =
        rule_for(self, TW_NAMES("tool_calls", "tool_calls.output", "tailwise.tool.output",
                                "output.value", "gen_ai.tool.call.result"));
    const tw_redact_rule *status =
        rule_for(self, TW_NAMES("tool_calls.status", "tailwise.tool.status"));
    for (size_t i = 0; i < run->call_count; i++) {
        tw_tool_call *call = &run->calls[i];
        redact_required(self, name, &call->name);
        redact(self, output, &call->output);
        if (!tw_tool_call_ok(call)) redact_required(self, status, &call->status);
        if (redact(self, args, &call->args) && call->args.len && !tw_json_valid(call->args))
            call->args =
                tw_json_print(self->arena, tw_json_add_text(self->arena, NULL, NULL, call->args));
    }
}

void tw_redact_run(const tw_redactor *redactor, tw_arena *arena, tw_run *run)
{
    if (!redactor) return;
    tw_redaction redaction = {redactor, .arena = arena}, *self = &redaction;
    redact(self, rule_for(self, TW_NAMES("trace_id", "tailwise.source_trace_id")), &run->trace_id);
    redact(self, rule_for(self, TW_NAMES("agent", "agent.name", "gen_ai.agent.name")), &run->agent);
    run->agent = tw_utf8_clip(run->agent, TW_RUN_MAX_AGENT_BYTES);
    redact(self,
           rule_for(self, TW_NAMES("system_prompt", "tailwise.system_prompt",
                                   "gen_ai.system_instructions", INPUT)),
           &run->system_prompt);
    redact_required(self, rule_for(self, TW_NAMES("question", INPUT)), &run->question);
    /* An empty answer would say that the run gave none. */
    redact_required(
        self,
        rule_for(self, TW_NAMES("final_answer", "output.value", "gen_ai.output.messages",
                                "llm.output_messages.0.message.content")),
        &run->final_answer);
    const tw_redact_rule *rule = rule_for(
        self, TW_NAMES("conversation", "conversation.content", "tailwise.conversation", INPUT));
    for (size_t i = 0; i < run->turn_count; i++) redact(self, rule, &run->turns[i].content);
    rule = rule_for(self, TW_NAMES("evidence", "tailwise.evidence.0", "output.value",
                                   "retrieval.documents.0.document.content"));
    for (size_t i = 0; i < run->evidence_count; i++) redact(self, rule, &run->evidence[i]);
    redact_calls(self, run);
    tw_redaction_end(self);
}
