#include "core/base/clock.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

#include "core/base/buf.h"

static const struct {
    const char *name;
    double ms;
} units[] = {{"h", 3600e3}, {"m", 60e3},  {"s", 1e3},  {"ms", 1},
             {"us", 1e-3},  {"µs", 1e-3}, {"ns", 1e-6}};

static int64_t read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

tw_wall tw_wall_now(void)
{
    return (tw_wall){read_ns(CLOCK_REALTIME) / 1000000};
}

tw_mono tw_mono_now(void)
{
    return (tw_mono){read_ns(CLOCK_MONOTONIC) / 1000000};
}

double tw_clock_seconds(void)
{
    return (double)read_ns(CLOCK_MONOTONIC) / 1e9;
}

tw_str tw_wall_format(tw_arena *arena, tw_wall time, bool with_ms)
{
    time_t seconds = time.unix_ms / 1000;
    struct tm parts = {0};
    char text[32];
    gmtime_r(&seconds, &parts);
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &parts);
    if (!with_ms) return tw_str_format(arena, "%sZ", text);
    return tw_str_format(arena, "%s.%03dZ", text, (int)(time.unix_ms % 1000));
}

static tw_str take_run(tw_str *text, bool of_digits)
{
    size_t len = 0;
    while (len < text->len
           && (isdigit((unsigned char)text->ptr[len]) || text->ptr[len] == '.') == of_digits)
        len++;
    tw_str run = tw_str_head(*text, len);
    *text = tw_str_skip(*text, len);
    return run;
}

bool tw_duration_parse(tw_str text, int64_t *ms)
{
    const double longest_ms = 1e13;
    double total = 0, amount;
    if (text.len == 0) return false;
    if (tw_str_is(text, "0")) text.len = 0;
    while (text.len) {
        if (!tw_str_to_real(take_run(&text, true), &amount)) return false;
        tw_str unit = take_run(&text, false);
        size_t i = 0;
        while (i < TW_COUNT(units) && !tw_str_is(unit, units[i].name)) i++;
        if (i == TW_COUNT(units)) return false;
        total += amount * units[i].ms;
    }
    if (total > longest_ms) return false;
    *ms = (int64_t)ceil(round(total * 1e6) / 1e6);
    return true;
}

tw_str tw_duration_format(tw_arena *arena, int64_t ms)
{
    if (ms <= 0) return TW_STR("0s");
    tw_buf text = {0};
    for (size_t i = 0; ms; i++) {
        int64_t unit_ms = (int64_t)units[i].ms;
        if (ms >= unit_ms) tw_buf_format(&text, "%" PRId64 "%s", ms / unit_ms, units[i].name);
        ms %= unit_ms;
    }
    return tw_buf_finish(&text, arena);
}

int64_t tw_backoff_delay_ms(tw_backoff backoff, uint64_t failures)
{
    if (backoff.count == 0 || failures == 0) return 0;
    return backoff.ms[TW_MIN(failures, backoff.count) - 1];
}

void tw_random_bytes(void *bytes, size_t len)
{
    TW_ASSERT(getentropy(bytes, len) == 0);
}
