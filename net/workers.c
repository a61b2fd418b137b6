#include "net/workers.h"

#include <stdbool.h>
#include <stdlib.h>
#include <utlist.h>

#include "core/base/check.h"
#include "core/base/thread.h"

struct tw_workers {
    pthread_t *threads;
    int count;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t has_work;
    tw_task *queued;
    bool closing;
};

/* NULL once they are closing and nothing is left. */
static tw_task *take(tw_workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    while (!workers->queued && !workers->closing)
        pthread_cond_wait(&workers->has_work, &workers->lock);
    tw_task *task = workers->queued;
    if (task) DL_DELETE(workers->queued, task);
    pthread_mutex_unlock(&workers->lock);
    return task;
}

static void *work(void *workers)
{
    for (tw_task *task; (task = take(workers));) task->run(task->context);
    return NULL;
}

tw_workers *tw_workers_open(const char *name, int count)
{
    tw_workers *workers = tw_alloc(1, sizeof *workers);
    *workers =
        (tw_workers){tw_alloc((size_t)count, sizeof(pthread_t)), count,
                     .lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};
    for (int i = 0; i < count; i++) workers->threads[i] = tw_thread_start(name, work, workers);
    return workers;
}

void tw_workers_run(tw_workers *workers, tw_task *task)
{
    pthread_mutex_lock(&workers->lock);
    DL_APPEND(workers->queued, task);
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->has_work);
}

void tw_workers_close(tw_workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->closing = true;
    pthread_cond_broadcast(&workers->has_work);
    pthread_mutex_unlock(&workers->lock);
    for (int i = 0; i < workers->count; i++) pthread_join(workers->threads[i], NULL);
    free(workers->threads);
    free(workers);
}
