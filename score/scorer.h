/* The decision: policies' votes, then rules, then the agent's judge.
 *
 * tw_scorer_decide settles whatever needs no network. For the rest, the caller runs tw_scorer_ask
 * on an HTTP client that it drives. Safe from any thread. */
#pragma once

#include "core/base/http_client.h"
#include "score/decision.h"
#include "score/local/local_judge.h"
#include "score/policy/policies.h"

typedef enum { TW_EVIDENCE_GROUNDED, TW_EVIDENCE_FIRST } tw_evidence_mode;

/* The `scorer` section, or one entry of `agents.models`. Text is never NULL. Where a default
 * depends on `kind`, the value is "" or 0 and tw_scorer_open fills it in. */
typedef struct {
    const char *agent; /* "" for the `scorer` section */
    const char *path;  /* "scorer" or "agents.models.NAME", for messages */
    const cJSON *node; /* the section in the file, for line numbers; may be NULL */
    bool configured;   /* the user set at least one of its keys */
    const char *kind, *endpoint, *model, *api_key_env, *ca_file;
    const char *manifest; /* a path, already resolved */
    const char *decision_question, *reason_question;
    bool system_prompt;
    int evidence; /* a tw_evidence_mode */
    int64_t evidence_budget, timeout_ms, max_retries;
    tw_backoff backoff;
    int64_t max_state_bytes, max_tokens_per_day;
    double max_requests_per_second;
} tw_judge_options;

typedef struct {
    tw_judge_options judge;
    tw_judge_options *models;
    size_t model_count;
    double keep_threshold, random_floor;
    const cJSON *rules; /* the config's list, or NULL */
} tw_scorer_options;

typedef struct tw_scorer tw_scorer;

/* Resolves kinds and keys and loads manifests and rules, with no network call. Returns NULL after
 * adding to `problems`; warnings, and the choice of the local judge, are notes there. `options` and
 * `problems->arena` must outlive the scorer. */
tw_scorer *tw_scorer_open(const tw_scorer_options *options, tw_problems *problems);
/* The same for new `options` with the same judges. It shares the local judge, and each judge's
 * spend, with `first`, which must outlive it. */
tw_scorer *tw_scorer_reopen(const tw_scorer *first, const tw_scorer_options *options,
                            tw_problems *problems);
void tw_scorer_close(tw_scorer *scorer);

/* Judges are numbered from 0, the `scorer` section's. */
size_t tw_scorer_judge_count(const tw_scorer *scorer);
size_t tw_scorer_route(const tw_scorer *scorer, tw_str agent);
/* With its defaults filled in. */
const tw_judge_options *tw_scorer_judge(const tw_scorer *scorer, size_t judge);
bool tw_scorer_judge_is_remote(const tw_scorer *scorer, size_t judge);
/* False when no rule or judge would look at a run, so that reading one can be skipped. */
bool tw_scorer_needs_runs(const tw_scorer *scorer);

typedef struct {
    tw_str trace_id;
    const tw_run *run; /* NULL for a trace that is not an agent run */
    tw_votes votes;
    bool local_only;  /* never call a remote judge for this one */
    bool seen_before; /* a revision or a redelivery: leave it out of the statistics */
} tw_case;

/* True with a decision, which lives in `arena` and the case; false when it takes tw_scorer_ask.
 * Either way, a run that reaches the last step enters the local judge's statistics here. */
bool tw_scorer_decide(tw_scorer *scorer, tw_arena *arena, const tw_case *subject,
                      tw_decision *decision);

typedef struct {
    const tw_decision *decision; /* NULL after a system error, which is always retryable */
    tw_error error;
    int64_t retry_after_ms; /* the judge's own request; 0 if it made none */
} tw_judged;

typedef void tw_judged_fn(void *context, const tw_judged *judged);

/* Asks the run's judge. `arena` and `subject` must last until `done`, which runs exactly once,
 * inside tw_http_wait or tw_http_close. A queued trace gets one attempt. With `must_decide`, system
 * errors are retried as the judge's options say and then the local judge decides, as `fallback`;
 * only a wrong key, model or URL (TW_MISCONFIGURED) or a shutdown still ends in an error. */
void tw_scorer_ask(tw_scorer *scorer, tw_http *http, tw_arena *arena, const tw_case *subject,
                   bool must_decide, tw_judged_fn *done, void *context);

/* Whether the default judge can decide; `problem` is NULL if so. `done` may run before this
 * returns, else as for tw_scorer_ask. */
typedef void tw_ready_fn(void *context, const tw_error *problem);
void tw_scorer_check_ready(tw_scorer *scorer, tw_http *http, tw_ready_fn *done, void *context);

/* The answer from which `question` keeps a run like the decision's; NAN if it keeps none. */
double tw_scorer_threshold(const tw_scorer *scorer, const tw_decision *decision,
                           const char *question);
/* What the run's judge would be shown. */
tw_str tw_scorer_slice(const tw_scorer *scorer, tw_arena *arena, const tw_run *run);

tw_local_judge *tw_scorer_local_judge(tw_scorer *scorer);
/* The local judge's statistics and each day's token spend; see tw_local_judge_save. */
void tw_scorer_save(tw_scorer *scorer, tw_state_sink *sink, void *context);
void tw_scorer_load(tw_scorer *scorer, tw_str key, tw_str value);
