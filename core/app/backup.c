#include <stdio.h>

#include "core/app/commands.h"
#include "core/app/printers.h"
#include "store/maintenance.h"

static void print_backup(tw_arena *arena, const cJSON *reply)
{
    printf("Backed up %s to %s\n", tw_cell_text(arena, tw_json_get(reply, "bytes"), TW_CELL_BYTES),
           tw_cell_text(arena, tw_json_get(reply, "dir"), TW_CELL_TEXT));
}

int tw_command_backup(tw_call *call)
{
    tw_store_client client = {.call = call};
    tw_error err;
    size_t bytes;
    tw_store_client_parse(&client, NULL, 0, 1, 1);
    if (!tw_store_back_up(client.dir, call->files.items[0], &bytes, &err))
        return tw_call_fail(&err);
    cJSON *reply = tw_json_add_object(&call->arena, NULL, NULL);
    tw_json_add_text(&call->arena, reply, "dir", tw_str_of(call->files.items[0]));
    tw_json_add_int(&call->arena, reply, "bytes", (int64_t)bytes);
    return tw_store_client_report(&client, reply, print_backup, &err);
}
