/* Work for the one thread that calls judges outside the queue. */
#pragma once

#include "core/pipeline/stages.h"

typedef struct tw_errand tw_errand;

struct tw_errand {
    /* Runs on the thread, and leads to one tw_direct_done there. `http` is NULL, and the errand
     * must end at once, when the engine is shutting down; that call may be on any thread. */
    void (*start)(tw_errand *errand, tw_http *http);
    bool is_urgent; /* it does not wait for one of `server.workers` */
    tw_errand *next;
};

void tw_direct_send(tw_pipeline *pipeline, tw_errand *errand);
void tw_direct_done(tw_pipeline *pipeline);

void tw_direct_start(tw_pipeline *pipeline);
/* Gives the errands until `deadline`. */
void tw_direct_stop(tw_pipeline *pipeline, tw_mono deadline);
/* Saves the scorer's state a last time. */
void tw_direct_close(tw_pipeline *pipeline);
/* The scorer's state may have changed: it is saved within a second. */
void tw_direct_save_soon(tw_pipeline *pipeline);
