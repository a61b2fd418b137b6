/* The threads of the listeners. One runs an event loop and owns every socket, so nothing else in
 * this layer needs a lock. A few workers take what would keep that loop from its other clients. */
#pragma once

#include <event2/event.h>
#include <stdint.h>

#include "net/workers.h"

typedef struct tw_loop tw_loop;

tw_loop *tw_loop_open(void);
struct event_base *tw_loop_base(const tw_loop *loop);
/* Until this call, and after tw_loop_stop, the caller's thread is the loop's. */
void tw_loop_start(tw_loop *loop);
/* Ends the threads, after running every task that is queued. */
void tw_loop_stop(tw_loop *loop);
void tw_loop_close(tw_loop *loop);

/* Runs `task` on the loop's thread, never inside this call. Safe from any thread. */
void tw_loop_post(tw_loop *loop, tw_task *task);
/* Runs `task` on a worker. */
void tw_loop_offload(tw_loop *loop, tw_task *task);
/* Runs a task that may take long on other workers, so that it cannot hold up ingest. */
void tw_loop_offload_slow(tw_loop *loop, tw_task *task);

/* Has `event` fire in `delay_ms`, in place of any earlier deadline. */
void tw_event_after(struct event *event, int64_t delay_ms);
