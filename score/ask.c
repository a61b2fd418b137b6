/* tw_scorer_ask: the main query, then the action checks, then the verdict and its reason. */
#include <math.h>

#include "core/base/metrics.h"
#include "score/hearing.h"
#include "score/judge/actions.h"
#include "score/judge/mask.h"
#include "score/judge/query.h"
#include "score/judge/slice.h"
#include "score/verdict.h"

/* A queued trace sits out only a short pause; for a longer one it goes back to its queue. */
enum { CHECKS_AT_ONCE = 4, QUEUED_PATIENCE_MS = 5000 };

typedef struct {
    tw_hearing hearing;
    tw_case subject;
    tw_decision decision;
    const tw_run *run; /* masked */
    tw_http *http;
    bool must_decide;
    tw_judged_fn *done;
    void *context;

    tw_query main;
    /* unhandled_request, then action_wrong for each of `action_calls`. */
    tw_query *checks;
    size_t check_count, checks_started, checks_running;
    size_t action_calls[TW_ACTION_CALLS_CHECKED];
    const tw_query *fatal_check;
    tw_str action_reason, request_reason;
} asking;

static tw_state render_slice(const tw_query *query, tw_arena *arena, size_t limit)
{
    const asking *self = query->context;
    return tw_slice(arena, self->run, &query->judge->options, limit);
}

static tw_state render_check(const tw_query *query, tw_arena *arena, size_t limit)
{
    const asking *self = query->context;
    tw_pairs actions = query->judge->manifest.actions;
    if (query == self->checks) return tw_request_state(arena, self->run, actions, limit);
    return tw_action_state(arena, self->run, actions, self->action_calls[query - self->checks - 1],
                           limit);
}

static void start_query(asking *self, tw_query *query, tw_questions questions,
                        void (*done)(tw_query *))
{
    const tw_judge_options *options = &self->hearing.judge->options;
    *query = (tw_query){.judge = self->hearing.judge,
                        .http = self->http,
                        .arena = self->hearing.arena,
                        .questions = questions,
                        .render = query == &self->main ? render_slice : render_check,
                        .timeout_ms = options->timeout_ms,
                        .max_retries = self->must_decide ? options->max_retries : 0,
                        .patience_ms = self->must_decide ? options->timeout_ms : QUEUED_PATIENCE_MS,
                        .done = done,
                        .context = self};
    tw_query_start(query);
}

static void count_query(const asking *self, const tw_query *query)
{
    const char *agent = self->decision.agent_label, *model = query->judge->options.model;
    TW_METRIC_OBSERVE(TW_METRIC_SCORER_DURATION, tw_clock_seconds() - query->started_seconds, agent,
                      model, query->error.kind ? tw_error_kind_name(query->error.kind) : NULL);
    if (query->reply.input_tokens)
        TW_METRIC_ADD(TW_METRIC_SCORER_TOKENS, query->reply.input_tokens, agent, model);
}

/* Whether a failure ends the asking, rather than being worked around. */
static bool is_fatal(const asking *self, const tw_query *query)
{
    if (query->cancelled || query->error.kind == TW_MISCONFIGURED) return true;
    return tw_error_retryable(&query->error) && !self->must_decide;
}

static void report(const asking *self, const char *operation, const tw_query *query)
{
    TW_REPORT(TW_LOG_WARN, "scorer", operation, &query->error,
              TW_SLICE("trace_id", self->decision.trace_id),
              TW_TEXT("agent", self->decision.agent_label),
              TW_TEXT("model", query->judge->options.model));
}

/* `self` may be gone once either of these has run. */
static void deliver_decision(asking *self)
{
    self->done(self->context, &(tw_judged){.decision = &self->decision});
}

static void deliver_error(asking *self, const tw_query *query)
{
    self->done(self->context,
               &(tw_judged){.error = query->error, .retry_after_ms = query->retry_after_ms});
}

static void add_answer(asking *self, const char *question, double value)
{
    tw_decision *decision = &self->decision;
    if (isnan(value)) return;
    *TW_PUSH(self->hearing.arena, decision->answers, decision->answer_count) =
        (tw_answer){question, value};
}

