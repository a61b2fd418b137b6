/* Each limit is an allowance: credit that keeps spend, and a record of what each rank of keep has
 * lately asked for. A keep gives way when the ranks above it ask for the whole supply. Otherwise
 * the lower it stands, the more credit it must leave for a burst of those above. */
#include "score/budget.h"

#include <math.h>
#include <pthread.h>

#include "core/base/log.h"
#include "core/base/metrics.h"
#include "score/verdict.h"

/* Severities from 0 to 1 lie between the first two and the last. */
enum { RANK_CONTROL, RANK_LEAST_SEVERE, RANK_NEVER_SHED = 1002, RANKS };
enum { BURST_TRACES = 20, FIRST_TRACES = 3, BURST_SECONDS = 10 };
/* The supply that demand is compared with spans up to this many bursts. */
enum { WINDOW_BURSTS = 10 };

typedef struct {
    const char *key;
    double rate; /* earned by each decided trace, or each second; 0 is no limit */
    double burst, credit, wasted, supply, demand[RANKS];
} allowance;

struct tw_budget {
    const tw_policies *policies;
    tw_log_limit incident_lines;
    pthread_mutex_t lock;
    allowance traces, bytes;
    int64_t earned_until_ms;
};

tw_budget *tw_budget_new(tw_arena *arena, const tw_budget_options *options,
                         const tw_policies *policies)
{
    double share = options->share < 1 ? options->share : 0;
    double rate = (double)options->bytes_per_second;
    if (share == 0 && rate == 0) return NULL;
    double burst = options->burst_bytes ? (double)options->burst_bytes : rate * BURST_SECONDS;
    tw_budget *self = TW_NEW(arena, tw_budget, 1);
    self->policies = policies;
    pthread_mutex_init(&self->lock, NULL);
    self->traces = (allowance){"budget.share", share, BURST_TRACES,
                               .credit = BURST_TRACES / 2.0 + FIRST_TRACES, .supply = FIRST_TRACES};
    self->bytes =
        (allowance){"budget.bytes_per_second", rate, burst, .credit = burst, .supply = burst};
    self->earned_until_ms = TW_NEVER;
    return self;
}

static void fade_demand(allowance *self, double factor)
{
    for (size_t rank = 0; rank < RANKS; rank++) self->demand[rank] *= factor;
}

static void earn(allowance *self, double units)
{
    double earned = units * self->rate, window = WINDOW_BURSTS * self->burst;
    self->wasted += fmax(self->credit + earned - self->burst, 0);
    self->credit = fmin(self->credit + earned, self->burst);
    self->supply += earned;
    /* Credit that goes to waste shows that a rush is over. */
    if (self->wasted > self->burst / 2) {
        fade_demand(self, exp2(-self->wasted / (self->burst / 2)));
        self->wasted = 0;
    }
    if (self->supply <= window) return;
    fade_demand(self, window / 2 / self->supply);
    self->supply = window / 2;
}

static void earn_time(tw_budget *self, tw_mono now)
{
    if (self->earned_until_ms == TW_NEVER) self->earned_until_ms = now.ms;
    if (now.ms <= self->earned_until_ms) return;
    earn(&self->bytes, (double)(now.ms - self->earned_until_ms) / 1e3);
    self->earned_until_ms = now.ms;
}

static bool has_room(const allowance *self, size_t rank, double amount)
{
    if (self->rate == 0) return true;
    double above = 0;
    for (size_t higher = rank + 1; higher < RANKS; higher++) above += self->demand[higher];
    double wanted = above + self->demand[rank] + amount;
    return above < self->supply && self->credit > self->burst / 2 * fmin(wanted / self->supply, 1);
}

/* Credit may go below 0, so that no trace is too large ever to fit. */
static void record(allowance *self, size_t rank, double amount, bool is_kept)
{
    if (self->rate == 0) return;
    self->demand[rank] += amount;
    if (is_kept) self->credit -= amount;
}

/* True when what is never shed is over the limit by itself. Its debt and demand are bounded, so
 * that other keeps resume soon after an incident. */
static bool overdraw(allowance *self, double amount)
{
    if (self->rate == 0) return false;
    self->demand[RANK_NEVER_SHED] =
        fmin(self->demand[RANK_NEVER_SHED] + amount, self->supply + self->burst);
    self->credit = fmax(self->credit - amount, fmin(self->credit, -self->burst));
    return self->credit < 0 && self->demand[RANK_NEVER_SHED] > self->supply;
}

