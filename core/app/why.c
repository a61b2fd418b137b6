#include "core/app/commands.h"
#include "core/app/printers.h"

static void print_why(tw_arena *arena, const cJSON *reply)
{
    static const tw_column fields[] = {{"Trace", "trace_id", TW_CELL_TEXT},
                                       {"State", "state", TW_CELL_TEXT},
                                       {"Kept as", "kept_id", TW_CELL_COUNT},
                                       {"Decided", "decided_at", TW_CELL_TIME},
                                       {0}};
    static const tw_column undecided[] = {
        {"Rule", "rule", TW_CELL_TEXT}, {"Reason", "summary", TW_CELL_TEXT}, {0}};
    static const tw_column message[] = {{"Stream", "stream", TW_CELL_TEXT},
                                        {"Sequence", "sequence", TW_CELL_COUNT},
                                        {"Deliveries", "deliveries", TW_CELL_COUNT},
                                        {0}};
    tw_fields_print(arena, fields, reply);
    if (cJSON_IsNull(tw_json_get(reply, "decision"))) tw_fields_print(arena, undecided, reply);
    tw_decision_print(arena, reply);
    tw_fields_print(arena, message, tw_json_get(reply, "message"));
    if (cJSON_IsNull(tw_json_get(reply, "policies")))
        tw_field_print("Votes", "unknown: it came as JSON, or its spans are gone");
    tw_grounds_print(arena, reply);
}

int tw_command_why(tw_call *call)
{
    tw_store_client client = {.call = call};
    tw_error err;
    tw_store_client_parse(&client, NULL, 0, 1, 1);
    const cJSON *reply =
        tw_store_client_get(&client, "/v1/why", TW_PAIRS({"trace_id", call->files.items[0]}), &err);
    return tw_store_client_report(&client, reply, print_why, &err);
}