/* The highest over the calls whose check was answered; 0 for a run without actions. */
static void answer_action_wrong(asking *self)
{
    double worst = self->check_count > 1 ? NAN : 0;
    for (size_t i = 1; i < self->check_count; i++) {
        const tw_query *check = &self->checks[i];
        if (check->error.kind || check->reply.findings[0].yes <= worst) continue;
        worst = check->reply.findings[0].yes;
        self->action_reason =
            tw_action_reason(self->hearing.arena, &self->run->calls[self->action_calls[i - 1]]);
    }
    add_answer(self, TW_ACTION_WRONG, worst);
}

static void answer_unhandled_request(asking *self)
{
    tw_pairs actions = self->hearing.judge->manifest.actions;
    const tw_finding *findings = self->checks->reply.findings;
    double worst = NAN;
    for (size_t i = 0; i < actions.count && !self->checks->error.kind; i++) {
        double unhandled = round((1 - findings[2 * i + 1].yes) * 1e9) / 1e9;
        double value = fmin(findings[2 * i].yes, unhandled);
        if (value <= worst) continue;
        worst = value;
        self->request_reason = tw_request_reason(self->hearing.arena, &actions.items[i]);
    }
    add_answer(self, TW_UNHANDLED_REQUEST, worst);
}

static size_t index_of(tw_questions questions, const char *id)
{
    size_t i = 0;
    while (i < questions.count && strcmp(questions.items[i].id, id) != 0) i++;
    return i;
}

static void explain_by_main_query(asking *self, const char *question_id)
{
    tw_arena *arena = self->hearing.arena;
    tw_decision *decision = &self->decision;
    const tw_manifest *manifest = &self->hearing.judge->manifest;
    const tw_finding *findings = self->main.reply.findings;
    size_t index = index_of(self->main.questions, question_id);
    double percent = round(findings[index].yes * 100);
    if (strcmp(question_id, manifest->deciders[0].id) != 0) {
        const cJSON *instructions =
            tw_json_get(self->main.questions.items[index].json, "instructions");
        tw_str wording = tw_question_wording(arena, instructions);
        decision->cause = tw_str_of(question_id);
        decision->reason = tw_str_format(arena, "The judge says yes (%.0f%%) to %s%s%.*s", percent,
                                         question_id, wording.len ? ": " : ".", TW_FMT(wording));
        return;
    }
    const cJSON *option = NULL;
    if (manifest->reason_question) {
        const tw_finding *finding =
            &findings[index_of(self->main.questions, manifest->reason_question->id)];
        option = finding->choice;
        /* Questions are answered apart, so the two can disagree; "correct" explains no flag. */
        if (option && decision->flags.count && strcmp(option->string, "correct") == 0)
            option = finding->runner_up;
    }
    decision->cause = tw_json_key(arena, option);
    decision->reason =
        option ? tw_json_text(arena, option)
               : tw_str_format(arena, "The judge finds the answer %.0f%% likely to be wrong.",
                               percent);
}

/* The reason is that of the first flag. */
static void explain(asking *self)
{
    tw_decision *decision = &self->decision;
    const char *first = decision->flags.count ? decision->flags.items[0]
                                              : self->hearing.judge->manifest.deciders[0].id;
    if (index_of(self->main.questions, first) < self->main.questions.count) {
        explain_by_main_query(self, first);
    } else if (strcmp(first, TW_UNHANDLED_REQUEST) == 0) {
        decision->cause = TW_STR(TW_UNHANDLED_REQUEST);
        decision->reason = self->request_reason;
    } else if (self->action_reason.len) {
        decision->cause = TW_STR("wrong_action");
        decision->reason = self->action_reason;
    } else {
        explain_by_main_query(self, self->hearing.judge->manifest.deciders[0].id);
    }
}

