/* What a dead letter says about itself. */
#pragma once

#include "store/queue.h"

typedef struct {
    tw_str trace_id;
    const char *reason; /* system_error, invalid_payload, given_up or overflow */
    const tw_error *error;
    const char *source, *exporter; /* `exporter` is NULL for a trace on its way to a judge */
    uint64_t sequence, deliveries;
} tw_dead_letter;

tw_pairs tw_dead_letter_headers(tw_arena *arena, const tw_dead_letter *letter);
/* Logs it as an error. `to` is the stream that it goes to. */
void tw_dead_letter_log(const tw_dead_letter *letter, const tw_queue *to);
