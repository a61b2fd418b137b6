#include "score/operations/ledger.h"

#include <stdlib.h>
#include <utlist.h>

/* A wait starts at a second and doubles: to 32 s, or to 17 minutes for an operation at fault. */
enum { FIRST_WAIT_MS = 1000, LAST_STEP = 6, LAST_STEP_AT_FAULT = 11 };
/* So many different operations refused in a row say that the model or the questions are wrong. */
enum { SUSPICIOUS_REFUSALS = 8 };

typedef struct {
    tw_scores scores;
    tw_mono expires, last_seen;
} scored;

typedef struct {
    tw_mono retry;
    uint64_t successes; /* the ledger's, when it last failed */
    unsigned count;
    bool is_at_fault;
} failed;

void tw_ledger_init(tw_ledger *ledger, const tw_operations_options *options)
{
    size_t capacity = (size_t)options->cache_size;
    *ledger = (tw_ledger){options, .scores = {capacity, .record_bytes = sizeof(scored)},
                          .failures = {capacity, .record_bytes = sizeof(failed)},
                          .jobs = {.capacity = SIZE_MAX}};
}

static void release(tw_ledger *ledger, tw_ledger_job *job)
{
    tw_lru_remove(&ledger->jobs, job->key);
    tw_arena_fini(&job->arena);
    free(job);
}

static tw_ledger_job *pop(struct tw_ledger_lane *lane)
{
    tw_ledger_job *job = lane->first;
    DL_DELETE(lane->first, job);
    lane->count--;
    return job;
}

static void discard_queue(tw_ledger *ledger)
{
    for (size_t i = 0; i < TW_COUNT(ledger->lanes); i++)
        while (ledger->lanes[i].first) release(ledger, pop(&ledger->lanes[i]));
}

void tw_ledger_fini(tw_ledger *ledger)
{
    TW_ASSERT(ledger->in_flight == 0);
    discard_queue(ledger);
    tw_lru_fini(&ledger->jobs);
    tw_lru_fini(&ledger->scores);
    tw_lru_fini(&ledger->failures);
}

static scored *fresh_scores(tw_ledger *ledger, uint64_t key, tw_mono now)
{
    scored *entry = tw_lru_find(&ledger->scores, key);
    if (!entry || now.ms < entry->expires.ms) return entry;
    tw_lru_remove(&ledger->scores, key);
    return NULL;
}

static tw_job_need need_of(tw_ledger *ledger, uint64_t key, bool is_refresh, tw_mono now)
{
    if (tw_lru_find(&ledger->jobs, key)) return TW_JOB_NEEDLESS;
    const failed *failure = tw_lru_find(&ledger->failures, key);
    bool must_wait = now.ms < ledger->cooldown_ends.ms || (failure && now.ms < failure->retry.ms);
    bool is_full = ledger->lanes[is_refresh].count >= (size_t)ledger->options->queue_size;
    return must_wait || is_full ? TW_JOB_REJECTED : TW_JOB_WANTED;
}

tw_lookup tw_ledger_look_up(tw_ledger *ledger, uint64_t key, tw_mono now)
{
    scored *entry = fresh_scores(ledger, key, now);
    if (!entry) return (tw_lookup){.need = need_of(ledger, key, false, now)};
    /* In the last quarter of their life, or sooner for an operation so rare that its next span
     * might come too late. */
    int64_t margin_ms =
        TW_MAX(ledger->options->score_ttl_ms / 4, 2 * (now.ms - entry->last_seen.ms));
    bool is_due = entry->expires.ms - now.ms <= margin_ms;
    entry->last_seen = now;
    return (tw_lookup){true, entry->scores,
                       is_due ? need_of(ledger, key, true, now) : TW_JOB_NEEDLESS};
}

tw_job_need tw_ledger_offer(tw_ledger *ledger, uint64_t key, tw_str state, tw_mono now)
{
    bool is_refresh = fresh_scores(ledger, key, now);
    tw_job_need need = need_of(ledger, key, is_refresh, now);
    if (need != TW_JOB_WANTED) return need;
    tw_ledger_job *job = tw_alloc(1, sizeof *job);
    job->key = key;
    job->offered = now;
    job->state = tw_str_copy(&job->arena, state);
    tw_lru_add(&ledger->jobs, key);
    DL_APPEND(ledger->lanes[is_refresh].first, job);
    ledger->lanes[is_refresh].count++;
    return need;
}

