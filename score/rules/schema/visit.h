/* Applying a subschema to a value. validate.c combines subschemas, scalars.c checks single values
 * and containers.c arrays and objects. */
#pragma once

#include "score/rules/schema/node.h"

typedef struct {
    tw_arena arena;
    tw_buf faults;
    size_t fault_count;
    const char *gave_up; /* why; from then on nothing is valid */
    size_t steps_left, pattern_matches;
    double pattern_deadline;
    int depth;
    tw_id_map known; /* a referenced schema and a value, to whether they matched */
    size_t dynamic_lookups;
} tw_validation;

typedef struct tw_visit {
    tw_validation *validation;
    const struct tw_visit *outer;
    const tw_schema *schema;
    const cJSON *value;
    size_t index; /* of `value` in its array */
    bool quiet;   /* only the outcome is wanted, so the first fault ends the visit */
    bool failed;
    size_t children; /* of `value` */
    bool *evaluated; /* for each child; NULL when no unevaluated* keyword will ask */
} tw_visit;

/* Whether the visit need look no further. */
bool tw_visit_done(const tw_visit *visit);
/* Charges work to the validation, which gives up when it has none left. */
void tw_visit_spend(const tw_visit *visit, size_t steps);
void tw_visit_fail(tw_visit *visit, const char *format, ...) TW_PRINTF(2, 3);
/* `text` as a fault may show it: short and printable. */
const char *tw_visit_quote(const tw_visit *visit, const char *text);
/* Applies `schema` to another value. Unless `quiet`, a mismatch fails `visit`. */
bool tw_visit_child(tw_visit *visit, const tw_schema *schema, const cJSON *child, size_t index,
                    bool quiet);

bool tw_visit_matches(const tw_visit *visit, tw_schema_pattern pattern, const char *text);
uint64_t tw_visit_fingerprint(const tw_visit *visit, const cJSON *value);
void tw_visit_count(tw_visit *visit, tw_schema_range range, size_t count, const char *unit);

void tw_visit_scalar(tw_visit *visit, unsigned types);
void tw_visit_array(tw_visit *visit);
void tw_visit_object(tw_visit *visit);
void tw_visit_unevaluated(tw_visit *visit, const tw_schema *schema);
