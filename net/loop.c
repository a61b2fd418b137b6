#include "net/loop.h"

#include <event2/thread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <utlist.h>

#include "core/base/check.h"
#include "core/base/thread.h"

/* With two, one huge request does not hold up the rest. Each may hold a decompressed body. */
enum { MIN_WORKERS = 2, MAX_WORKERS = 4, SLOW_WORKERS = 2 };

struct tw_loop {
    struct event_base *base;
    struct event *wake;
    pthread_t thread;
    tw_workers *workers, *slow_workers; /* NULL unless it runs */
    pthread_mutex_t lock;               /* guards `posted` */
    tw_task *posted;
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
    event_base_loop(loop->base, EVLOOP_NO_EXIT_ON_EMPTY);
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
    *loop = (tw_loop){.base = event_base_new(), .lock = PTHREAD_MUTEX_INITIALIZER};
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
    loop->workers =
        tw_workers_open("tw-ingest", TW_MIN(TW_MAX(CPU_COUNT(&cores), MIN_WORKERS), MAX_WORKERS));
    loop->slow_workers = tw_workers_open("tw-admin", SLOW_WORKERS);
    loop->thread = tw_thread_start("tw-net", run_events, loop);
}

static void break_loop(void *base)
{
    event_base_loopbreak(base);
}

void tw_loop_stop(tw_loop *loop)
{
    if (!loop->workers) return;
    tw_task last = {.run = break_loop, .context = loop->base};
    tw_loop_post(loop, &last);
    pthread_join(loop->thread, NULL);
    tw_workers_close(loop->workers);
    tw_workers_close(loop->slow_workers);
    loop->workers = loop->slow_workers = NULL;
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
    tw_workers_run(loop->workers, task);
}

void tw_loop_offload_slow(tw_loop *loop, tw_task *task)
{
    tw_workers_run(loop->slow_workers, task);
}

void tw_event_after(struct event *event, int64_t delay_ms)
{
    event_add(event, &(struct timeval){delay_ms / 1000, delay_ms % 1000 * 1000});
}
