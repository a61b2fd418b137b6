#include <stdio.h>

#include "core/app/commands.h"
#include "core/app/offline.h"

static void print_decision(void *context, size_t row, const tw_decision *decision)
{
    (void)context, (void)row;
    tw_arena arena = {0};
    cJSON *response = tw_json_add_object(&arena, NULL, NULL);
    tw_decision_add_json(&arena, response, decision, false);
    puts(tw_json_print(&arena, response).ptr);
    tw_arena_fini(&arena);
}

int tw_command_score(tw_call *call)
{
    const char *train = NULL;
    bool json = false;
    const tw_flag flags[] = {
        {"train", "FILE", "labelled runs that the local judge learns from first", .text = &train},
        {"json", NULL, "changes nothing: the output is always JSON", .is_set = &json},
    };
    tw_call_parse(call, flags, TW_COUNT(flags));
    if (!tw_call_configure(call, true)) return TW_EXIT_FAILED;

    tw_input input;
    tw_error err;
    bool ok = tw_input_read(&call->arena, call->files, &call->config.pipeline.reader, &input, &err)
              && (!train || tw_offline_train(call, train, &err))
              && tw_offline_decide(call, input.rows, input.row_count, print_decision, NULL, &err);
    return ok ? TW_EXIT_OK : tw_call_fail(&err);
}
