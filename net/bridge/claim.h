/* Showing a trace from JetStream to the code that assembles the store's own. */
#pragma once

#include "net/bridge/reading.h"

/* Looks at the trace, or follows it if it has been kept, by the cluster or by an engine that was
 * cut off. The outcome is in `settlement`, with no verdict if the trace is to wait for its root. */
TW_MUST_USE bool tw_marked_trace_assemble(const tw_marked_trace *trace, bool waited_out,
                                          const tw_rulebook *rulebook, tw_settlement *settlement);
