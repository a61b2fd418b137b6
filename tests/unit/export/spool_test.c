#include "export/telemetry/spool.h"

#include <criterion/criterion.h>
#include <semaphore.h>

#include "core/base/metrics.h"

static tw_buf received;
static sem_t entered, allowed;

static size_t take_a_byte(void *context, tw_str lines)
{
    (void)context;
    tw_buf_byte(&received, lines.ptr[0]);
    return 1;
}

static size_t take_when_allowed(void *context, tw_str lines)
{
    (void)context;
    sem_post(&entered);
    sem_wait(&allowed);
    tw_buf_add(&received, lines);
    return lines.len;
}

static double dropped(void)
{
    tw_arena arena = {0};
    tw_metric_reading reading = tw_metric_read(&arena, TW_METRIC_LOG_DROPPED);
    double count = reading.count ? reading.series[0].value : 0;
    tw_arena_fini(&arena);
    return count;
}

Test(spool, a_drain_that_is_slow_but_moving_loses_nothing_to_a_patient_caller)
{
    tw_spool *spool = tw_spool_open(&(tw_spool_options){"t", take_a_byte, NULL, 4, 30000, 30000});
    for (int i = 0; i < 200; i++) tw_spool_add(spool, TW_STR("ab\n"));
    cr_assert(tw_spool_close(spool));
    cr_assert_eq(received.len, 600);
    for (size_t i = 0; i < received.len; i++) cr_assert_eq(received.ptr[i], "ab\n"[i % 3]);
    cr_assert_eq(dropped(), 0);
}

Test(spool, past_its_bound_a_stuck_drain_costs_whole_lines_which_are_counted)
{
    sem_init(&entered, 0, 0);
    sem_init(&allowed, 0, 0);
    tw_spool *spool = tw_spool_open(&(tw_spool_options){"t", take_when_allowed, NULL, 4, 1, 30000});
    tw_spool_add(spool, TW_STR("a\n"));
    sem_wait(&entered);
    tw_spool_add(spool, TW_STR("b\n"));
    tw_spool_add(spool, TW_STR("c\nd\n"));
    cr_assert_eq(dropped(), 2);
    sem_post(&allowed);
    sem_post(&allowed);
    cr_assert(tw_spool_close(spool));
    cr_assert(tw_str_is(tw_buf_str(&received), "a\nb\n"));
}
