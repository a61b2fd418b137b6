#include "core/trace/redact/hits.h"

#include <stdlib.h>
#include <unistr.h>

static int compare_hits(const void *left, const void *right)
{
    const tw_hit *a = left, *b = right;
    if (a->start != b->start) return a->start < b->start ? -1 : 1;
    if (a->end != b->end) return a->end > b->end ? -1 : 1;
    /* The shorter value has had more of its escapes decoded. */
    if (a->value.len != b->value.len) return a->value.len < b->value.len ? -1 : 1;
    return (int)b->rule->builtin - (int)a->rule->builtin;
}

void tw_hits_merge(tw_hits *hits)
{
    if (hits->count < 2) return;
    qsort(hits->items, hits->count, sizeof *hits->items, compare_hits);
    tw_hit *last = hits->items;
    size_t longest = last->end - last->start;
    for (size_t i = 1; i < hits->count; i++) {
        tw_hit hit = hits->items[i];
        size_t length = hit.end - hit.start;
        if (hit.start >= last->end) {
            *++last = hit;
            longest = length;
            continue;
        }
        last->end = TW_MAX(last->end, hit.end);
        if (length <= longest) continue;
        longest = length;
        last->rule = hit.rule;
        last->value = hit.value;
    }
    hits->count = (size_t)(last - hits->items) + 1;
}

/* One escape, or one byte. */
typedef struct {
    size_t written, decoded;
    uint8_t bytes[4];
} unit;

static bool read_code_unit(tw_str text, ucs4_t *code)
{
    uint8_t bytes[2];
    if (text.len < 6 || !tw_str_starts(text, TW_STR("\\u"))
        || !tw_str_unhex((tw_str){text.ptr + 2, 4}, bytes, 2))
        return false;
    *code = (ucs4_t)bytes[0] << 8 | bytes[1];
    return true;
}

static unit unit_of(tw_str text)
{
    static const char names[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    unit result = {1, 1, {(uint8_t)text.ptr[0]}};
    if (text.ptr[0] != '\\' || text.len < 2) return result;
    const char *name = memchr(names, text.ptr[1], sizeof names - 1);
    if (name) return (unit){2, 1, {(uint8_t)meanings[name - names]}};
    ucs4_t code, low;
    if (!read_code_unit(text, &code)) return result;
    result.written = 6;
    if (code >> 10 == 0x36 && read_code_unit(tw_str_skip(text, 6), &low) && low >> 10 == 0x37) {
        code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
        result.written = 12;
    }
    result.decoded = (size_t)u8_uctomb(result.bytes, code >> 11 == 0x1B ? 0xFFFD : code, 4);
    return result;
}

tw_str tw_hits_decode(tw_arena *arena, tw_str text)
{
    char *start = tw_arena_bytes(arena, text.len), *to = start;
    while (text.len) {
        const char *escape = memchr(text.ptr, '\\', text.len);
        size_t plain = escape ? (size_t)(escape - text.ptr) : text.len;
        to = mempcpy(to, text.ptr, plain);
        if (!escape) break;
        unit next = unit_of(tw_str_skip(text, plain));
        to = mempcpy(to, next.bytes, next.decoded);
        text = tw_str_skip(text, plain + next.written);
    }
    return (tw_str){start, (size_t)(to - start)};
}

enum { WRITTEN, DECODED };

/* One place in a text and in its decoded form. It only moves forward. */
typedef struct {
    tw_str text;
    size_t at[2];
} cursor;

/* Gives a place on one side as a place on the other. One inside a unit goes to either end of it. */
static size_t translate(cursor *self, int side, size_t place, bool to_end)
{
    while (self->at[side] < place) {
        unit next = unit_of(tw_str_skip(self->text, self->at[WRITTEN]));
        if (!to_end && self->at[side] + (side == WRITTEN ? next.written : next.decoded) > place)
            break;
        self->at[WRITTEN] += next.written;
        self->at[DECODED] += next.decoded;
    }
    return self->at[!side];
}

static void translate_hits(tw_hits hits, tw_str text, int side)
{
    cursor place = {.text = text};
    for (size_t i = 0; i < hits.count; i++) {
        hits.items[i].start = translate(&place, side, hits.items[i].start, false);
        hits.items[i].end = translate(&place, side, hits.items[i].end, true);
    }
}

void tw_hits_encode(tw_hits hits, tw_str text)
{
    translate_hits(hits, text, DECODED);
}

typedef struct {
    tw_arena *arena;
    tw_str text;
    unsigned level;
    tw_hits given, fitted;
    size_t next; /* the first of `given` that may reach the coming tokens */
} fitting;

static tw_hits fit(tw_arena *arena, tw_hits hits, tw_str text, unsigned level);

/* The hits on a token, counted from its start. A match's stand-in goes where it is first seen. */
static tw_hits take_hits(fitting *self, size_t start, size_t end)
{
    tw_hits taken = {0};
    for (; self->next < self->given.count; self->next++) {
        tw_hit *hit = &self->given.items[self->next];
        if (hit->start >= end) break;
        if (hit->end <= start) continue;
        tw_hit *part = TW_PUSH(self->arena, taken.items, taken.count);
        *part = *hit;
        part->start = TW_MAX(hit->start, start) - start;
        part->end = TW_MIN(hit->end, end) - start;
        hit->rule = NULL;
        if (hit->end > end) break;
    }
    return taken;
}

static void fit_token(fitting *self, tw_json_value token)
{
    if (!token.text.len) return;
    size_t start = (size_t)(token.text.ptr - self->text.ptr);
    tw_hits hits = take_hits(self, start, start + token.text.len);
    if (!hits.count) return;
    if (token.kind != TW_JSON_STRING) {
        hits.count = 1;
        hits.items->start = 0;
        hits.items->end = token.text.len;
        hits.items->quote_level = self->level + 1;
    } else if (token.escaped) {
        translate_hits(hits, token.text, WRITTEN);
        hits = fit(self->arena, hits, tw_hits_decode(self->arena, token.text), self->level + 1);
        tw_hits_encode(hits, token.text);
    } else {
        hits = fit(self->arena, hits, token.text, self->level + 1);
    }
    for (size_t i = 0; i < hits.count; i++) {
        hits.items[i].start += start;
        hits.items[i].end += start;
        *TW_PUSH(self->arena, self->fitted.items, self->fitted.count) = hits.items[i];
    }
}

static void fit_value(fitting *self, tw_json_reader *reader, tw_json_value value)
{
    if (value.kind == TW_JSON_ARRAY) {
        while (tw_json_read_element(reader, &value)) fit_value(self, reader, value);
    } else if (value.kind == TW_JSON_OBJECT) {
        for (tw_str key; tw_json_read_member(reader, &key, &value);) {
            fit_token(self, reader->key_as_written);
            fit_value(self, reader, value);
        }
    } else if (value.kind != TW_JSON_INVALID) {
        fit_token(self, value);
    }
}

static tw_hits fit(tw_arena *arena, tw_hits hits, tw_str text, unsigned level)
{
    tw_str start = tw_str_trim(text);
    if (level == TW_HITS_MAX_LEVELS || !start.len || !strchr("{[\"", start.ptr[0])
        || !tw_json_valid(text))
        return hits;
    fitting self = {arena, text, level, .given = hits};
    tw_json_reader reader = tw_json_reader_of(text);
    fit_value(&self, &reader, tw_json_read(&reader));
    tw_json_read_close(&reader, &(tw_error){0});
    return self.fitted;
}

tw_hits tw_hits_fit_json(tw_arena *arena, tw_hits hits, tw_str text)
{
    return fit(arena, hits, text, 0);
}
