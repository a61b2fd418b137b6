/* Named threads, and waits that a change of the calendar cannot stretch. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/* `name` shows in ps and profilers, and has at most 15 characters. */
pthread_t tw_thread_start(const char *name, void *(*run)(void *), void *argument);

/* pthread_cond_wait for at most `timeout_ms`, which may be TW_NEVER. */
void tw_thread_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t timeout_ms);
