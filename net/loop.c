#include "net/loop.h"

#include <event2/thread.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <utlist.h>

#include "core/base/check.h"

/* With two, one huge request does not hold up the rest. Each may hold a decompressed body. */
enum { MIN_WORKERS = 2, MAX_WORKERS = 4 };

struct tw_loop {
    struct event_base *base;
    struct event *wake;
    pthread_t thread, workers[MAX_WORKERS];
    int worker_count;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t has_work;
    tw_task *posted, *offloaded;
    bool stopping;
};

static void run_posted(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    tw_loop *loop = context;
    pthread_mutex_lock(&loop->lock);
    tw_task *tasks = loop->posted, *task, *next;
    loop->posted = NULL;
    pthread_mutex_unlock(&loop->lock);
    DL_FOREACH_SAFE (tasks, task, next) task->run(task->context);
}

static void *run_events(void *context)
{
    const tw_loop *loop = context;
    pthread_setname_np(pthread_self(), "tw-net");
    event_base_loop(loop->base, EVLOOP_NO_EXIT_ON_EMPTY);
    return NULL;
}

/* NULL once the loop is stopping and nothing is left. */
static tw_task *take_offloaded(tw_loop *loop)
{
    pthread_mutex_lock(&loop->lock);
    while (!loop->offloaded && !loop->stopping) pthread_cond_wait(&loop->has_work, &loop->lock);
    tw_task *task = loop->offloaded;
    if (task) DL_DELETE(loop->offloaded, task);
    pthread_mutex_unlock(&loop->lock);
    return task;
}

static void *run_offloaded(void *context)
{
    pthread_setname_np(pthread_self(), "tw-ingest");
    for (tw_task *task; (task = take_offloaded(context));) task->run(task->context);
    return NULL;
}

static void enable_event_locking(void)
{
    TW_ASSERT(evthread_use_pthreads() == 0);
}

tw_loop *tw_loop_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, enable_event_locking);
    tw_loop *loop = tw_alloc(1, sizeof *loop);
    *loop = (tw_loop){.base = event_base_new(),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .has_work = PTHREAD_COND_INITIALIZER};
    TW_ASSERT(loop->base);
    loop->wake = event_new(loop->base, -1, 0, run_posted, loop);
    return loop;
}

struct event_base *tw_loop_base(const tw_loop *loop)
{
    return loop->base;
}

void tw_loop_start(tw_loop *loop)
{
    cpu_set_t cores = {0};
    sched_getaffinity(0, sizeof cores, &cores);
    loop->worker_count = TW_MIN(TW_MAX(CPU_COUNT(&cores), MIN_WORKERS), MAX_WORKERS);
    for (int i = 0; i < loop->worker_count; i++)
        TW_ASSERT(pthread_create(&loop->workers[i], NULL, run_offloaded, loop) == 0);
    TW_ASSERT(pthread_create(&loop->thread, NULL, run_events, loop) == 0);
}

static void break_loop(void *base)
{
    event_base_loopbreak(base);
}

void tw_loop_stop(tw_loop *loop)
{
    if (!loop->worker_count) return;
    tw_task last = {.run = break_loop, .context = loop->base};
    tw_loop_post(loop, &last);
    pthread_join(loop->thread, NULL);

    pthread_mutex_lock(&loop->lock);
    loop->stopping = true;
    pthread_cond_broadcast(&loop->has_work);
    pthread_mutex_unlock(&loop->lock);
    while (loop->worker_count) pthread_join(loop->workers[--loop->worker_count], NULL);
    run_posted(-1, 0, loop);
}

void tw_loop_close(tw_loop *loop)
{
    event_free(loop->wake);
    event_base_free(loop->base);
    free(loop);
}

void tw_loop_post(tw_loop *loop, tw_task *task)
{
    pthread_mutex_lock(&loop->lock);
    bool is_first = !loop->posted;
    DL_APPEND(loop->posted, task);
    pthread_mutex_unlock(&loop->lock);
    if (is_first) event_active(loop->wake, EV_READ, 0);
}

void tw_loop_offload(tw_loop *loop, tw_task *task)
{
    pthread_mutex_lock(&loop->lock);
    DL_APPEND(loop->offloaded, task);
    pthread_mutex_unlock(&loop->lock);
    pthread_cond_signal(&loop->has_work);
}

void tw_event_after(struct event *event, int64_t delay_ms)
{
    event_add(event, &(struct timeval){delay_ms / 1000, delay_ms % 1000 * 1000});
}