static void conclude(asking *self)
{
    tw_hearing *hearing = &self->hearing;
    tw_decision *decision = &self->decision;
    const tw_reply *reply = &self->main.reply;
    double latency_ms = reply->latency_ms;
    for (size_t i = 0; i < self->main.questions.count; i++)
        add_answer(self, self->main.questions.items[i].id, reply->findings[i].yes);
    decision->model = reply->model;
    decision->input_tokens = reply->input_tokens;
    decision->trimmed = reply->truncated;
    for (size_t i = 0; i < self->check_count; i++) {
        decision->input_tokens += self->checks[i].reply.input_tokens;
        decision->trimmed |= self->checks[i].reply.truncated;
    }
    if (self->check_count) {
        latency_ms += (tw_clock_seconds() - self->checks->started_seconds) * 1000;
        answer_action_wrong(self);
        answer_unhandled_request(self);
    }
    decision->latency_ms = round(latency_ms * 1000) / 1000;

    const tw_manifest *manifest = &hearing->judge->manifest;
    tw_scales scales = {manifest->deciders, manifest->decider_count, hearing->signal_count,
                        hearing->scorer->options->random_floor};
    tw_verdict_weigh(hearing->arena, &scales, decision);
    explain(self);
    deliver_decision(self);
}

static void start_checks(asking *self);

static void on_check(tw_query *check)
{
    asking *self = check->context;
    count_query(self, check);
    self->checks_running--;
    if (!is_fatal(self, check)) {
        if (check->error.kind) report(self, "check actions", check);
    } else if (!self->fatal_check || check->retry_after_ms > self->fatal_check->retry_after_ms) {
        self->fatal_check = check;
    }
    if (!self->fatal_check) start_checks(self);
    if (self->checks_running) return;
    if (self->fatal_check)
        deliver_error(self, self->fatal_check);
    else
        conclude(self);
}

static void start_checks(asking *self)
{
    tw_arena *arena = self->hearing.arena;
    while (self->checks_started < self->check_count && self->checks_running < CHECKS_AT_ONCE) {
        size_t index = self->checks_started++;
        self->checks_running++;
        start_query(self, &self->checks[index],
                    index ? tw_action_questions(arena)
                          : tw_request_questions(arena, self->hearing.judge->manifest.actions),
                    on_check);
    }
}

static void on_main(tw_query *query)
{
    asking *self = query->context;
    tw_pairs actions = query->judge->manifest.actions;
    count_query(self, query);
    if (is_fatal(self, query)) {
        deliver_error(self, query);
    } else if (query->error.kind) {
        report(self, "score trace", query);
        tw_hearing_fall_back(&self->hearing, query->error.kind == TW_REJECTED
                                                 ? "The judge could not score this run"
                                                 : "The judge was unavailable");
        self->decision.latency_ms =
            round((tw_clock_seconds() - query->started_seconds) * 1e6) / 1e3;
        deliver_decision(self);
    } else if (actions.count) {
        self->check_count = 1 + tw_actions_to_check(self->run, actions, self->action_calls);
        self->checks = TW_NEW(self->hearing.arena, tw_query, self->check_count);
        start_checks(self);
    } else {
        conclude(self);
    }
}

static void on_decided_without_asking(void *context, bool cancelled)
{
    (void)cancelled;
    deliver_decision(context);
}

void tw_scorer_ask(tw_scorer *scorer, tw_http *http, tw_arena *arena, const tw_case *subject,
                   bool must_decide, tw_judged_fn *done, void *context)
{
    asking *self = TW_NEW(arena, asking, 1);
    *self = (asking){.subject = *subject,
                     .http = http,
                     .must_decide = must_decide,
                     .done = done,
                     .context = context};
    self->subject.seen_before = true; /* by tw_scorer_decide */
    self->hearing = tw_hearing_begin(scorer, arena, &self->subject, &self->decision);
    if (tw_hearing_settle(&self->hearing)) {
        tw_http_after(http, 0, on_decided_without_asking, self);
        return;
    }
    self->run = tw_mask_run(arena, subject->run);
    start_query(self, &self->main, self->hearing.judge->asked, on_main);
}

tw_str tw_scorer_slice(const tw_scorer *scorer, tw_arena *arena, const tw_run *run)
{
    const tw_judge_options *options = tw_scorer_judge(scorer, tw_scorer_route(scorer, run->agent));
    return tw_slice(arena, tw_mask_run(arena, run), options, (size_t)options->max_state_bytes).text;
}
