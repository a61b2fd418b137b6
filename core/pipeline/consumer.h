/* A thread that works through one queue against one peer, a judge or a back end.
 *
 * It fetches jobs, keeps their leases alive, and retries what fails with the queue's backoff. After
 * `max_deliver` tries a message waits in the dead-letter stream, and is replayed once the peer
 * answers again; while it does not, one letter now and then finds out. A message that is itself at
 * fault becomes a dead letter for good. */
#pragma once

#include "core/pipeline/settlement.h"

typedef struct tw_job {
    tw_fetch fetch;
    tw_consumer *consumer;
    tw_http *http;
    tw_settlement *settlement; /* committed with the job's acknowledgements */
    size_t unsettled;
    struct tw_job *next;
} tw_job;

typedef struct {
    const char *name;     /* the `tailwise.queue` label */
    const char *exporter; /* NULL for a judge */
    tw_queue_options queue;
    const char *dead_stream;
    size_t max_jobs, job_messages, job_bytes;
    int64_t max_deliver;
    tw_backoff backoff;
    /* Starts work that settles each of the job's messages exactly once, now or in a callback. The
     * job lasts until the consumer's thread is next in its loop after that. */
    void (*start)(const void *context, tw_job *job);
    const void *context;
} tw_consumer_options;

typedef struct {
    tw_queue *work;
    tw_queue *entry;          /* where new work goes: `work`, or its outbox */
    tw_queue *waiting, *dead; /* lanes of the dead-letter stream: to replay, and for good */
} tw_queues;

tw_consumer *tw_consumer_open(tw_pipeline *pipeline, const tw_consumer_options *options);
void tw_consumer_start(tw_consumer *consumer);
/* Fetches no more. Jobs that are not done by `deadline` are cancelled and stay queued. */
void tw_consumer_stop(tw_consumer *consumer, tw_mono deadline);
void tw_consumer_join(tw_consumer *consumer);
/* After the store has closed. */
void tw_consumer_close(tw_consumer *consumer);

const tw_queues *tw_consumer_queues(const tw_consumer *consumer);
const tw_consumer_options *tw_consumer_settings(const tw_consumer *consumer);
const char *tw_consumer_name(const tw_consumer *consumer);

/* A time of 0 is never. */
typedef struct {
    bool failing; /* the peer has not answered since `error` */
    tw_wall succeeded_at, failed_at;
    tw_error error;
} tw_consumer_health;

/* Safe from any thread. */
tw_consumer_health tw_consumer_check(tw_consumer *consumer);

/* `peer_answered` is false when the message was settled without asking the peer. */
void tw_job_succeed(tw_job *job, const tw_message *message, bool peer_answered);
/* Returns whether the message will be tried again. */
bool tw_job_fail(tw_job *job, const tw_message *message, const tw_error *error,
                 int64_t retry_after_ms);
