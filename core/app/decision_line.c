#include "core/app/decision_line.h"

#include <math.h>
#include <stdio.h>

#include "core/base/utf8.h"

#define ROW "%-8s %-6s %-15s %-9s %-20s %s\n"

void tw_decision_heading_print(void)
{
    printf(ROW, "DECISION", "P_KEEP", "RULE", "LABEL", "TRACE", "REASON");
}

void tw_decision_line_print(const tw_decision *decision, tw_str label, bool as_json)
{
    tw_arena arena = {0};
    if (as_json) {
        cJSON *object = tw_json_add_object(&arena, NULL, NULL);
        tw_decision_add_json(&arena, object, decision, false);
        if (label.len) tw_json_add_text(&arena, object, "label", label);
        puts(tw_json_print(&arena, object).ptr);
    } else {
        printf(ROW, decision->keep ? "keep" : "drop",
               isnan(decision->p_keep) ? "-" : tw_str_format(&arena, "%.2f", decision->p_keep).ptr,
               tw_rule_name(decision->rule), label.len ? tw_utf8_printable(&arena, label).ptr : "-",
               tw_utf8_printable(&arena, decision->trace_id).ptr,
               tw_utf8_printable(&arena, decision->reason).ptr);
    }
    tw_arena_fini(&arena);
}
