/* The archive branch: exporters with `send: all` are owed every span from the moment it is
 * acknowledged, so their messages join the write that stores the request.
 *
 * A message's payload is a bundle of spans from any number of traces. A request that is sent again
 * is known by its message id, even after a restart; spans that come again in another request are
 * known from a bounded table in memory. Safe from any thread. */
#pragma once

#include "core/pipeline/stages.h"

/* Sets `pipeline->archive` if some exporter wants everything. The calls below do nothing if not. */
void tw_archive_open(tw_pipeline *pipeline);

/* The spans that a write adds to the archive. It lives in the write. */
typedef struct {
    uint64_t *keys;
    size_t count;
} tw_archived;

tw_archived tw_archive_request(tw_pipeline *pipeline, tw_write *write,
                               const tw_otlp_request *request);
tw_archived tw_archive_trace(tw_pipeline *pipeline, tw_write *write, const tw_trace *trace);
/* Once the write has committed, and not before: a refused span has to be taken when it is resent.
 */
void tw_archive_remember(tw_pipeline *pipeline, tw_archived archived);

/* A run that came as JSON, as rebuilt spans. */
void tw_archive_run(tw_pipeline *pipeline, tw_write *write, const tw_run *run);
