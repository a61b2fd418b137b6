#include "core/base/metrics.h"

#include <criterion/criterion.h>
#include <stdio.h>

#include "core/base/file.h"

static tw_arena arena;

Test(metrics, labels_that_print_alike_are_one_series_and_their_number_is_bounded)
{
    TW_METRIC_ADD(TW_METRIC_SHED, 1, "a\"\\\xff");
    TW_METRIC_ADD(TW_METRIC_SHED, 1, "a\"\\\xfe");
    tw_buf text = {0};
    tw_metrics_print(&text);
    cr_assert(
        strstr(tw_buf_finish(&text, &arena).ptr, "{tailwise_kind=\"a\\\"\\\\\xef\xbf\xbd\"} 2\n"));

    for (int i = 0; i < TW_METRIC_MAX_SERIES + 9; i++)
        TW_METRIC_ADD(TW_METRIC_SHED, 1, tw_str_format(&arena, "%d", i).ptr);
    tw_metric_reading reading = tw_metric_read(&arena, TW_METRIC_SHED);
    cr_assert_eq(reading.count, TW_METRIC_MAX_SERIES + 1);
    cr_assert_str_eq(reading.series[TW_METRIC_MAX_SERIES].labels.values[0], "other");
    cr_assert_eq(reading.series[TW_METRIC_MAX_SERIES].value, 10);
}

static void add_row(tw_buf *rows, const tw_instrument *instrument)
{
    static const char *const kinds[] = {"counter", "gauge", "histogram"};
    tw_buf_format(rows, "| `%s` | `", instrument->name);
    tw_metric_print_name(rows, instrument);
    tw_buf_format(rows, "` | %s |", kinds[instrument->kind]);
    for (size_t i = 0; i < TW_METRIC_MAX_LABELS && instrument->labels[i]; i++)
        tw_buf_format(rows, "%s `%s`", i ? "," : "", instrument->labels[i]);
    tw_buf_format(rows, " | %s |\n", instrument->description);
}

Test(metrics, the_page_lists_every_instrument_as_the_table_has_it)
{
    tw_buf page = {0}, rows = {0};
    cr_assert(tw_file_read(TW_SOURCE_DIR "/docs/telemetry.md", &page, &(tw_error){0}));
    tw_buf_add(&rows, TW_STR("|---|---|---|---|---|\n"));
    for (tw_metric metric = 0; metric < TW_METRIC_COUNT; metric++)
        add_row(&rows, tw_metric_read(&arena, metric).instrument);
    tw_buf_byte(&rows, '\n');
    tw_str table = tw_buf_finish(&rows, &arena);
    if (tw_str_find(tw_buf_finish(&page, &arena), table)) return;
    fputs(table.ptr, stderr);
    cr_assert_fail("the instruments in docs/telemetry.md must be the rows above");
}
