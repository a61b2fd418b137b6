/* A kept trace as the list shows it, written with its first part. */
#pragma once

#include "core/pipeline/settlement.h"

typedef enum {
    TW_CARD_TRACE_ID,
    TW_CARD_AGENT,
    TW_CARD_RULE,
    TW_CARD_CAUSE,
    TW_CARD_FLAGS, /* this and the next are names with a NUL after each */
    TW_CARD_POLICIES,
    TW_CARD_REASON,
    TW_CARD_QUESTION,
    TW_CARD_ANSWER,
    TW_CARD_FIELD_COUNT,
} tw_card_field;

/* A longer trace id is cut to this, here and in a message's header. */
enum { TW_CARD_ID_BYTES = 256 };

/* Stored as it is, followed by the fields. */
typedef struct {
    tw_wall kept_at;
    double severity, p_keep;
    tw_trace_id id; /* of its spans */
    uint32_t span_count;
    uint16_t is_rebuilt;
    uint16_t lengths[TW_CARD_FIELD_COUNT];
} tw_card_head;

typedef struct {
    tw_card_head head;
    tw_str text; /* all the fields */
    tw_str fields[TW_CARD_FIELD_COUNT];
} tw_card;

/* `id` is that of the spans that were kept. */
void tw_card_write(tw_write *write, tw_arena *scratch, uint64_t number, tw_trace_id id,
                   const tw_settled *settled);
/* Brings card `number` up to date with spans that came late, perhaps with the run's root. */
void tw_card_follow(tw_settlement *settlement, tw_arena *scratch, uint64_t number,
                    const tw_trace *late, bool has_root);
/* The card borrows from `bytes`. */
bool tw_card_decode(tw_str bytes, tw_card *card);
