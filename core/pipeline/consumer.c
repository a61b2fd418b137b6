#include "core/pipeline/consumer.h"

#include <stdlib.h>

#include "core/base/metrics.h"
#include "core/pipeline/dead_letter.h"
#include "core/pipeline/sharing.h"

enum {
    MIN_PROBE_MS = 1000,
    MAX_PROBE_MS = 30000,
    MIN_REPLAY_WINDOW = 64,
    COMMIT_RETRY_MS = 1000,
    MAX_RETRY_AFTER_MS = 3600000,
};

struct tw_consumer {
    tw_consumer_options options;
    tw_queues queues;
    tw_http *http;
    pthread_t thread;
    _Atomic int64_t deadline_ms; /* TW_NEVER until it is stopped */

    tw_settlement settlement;
    tw_job *jobs;
    size_t job_count;
    int64_t paused_until_ms, renew_at_ms;
    bool cancelling;

    bool peer_answers;
    int64_t failing_since_ms, replay_at_ms;
    tw_log_limit failure_lines;

    pthread_mutex_t health_lock;
    tw_consumer_health health;
};

static void wake(void *consumer)
{
    tw_http_wake(((tw_consumer *)consumer)->http);
}

tw_consumer *tw_consumer_open(tw_pipeline *pipeline, const tw_consumer_options *options)
{
    tw_consumer *self = tw_alloc(1, sizeof *self);
    self->options = *options;
    self->http = tw_http_open();
    self->health_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->deadline_ms = self->failing_since_ms = TW_NEVER;
    self->settlement = tw_settlement_of(pipeline);

    tw_queue_options work = options->queue;
    work.wake = wake;
    work.context = self;
    tw_queue_options waiting = {
        options->dead_stream,
        tw_str_format(&pipeline->arena, "%s/%s", work.stream, work.lane ? work.lane : "").ptr,
        .wake = wake, .context = self};
    tw_queue_options dead = {options->dead_stream, .max_age_ms = pipeline->options->dlq_max_age_ms};
    self->queues.work = tw_queue_open(pipeline->store, &work);
    self->queues.entry = tw_sharing_entry(pipeline, self->queues.work, options);
    self->queues.waiting = tw_queue_open(pipeline->store, &waiting);
    self->queues.dead = tw_queue_open(pipeline->store, &dead);
    return self;
}

const tw_queues *tw_consumer_queues(const tw_consumer *consumer)
{
    return &consumer->queues;
}

const tw_consumer_options *tw_consumer_settings(const tw_consumer *consumer)
{
    return &consumer->options;
}

const char *tw_consumer_name(const tw_consumer *consumer)
{
    return consumer->options.name;
}

tw_consumer_health tw_consumer_check(tw_consumer *consumer)
{
    pthread_mutex_lock(&consumer->health_lock);
    tw_consumer_health health = consumer->health;
    pthread_mutex_unlock(&consumer->health_lock);
    return health;
}

/* `error` is NULL for a success. */
static void note_health(tw_consumer *self, const tw_error *error)
{
    pthread_mutex_lock(&self->health_lock);
    *(error ? &self->health.failed_at : &self->health.succeeded_at) = tw_wall_now();
    if (error) self->health.error = *error;
    if (!error || tw_error_retryable(error)) self->health.failing = error;
    pthread_mutex_unlock(&self->health_lock);
}

void tw_job_succeed(tw_job *job, const tw_message *message, bool peer_answered)
{
    tw_consumer *self = job->consumer;
    tw_write_ack(&self->settlement.write, message);
    tw_receipt_write(&self->settlement, self->options.exporter ? TW_FOR_EXPORTS : TW_FOR_TRACES,
                     tw_message_header(message, TW_HEADER_LOAN), NULL);
    job->unsettled--;
    if (peer_answered) note_health(self, NULL);
    if (!peer_answered || self->peer_answers) return;
    self->peer_answers = true;
    self->failing_since_ms = TW_NEVER;
    self->replay_at_ms = TW_MIN(self->replay_at_ms, tw_mono_now().ms + MIN_PROBE_MS);
}

/* The longer an outage has lasted, the less often a letter is spent on finding out. */
static void put_off_replay(tw_consumer *self, int64_t now_ms)
{
    self->failing_since_ms = TW_MIN(self->failing_since_ms, now_ms);
    int64_t wait_ms = (now_ms - self->failing_since_ms) / 8;
    self->replay_at_ms = now_ms + TW_MIN(TW_MAX(wait_ms, MIN_PROBE_MS), MAX_PROBE_MS);
}

