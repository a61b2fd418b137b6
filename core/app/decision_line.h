/* Decisions as `send` and `demo` show them, on stdout. */
#pragma once

#include "score/decision.h"

/* One row of a table, or with `as_json` the `:score` response and the label. `label` may be empty.
 */
void tw_decision_line_print(const tw_decision *decision, tw_str label, bool as_json);
/* The table's first row. */
void tw_decision_heading_print(void);
