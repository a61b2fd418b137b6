#include "export/telemetry/spool.h"

#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/metrics.h"
#include "core/base/thread.h"

enum { FIRST_RETRY_MS = 250, LAST_RETRY_MS = 30000 };

struct tw_spool {
    tw_spool_options options;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t added, drained;
    tw_buf waiting;
    size_t held_bytes; /* those, and the ones being drained */
    int64_t progressed_ms;
    bool closing, ended;
};

void tw_count_dropped_lines(const char *name, tw_str lines)
{
    size_t count = 0;
    for (size_t i = 0; i < lines.len; i++) count += lines.ptr[i] == '\n';
    if (count) TW_METRIC_ADD(TW_METRIC_LOG_DROPPED, count, name);
}

static void pause_for(tw_spool *self, int64_t wait_ms)
{
    for (int64_t until_ms = tw_mono_now().ms + wait_ms; !self->closing && wait_ms;
         wait_ms = tw_wait_until(until_ms, tw_mono_now().ms))
        tw_thread_wait(&self->added, &self->lock, wait_ms);
}

/* False once it has failed while closing. */
static bool drain_all(tw_spool *self, tw_str lines)
{
    for (int64_t retry_ms = FIRST_RETRY_MS; lines.len;) {
        pthread_mutex_unlock(&self->lock);
        size_t done = self->options.drain(self->options.context, lines);
        pthread_mutex_lock(&self->lock);
        if (!done && self->closing) return false;
        if (!done) pause_for(self, retry_ms);
        retry_ms = done ? FIRST_RETRY_MS : TW_MIN(2 * retry_ms, LAST_RETRY_MS);
        if (done) self->progressed_ms = tw_mono_now().ms;
        lines = tw_str_skip(lines, done);
        self->held_bytes -= done;
        pthread_cond_broadcast(&self->drained);
    }
    return true;
}

static void *run(void *argument)
{
    tw_spool *self = argument;
    pthread_mutex_lock(&self->lock);
    while (!self->ended) {
        while (!self->waiting.len && !self->closing)
            tw_thread_wait(&self->added, &self->lock, TW_NEVER);
        tw_buf taken = self->waiting;
        self->waiting = (tw_buf){0};
        self->ended = !taken.len || !drain_all(self, tw_buf_str(&taken));
        tw_buf_fini(&taken);
    }
    pthread_cond_broadcast(&self->drained);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

tw_spool *tw_spool_open(const tw_spool_options *options)
{
    tw_spool *self = tw_alloc(1, sizeof *self);
    self->options = *options;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->added, NULL);
    pthread_cond_init(&self->drained, NULL);
    self->thread = tw_thread_start(options->name, run, self);
    return self;
}

/* False, without waiting, once the drain has made no progress for `patience_ms`. */
static bool await_progress(tw_spool *self, int64_t patience_ms)
{
    int64_t wait_ms = tw_wait_until(self->progressed_ms + patience_ms, tw_mono_now().ms);
    if (wait_ms) tw_thread_wait(&self->drained, &self->lock, wait_ms);
    return wait_ms;
}

void tw_spool_add(tw_spool *spool, tw_str lines)
{
    pthread_mutex_lock(&spool->lock);
    if (!spool->held_bytes) spool->progressed_ms = tw_mono_now().ms;
    while (spool->held_bytes >= spool->options.max_bytes
           && await_progress(spool, spool->options.patience_ms))
        continue;
    bool fits = spool->held_bytes < spool->options.max_bytes;
    if (fits) {
        tw_buf_add(&spool->waiting, lines);
        spool->held_bytes += lines.len;
        pthread_cond_signal(&spool->added);
    }
    pthread_mutex_unlock(&spool->lock);
    if (!fits) tw_count_dropped_lines(spool->options.name, lines);
}

bool tw_spool_close(tw_spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    spool->closing = true;
    spool->progressed_ms = tw_mono_now().ms;
    pthread_cond_signal(&spool->added);
    while (!spool->ended && await_progress(spool, spool->options.closing_ms)) continue;
    bool ended = spool->ended;
    pthread_mutex_unlock(&spool->lock);
    if (!ended) {
        pthread_detach(spool->thread);
        return false;
    }
    pthread_join(spool->thread, NULL);
    pthread_cond_destroy(&spool->drained);
    pthread_cond_destroy(&spool->added);
    pthread_mutex_destroy(&spool->lock);
    tw_buf_fini(&spool->waiting);
    free(spool);
    return true;
}
