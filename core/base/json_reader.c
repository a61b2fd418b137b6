#include "core/base/json_reader.h"

#include <ctype.h>
#include <unistr.h>

#include "core/base/utf8.h"

typedef signed char block __attribute__((vector_size(16)));

static tw_json_value fail(tw_json_reader *reader, const char *problem)
{
    if (!reader->problem) {
        reader->problem = reader->at == reader->end ? "the text ends too early" : problem;
        reader->problem_at = reader->at;
    }
    reader->at = reader->end;
    return (tw_json_value){0};
}

static bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/* The next byte that is not white space, or NUL at the end. */
static inline char peek(tw_json_reader *reader)
{
    for (; reader->at < reader->end; reader->at++)
        if (*reader->at > ' ' || !is_space(*reader->at)) return *reader->at;
    return '\0';
}

static inline bool take(tw_json_reader *reader, char wanted)
{
    if (peek(reader) != wanted) return false;
    reader->at++;
    return true;
}

/* The first quote, backslash or control character, or `end`. */
static inline const char *find_special(const char *at, const char *end, bool stop_at_non_ascii)
{
    for (; end - at >= (ptrdiff_t)sizeof(block); at += sizeof(block)) {
        block bytes;
        uint64_t halves[2];
        memcpy(&bytes, at, sizeof bytes);
        block control = stop_at_non_ascii ? bytes < ' ' : (bytes & -32) == 0;
        block special = (bytes == '"') | (bytes == '\\') | control;
        memcpy(halves, &special, sizeof halves);
        if (halves[0]) return at + __builtin_ctzll(halves[0]) / 8;
        if (halves[1]) return at + 8 + __builtin_ctzll(halves[1]) / 8;
    }
    while (at < end && *at != '"' && *at != '\\' && (*at & -32) != 0
           && !(stop_at_non_ascii && (*at & 0x80)))
        at++;
    return at;
}

static const char simple_escapes[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                         ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};

/* Reads the \uXXXX at `at`. */
static bool read_code_unit(const char *at, const char *end, ucs4_t *unit)
{
    uint8_t bytes[2];
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u'
        || !tw_str_unhex((tw_str){at + 2, 4}, bytes, 2))
        return false;
    *unit = (ucs4_t)bytes[0] << 8 | bytes[1];
    return true;
}

__attribute__((always_inline)) static inline tw_json_value read_string(tw_json_reader *reader)
{
    tw_json_value string = {.kind = TW_JSON_STRING, .text.ptr = reader->at + 1};
    const char *at = string.text.ptr, *end = reader->end;
    for (ucs4_t unit;;) {
        at = string.non_ascii ? find_special(at, end, false) : find_special(at, end, true);
        if (at == end) break;
        if (*at == '"') {
            string.text.len = (size_t)(at - string.text.ptr);
            reader->at = at + 1;
            return string;
        }
        if (*at & 0x80) {
            string.non_ascii = true;
            continue;
        }
        if (*at != '\\' || end - at < 2) break;
        if (!simple_escapes[(uint8_t)at[1]] && !read_code_unit(at, end, &unit)) break;
        string.escaped = true;
        at += 2;
    }
    reader->at = at;
    return fail(reader, at < end && *at == '\\' ? "bad escape in a string"
                                                : "unescaped control character in a string");
}

tw_json_value tw_json_read_string_rest(tw_json_reader *reader)
{
    reader->at--;
    return read_string(reader);
}

static bool take_byte_of(tw_json_reader *reader, char one, char other)
{
    if (reader->at == reader->end || (*reader->at != one && *reader->at != other)) return false;
    reader->at++;
    return true;
}

static bool take_digits(tw_json_reader *reader)
{
    const char *first = reader->at;
    while (reader->at < reader->end && isdigit((unsigned char)*reader->at)) reader->at++;
    return reader->at > first;
}

static tw_json_value read_number(tw_json_reader *reader)
{
    const char *start = reader->at;
    take_byte_of(reader, '-', '-');
    bool ok = take_byte_of(reader, '0', '0') || take_digits(reader);
    if (ok && take_byte_of(reader, '.', '.')) ok = take_digits(reader);
    if (ok && take_byte_of(reader, 'e', 'E')) {
        take_byte_of(reader, '+', '-');
        ok = take_digits(reader);
    }
    if (!ok) return fail(reader, reader->at == start ? "expected a value" : "malformed number");
    return (tw_json_value){.kind = TW_JSON_NUMBER, .text = {start, (size_t)(reader->at - start)}};
}