static tw_str trace_id_of(const tw_message *message)
{
    return tw_str_of(tw_message_header(message, TW_HEADER_TRACE_ID));
}

static void report_outage(tw_consumer *self, const tw_message *message, const tw_error *error,
                          int64_t delay_ms)
{
    const tw_consumer_options *options = &self->options;
    const char *component = options->exporter ? "export" : "scorer";
    uint64_t failures = tw_log_limit_pass(&self->failure_lines, tw_mono_now());
    tw_arena arena = {0};
    if (failures)
        TW_REPORT(TW_LOG_WARN, component, options->exporter ? "export trace" : "score trace", error,
                  TW_SLICE("trace_id", trace_id_of(message)),
                  TW_TEXT("exporter", options->exporter), TW_TEXT("agent", options->queue.lane),
                  TW_INT("delivery", message->deliveries),
                  TW_INT("max_deliver", options->max_deliver),
                  TW_SLICE("retry_in", tw_duration_format(&arena, delay_ms)),
                  TW_INT("failures", failures));
    else
        TW_METRIC_ADD(TW_METRIC_ERRORS, 1, component, tw_error_kind_name(error->kind));
    tw_arena_fini(&arena);
}

static void dead_letter(tw_job *job, const tw_message *message, const tw_error *error,
                        bool for_good)
{
    tw_consumer *self = job->consumer;
    bool is_invalid = error->kind == TW_INVALID || error->kind == TW_CORRUPT;
    tw_dead_letter letter = {trace_id_of(message),
                             !for_good    ? "system_error"
                             : is_invalid ? "invalid_payload"
                                          : "given_up",
                             error,
                             tw_queue_stream(message->queue),
                             self->options.exporter,
                             message->sequence,
                             message->deliveries};
    tw_queue *to = for_good ? self->queues.dead : self->queues.waiting;
    tw_write_move(&self->settlement.write, message, to,
                  tw_dead_letter_headers(&job->fetch.arena, &letter), for_good);
    TW_METRIC_ADD(TW_METRIC_DEAD_LETTERS, 1, self->options.name, letter.reason);
    /* A back end's outage has its own line now and then, and loses nothing. */
    if (for_good || !self->options.exporter) tw_dead_letter_log(&letter, to);
}

bool tw_job_fail(tw_job *job, const tw_message *message, const tw_error *error,
                 int64_t retry_after_ms)
{
    tw_consumer *self = job->consumer;
    job->unsettled--;
    if (self->cancelling) return true;
    note_health(self, error);
    if (!tw_error_retryable(error)) {
        dead_letter(job, message, error, true);
        return false;
    }
    int64_t now_ms = tw_mono_now().ms;
    retry_after_ms = TW_MIN(retry_after_ms, MAX_RETRY_AFTER_MS);
    int64_t delay_ms = tw_backoff_delay_ms(self->options.backoff, message->deliveries);
    delay_ms = TW_MAX(delay_ms, retry_after_ms);
    self->paused_until_ms = TW_MAX(self->paused_until_ms, now_ms + retry_after_ms);
    self->peer_answers = false;
    put_off_replay(self, now_ms);
    report_outage(self, message, error, delay_ms);
    if (message->deliveries < (uint64_t)self->options.max_deliver)
        tw_write_nak(&self->settlement.write, message, delay_ms);
    else
        dead_letter(job, message, error, false);
    return true;
}

/* Replays only top the queue up, so that they never crowd out new traces. */
static size_t replay_room(const tw_consumer *self)
{
    const tw_consumer_options *options = &self->options;
    size_t window = TW_MAX(2 * options->max_jobs * options->job_messages, MIN_REPLAY_WINDOW);
    window = TW_MIN(window, (size_t)options->queue.max_messages);
    size_t queued = tw_queue_depth(self->queues.work);
    if (!self->peer_answers)
        return !self->job_count && queued < (size_t)options->queue.max_messages;
    return queued <= window / 2 ? window - queued : 0;
}

/* Each of these says how long until it has something to add to the next write. */
static int64_t replay_wait_ms(const tw_consumer *self, int64_t now_ms)
{
    if (tw_queue_wait_ms(self->queues.waiting) != 0 || !replay_room(self)) return TW_NEVER;
    return tw_wait_until(TW_MAX(self->replay_at_ms, self->paused_until_ms), now_ms);
}

static int64_t fetch_wait_ms(const tw_consumer *self, int64_t now_ms)
{
    if (self->job_count >= self->options.max_jobs) return TW_NEVER;
    int64_t ready_in_ms = tw_queue_wait_ms(self->queues.work);
    return TW_MAX(ready_in_ms, self->paused_until_ms - now_ms);
}

