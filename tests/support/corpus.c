#include "tests/support/corpus.h"

#include <criterion/criterion.h>
#include <unistd.h>

#define LABELLED TW_SOURCE_DIR "/../shared/corpus/labelled/"

tw_names tw_labelled_files(void)
{
    static const char *files[] = {LABELLED "support.jsonl.zst", LABELLED "assistant.jsonl.zst",
                                  LABELLED "coding.jsonl.zst", LABELLED "qa.jsonl.zst", NULL};
    if (access(files[0], R_OK) != 0) cr_skip_test("../shared/corpus/labelled is absent");
    return (tw_names){files, TW_COUNT(files) - 1};
}

tw_input tw_labelled_read(tw_arena *arena)
{
    tw_input input;
    tw_error err;
    if (!tw_input_read(arena, tw_labelled_files(), &(tw_reader_options){0}, &input, &err))
        cr_assert_fail("%s", err.message);
    cr_assert_eq(input.row_count, TW_LABELLED_RUNS);
    return input;
}

void tw_assert_reads_as(const tw_trace *trace, const tw_run *expected)
{
    tw_arena arena = {0};
    tw_run run;
    tw_error err;
    if (!tw_run_read(&arena, &(tw_reader_options){0}, trace, &run, &err))
        cr_assert_fail("%.*s: %s", TW_FMT(expected->trace_id), err.message);
    run.trace_id = expected->trace_id;
    if (tw_run_hash(&run) != tw_run_hash(expected))
        cr_assert_fail("expected %.2000s\nbut read %.2000s",
                       tw_json_print(&arena, tw_run_to_json(&arena, expected)).ptr,
                       tw_json_print(&arena, tw_run_to_json(&arena, &run)).ptr);
    tw_arena_fini(&arena);
}
