#include "core/app/progress.h"

#include <stdio.h>
#include <unistd.h>

enum { REDRAW_MS = 200, BAR_COLUMNS = 24 };

#define ERASE_LINE "\r\033[K"

tw_progress tw_progress_begin(const char *label, size_t total)
{
    tw_mono now = tw_mono_now();
    bool visible = total > 0 && isatty(STDERR_FILENO);
    return (tw_progress){label, total, now, {visible ? now.ms + REDRAW_MS : TW_NEVER}, false};
}

void tw_progress_update(tw_progress *progress, size_t done)
{
    tw_mono now = tw_mono_now();
    if (now.ms < progress->next_draw.ms) return;
    progress->next_draw.ms = now.ms + REDRAW_MS;
    progress->drawn = true;

    done = TW_MIN(done, progress->total);
    char bar[BAR_COLUMNS + 1] = {0};
    memset(bar, '-', BAR_COLUMNS);
    memset(bar, '#', done * BAR_COLUMNS / progress->total);
    fprintf(stderr, ERASE_LINE "%s [%s] %zu/%zu", progress->label, bar, done, progress->total);
    if (done == 0) return;
    double seconds_each = (double)(now.ms - progress->started.ms) / 1000 / (double)done;
    fprintf(stderr, ", %.0f s left", seconds_each * (double)(progress->total - done));
}

void tw_progress_end(tw_progress *progress)
{
    if (progress->drawn) fputs(ERASE_LINE, stderr);
    progress->drawn = false;
}
