/* JSON as aligned text for a person. Whatever came from a trace is printed as harmless text. */
#pragma once

#include "core/base/json.h"

typedef enum {
    TW_CELL_TEXT,  /* a list is joined with commas */
    TW_CELL_COUNT, /* this and the next three are aligned right */
    TW_CELL_SCORE,
    TW_CELL_BYTES,
    TW_CELL_AGE,  /* of a time */
    TW_CELL_TIME, /* in the local time zone */
    TW_CELL_PROSE /* cut short, so that a row fits a terminal */
} tw_cell_kind;

typedef struct {
    const char *heading, *key;
    tw_cell_kind kind;
} tw_column;

/* One line; "-" for what is missing or empty. */
const char *tw_cell_text(tw_arena *arena, const cJSON *value, tw_cell_kind kind);

/* One row for each object of `rows`, and nothing at all if there is none. `columns` ends with a
 * zeroed one. */
void tw_table_print(tw_arena *arena, const tw_column *columns, const cJSON *rows);
/* The same after a blank line. */
void tw_section_print(tw_arena *arena, const tw_column *columns, const cJSON *rows);
/* One line for each column that `object` has a value for. */
void tw_fields_print(tw_arena *arena, const tw_column *columns, const cJSON *object);
void tw_field_print(const char *heading, const char *text);
/* A blank line, the heading, and the text's lines indented; nothing if it is empty. */
void tw_passage_print(tw_arena *arena, const char *heading, const cJSON *text);
/* Says on stderr how many of the reply's `total` are not among `rows`, if any. */
void tw_remainder_print(const cJSON *reply, const cJSON *rows, const char *advice);
