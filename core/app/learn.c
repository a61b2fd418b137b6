#include <stdio.h>

#include "core/app/commands.h"
#include "core/app/labelled.h"
#include "core/app/store_client.h"

#define BATCH_BYTES (4 * TW_MIB)

static void add_line(tw_buf *lines, const tw_run *run, bool failed)
{
    tw_arena arena = {0};
    cJSON *row = tw_run_to_json(&arena, run);
    tw_json_add_text(&arena, row, "label", failed ? TW_STR("failed") : TW_STR("succeeded"));
    tw_buf_add(lines, tw_json_print(&arena, row));
    tw_buf_byte(lines, '\n');
    tw_arena_fini(&arena);
}

static bool teach(tw_store_client *client, const tw_labelled_input *input, tw_error *err)
{
    tw_buf lines = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < input->count; i++) {
        add_line(&lines, input->rows[i].run, input->failed[i]);
        if (lines.len < BATCH_BYTES && i + 1 < input->count) continue;
        tw_arena arena = {0};
        tw_str reply;
        ok = tw_store_client_call(
            client, &arena, &(tw_admin_request){"POST", "/v1/labels", .body = tw_buf_str(&lines)},
            &reply, err);
        tw_arena_fini(&arena);
        lines.len = 0;
    }
    tw_buf_fini(&lines);
    return ok;
}

int tw_command_learn(tw_call *call)
{
    tw_store_client client = {.call = call, .creates = true};
    tw_labelled_input input;
    tw_error err;
    tw_store_client_parse(&client, NULL, 0, 1, SIZE_MAX);
    /* Whoever has the store open redacts, once. */
    tw_reader_options *reader = &call->config.pipeline.reader, with_redactor = *reader;
    reader->redactor = NULL;
    bool ok = tw_labelled_read_any(call, call->files, &input, &err);
    *reader = with_redactor;
    if (!ok || !teach(&client, &input, &err)) return tw_call_fail(&err);
    size_t failed = 0;
    for (size_t i = 0; i < input.count; i++) failed += input.failed[i];
    if (client.json)
        printf("{\"learned\":%zu,\"failed\":%zu}\n", input.count, failed);
    else
        printf("The local judge in %s has learned from %zu run%s, %zu of them failed.\n",
               client.dir, input.count, input.count == 1 ? "" : "s", failed);
    return TW_EXIT_OK;
}
