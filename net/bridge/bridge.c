/* The workers' lives: connecting, stepping, working alone, and saying how the link is. */
#include <stdlib.h>
#include <unistd.h>

#include "net/bridge/internal.h"
#include "net/bridge/loans.h"
#include "net/bridge/login.h"

/* Pausing lets work gather, so that it shares a round trip and a commit. */
enum { USUAL_PAUSE_MS = 50, LONGEST_PAUSE_MS = 100, REDIAL_MS = 500, CLOSE_MS = 5000 };
enum { MARKER_LEASE_MS = 30000 };
#define FETCH_BYTES (8 * TW_MIB)

bool tw_bridge_commit(tw_write *write)
{
    bool committed = tw_write_commit(write, &(tw_error){0});
    tw_write_fini(write);
    return committed;
}

tw_fetch tw_bridge_fetch(tw_worker *worker, tw_queue *queue, size_t most)
{
    tw_write write = {.store = worker->pipeline->store};
    tw_fetch fetch = {0};
    if (tw_queue_wait_ms(queue) == 0) tw_write_fetch(&write, queue, most, FETCH_BYTES, &fetch);
    tw_bridge_commit(&write);
    if (!fetch.count) tw_arena_fini(&fetch.arena);
    return fetch;
}

bool tw_holds_letters(const tw_bridge *bridge, const char *stream)
{
    return strcmp(stream, bridge->letters[0].name) == 0
           || strcmp(stream, bridge->letters[1].name) == 0;
}

void *tw_bridge_add(tw_bridge *bridge, const tw_worker_type *type, size_t size)
{
    tw_worker *worker = tw_arena_array(&bridge->arena, 1, size);
    *worker = (tw_worker){type,
                          bridge,
                          bridge->pipeline,
                          .problem = {TW_UNAVAILABLE, "not connected yet"},
                          bridge->workers,
                          USUAL_PAUSE_MS};
    return bridge->workers = worker;
}

static void note_state(tw_worker *worker)
{
    tw_bridge *bridge = worker->bridge;
    const tw_error *failure = &worker->link.failure, *problem = failure->kind ? failure : NULL;
    pthread_mutex_lock(&bridge->lock);
    worker->problem = *failure;
    for (const tw_worker *one = bridge->workers; one && !problem; one = one->next)
        if (one->problem.kind) problem = &one->problem;
    tw_sharing_note(bridge->pipeline, problem);
    if (failure->kind
        && tw_log_limit_pass(&bridge->failure_lines, tw_mono_now()) + bridge->is_whole)
        TW_REPORT(TW_LOG_WARN, "queue", "reach NATS", failure,
                  TW_TEXT("nats_url", bridge->servers));
    if (!problem && !bridge->is_whole)
        TW_LOG(TW_LOG_INFO, "connected to NATS", TW_TEXT("nats_url", bridge->servers));
    bridge->is_whole = !problem;
    pthread_mutex_unlock(&bridge->lock);
}

static tw_pace step_linked(tw_worker *worker)
{
    tw_link *link = &worker->link;
    if (!link->connection) {
        tw_link_open(link, worker->bridge->login, worker->bridge->options->url);
        worker->type->connect(worker);
    }
    tw_pace pace = tw_link_ok(link) ? worker->type->step(worker) : TW_IDLE;
    tw_link_clear(link);
    /* Only this thread changes its problem, so reading it takes no lock. */
    if (worker->problem.kind || !tw_link_ok(link)) note_state(worker);
    if (!tw_link_ok(link)) tw_link_close(link);
    return pace;
}

static void *run(void *argument)
{
    tw_worker *worker = argument;
    const tw_worker_type *type = worker->type;
    tw_bridge *bridge = worker->bridge;
    /* An engine that has never reached NATS has nothing to wait for. */
    int64_t dial_at_ms = 0, alone_at_ms = 0, pause_ms = 0;
    for (;;) {
        tw_bridge_phase phase = bridge->phase;
        if (phase && type->ends_early) break;
        if (phase == TW_CLOSING && !worker->link.connection) break;
        tw_pace pace = TW_IDLE;
        if (worker->link.connection || tw_mono_now().ms >= dial_at_ms) {
            pace = step_linked(worker);
            dial_at_ms = tw_mono_now().ms + REDIAL_MS;
            if (worker->link.connection)
                alone_at_ms = tw_mono_now().ms + bridge->options->connect_timeout_ms;
        } else if (type->step_alone && !phase && tw_mono_now().ms >= alone_at_ms) {
            pace = type->step_alone(worker);
        }
        if (phase == TW_CLOSING && (pace == TW_IDLE || tw_mono_now().ms >= bridge->close_by_ms))
            break;
        pause_ms = pace == TW_IDLE ? TW_MIN(pause_ms + worker->pause_ms, LONGEST_PAUSE_MS)
                                   : worker->pause_ms;
        if (pace != TW_HAS_MORE) usleep((useconds_t)pause_ms * 1000);
    }
    if (worker->link.connection && type->leave) type->leave(worker);
    tw_link_close(&worker->link);
    nats_ReleaseThreadMemory();
    return NULL;
}