static tw_json_value read_word(tw_json_reader *reader, tw_json_kind kind, tw_str word)
{
    tw_str rest = {reader->at, (size_t)(reader->end - reader->at)};
    if (!tw_str_starts(rest, word)) return fail(reader, "expected a value");
    reader->at += word.len;
    return (tw_json_value){.kind = kind, .text = tw_str_head(rest, word.len)};
}

static tw_json_value open_container(tw_json_reader *reader, tw_json_kind kind)
{
    if (++reader->depth > TW_JSON_MAX_DEPTH) return fail(reader, "nested deeper than 128 levels");
    reader->at_first = true;
    return (tw_json_value){.kind = kind, .text = {reader->at++, 1}};
}

tw_json_reader tw_json_reader_of(tw_str text)
{
    text = text.len ? tw_utf8_skip_bom(text) : TW_STR("");
    return (tw_json_reader){.start = text.ptr, .at = text.ptr, .end = text.ptr + text.len};
}

tw_json_value tw_json_read(tw_json_reader *reader)
{
    switch (peek(reader)) {
    case '"': return read_string(reader);
    case '{': return open_container(reader, TW_JSON_OBJECT);
    case '[': return open_container(reader, TW_JSON_ARRAY);
    case 't': return read_word(reader, TW_JSON_BOOL, TW_STR("true"));
    case 'f': return read_word(reader, TW_JSON_BOOL, TW_STR("false"));
    case 'n': return read_word(reader, TW_JSON_NULL, TW_STR("null"));
    default: return read_number(reader);
    }
}

/* Moves to the next item of the innermost container, or past its end. */
static inline bool advance(tw_json_reader *reader, char closer, const char *problem)
{
    bool first = reader->at_first;
    reader->at_first = false;
    if (take(reader, closer)) {
        reader->depth--;
        return false;
    }
    if (!first && !take(reader, ',')) fail(reader, problem);
    return !reader->problem;
}

bool tw_json_read_member(tw_json_reader *reader, tw_str *key, tw_json_value *value)
{
    if (!advance(reader, '}', "expected ',' or '}'")) return false;
    tw_json_value name = peek(reader) == '"' ? read_string(reader) : fail(reader, "expected a key");
    reader->key_as_written = name;
    *key = name.text;
    if (name.escaped) {
        reader->key.len = 0;
        tw_json_unescape(&reader->key, name);
        *key = tw_buf_str(&reader->key);
    }
    *value = take(reader, ':') ? tw_json_read(reader) : fail(reader, "expected ':'");
    return !reader->problem;
}

bool tw_json_read_next(tw_json_reader *reader)
{
    return advance(reader, ']', "expected ',' or ']'");
}

bool tw_json_read_element(tw_json_reader *reader, tw_json_value *value)
{
    if (!tw_json_read_next(reader)) return false;
    *value = tw_json_read(reader);
    return !reader->problem;
}

tw_str tw_json_skip(tw_json_reader *reader, tw_json_value value)
{
    tw_json_value inner;
    tw_str key;
    if (value.kind == TW_JSON_STRING) return (tw_str){value.text.ptr - 1, value.text.len + 2};
    if (value.kind == TW_JSON_OBJECT) {
        while (tw_json_read_member(reader, &key, &inner)) tw_json_skip(reader, inner);
    } else if (value.kind == TW_JSON_ARRAY) {
        while (tw_json_read_element(reader, &inner)) tw_json_skip(reader, inner);
    } else {
        return value.text;
    }
    return (tw_str){value.text.ptr, (size_t)(reader->at - value.text.ptr)};
}

bool tw_json_read_more(tw_json_reader *reader)
{
    peek(reader);
    return reader->at < reader->end;
}

size_t tw_json_line_of(const tw_json_reader *reader, const char *place)
{
    size_t line = 1;
    for (const char *at = reader->start; at < place; at++) line += *at == '\n';
    return line;
}

