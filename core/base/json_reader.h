/* The one strict pass over JSON text. It yields values in order and keeps each one's source text,
 * so no digit, NUL or escape is lost. Hot paths read from it directly; json.h builds trees.
 *
 *     tw_json_value object = tw_json_read(&reader), member;
 *     for (tw_str key; tw_json_read_member(&reader, &key, &member);)
 *         tw_json_skip(&reader, member);     // or descend
 *     if (!tw_json_read_end(&reader, err)) ...
 *
 * After a syntax error every call yields nothing, so loops end and one check at the end is enough.
 */
#pragma once

#include "core/base/buf.h"
#include "core/base/error.h"

enum { TW_JSON_MAX_DEPTH = 128 };

typedef enum {
    TW_JSON_INVALID,
    TW_JSON_NULL,
    TW_JSON_BOOL,
    TW_JSON_NUMBER,
    TW_JSON_STRING,
    TW_JSON_ARRAY,
    TW_JSON_OBJECT,
} tw_json_kind;

typedef struct {
    tw_json_kind kind;
    bool escaped;   /* a string holding a backslash */
    bool non_ascii; /* a string holding bytes that may be bad UTF-8 */
    tw_str text;    /* as written; a string's without its quotes, a container's first byte only */
} tw_json_value;

typedef struct {
    const char *start, *at, *end;
    const char *problem, *problem_at; /* the first error */
    unsigned depth;
    bool at_first; /* nothing has been read from the innermost container */
    tw_json_value key_as_written;
    tw_buf key; /* holds the last key, if it needed unescaping */
} tw_json_reader;

/* A leading byte order mark is skipped. */
tw_json_reader tw_json_reader_of(tw_str text);
/* The next top-level value. A container must then be read to its end, or skipped. */
tw_json_value tw_json_read(tw_json_reader *reader);
/* The next member or element; false at the container's end. `key` lasts until the next key. */
bool tw_json_read_member(tw_json_reader *reader, tw_str *key, tw_json_value *value);
bool tw_json_read_element(tw_json_reader *reader, tw_json_value *value);
/* Moves to the next element without reading it; false at the array's end. */
bool tw_json_read_next(tw_json_reader *reader);

/* Passes `text` if exactly that comes next. It is for matching a whole value of a known shape
 * quickly: a caller that then meets something else must put `at` back to where the value began. */
static inline bool tw_json_read_literal(tw_json_reader *reader, tw_str text)
{
    if ((size_t)(reader->end - reader->at) < text.len
        || memcmp(reader->at, text.ptr, text.len) != 0)
        return false;
    reader->at += text.len;
    return true;
}

/* The string whose opening quote was just passed. */
tw_json_value tw_json_read_string_rest(tw_json_reader *reader);

/* Checks and passes the rest of `value`, just read, and returns its whole source text. */
tw_str tw_json_skip(tw_json_reader *reader, tw_json_value value);
/* True while more than white space remains: JSON Lines is read as a series of values. */
bool tw_json_read_more(tw_json_reader *reader);
/* The line, from 1, of a place in the text. */
size_t tw_json_line_of(const tw_json_reader *reader, const char *place);
/* Releases the reader. Fails with TW_INVALID, naming line and column, after any syntax error. */
bool tw_json_read_close(tw_json_reader *reader, tw_error *err);
/* The same, and data after the value is an error too. */
TW_MUST_USE bool tw_json_read_end(tw_json_reader *reader, tw_error *err);

/* Appends a string's content as valid UTF-8: lone surrogates and bad bytes become U+FFFD. */
void tw_json_unescape(tw_buf *out, tw_json_value string);
/* The same as a slice, which borrows from the source where it can. */
tw_str tw_json_string(tw_arena *arena, tw_json_value string);

/* True when `text` is exactly one JSON value. */
bool tw_json_valid(tw_str text);
/* Valid JSON without its white space; order, digits and escapes stay as written. */
tw_str tw_json_compact(tw_arena *arena, tw_str json);