static void name_streams(tw_bridge *self)
{
    tw_pipeline *pipeline = self->pipeline;
    const tw_pipeline_options *options = pipeline->options;
    tw_arena *arena = &self->arena;
    const char *bucket = tw_stream_name_in(arena, options, "verdicts");
    self->spans =
        (tw_js_stream){pipeline->spans_stream, .subjects = {TW_SUBJECT(self, ".spans.>")}};
    self->pending = (tw_js_stream){tw_stream_name_in(arena, options, "pending"),
                                   {TW_SUBJECT(self, ".pending.>")},
                                   .is_work_queue = true,
                                   .keeps_latest = true};
    self->verdicts = (tw_js_stream){tw_str_format(arena, "KV_%s", bucket).ptr,
                                    {tw_str_format(arena, "$KV.%s.>", bucket).ptr},
                                    .is_bucket = true,
                                    .keeps_latest = true,
                                    .max_age_ms = 2 * options->timing.span_max_age_ms};
    self->parts = (tw_js_stream){tw_stream_name_in(arena, options, "parts"),
                                 .subjects = {TW_SUBJECT(self, ".parts.>")}};
    self->letters[0] =
        (tw_js_stream){tw_stream_name_in(arena, options, "traces_dlq"),
                       {TW_SUBJECT(self, ".traces.dlq"), TW_SUBJECT(self, ".traces.dlq.>")},
                       .max_age_ms = options->dlq_max_age_ms};
    self->letters[1] =
        (tw_js_stream){tw_stream_name_in(arena, options, "exports_dlq"),
                       {TW_SUBJECT(self, ".exports_dlq"), TW_SUBJECT(self, ".exports_dlq.>")},
                       .max_age_ms = options->dlq_max_age_ms};
    self->span_parts = (tw_js_parts){self->spans.name, TW_SUBJECT(self, ".spans.parts")};
    self->message_parts = (tw_js_parts){self->parts.name, TW_SUBJECT(self, ".parts")};
    self->marker_lease_ms = TW_MIN(options->ack_wait_ms, MARKER_LEASE_MS);
}

/* The library stays open: closing it after TLS frees a list that OpenSSL frees again at exit. */
static void release(tw_bridge *self)
{
    natsOptions_Destroy(self->login);
    tw_arena_fini(&self->arena);
    free(self);
}

tw_bridge *tw_bridge_open(const tw_bridge_options *options, tw_pipeline *pipeline, tw_error *err)
{
    tw_bridge *self = tw_alloc(1, sizeof *self);
    *self = (tw_bridge){options, pipeline, .login = tw_login_prepare(options, err),
                        .lock = PTHREAD_MUTEX_INITIALIZER, .caught_up_at_ms = TW_NEVER};
    if (!self->login) {
        release(self);
        return NULL;
    }
    self->servers = tw_login_servers(&self->arena, options->url).ptr;
    self->loans = tw_loans_open(&self->arena);
    name_streams(self);
    tw_finisher_add(self);
    tw_shuttles_add(self);
    tw_replicator_add(self);
    tw_shared_assemblers_add(self);
    for (tw_worker *worker = self->workers; worker; worker = worker->next)
        worker->thread = tw_thread_start(worker->type->name, run, worker);
    return self;
}

static void join(tw_bridge *self, bool early)
{
    for (tw_worker *worker = self->workers; worker; worker = worker->next)
        if (worker->type->ends_early == early) pthread_join(worker->thread, NULL);
}

void tw_bridge_quiesce(tw_bridge *bridge)
{
    if (!bridge) return;
    bridge->phase = TW_QUIESCING;
    join(bridge, true);
}

void tw_bridge_close(tw_bridge *bridge)
{
    if (!bridge) return;
    bridge->close_by_ms = tw_mono_now().ms + CLOSE_MS;
    bridge->phase = TW_CLOSING;
    join(bridge, false);
    release(bridge);
}