static int64_t renewal_wait_ms(const tw_consumer *self, int64_t now_ms)
{
    return self->jobs ? tw_wait_until(self->renew_at_ms, now_ms) : TW_NEVER;
}

static void renew_leases(tw_consumer *self, int64_t now_ms)
{
    for (const tw_job *job = self->jobs; job; job = job->next)
        for (size_t i = 0; i < job->fetch.count; i++)
            tw_write_in_progress(&self->settlement.write, &job->fetch.messages[i]);
    self->renew_at_ms = now_ms + self->options.queue.ack_wait_ms / 3 + 1;
}

/* Returns how many jobs it put at the front of the list. */
static size_t add_fetches(tw_consumer *self)
{
    const tw_consumer_options *options = &self->options;
    size_t queued = tw_queue_depth(self->queues.work), added = 0;
    for (; self->job_count < options->max_jobs && (!added || added < queued); added++) {
        tw_job *job = tw_alloc(1, sizeof *job);
        *job = (tw_job){.consumer = self, self->http, &self->settlement, 0, self->jobs};
        self->jobs = job;
        self->job_count++;
        tw_write_fetch(&self->settlement.write, self->queues.work, options->job_messages,
                       options->job_bytes, &job->fetch);
    }
    return added;
}

static void free_settled_jobs(tw_consumer *self)
{
    for (tw_job **link = &self->jobs, *job; (job = *link);) {
        if (job->unsettled) {
            link = &job->next;
            continue;
        }
        *link = job->next;
        self->job_count--;
        tw_arena_fini(&job->fetch.arena);
        free(job);
    }
}

/* One write acknowledges what is done and fetches what comes next. */
static void exchange(tw_consumer *self, bool takes_work)
{
    tw_write *write = &self->settlement.write;
    int64_t now_ms = tw_mono_now().ms;
    if (!self->jobs || renewal_wait_ms(self, now_ms) == 0) renew_leases(self, now_ms);
    size_t replayed = 0;
    if (takes_work && replay_wait_ms(self, now_ms) == 0) {
        tw_write_replay(write, self->queues.waiting, self->queues.work, replay_room(self),
                        &replayed);
        if (!self->peer_answers) put_off_replay(self, now_ms);
    }
    size_t fetched = takes_work && fetch_wait_ms(self, now_ms) == 0 ? add_fetches(self) : 0;
    if (!tw_settlement_commit(&self->settlement))
        self->paused_until_ms = now_ms + COMMIT_RETRY_MS;
    else if (replayed)
        TW_METRIC_ADD(TW_METRIC_REPLAYS, replayed, self->options.name);
    for (tw_job *job = self->jobs; fetched--; job = job->next) {
        job->unsettled = job->fetch.count;
        if (job->unsettled) self->options.start(self->options.context, job);
    }
}

static int64_t idle_ms(const tw_consumer *self, int64_t deadline_ms)
{
    if (self->settlement.write.first) return 0;
    int64_t now_ms = tw_mono_now().ms, renewal_ms = renewal_wait_ms(self, now_ms);
    if (deadline_ms != TW_NEVER) return TW_MIN(tw_wait_until(deadline_ms, now_ms), renewal_ms);
    int64_t fetch_ms = fetch_wait_ms(self, now_ms), replay_ms = replay_wait_ms(self, now_ms);
    return TW_MIN(TW_MIN(fetch_ms, replay_ms), renewal_ms);
}

static void *run(void *argument)
{
    tw_consumer *self = argument;
    for (;;) {
        int64_t deadline_ms = self->deadline_ms;
        free_settled_jobs(self);
        exchange(self, deadline_ms == TW_NEVER);
        free_settled_jobs(self);
        if (deadline_ms != TW_NEVER && (!self->jobs || tw_mono_now().ms >= deadline_ms)) break;
        tw_http_wait(self->http, idle_ms(self, deadline_ms));
    }
    self->cancelling = true;
    tw_http_cancel(self->http);
    tw_settlement_commit(&self->settlement);
    free_settled_jobs(self);
    return NULL;
}

void tw_consumer_start(tw_consumer *consumer)
{
    consumer->thread =
        tw_thread_start(consumer->options.exporter ? "deliver" : "decide", run, consumer);
}

void tw_consumer_stop(tw_consumer *consumer, tw_mono deadline)
{
    consumer->deadline_ms = deadline.ms;
    wake(consumer);
}

void tw_consumer_join(tw_consumer *consumer)
{
    pthread_join(consumer->thread, NULL);
}

void tw_consumer_close(tw_consumer *consumer)
{
    tw_http_close(consumer->http);
    free(consumer);
}
