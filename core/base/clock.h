/* Time and chance. Only loops read a clock; logic takes `now` as an argument. */
#pragma once

#include <stdint.h>

#include "core/base/str.h"

/* Calendar time, for what is shown to people or outlives a reboot. */
typedef struct {
    int64_t unix_ms;
} tw_wall;

/* For waits and durations. It stands still while the machine sleeps. */
typedef struct {
    int64_t ms;
} tw_mono;

/* A deadline that never comes, or a wait with no limit. */
#define TW_NEVER INT64_MAX

tw_wall tw_wall_now(void);
tw_mono tw_mono_now(void);
/* Monotonic seconds with a fraction, for measuring. */
double tw_clock_seconds(void);
/* RFC 3339 in UTC, with or without milliseconds. */
tw_str tw_wall_format(tw_arena *arena, tw_wall time, bool with_ms);

/* Durations as Go writes them: "500ms", "1h30m", "0". Parts of a millisecond round up. */
bool tw_duration_parse(tw_str text, int64_t *ms);
tw_str tw_duration_format(tw_arena *arena, int64_t ms);

/* Waits before successive retries. */
typedef struct {
    int64_t *ms;
    size_t count;
} tw_backoff;

/* The wait after failure number `failures`, from 1. The last entry repeats; none means no wait. */
int64_t tw_backoff_delay_ms(tw_backoff backoff, uint64_t failures);

/* From the kernel, so fit for ids and secrets. At most 256 bytes. */
void tw_random_bytes(void *bytes, size_t len);

/* How long until `due_ms`: never negative, and TW_NEVER for TW_NEVER. */
static inline int64_t tw_wait_until(int64_t due_ms, int64_t now_ms)
{
    return due_ms == TW_NEVER ? TW_NEVER : TW_MAX(due_ms - now_ms, 0);
}
