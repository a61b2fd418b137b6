#include "core/app/commands.h"
#include "core/app/printers.h"

static const char *cell(tw_arena *arena, const cJSON *object, const char *key, tw_cell_kind kind)
{
    return tw_cell_text(arena, tw_json_get(object, key), kind);
}

static const char *count(tw_arena *arena, const cJSON *object, const char *key)
{
    return cell(arena, object, key, TW_CELL_COUNT);
}

static void print_summary(tw_arena *arena, const cJSON *reply)
{
    const cJSON *store = tw_json_get(reply, "store"), *totals = tw_json_get(reply, "totals");
    const cJSON *letters = tw_json_get(reply, "dead_letters");
    bool is_running = cJSON_IsTrue(tw_json_get(reply, "running"));
    tw_field_print("Engine", !is_running
                                 ? "stopped"
                                 : tw_str_format(arena, "running since %s, version %s",
                                                 cell(arena, reply, "started_at", TW_CELL_TIME),
                                                 cell(arena, reply, "version", TW_CELL_TEXT))
                                       .ptr);
    tw_field_print("Store",
                   tw_str_format(arena, "%s, %s of %s", cell(arena, store, "dir", TW_CELL_TEXT),
                                 cell(arena, store, "used_bytes", TW_CELL_BYTES),
                                 cell(arena, store, "max_bytes", TW_CELL_BYTES))
                       .ptr);
    tw_fields_print(arena, (tw_column[]){{"Problem", "problem", TW_CELL_TEXT}, {0}}, store);
    if (is_running)
        tw_field_print("Since start",
                       tw_str_format(arena, "%s spans, %s traces decided, %s kept, %s judge tokens",
                                     count(arena, totals, "spans"), count(arena, totals, "decided"),
                                     count(arena, totals, "kept"),
                                     count(arena, totals, "judge_tokens"))
                           .ptr);
    const cJSON *nats = tw_json_get(reply, "nats");
    if (nats)
        tw_field_print(
            "NATS",
            tw_str_format(arena, "%s; %s span requests and %s messages to replicate, %s s behind",
                          cJSON_IsTrue(tw_json_get(nats, "connected"))
                              ? "connected"
                              : cell(arena, nats, "problem", TW_CELL_TEXT),
                          count(arena, nats, "span_requests"), count(arena, nats, "messages"),
                          count(arena, nats, "lag_seconds"))
                .ptr);
    tw_field_print("Open traces", count(arena, store, "open_traces"));
    tw_field_print("Kept runs", count(arena, reply, "kept"));
    tw_field_print("Dead letters",
                   tw_str_format(arena, "%s will replay by themselves, %s need a person",
                                 count(arena, letters, "awaiting_replay"),
                                 count(arena, letters, "dead"))
                       .ptr);
}

#define STATE_COLUMNS                                                      \
    {"STATE", "state", TW_CELL_TEXT}, {"QUEUED", "queued", TW_CELL_COUNT}, \
        {"TO REPLAY", "awaiting_replay", TW_CELL_COUNT},                   \
    {                                                                      \
        "LAST ERROR", "last_error", TW_CELL_TEXT                           \
    }

static void print_status(tw_arena *arena, const cJSON *reply)
{
    static const tw_column judges[] = {{"JUDGE", "kind", TW_CELL_TEXT},
                                       {"MODEL", "model", TW_CELL_TEXT},
                                       {"AGENT", "agent", TW_CELL_TEXT},
                                       STATE_COLUMNS,
                                       {0}};
    static const tw_column exporters[] = {{"EXPORTER", "name", TW_CELL_TEXT},
                                          {"ENDPOINT", "endpoint", TW_CELL_TEXT},
                                          STATE_COLUMNS,
                                          {0}};
    static const tw_column marks[] = {{"AGENT", "agent", TW_CELL_TEXT},
                                      {"MARKED FAILED", "failed", TW_CELL_COUNT},
                                      {"MARKED FINE", "fine", TW_CELL_COUNT},
                                      {"PRECISION", "precision", TW_CELL_SCORE},
                                      {0}};
    print_summary(arena, reply);
    tw_section_print(arena, judges, tw_json_get(reply, "judges"));
    tw_section_print(arena, exporters, tw_json_get(reply, "exporters"));
    tw_section_print(arena, marks, tw_json_get(reply, "precision"));
}

int tw_command_status(tw_call *call)
{
    tw_store_client client = {.call = call};
    tw_error err;
    tw_store_client_parse(&client, NULL, 0, 0, 0);
    const cJSON *reply = tw_store_client_get(&client, "/v1/status", (tw_pairs){0}, &err);
    return tw_store_client_report(&client, reply, print_status, &err);
}
