/* The JetStream messages that this engine is working on, whose leases it keeps alive. Each is known
 * by the subject that acknowledges it. Safe from any thread. */
#pragma once

#include "core/pipeline/sharing.h"
#include "net/bridge/link.h"

typedef struct {
    const char *ack;   /* NULL for a message that was not lent */
    const char *parts; /* TW_HEADER_PARTS of the original, or NULL */
} tw_loan;

tw_pair tw_loan_header(tw_arena *arena, tw_loan loan);
tw_loan tw_loan_of(tw_arena *arena, const tw_message *message);

typedef struct tw_loans tw_loans;

/* Lasts as long as `arena`. */
tw_loans *tw_loans_open(tw_arena *arena);
void tw_loans_add(tw_loans *loans, const char *ack_subject);
void tw_loans_remove(tw_loans *loans, const char *ack_subject);
/* Renews those that are at least `age_ms` old. */
void tw_loans_renew(tw_loans *loans, tw_link *link, int64_t age_ms);
