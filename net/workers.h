/* A few threads that run tasks in the order they come. */
#pragma once

typedef struct tw_workers tw_workers;
typedef void tw_task_fn(void *context);

/* Lasts until it runs, and may be queued again from then on. */
typedef struct tw_task {
    tw_task_fn *run;
    void *context;
    struct tw_task *prev, *next;
} tw_task;

/* `name` is the threads'. */
tw_workers *tw_workers_open(const char *name, int count);
/* Safe from any thread. */
void tw_workers_run(tw_workers *workers, tw_task *task);
/* Ends the threads, after running every task that is queued. */
void tw_workers_close(tw_workers *workers);
