/* JSON Schema, draft 2020-12, within one document: nothing is ever fetched.
 *
 * `format` and the content keywords are annotations, as the draft says. The forms of drafts 6, 7
 * and 2019-09 that generators still emit load too. An unknown keyword is a problem, unless it
 * starts with "x-". A compiled schema is safe from any thread. */
#pragma once

#include "core/base/settings.h"

typedef struct tw_schema tw_schema;

/* Lives as long as `problems->arena`. NULL after adding to `problems`. */
const tw_schema *tw_schema_compile(const cJSON *document, const char *path, tw_problems *problems);

typedef enum {
    TW_SCHEMA_VALID,
    TW_SCHEMA_INVALID,
    TW_SCHEMA_NOT_JSON,
    TW_SCHEMA_GAVE_UP, /* the work was out of proportion to the text, or nested too deep */
} tw_schema_result;

/* `why` receives the first few faults, or the reason for giving up: printable, and short. */
tw_schema_result tw_schema_validate(const tw_schema *schema, tw_arena *arena, tw_str json,
                                    tw_str *why);
