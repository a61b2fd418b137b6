/* What the bridge's own files share. Each worker is a thread with a link of its own, which takes
 * small steps; a step that fails is taken again on a new link, so every step may be repeated. */
#pragma once

#include "core/pipeline/sharing.h"
#include "net/bridge/bridge.h"
#include "net/bridge/jetstream.h"

typedef enum { TW_SHARING, TW_QUIESCING, TW_CLOSING } tw_bridge_phase;
/* What a step found, which sets the pause before the next. */
typedef enum { TW_IDLE, TW_WORKED, TW_HAS_MORE } tw_pace;

typedef struct tw_worker tw_worker;

typedef struct {
    const char *name;
    void (*connect)(tw_worker *worker); /* on each new link */
    tw_pace (*step)(tw_worker *worker);
    /* Either may be NULL: its work once NATS has been away for long, and its last words. */
    tw_pace (*step_alone)(tw_worker *worker);
    void (*leave)(tw_worker *worker);
    bool ends_early; /* as soon as the bridge quiesces */
} tw_worker_type;

struct tw_worker {
    const tw_worker_type *type;
    tw_bridge *bridge;
    tw_pipeline *pipeline;
    tw_link link;
    pthread_t thread;
    tw_error problem; /* under the bridge's lock */
    tw_worker *next;
    int64_t pause_ms; /* after a step that worked */
};

struct tw_bridge {
    const tw_bridge_options *options;
    tw_pipeline *pipeline;
    tw_arena arena;
    natsOptions *login;
    const char *servers; /* fit for the log */
    tw_worker *workers;
    _Atomic tw_bridge_phase phase;
    _Atomic int64_t close_by_ms;
    tw_log_limit failure_lines;
    pthread_mutex_t lock;
    bool is_whole; /* every worker has a link that works */

    tw_js_stream spans, pending, verdicts, parts;
    tw_js_stream letters[2]; /* of traces, and of exports */
    tw_js_parts span_parts, message_parts;
    int64_t marker_lease_ms;
    struct tw_loans *loans;

    _Atomic int64_t server_ahead_ms; /* of our monotonic clock */
    /* Since when, on the server's clock, what this engine stored while it was cut off has all been
     * replicated. TW_NEVER until then. */
    _Atomic int64_t caught_up_at_ms;
};

/* Adds a zeroed struct of `size` bytes that starts with a tw_worker. It starts with the rest. */
void *tw_bridge_add(tw_bridge *bridge, const tw_worker_type *type, size_t size);
#define TW_SUBJECT(bridge, format, ...)                                                \
    (tw_str_format(&(bridge)->arena, "%s" format, (bridge)->pipeline->options->prefix, \
                   ##__VA_ARGS__)                                                      \
         .ptr)

static inline void tw_worker_ensure(tw_worker *worker, const tw_js_stream *stream)
{
    tw_js_ensure_stream(&worker->link, stream, worker->bridge->options->replicas);
}

static inline int64_t tw_server_ms(const tw_bridge *bridge)
{
    return tw_mono_now().ms + bridge->server_ahead_ms;
}

/* Commits and empties the write. The store has reported any failure. */
bool tw_bridge_commit(tw_write *write);
/* Leases what is ready, if anything. The caller releases the arena. */
tw_fetch tw_bridge_fetch(tw_worker *worker, tw_queue *queue, size_t most);
bool tw_holds_letters(const tw_bridge *bridge, const char *stream);

void tw_replicator_add(tw_bridge *bridge);
void tw_shared_assemblers_add(tw_bridge *bridge);
void tw_shuttles_add(tw_bridge *bridge);
void tw_finisher_add(tw_bridge *bridge);

/* Learns the server's time, and removes the spans that nothing can need any more. */
void tw_janitor_sweep(tw_worker *worker);
