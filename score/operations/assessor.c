#include "score/operations/assessor.h"

#include <stdlib.h>

#include "core/base/log.h"
#include "core/base/metrics.h"
#include "core/base/thread.h"

struct tw_assessor {
    tw_http *http;
    pthread_t thread;
    tw_log_limit failure_lines;

    pthread_mutex_t lock;
    tw_ledger ledger;
    _Atomic bool stopping;
};

typedef struct {
    tw_assessor *assessor;
    tw_ledger_job *job;
} call;

static void report(tw_assessor *self, const tw_assessment *assessment, double elapsed_ms)
{
    TW_METRIC_OBSERVE(TW_METRIC_JEV_DURATION, elapsed_ms / 1000, NULL);
    if (assessment->input_tokens)
        TW_METRIC_ADD(TW_METRIC_JEV_TOKENS, assessment->input_tokens, NULL);
    if (!assessment->fault) return;
    TW_METRIC_ADD(TW_METRIC_JEV_FAILURES, 1, NULL);
    uint64_t failures = tw_log_limit_pass(&self->failure_lines, tw_mono_now());
    if (failures)
        TW_REPORT(TW_LOG_WARN, "jevtraces", "assessing an operation", &assessment->error,
                  TW_INT("failures", failures));
}

static void on_reply(void *context, const tw_http_reply *reply)
{
    call made = *(call *)context;
    tw_assessor *self = made.assessor;
    bool cancelled = self->stopping;
    tw_assessment assessment = tw_assessment_read(reply);
    pthread_mutex_lock(&self->lock);
    tw_ledger_settle(&self->ledger, made.job, cancelled ? NULL : &assessment, tw_mono_now());
    pthread_mutex_unlock(&self->lock);
    if (!cancelled) report(self, &assessment, reply->elapsed_ms);
}

static void send_job(tw_assessor *self, tw_ledger_job *job)
{
    call *made = TW_NEW(&job->arena, call, 1);
    *made = (call){self, job};
    tw_http_request request = tw_assessment_request(&job->arena, self->ledger.options, job->state);
    TW_METRIC_ADD(TW_METRIC_JEV_REQUESTS, 1, NULL);
    if (job->was_paced) TW_METRIC_ADD(TW_METRIC_JEV_RATE_LIMITED, 1, NULL);
    tw_http_start(self->http, &request, on_reply, made);
}

static void *work(void *context)
{
    tw_assessor *self = context;
    while (!self->stopping) {
        int64_t wait_ms;
        pthread_mutex_lock(&self->lock);
        tw_ledger_job *job = tw_ledger_take(&self->ledger, tw_mono_now(), &wait_ms);
        pthread_mutex_unlock(&self->lock);
        if (job) send_job(self, job);
        tw_http_wait(self->http, wait_ms);
    }
    tw_http_cancel(self->http);
    return NULL;
}

tw_assessor *tw_assessor_open(const tw_operations_options *options)
{
    tw_assessor *self = tw_alloc(1, sizeof *self);
    self->http = tw_http_open();
    pthread_mutex_init(&self->lock, NULL);
    tw_ledger_init(&self->ledger, options);
    self->thread = tw_thread_start("tw-jevtraces", work, self);
    return self;
}

void tw_assessor_close(tw_assessor *self)
{
    self->stopping = true;
    tw_http_wake(self->http);
    pthread_join(self->thread, NULL);
    tw_http_close(self->http);
    tw_ledger_fini(&self->ledger);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

tw_lookup tw_assessor_look_up(tw_assessor *self, const tw_descriptor *descriptor, tw_mono now)
{
    pthread_mutex_lock(&self->lock);
    tw_lookup found = tw_ledger_look_up(&self->ledger, descriptor->sum.key, now);
    pthread_mutex_unlock(&self->lock);
    if (found.need != TW_JOB_WANTED) return found;

    tw_arena arena = {0};
    tw_str state = tw_descriptor_state(&arena, descriptor);
    pthread_mutex_lock(&self->lock);
    found.need = tw_ledger_offer(&self->ledger, descriptor->sum.key, state, now);
    pthread_mutex_unlock(&self->lock);
    tw_arena_fini(&arena);
    tw_http_wake(self->http);
    return found;
}
