/* A compiled schema or subschema. A keyword that is absent is zero, unless it says otherwise. */
#pragma once

#include "core/base/id_map.h"
#include "core/trace/regex.h"
#include "score/rules/decimal.h"
#include "score/rules/schema/schema.h"

/* Subschemas applied within one another, references included. */
enum { TW_SCHEMA_MAX_DEPTH = 1000 };

/* Bits, in the order of tw_schema_type_names. */
enum {
    TW_TYPE_NULL = 1 << 0,
    TW_TYPE_BOOLEAN = 1 << 1,
    TW_TYPE_OBJECT = 1 << 2,
    TW_TYPE_ARRAY = 1 << 3,
    TW_TYPE_STRING = 1 << 4,
    TW_TYPE_NUMBER = 1 << 5,
    TW_TYPE_INTEGER = 1 << 6,
};

extern const char *const tw_schema_type_names[];
/* A whole number is both a number and an integer. */
unsigned tw_schema_types_of(const cJSON *value);

typedef struct {
    const char *source;
    const tw_regex *regex;
} tw_schema_pattern;

typedef struct {
    const char *name; /* a property, a pattern or an anchor; NULL in a list */
    tw_schema *schema;
    tw_schema_pattern pattern; /* patternProperties */
    tw_names names;            /* dependentRequired */
} tw_schema_entry;

typedef struct {
    tw_schema_entry *items;
    size_t count;
    tw_id_map by_name;
} tw_schema_entries;

typedef struct {
    const char *text; /* NULL when absent */
    double real;
    tw_decimal exact;
} tw_schema_number;

/* `enum` or `const`. */
typedef struct {
    const char *text; /* NULL when absent */
    unsigned types;
    tw_id_map fingerprints;
} tw_schema_values;

typedef struct {
    int64_t min, max; /* INT64_MAX when there is no `max` */
} tw_schema_range;

/* The document, or a part of it with its own $id. */
typedef struct {
    const char *uri;
    tw_schema_entries dynamic_anchors;
} tw_schema_resource;

typedef struct {
    const char *text;
    tw_schema *target;
    const char *dynamic_anchor; /* set when the target depends on how it is reached */
} tw_schema_reference;

struct tw_schema {
    tw_schema_resource *resource;
    bool rejects_all;
    tw_schema_reference ref, dynamic_ref;
    tw_schema_entries all_of, any_of, one_of;
    tw_schema *negated, *condition, *then, *otherwise;

    unsigned types;
    tw_schema_values allowed, constant;
    tw_schema_number minimum, maximum, above, below, multiple_of;
    tw_schema_range length;
    tw_schema_pattern pattern;

    tw_schema_entries prefix_items;
    tw_schema *items, *contains, *unevaluated_items;
    tw_schema_range item_count, contains_count;
    bool unique_items;

    tw_schema_entries properties, pattern_properties, dependent_schemas, dependent_required;
    tw_schema *additional_properties, *property_names, *unevaluated_properties;
    tw_schema_range property_count;
    tw_names required;

    /* For compiling only. */
    const cJSON *source;
    const char *path;
    enum { TW_LOOP_UNSEEN, TW_LOOP_OPEN, TW_LOOP_CLEAR } loop_state;
};

tw_schema_entry *tw_schema_entries_add(tw_schema_entries *entries, tw_arena *arena,
                                       const char *name);
/* NULL if there is none. */
const tw_schema_entry *tw_schema_entries_find(const tw_schema_entries *entries, const char *name);
