/* OTLP's messages as tables indexed by field number, built from otlp.proto, and the walks over wire
 * bytes that need them. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "core/base/error.h"
#include "core/trace/span.h"

/* Values inside values; a list or array adds two levels. */
enum { TW_OTLP_MAX_DEPTH = 96, TW_SCHEMA_FIELDS = 17 };

typedef enum {
    TW_SCHEMA_UNKNOWN,
    TW_SCHEMA_MESSAGE,
    TW_SCHEMA_TEXT,
    TW_SCHEMA_ID,
    TW_SCHEMA_BINARY,
    TW_SCHEMA_NUMBER,
} tw_schema_kind;

typedef struct tw_schema tw_schema;

typedef struct {
    tw_schema_kind kind;
    tw_wire_type wire_type;
    const tw_schema *message;
    const ProtobufCFieldDescriptor *descriptor;
    size_t json_name_len;
    char json_name[24];
} tw_schema_field;

struct tw_schema {
    const ProtobufCMessageDescriptor *descriptor;
    tw_schema_field fields[TW_SCHEMA_FIELDS];
};

/* The export request of a signal. */
const tw_schema *tw_schema_of(tw_signal signal);

/* The last of each field that is not an attribute, by number. */
typedef struct {
    tw_str bytes[TW_SCHEMA_FIELDS];
    uint64_t values[TW_SCHEMA_FIELDS];
    bool has_other_attributes; /* than those that hold a string, a number or false */
} tw_schema_seen;

/* Checks framing, wire types and nesting all the way down, so that later reads cannot fail or
 * overflow the stack. `message` is `depth` messages deep in its request. Sets the entries of
 * `seen`, if not NULL, for the fields it has. Fails with TW_INVALID, naming the field. */
TW_MUST_USE bool tw_schema_check_at(const tw_schema *schema, tw_str message, unsigned depth,
                                    tw_schema_seen *seen, tw_error *err);

TW_MUST_USE static inline bool tw_schema_check(const tw_schema *schema, tw_str message,
                                               tw_error *err)
{
    return tw_schema_check_at(schema, message, 0, NULL, err);
}

/* Returns the text to write instead of `text`, which may be `text` itself. */
typedef tw_str tw_text_edit(void *context, tw_str text);

/* Appends a checked message with every text field passed through `edit`. */
void tw_schema_edit_text(tw_buf *out, const tw_schema *schema, tw_str message, tw_text_edit *edit,
                         void *context);

/* A checked message with its bad UTF-8 repaired and its links' malformed ids left out, as back ends
 * demand; usually `message` itself. */
tw_str tw_schema_repair_text(tw_arena *arena, const tw_schema *schema, tw_str message);