bool tw_json_read_close(tw_json_reader *reader, tw_error *err)
{
    tw_buf_fini(&reader->key);
    if (!reader->problem) return true;
    const char *line_start = reader->problem_at;
    while (line_start > reader->start && line_start[-1] != '\n') line_start--;
    size_t line = tw_json_line_of(reader, line_start);
    tw_str all = {reader->start, (size_t)(reader->end - reader->start)};
    if (tw_str_starts(all, TW_STR("\xFF\xFE")) || tw_str_starts(all, TW_STR("\xFE\xFF")))
        return tw_fail(err, TW_INVALID, "invalid JSON: the text is UTF-16; save it as UTF-8");
    return tw_fail(err, TW_INVALID, "invalid JSON at line %zu, column %td: %s", line,
                   reader->problem_at - line_start + 1, reader->problem);
}

bool tw_json_read_end(tw_json_reader *reader, tw_error *err)
{
    if (tw_json_read_more(reader)) fail(reader, "unexpected data after the value");
    return tw_json_read_close(reader, err);
}

/* Writes the character of the \u escape at `*at`, joining a surrogate pair. */
static char *unescape_unicode(char *out, const char **at, const char *end)
{
    ucs4_t character = 0, low;
    read_code_unit(*at, end, &character);
    *at += 6;
    if (character >> 10 == 0xD800 >> 10 && read_code_unit(*at, end, &low)
        && low >> 10 == 0xDC00 >> 10) {
        character = 0x10000 + ((character & 0x3FF) << 10 | (low & 0x3FF));
        *at += 6;
    }
    if (character >> 11 == 0xD800 >> 11) character = 0xFFFD;
    return out + u8_uctomb((uint8_t *)out, character, 4);
}

void tw_json_unescape(tw_buf *out, tw_json_value string)
{
    tw_arena scratch = {0};
    tw_str text = string.non_ascii ? tw_utf8_repair(&scratch, string.text) : string.text;
    const char *at = text.ptr, *end = at + text.len;
    char *to = tw_buf_reserve(out, text.len + sizeof(block));
    while (at < end) {
        /* Escapes come every few bytes in nested JSON: copy a block, keep its plain start. */
        const char *limit = string.escaped ? at + TW_MIN(end - at, (ptrdiff_t)sizeof(block)) : end;
        if (limit - at == sizeof(block))
            memcpy(to, at, sizeof(block));
        else
            memcpy(to, at, (size_t)(limit - at));
        const char *stop = string.escaped ? find_special(at, limit, false) : end;
        to += stop - at;
        at = stop;
        if (at == limit) continue;
        if (at[1] == 'u') {
            to = unescape_unicode(to, &at, end);
        } else {
            *to++ = simple_escapes[(uint8_t)at[1]];
            at += 2;
        }
    }
    out->len = (size_t)(to - out->ptr);
    if (scratch.bytes) tw_arena_fini(&scratch);
}

tw_str tw_json_string(tw_arena *arena, tw_json_value string)
{
    if (string.non_ascii) string.text = tw_utf8_repair(arena, string.text);
    if (!string.escaped) return string.text;
    string.non_ascii = false;
    /* Unescaping never lengthens valid text, so this buffer never grows. */
    size_t room = string.text.len + sizeof(block);
    tw_buf content = {.ptr = tw_arena_bytes(arena, room), .capacity = room};
    tw_json_unescape(&content, string);
    return tw_buf_str(&content);
}

bool tw_json_valid(tw_str text)
{
    tw_json_reader reader = tw_json_reader_of(text);
    tw_json_skip(&reader, tw_json_read(&reader));
    tw_buf_fini(&reader.key);
    return !reader.problem && !tw_json_read_more(&reader);
}

tw_str tw_json_compact(tw_arena *arena, tw_str json)
{
    tw_json_reader reader = tw_json_reader_of(json);
    char *compact = tw_arena_bytes(arena, json.len);
    size_t len = 0;
    while (tw_json_read_more(&reader)) {
        const char *from = reader.at;
        if (*from == '"')
            read_string(&reader);
        else
            reader.at++;
        memcpy(compact + len, from, (size_t)(reader.at - from));
        len += (size_t)(reader.at - from);
    }
    return tw_utf8_repair(arena, (tw_str){compact, len});
}
