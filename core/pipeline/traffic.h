/* What every trace adds, kept or not, to the metrics of its operation and to the outlier policy's
 * baselines. Each trace is observed once, when it is whole. */
#pragma once

#include "core/pipeline/assembly.h"

/* False when traces are measured without their runs, because reading one is not worth it. */
bool tw_traffic_wants_runs(const tw_pipeline *pipeline, const tw_rulebook *rulebook);

/* Nothing of `trace` or `run`, which may be NULL, is used after the call. */
void tw_traffic_observe(tw_settlement *settlement, const tw_rulebook *rulebook,
                        const tw_trace *trace, const tw_run *run);
/* For a trace that was kept before its root came: `assembly` has the spans that complete it, and
 * its verdict names the parts kept so far. */
void tw_traffic_observe_kept(tw_assembly *assembly);

/* Moves a committed settlement's sums into the metrics registry. */
void tw_traffic_publish(const tw_settlement *settlement);
