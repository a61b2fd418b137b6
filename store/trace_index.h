/* The traces that the store knows of, in memory: where their fragments are, their verdicts, and
 * when each comes due. Rebuilt at start from the span log and the verdicts.
 *
 * Only the writer's thread changes fragments and verdicts. Every function wants `lock` held. */
#pragma once

#include <stdatomic.h>

#include "core/base/pool.h"
#include "core/base/thread.h"
#include "core/base/timers.h"
#include "store/spans.h"

typedef struct {
    uint64_t origin;
    uint32_t moved; /* its record is this far past its origin, once copied forward */
    uint32_t offset;
    uint32_t bytes : 31, completes : 1;
    uint32_t next;
} tw_indexed_fragment;

typedef struct {
    tw_verdict verdict;
    int64_t opened_ms, last_ms;
    int64_t look_by_ms; /* TW_NEVER when nothing has arrived since the last look */
    tw_timer timer;
    uint32_t number, next_in_bucket;
    uint32_t first, last; /* its fragments, in the log's order */
    uint32_t decided_ms;  /* the low bits of when it was first kept, or last dropped */
    bool uncovered;       /* some are newer than its verdict */
    bool claimed, counted_open;
} tw_indexed_trace;

typedef struct {
    tw_trace_timing timing;
    pthread_mutex_t lock;
    pthread_cond_t due_changed, moved;
    tw_pool traces, fragments;
    uint32_t *buckets;
    size_t bucket_count;
    tw_timers timers;

    size_t log_bytes;            /* of all fragments */
    size_t drop_rows, keep_rows; /* stored verdicts, the superseded ones included */
    size_t judging_count;
    _Atomic size_t open_bytes; /* of fragments that no verdict covers */
    _Atomic size_t open_count;
    _Atomic int64_t refused_at_ms;
    int64_t grace_ms; /* no trace is too old before this */

    int64_t watched_ms; /* the deadline that an assembler is sleeping towards, or 0 */
    bool moving;        /* fragments are changing places on disk, so no snapshot may start */
    bool interrupted;
    bool waits_for_roots; /* without limit, since another engine may hold them */
} tw_trace_index;

void tw_index_init(tw_trace_index *index, const tw_trace_timing *timing);
void tw_index_fini(tw_trace_index *index);

tw_indexed_trace *tw_index_find(const tw_trace_index *index, const tw_trace_id *id);
/* Starts to fetch what looking for `soon` and then `next` will read: the index outgrows any cache.
 */
void tw_index_prefetch(const tw_trace_index *index, const tw_trace_id *next,
                       const tw_trace_id *soon);
/* Forgets a trace that has no fragments and is not open. */
void tw_index_remove(tw_trace_index *index, tw_indexed_trace *trace);

static inline tw_indexed_fragment *tw_index_fragment(const tw_trace_index *index, uint32_t number)
{
    return number ? tw_pool_at(&index->fragments, number) : NULL;
}

/* An open trace needs its verdict, and may not be forgotten. */
static inline bool tw_trace_is_open(const tw_indexed_trace *trace)
{
    return trace->uncovered || trace->claimed || trace->verdict.kind == TW_VERDICT_JUDGING;
}

/* A fragment that arrived at `arrived_ms`, or that recovery found. */
tw_indexed_trace *tw_index_add_fragment(tw_trace_index *index, const tw_trace_id *id,
                                        tw_indexed_fragment fragment, int64_t arrived_ms);
/* Each is for the trace's first fragment, which is the one in the log's oldest record. */
void tw_index_drop_first(tw_trace_index *index, tw_indexed_trace *trace);
void tw_index_move_first(tw_trace_index *index, tw_indexed_trace *trace, uint64_t record,
                         uint32_t offset);
tw_indexed_trace *tw_index_add_verdict(tw_trace_index *index, const tw_verdict *verdict,
                                       int64_t at_ms);

/* Sets the trace's timer from its state. */
void tw_index_schedule(tw_trace_index *index, tw_indexed_trace *trace);
/* After scheduling: wakes an assembler if the next deadline has come nearer. */
void tw_index_signal(tw_trace_index *index);
/* When a trace that is held stops waiting for its root. */
int64_t tw_index_patience_ms(const tw_trace_index *index, const tw_indexed_trace *trace);
/* Schedules what recovery found. Senders are about to retry, so each trace's silence starts anew.
 */
void tw_index_resume(tw_trace_index *index, int64_t now_ms);

/* Whether there are too many for memory. For the writer's thread, without the lock. */
bool tw_index_has_too_many_drops(const tw_trace_index *index);
bool tw_index_has_too_many_keeps(const tw_trace_index *index);
bool tw_index_has_too_many_fragments(const tw_trace_index *index);
