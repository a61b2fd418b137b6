#include "core/pipeline/direct.h"

#include <stdlib.h>

enum { SAVE_AFTER_MS = 1000 };

typedef struct {
    tw_errand *first, *last;
} errand_list;

typedef struct tw_direct {
    tw_pipeline *pipeline;
    tw_http *http;
    pthread_t thread;
    size_t running;
    _Atomic int64_t deadline_ms, save_at_ms;
    tw_write unsaved;

    pthread_mutex_t lock;
    errand_list inbox[2]; /* by urgency */
    bool closed;
} tw_direct;

void tw_direct_send(tw_pipeline *pipeline, tw_errand *errand)
{
    tw_direct *self = pipeline->direct;
    errand_list *list = &self->inbox[errand->is_urgent];
    pthread_mutex_lock(&self->lock);
    bool closed = self->closed;
    if (!closed) {
        *(list->first ? &list->last->next : &list->first) = errand;
        list->last = errand;
        tw_http_wake(self->http);
    }
    pthread_mutex_unlock(&self->lock);
    if (closed) errand->start(errand, NULL);
}

void tw_direct_done(tw_pipeline *pipeline)
{
    pipeline->direct->running--;
}

static tw_errand *take(tw_direct *self, bool has_room)
{
    pthread_mutex_lock(&self->lock);
    errand_list *list = &self->inbox[self->inbox[true].first || !has_room];
    tw_errand *errand = list->first;
    if (errand) list->first = errand->next;
    pthread_mutex_unlock(&self->lock);
    return errand;
}

static void add_state(void *write, tw_str key, tw_str value)
{
    tw_write_state(write, key, value);
}

/* Each change is handed over only once, so a write that fails is held and tried again. */
static bool commit_state(tw_write *write)
{
    tw_error reported_by_the_store;
    if (!tw_write_commit(write, &reported_by_the_store)) return false;
    tw_write_fini(write);
    return true;
}

static void save(tw_pipeline *pipeline)
{
    tw_write *write = &pipeline->direct->unsaved;
    write->store = pipeline->store;
    if (commit_state(write)) {
        tw_scorer_save(pipeline->scorer, add_state, write);
        tw_baselines_save(pipeline->baselines, add_state, write);
        if (commit_state(write)) return;
    }
    tw_direct_save_soon(pipeline);
}

void tw_direct_save_soon(tw_pipeline *pipeline)
{
    tw_direct *self = pipeline->direct;
    int64_t unset = TW_NEVER;
    if (atomic_compare_exchange_strong(&self->save_at_ms, &unset, tw_mono_now().ms + SAVE_AFTER_MS))
        tw_http_wake(self->http);
}

static void *run(void *argument)
{
    tw_direct *self = argument;
    size_t workers = (size_t)self->pipeline->options->workers;
    for (;;) {
        int64_t deadline_ms = self->deadline_ms, now_ms = tw_mono_now().ms;
        for (tw_errand *errand; (errand = take(self, self->running < workers));) {
            self->running++;
            errand->start(errand, self->http);
        }
        if (deadline_ms != TW_NEVER && (!self->running || now_ms >= deadline_ms)) break;
        if (now_ms >= self->save_at_ms) {
            self->save_at_ms = TW_NEVER;
            save(self->pipeline);
        }
        int64_t save_at_ms = self->save_at_ms;
        tw_http_wait(self->http, tw_wait_until(TW_MIN(deadline_ms, save_at_ms), now_ms));
    }
    pthread_mutex_lock(&self->lock);
    self->closed = true;
    pthread_mutex_unlock(&self->lock);
    tw_http_cancel(self->http);
    for (tw_errand *errand; (errand = take(self, true));) errand->start(errand, NULL);
    return NULL;
}

void tw_direct_start(tw_pipeline *pipeline)
{
    tw_direct *self = pipeline->direct = tw_alloc(1, sizeof *self);
    self->pipeline = pipeline;
    self->http = tw_http_open();
    self->deadline_ms = self->save_at_ms = TW_NEVER;
    pthread_mutex_init(&self->lock, NULL);
    self->thread = tw_thread_start("direct", run, self);
}

void tw_direct_stop(tw_pipeline *pipeline, tw_mono deadline)
{
    tw_direct *self = pipeline->direct;
    self->deadline_ms = deadline.ms;
    tw_http_wake(self->http);
    pthread_join(self->thread, NULL);
}

void tw_direct_close(tw_pipeline *pipeline)
{
    tw_direct *self = pipeline->direct;
    if (!self) return;
    save(pipeline);
    tw_write_fini(&self->unsaved);
    tw_http_close(self->http);
    pthread_mutex_destroy(&self->lock);
    free(self);
}
