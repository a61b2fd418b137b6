#include <stdio.h>
#include <unistd.h>

#include "core/app/commands.h"
#include "core/app/input.h"
#include "core/base/utf8.h"

/* A terminal gets control characters spelled out; a pipe gets the judge's exact bytes. */
static void print_slice(tw_arena *arena, tw_str slice)
{
    bool is_terminal = isatty(STDOUT_FILENO);
    while (slice.len) {
        tw_str line = tw_str_split(&slice, TW_STR("\n"));
        if (is_terminal) line = tw_utf8_printable(arena, line);
        fwrite(line.ptr, 1, line.len, stdout);
        putchar('\n');
    }
}

static void print_run(const tw_scorer *scorer, const tw_run *run, bool json)
{
    tw_arena arena = {0};
    if (!scorer) {
        puts(tw_json_print(&arena, tw_run_describe(&arena, run)).ptr);
    } else if (json) {
        cJSON *line = tw_json_add_object(&arena, NULL, NULL);
        tw_json_add_text(&arena, line, "trace_id", run->trace_id);
        tw_json_add_text(&arena, line, "slice", tw_scorer_slice(scorer, &arena, run));
        puts(tw_json_print(&arena, line).ptr);
    } else {
        print_slice(&arena, tw_scorer_slice(scorer, &arena, run));
    }
    tw_arena_fini(&arena);
}

int tw_command_inspect(tw_call *call)
{
    bool slice = false, json = false;
    const tw_flag flags[] = {
        {"slice", NULL, "print what each run's judge would be shown", .is_set = &slice},
        {"json", NULL, "with -slice, print one JSON line for each run", .is_set = &json},
    };
    tw_call_parse(call, flags, TW_COUNT(flags));
    if (!tw_call_configure(call, slice)) return TW_EXIT_FAILED;
    tw_input input;
    tw_error err;
    if (!tw_input_read(&call->arena, call->files, &call->config.pipeline.reader, &input, &err))
        return tw_call_fail(&err);

    size_t runs = 0;
    for (size_t i = 0; i < input.row_count; i++) {
        if (!input.rows[i].run) continue;
        if (runs++ && slice && !json) putchar('\n');
        print_run(call->scorer, input.rows[i].run, json);
    }
    size_t others = input.row_count - runs;
    if (others)
        fprintf(stderr, "tailwise: %zu of %zu traces held no agent run\n", others, input.row_count);
    return TW_EXIT_OK;
}
