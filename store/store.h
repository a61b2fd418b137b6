/* The store: one LMDB file that holds the queues (queue.h), the span log and verdicts (spans.h),
 * kept traces (kept.h) and opaque state. Every change is a write (write.h).
 *
 * It keeps within `max_bytes` by shedding, in this order, dropped traces' spans, old drop verdicts,
 * delivered kept traces and sheddable queues. After that it refuses input. Safe from any thread. */
#pragma once

#include "core/base/clock.h"
#include "core/base/error.h"
#include "store/options.h"

typedef struct tw_store tw_store;

/* Makes the directory and the file if need be. Returns NULL, and leaves the store untouched, if it
 * is in use, unreadable or of another format version. `clock` is tw_mono_now outside tests. */
tw_store *tw_store_open(const tw_store_options *options, const tw_trace_timing *timing,
                        tw_mono (*clock)(void), tw_error *err);
/* Commits the writes that were submitted. Nothing else may be using the store. */
void tw_store_close(tw_store *store);

typedef struct {
    size_t used_bytes, open_traces;
} tw_store_usage;

tw_store_usage tw_store_measure(tw_store *store);
/* False while commits fail or input is being refused for want of room. */
TW_MUST_USE bool tw_store_check(tw_store *store, tw_error *err);

/* Calls `each` with every value that tw_write_state has stored. */
typedef void tw_state_fn(void *context, tw_str key, tw_str value);
TW_MUST_USE bool tw_store_read_state(tw_store *store, tw_state_fn *each, void *context,
                                     tw_error *err);
