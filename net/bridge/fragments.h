/* A fragment as a message of the span stream: an OTLP TracesData, or with TW_HEADER_SIGNAL a
 * LogsData. If its engine has decided the trace, a further field says how. */
#pragma once

#include "store/spans.h"

#define TW_HEADER_SIGNAL "Tailwise-Signal"

typedef struct {
    tw_verdict verdict; /* TW_VERDICT_NONE for no note */
    tw_str exported;    /* the ids of the spans that a keep has sent on, eight bytes each */
} tw_fragment_note;

void tw_fragment_encode(tw_buf *out, tw_groups groups, const tw_fragment_note *note);

typedef struct {
    tw_groups groups;
    bool completes;
    tw_fragment_note note;
} tw_decoded_fragment;

/* What `body` holds of trace `id`; it borrows from `body`. Fails with TW_INVALID or
 * TW_TOO_LARGE. */
TW_MUST_USE bool tw_fragment_decode(tw_arena *arena, tw_signal signal, tw_str body, tw_trace_id id,
                                    tw_decoded_fragment *out, tw_error *err);