tw_ledger_job *tw_ledger_take(tw_ledger *ledger, tw_mono now, int64_t *wait_ms)
{
    size_t lane = ledger->lanes[ledger->turn].first ? ledger->turn : !ledger->turn;
    *wait_ms = TW_NEVER;
    if (!ledger->lanes[lane].first || ledger->in_flight >= (size_t)ledger->options->workers)
        return NULL;
    *wait_ms = tw_wait_until(ledger->gate_opens.ms, now.ms);
    if (*wait_ms) return NULL;
    tw_ledger_job *job = pop(&ledger->lanes[lane]);
    job->was_paced = job->offered.ms < ledger->gate_opens.ms;
    ledger->turn = !lane;
    ledger->in_flight++;
    ledger->gate_opens.ms = now.ms + ledger->options->min_interval_ms;
    return job;
}

static int64_t wait_at_step(unsigned step)
{
    return (int64_t)FIRST_WAIT_MS << (step - 1);
}

static void pause_all(tw_ledger *ledger, int64_t until_ms)
{
    ledger->cooldown_ends.ms = TW_MAX(ledger->cooldown_ends.ms, until_ms);
    discard_queue(ledger);
}

/* Makes the operation wait. Returns whether its failure says something about the service too. */
static bool note_failure(tw_ledger *ledger, uint64_t key, tw_assessment_fault fault, tw_mono now)
{
    if (fault == TW_FAULT_OF_SERVICE) return true;
    failed *failure = tw_lru_add(&ledger->failures, key);
    bool is_first = failure->count == 0, is_refusal = fault == TW_FAULT_OF_OPERATION;
    bool others_passed = !is_first && failure->successes != ledger->successes;
    failure->is_at_fault |= is_refusal || others_passed;
    failure->successes = ledger->successes;
    failure->count =
        TW_MIN(failure->count + 1, failure->is_at_fault ? LAST_STEP_AT_FAULT : LAST_STEP);
    failure->retry.ms = now.ms + wait_at_step(failure->count);
    if (is_refusal) return is_first && ++ledger->refused_in_a_row >= SUSPICIOUS_REFUSALS;
    return !failure->is_at_fault && (is_first || ledger->last_failed_key != key);
}

static void settle_failure(tw_ledger *ledger, uint64_t key, const tw_assessment *assessment,
                           tw_mono now)
{
    if (note_failure(ledger, key, assessment->fault, now)) {
        ledger->cooldown_step = TW_MIN(ledger->cooldown_step + 1, LAST_STEP);
        pause_all(ledger, now.ms + wait_at_step(ledger->cooldown_step));
    }
    if (assessment->retry_after_ms && assessment->fault != TW_FAULT_OF_OPERATION)
        pause_all(ledger, now.ms + assessment->retry_after_ms);
    ledger->last_failed_key = key;
}

static void settle_success(tw_ledger *ledger, uint64_t key, tw_scores scores, tw_mono now)
{
    *(scored *)tw_lru_add(&ledger->scores, key) =
        (scored){scores, {now.ms + ledger->options->score_ttl_ms}, now};
    tw_lru_remove(&ledger->failures, key);
    ledger->refused_in_a_row = 0;
    /* During a cooldown it was sent before the failure, and proves no recovery. */
    if (now.ms < ledger->cooldown_ends.ms) return;
    ledger->cooldown_step = 0;
    ledger->successes++;
}

void tw_ledger_settle(tw_ledger *ledger, tw_ledger_job *job, const tw_assessment *assessment,
                      tw_mono now)
{
    if (assessment && assessment->fault) settle_failure(ledger, job->key, assessment, now);
    if (assessment && !assessment->fault) settle_success(ledger, job->key, assessment->scores, now);
    ledger->in_flight--;
    release(ledger, job);
}
