/* A progress bar on stderr. It draws only when stderr is a terminal, and only for work that takes
 * long enough to notice. One thread at a time. */
#pragma once

#include "core/base/clock.h"

typedef struct {
    const char *label;
    size_t total;
    tw_mono started, next_draw;
    bool drawn;
} tw_progress;

/* `label`, such as "sending", must last until the end. */
tw_progress tw_progress_begin(const char *label, size_t total);
/* Cheap enough to call for every item. */
void tw_progress_update(tw_progress *progress, size_t done);
/* Erases the bar; call it before printing anything else. A later update draws it again. */
void tw_progress_end(tw_progress *progress);
