#include "core/base/thread.h"

#include "core/base/clock.h"

pthread_t tw_thread_start(const char *name, void *(*run)(void *), void *argument)
{
    pthread_t thread;
    TW_ASSERT(pthread_create(&thread, NULL, run, argument) == 0);
    pthread_setname_np(thread, name);
    return thread;
}

void tw_thread_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t timeout_ms)
{
    if (timeout_ms == TW_NEVER) {
        pthread_cond_wait(condition, lock);
        return;
    }
    int64_t until_ms = tw_mono_now().ms + timeout_ms;
    struct timespec until = {until_ms / 1000, until_ms % 1000 * 1000000};
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until);
}