static void keep_regardless(tw_budget *self, double traces, double bytes, tw_mono now)
{
    pthread_mutex_lock(&self->lock);
    earn_time(self, now);
    const char *limit = traces > 0 && overdraw(&self->traces, traces) ? self->traces.key : NULL;
    if (overdraw(&self->bytes, bytes)) limit = self->bytes.key;
    pthread_mutex_unlock(&self->lock);
    if (!limit) return;
    TW_METRIC_ADD(TW_METRIC_BUDGET_OVERRUNS, 1, limit);
    uint64_t keeps = tw_log_limit_pass(&self->incident_lines, now);
    if (!keeps) return;
    tw_error incident;
    tw_error_set(
        &incident, TW_FULL,
        "incident: errors, keep rules, unfinished runs and late spans alone exceed %s; they are "
        "still kept, and nothing else is",
        limit);
    TW_REPORT(TW_LOG_ERROR, "budget", "keep traces", &incident, TW_INT("overruns", keeps));
}

static size_t bytes_of(const tw_budget_case *subject)
{
    const tw_run *run = subject->run;
    size_t bytes = 0;
    if (subject->trace) {
        for (size_t i = 0; i < subject->trace->span_count; i++)
            bytes += subject->trace->spans[i].bytes.len;
        return bytes;
    }
    for (size_t i = 0; i < run->turn_count; i++) bytes += run->turns[i].content.len;
    for (size_t i = 0; i < run->evidence_count; i++) bytes += run->evidence[i].len;
    for (size_t i = 0; i < run->call_count; i++)
        bytes += run->calls[i].args.len + run->calls[i].output.len;
    return bytes + run->system_prompt.len + run->question.len + run->final_answer.len;
}

/* A policy may have kept an unfinished run before that step was reached. */
static bool is_never_shed(const tw_budget_case *subject, const tw_decision *decision)
{
    for (size_t i = 0; subject->trace && i < subject->trace->span_count; i++)
        if (subject->trace->spans[i].status == TW_STATUS_ERROR) return true;
    return subject->is_part || decision->rule == TW_RULE_KEEP_RULE
           || decision->rule == TW_RULE_UNFINISHED
           || (subject->run && !subject->is_provisional && tw_verdict_is_unfinished(subject->run));
}

static size_t rank_of(const tw_policies *policies, const tw_decision *decision)
{
    bool by_policy = decision->rule == TW_RULE_POLICY;
    if (by_policy ? tw_policies_keep_by_chance(policies, decision->policies)
                  : !decision->flags.count)
        return RANK_CONTROL;
    double severity = by_policy ? 1 : fmax(fmin(decision->severity, 1), 0);
    return RANK_LEAST_SEVERE + (size_t)(severity * (RANK_NEVER_SHED - 1 - RANK_LEAST_SEVERE));
}

/* NULL when the keep stands, else the limit that it does not fit. */
static const char *admit(tw_budget *self, const tw_budget_case *subject,
                         const tw_decision *decision, tw_mono now)
{
    double bytes = (double)bytes_of(subject);
    if (is_never_shed(subject, decision)) {
        /* All the spans of a part follow as late ones. */
        keep_regardless(self, 1, subject->is_part ? 0 : bytes, now);
        return NULL;
    }
    size_t rank = rank_of(subject->policies ? subject->policies : self->policies, decision);
    pthread_mutex_lock(&self->lock);
    earn_time(self, now);
    const char *limit = has_room(&self->traces, rank, 1) ? NULL : self->traces.key;
    if (!has_room(&self->bytes, rank, bytes)) limit = self->bytes.key;
    if (!limit || !subject->is_provisional) {
        record(&self->traces, rank, 1, !limit);
        record(&self->bytes, rank, bytes, !limit);
    }
    pthread_mutex_unlock(&self->lock);
    return limit;
}

void tw_budget_apply(tw_budget *self, tw_budget_case subject, tw_decision *decision, tw_mono now)
{
    if (!self) return;
    const char *limit = decision->keep ? admit(self, &subject, decision, now) : NULL;
    if (limit) decision->keep = false;
    if (limit && subject.is_provisional) return;
    if (!decision->revised && self->traces.rate > 0) {
        pthread_mutex_lock(&self->lock);
        earn(&self->traces, 1);
        pthread_mutex_unlock(&self->lock);
    }
    if (!limit) return;
    TW_METRIC_ADD(TW_METRIC_BUDGET_SHED, 1, limit, tw_rule_name(decision->rule));
    decision->rule = TW_RULE_OVER_BUDGET;
    decision->reason = limit == self->bytes.key
                           ? TW_STR("It would have been kept, but for budget.bytes_per_second.")
                           : TW_STR("It would have been kept, but for budget.share.");
}

void tw_budget_charge(tw_budget *self, size_t bytes, tw_mono now)
{
    if (self) keep_regardless(self, 0, (double)bytes, now);
}
