#include <criterion/criterion.h>

#include "core/trace/read/reader.h"
#include "tests/support/expected_run.h"

static const cJSON *read_capture(tw_arena *arena, const tw_capture *capture)
{
    tw_trace_set set = {0};
    tw_error err;
    for (size_t i = 0; i < capture->files.count; i++) {
        tw_otlp_body body = tw_capture_body(arena, capture->files.items[i]);
        cr_assert(tw_trace_set_add(&set, arena, &body, &err), "%s", err.message);
    }
    cJSON *runs = tw_json_add_array(arena, NULL, NULL);
    for (size_t i = 0; i < set.count; i++) {
        tw_run run;
        if (tw_run_read(arena, &(tw_reader_options){0}, &set.traces[i], &run, &err))
            tw_json_add_node(arena, runs, NULL, tw_run_describe(arena, &run));
    }
    return tw_json_parse(arena, tw_json_print(arena, runs), NULL);
}

Test(captures, each_reads_as_expected_in_any_order_of_its_requests)
{
    tw_arena arena = {0};
    size_t count;
    tw_capture *captures = tw_captures_load(&arena, &count);
    for (size_t i = 0; i < count; i++) {
        const char *differences = "";
        for (uint64_t seed = 0; seed < 8 && !differences[0]; seed++) {
            if (seed) tw_capture_shuffle(&captures[i], seed);
            differences =
                tw_capture_compare(&arena, &captures[i], read_capture(&arena, &captures[i]));
            cr_expect(!differences[0], "%s, order %d:\n%s", captures[i].name, (int)seed,
                      differences);
        }
    }
    tw_arena_fini(&arena);
}
