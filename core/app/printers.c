#include "core/app/printers.h"

#include <stdio.h>

#include "core/base/utf8.h"

void tw_decision_print(tw_arena *arena, const cJSON *reply)
{
    static const tw_column fields[] = {
        {"Agent", "agent", TW_CELL_TEXT},
        {"Rule", "rule", TW_CELL_TEXT},
        {"Reason", "reason", TW_CELL_PROSE},
        {"Cause", "cause", TW_CELL_TEXT},
        {"Severity", "severity", TW_CELL_SCORE},
        {"Policies", "policies", TW_CELL_TEXT},
        {"Judge", "model", TW_CELL_TEXT},
        {"Cut to fit", "trimmed", TW_CELL_TEXT},
        {"Revised", "revised", TW_CELL_TEXT},
        {"Partial", "partial", TW_CELL_TEXT},
        {0},
    };
    tw_fields_print(arena, fields, tw_json_get(reply, "decision"));
}

void tw_grounds_print(tw_arena *arena, const cJSON *reply)
{
    static const tw_column policies[] = {{"POLICY", "name", TW_CELL_TEXT},
                                         {"VOTE", "vote", TW_CELL_TEXT},
                                         {"SAW", "saw", TW_CELL_TEXT},
                                         {0}};
    static const tw_column rules[] = {{"RULE FIRED", "name", TW_CELL_TEXT},
                                      {"ON FAIL", "on_fail", TW_CELL_TEXT},
                                      {"REASON", "reason", TW_CELL_TEXT},
                                      {0}};
    static const tw_column checks[] = {{"CHECK", "name", TW_CELL_TEXT},
                                       {"ANSWER", "value", TW_CELL_SCORE},
                                       {"THRESHOLD", "threshold", TW_CELL_SCORE},
                                       {"FLAGGED", "flagged", TW_CELL_TEXT},
                                       {0}};
    static const tw_column deliveries[] = {{"EXPORTER", "exporter", TW_CELL_TEXT},
                                           {"STATE", "state", TW_CELL_TEXT},
                                           {"AT", "at", TW_CELL_TIME},
                                           {"ERROR", "error", TW_CELL_TEXT},
                                           {0}};
    tw_section_print(arena, policies, tw_json_get(reply, "policies"));
    tw_section_print(arena, rules, tw_json_get(tw_json_get(reply, "decision"), "rules"));
    tw_section_print(arena, checks, tw_json_get(reply, "checks"));
    tw_section_print(arena, deliveries, tw_json_get(reply, "deliveries"));
}

void tw_message_print(tw_arena *arena, const cJSON *reply)
{
    static const tw_column fields[] = {
        {"Stream", "stream", TW_CELL_TEXT},          {"Sequence", "sequence", TW_CELL_COUNT},
        {"Stored", "stored_at", TW_CELL_TIME},       {"Size", "bytes", TW_CELL_BYTES},
        {"Deliveries", "deliveries", TW_CELL_COUNT}, {0}};
    tw_fields_print(arena, fields, reply);
    putchar('\n');
    const cJSON *headers = tw_json_get(reply, "headers"), *header;
    cJSON_ArrayForEach (header, headers)
        printf("%s: %s\n", header->string, tw_cell_text(arena, header, TW_CELL_TEXT));
    const cJSON *payload = tw_json_get(reply, "payload");
    /* The escapes that make it printable are JSON's own, so it is still the same JSON. */
    printf("\n%s\n", cJSON_IsNull(payload)
                         ? "The payload is damaged."
                         : tw_utf8_printable(arena, tw_json_print(arena, payload)).ptr);
}
