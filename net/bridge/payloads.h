/* Messages as JetStream holds them, and as the store does.
 *
 * A trace is the API's JSON; one that came as spans also has them in `otlp_spans`, in base64. An
 * export is the decision's JSON, with the spans in `trace.otlp_spans`. */
#pragma once

#include "core/pipeline/sharing.h"

/* On what an engine publishes, whose content has been through its redaction. */
#define TW_HEADER_CHECKED "Tailwise-Checked"

/* Fails with TW_UNAVAILABLE when the store cannot be read for now; otherwise it is lost. */
TW_MUST_USE bool tw_payload_write(const tw_pipeline *pipeline, tw_arena *arena,
                                  const tw_message *message, bool is_export, tw_str *body,
                                  tw_error *err);

/* The spans in a trace's or an export's body. Fails with TW_INVALID. */
TW_MUST_USE bool tw_payload_read_spans(tw_arena *arena, tw_str body, bool is_export, tw_str *bundle,
                                       tw_error *err);
/* Another producer's trace: redacts `body` and finds its id. One without an id gets one from
 * `position`, which is "<stream>:<sequence>". What is no trace is left for the judge to refuse. */
tw_str tw_payload_admit(const tw_pipeline *pipeline, tw_arena *arena, tw_str position,
                        tw_str *body);
