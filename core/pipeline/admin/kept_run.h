/* One kept run, read back from the store. */
#pragma once

#include "core/pipeline/admin/card.h"
#include "core/pipeline/admin/task.h"

/* A stored mark is one of these bytes, then the run's agent. */
enum { TW_MARK_FAILED = 'x', TW_MARK_FINE = 'o' };

/* "failed", "fine", or NULL for none. */
const char *tw_mark_name(tw_str mark);

typedef struct {
    uint64_t number;
    tw_card card;
    tw_str mark, trace_id;
    cJSON *decision;
    uint64_t *parts; /* the latest first */
    size_t part_count;
    bool starts_empty; /* its first part has no spans */
    tw_trace trace;
    bool is_cut;       /* too large for memory, so `trace` lacks some parts */
    const tw_run *run; /* NULL if it is not an agent run */
} tw_kept_run;

TW_MUST_USE bool tw_kept_run_read(tw_admin_task *task, uint64_t number, tw_kept_run *kept,
                                  tw_error *err);
/* The one that the task's `id` names. */
TW_MUST_USE bool tw_kept_run_of_task(tw_admin_task *task, tw_kept_run *kept, tw_error *err);

/* Each adds to the task's result. `decision` is a `:score` response, or NULL. */
void tw_add_decision(tw_admin_task *task, const cJSON *decision);
void tw_add_waterfall(tw_admin_task *task, const tw_trace *trace);
TW_MUST_USE bool tw_add_deliveries(tw_admin_task *task, const tw_kept_run *kept, tw_error *err);
/* Adds to `row` the run as a line of `kept export`, and its length to `bytes`. Adds nothing for one
 * that has expired or is not an agent run. */
TW_MUST_USE bool tw_add_export(tw_admin_task *task, cJSON *row, uint64_t number, size_t *bytes,
                               tw_error *err);
