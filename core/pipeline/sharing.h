/* What the stages do differently when a bridge shares their work. They still use only the store.
 *
 * New work goes to an outbox, which the bridge empties. What it takes from JetStream it lends to a
 * work queue; finishing a loan leaves a receipt, in the same write as its results, and the bridge
 * acknowledges the original once those results have been shipped. */
#pragma once

#include "core/pipeline/consumer.h"
#include "store/replica.h"

/* On a lent message and its receipt: the subject that acknowledges the original. */
#define TW_HEADER_LOAN "Tailwise-Loan"

/* A receipt waits for the outboxes of the kinds after its own. */
typedef enum { TW_FOR_MARKERS, TW_FOR_TRACES, TW_FOR_EXPORTS, TW_RECEIPT_KINDS } tw_receipt_kind;

typedef struct tw_sharing {
    tw_queue *receipts[TW_RECEIPT_KINDS];
    pthread_mutex_t lock;
    tw_error problem; /* why NATS is away; TW_OK while it is not */
} tw_sharing;

/* Sets `pipeline->sharing` if the store is shared. */
void tw_sharing_open(tw_pipeline *pipeline);
/* The outbox of `work`. Unshared, it is `work` itself, which takes over what an outbox had left. */
tw_queue *tw_sharing_entry(tw_pipeline *pipeline, tw_queue *work,
                           const tw_consumer_options *consumer);

/* Moves every message of a queue that nothing works on any more. */
void tw_queue_adopt(tw_store *store, tw_queue *orphan, tw_queue *work);

/* Either of `loan` and `verdict` may be NULL. */
void tw_receipt_write(tw_settlement *settlement, tw_receipt_kind kind, const char *loan,
                      const tw_verdict *verdict);
/* False if the message has none. */
bool tw_message_verdict(const tw_message *message, tw_verdict *verdict);

/* Writes a verdict. A shared one is left in `settlement->shared` for the caller to pass on. */
void tw_settle_verdict(tw_settlement *settlement, const tw_verdict *verdict);

/* Whether a cut-off engine decides this trace: it has done so before, or only it has the root. */
bool tw_sharing_may_decide(const tw_store *store, const tw_claim *claim);
/* Whether a trace that was queued for a judge here has since been handed over with its spans. */
bool tw_sharing_has_taken(const tw_pipeline *pipeline, const tw_message *message);

typedef struct {
    tw_error problem;
    tw_replica_lag spans;
    size_t messages; /* in outboxes */
} tw_sharing_state;

/* These are safe from any thread. `problem` is NULL once NATS answers. */
void tw_sharing_note(tw_pipeline *pipeline, const tw_error *problem);
tw_sharing_state tw_sharing_check(tw_pipeline *pipeline);
void tw_sharing_update_metrics(tw_pipeline *pipeline);
