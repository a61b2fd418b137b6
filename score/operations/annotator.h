/* Writing `jevtraces.*` attributes on spans as they arrive, from what is known at that moment.
 * It never waits for the server and never drops a span. Safe from any thread. */
#pragma once

#include "core/trace/otlp_scan.h"
#include "score/operations/options.h"

typedef struct tw_annotator tw_annotator;

/* NULL, which every function here accepts as "off", when `options` is. They must outlive it. */
tw_annotator *tw_annotator_open(const tw_operations_options *options);
void tw_annotator_close(tw_annotator *annotator);

/* Points the request's stretches at annotated copies in `arena`. Log records stay as they are.
 * Fails with TW_TOO_LARGE if the copies could pass three times TW_OTLP_MAX_BODY_BYTES. */
TW_MUST_USE bool tw_annotator_apply(tw_annotator *annotator, tw_arena *arena,
                                    tw_otlp_request *request, tw_error *err);
