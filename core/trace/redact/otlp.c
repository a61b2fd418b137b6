/* One walk over a request notes what changes; only then, and only if anything does, is it copied.
 */
#include <inttypes.h>
#include <math.h>
#include <otlp.pb-c.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/utf8.h"
#include "core/trace/otlp_schema.h"
#include "core/trace/redact/rules.h"

enum {
    FIELD_KEY = 1,
    FIELD_VALUE = 2,
    MAX_PATH_BYTES = 256,
    MAX_NUMBER_BYTES = 24,
    KEY_SLOT_BITS = 10,
    KEY_WORDS = 5,
    PREFETCH_BYTES = 512
};
/* Longer cards are rare, and one random 64-bit id in a hundred would pass for one. */
#define MIN_CARD_NUMBER 1e13
#define MAX_CARD_NUMBER 1e16
#define MIXER UINT64_C(0x9E3779B97F4A7C15)

/* `old` gives way to the header of a field, unless `number` is 0, and then `bytes`. */
typedef struct {
    tw_str old;
    uint32_t number;
    size_t field_len;
    tw_str bytes;
} edit;

typedef struct {
    tw_redaction redaction;
    /* Keys that no rule touches. A request repeats a few of them thousands of times. */
    tw_str plain_keys[1 << KEY_SLOT_BITS];
    edit *edits; /* in the request's order */
    size_t edit_count, capacity;
    size_t growth; /* of the request so far; it wraps when that shrinks */
    char path[MAX_PATH_BYTES];
} walk;

/* Where a message is. */
typedef struct {
    unsigned depth;
    size_t path_len; /* of the keys above it, each followed by a dot */
    tw_str secret_name;
} place;

static size_t add_edit(walk *self)
{
    if (self->edit_count == self->capacity) {
        self->capacity = 2 * self->capacity + 64;
        self->edits = tw_realloc(self->edits, self->capacity, sizeof *self->edits);
    }
    return self->edit_count++;
}

static void set_edit(walk *self, size_t index, edit change)
{
    self->edits[index] = change;
    self->growth += change.bytes.len - change.old.len;
    /* Every field of OTLP that holds bytes has a tag of one byte. */
    if (change.number) self->growth += tw_wire_field_size(change.field_len) - change.field_len;
}

static void replace_field(walk *self, const tw_field *field, uint32_t number, tw_str bytes)
{
    set_edit(self, add_edit(self), (edit){field->whole, number, bytes.len, bytes});
}

static void remove_field(walk *self, const tw_field *field)
{
    replace_field(self, field, 0, (tw_str){0});
}

static tw_str text_of(tw_value value, char digits[MAX_NUMBER_BYTES + 1])
{
    if (value.kind == TW_VALUE_BOOL) return value.integer ? TW_STR("true") : TW_STR("false");
    if (value.kind == TW_VALUE_INT)
        snprintf(digits, MAX_NUMBER_BYTES + 1, "%" PRId64, value.integer);
    else if (value.kind == TW_VALUE_DOUBLE)
        snprintf(digits, MAX_NUMBER_BYTES + 1, "%.17g", value.real);
    else
        return value.text;
    return tw_str_of(digits);
}

static bool is_whole(tw_value value)
{
    return value.kind == TW_VALUE_INT
           || (value.kind == TW_VALUE_DOUBLE && value.real == trunc(value.real));
}

static bool could_match(const walk *self, tw_value number)
{
    double size = number.kind == TW_VALUE_INT ? (double)number.integer : number.real;
    return (self->redaction.redactor->patterns.count
            || (size >= MIN_CARD_NUMBER && size < MAX_CARD_NUMBER))
           && is_whole(number);
}

/* A number that matches becomes a string. */
static void redact_number(walk *self, const tw_field *field, place at)
{
    tw_value value = tw_value_read(field->whole);
    if (at.secret_name.len ? !is_whole(value) : !could_match(self, value)) return;
    char digits[MAX_NUMBER_BYTES + 1];
    tw_str text = text_of(value, digits);
    if (tw_redact_text(&self->redaction, at.secret_name, &text))
        replace_field(self, field, TW_VALUE_STRING, text);
}

static size_t length_of(tw_value value, tw_str text)
{
    if (value.kind == TW_VALUE_BYTES) return text.len;
    if (value.kind != TW_VALUE_ARRAY && value.kind != TW_VALUE_KVLIST) return tw_utf8_length(text);
    size_t count = 0;
    for (tw_field item; tw_wire_next(&text, &item);) count++;
    return count;
}

/* `field` holds an AnyValue. */
static void replace_value(walk *self, const tw_field *field, const tw_redact_rule *rule)
{
    char digits[MAX_NUMBER_BYTES + 1];
    tw_value value = tw_value_read(field->bytes);
    tw_str text = text_of(value, digits);
    tw_str stand_in = tw_redact_stand_in(&self->redaction, rule, text);
    tw_buf any = {0};
    if (rule->action == TW_REDACT_LENGTH)
        tw_wire_put_number(&any, TW_VALUE_INT, TW_WIRE_VARINT, length_of(value, text));
    else if (stand_in.len)
        tw_wire_put_bytes(&any, TW_VALUE_STRING, stand_in);
    replace_field(self, field, field->number, tw_buf_finish(&any, self->redaction.arena));
}

/* Moves `at` under `key`, and gives the rule that names the key or the whole path to it. */
static const tw_redact_rule *enter_key(walk *self, place *at, tw_str key)
{
    const tw_redactor *redactor = self->redaction.redactor;
    if (redactor->kinds & TW_SECRET_CREDENTIAL)
        at->secret_name = tw_secret_is_named(key) ? key : (tw_str){0};
    if (!redactor->attributes.count) return NULL;
    const tw_redact_rule *rule = tw_redactor_rule_for(redactor, key);
    size_t len = at->path_len + key.len;
    if (!key.len || len >= MAX_PATH_BYTES) {
        at->path_len = MAX_PATH_BYTES;
        return rule;
    }
    memcpy(self->path + at->path_len, key.ptr, key.len);
    if (!rule && at->path_len) rule = tw_redactor_rule_for(redactor, (tw_str){self->path, len});
    self->path[len] = '.';
    at->path_len = len + 1;
    return rule;
}

static bool learn_plain(walk *self, tw_str text, tw_str *slot)
{
    place at = {0};
    tw_redaction trial = {self->redaction.redactor, .arena = self->redaction.arena};
    if (enter_key(self, &at, text) || at.secret_name.len
        || tw_redact_text(&trial, (tw_str){0}, &text))
        return false;
    *slot = text;
    return true;
}

static inline uint64_t word_at(tw_str text, size_t at)
{
    uint64_t word;
    memcpy(&word, text.ptr + TW_MIN(at, text.len - sizeof word), sizeof word);
    return word;
}

/* Whether no rule touches the key. Most are compared without a call or a loop. */
static inline bool is_plain_key(walk *self, tw_str key)
{
    uint64_t words[KEY_WORDS] = {0}, hash = key.len, difference = 0;
    bool has_words = key.len >= sizeof hash && key.len <= sizeof words;
    if (!has_words) hash = tw_str_hash(key, 0);
#pragma GCC unroll 5
    for (size_t i = 0; has_words && i < KEY_WORDS; i++)
        hash += (words[i] = word_at(key, 8 * i)) * (2 * i + 1);
    tw_str *slot = &self->plain_keys[(hash ^ hash >> 29) * MIXER >> (64 - KEY_SLOT_BITS)];
    if (!slot->ptr || slot->len != key.len) return learn_plain(self, key, slot);
    if (!has_words) difference = !tw_str_eq(*slot, key);
#pragma GCC unroll 5
    for (size_t i = 0; has_words && i < KEY_WORDS; i++)
        difference |= words[i] ^ word_at(*slot, 8 * i);
    return !difference || learn_plain(self, key, slot);
}

/* Replaces the header of `field`, for contents that have grown. */
static void resize(walk *self, size_t index, const tw_field *field, size_t growth)
{
    set_edit(self, index,
             (edit){tw_str_head(field->whole, field->whole.len - field->bytes.len), field->number,
                    .field_len = field->bytes.len + growth});
}

static void replace_string(walk *self, tw_str whole_attribute, tw_str text)
{
    tw_field attribute = {0};
    tw_wire_next(&whole_attribute, &attribute);
    tw_field value = tw_wire_find(attribute.bytes, FIELD_VALUE);
    tw_field content = tw_wire_find(value.bytes, TW_VALUE_STRING);
    size_t outer = add_edit(self), inner = add_edit(self), before = self->growth;
    replace_field(self, &content, content.number, text);
    resize(self, inner, &value, self->growth - before);
    resize(self, outer, &attribute, self->growth - before);
}

/* Most of any request is attributes with a short, plain key and then a string or a small number.
 * Takes those that `rest` starts with, as fields with this `tag`. */
static tw_str walk_plain_attributes(walk *self, tw_str rest, char tag)
{
    const char *start = rest.ptr, *limit = start + rest.len;
    for (const char *at, *end; start < limit && *start == tag; start = end) {
        uint64_t size;
        /* This walk is the first to read the request. */
        __builtin_prefetch(start + TW_MIN(PREFETCH_BYTES, limit - start));
        if (!(at = tw_wire_varint(start + 1, limit, &size)) || size > (size_t)(limit - at)) break;
        end = at + size;
        if (size < 6 || at[0] != 0x0A || (at[1] & 0x80) || (size_t)at[1] + 6 > size) break;
        tw_str key = {at + 2, (size_t)at[1]};
        at = key.ptr + key.len;
        if (*at != 0x12 || !(at = tw_wire_varint(at + 1, end, &size)) || size != (size_t)(end - at)
            || size < 2)
            break;
        char kind = *at;
        if (!is_plain_key(self, key)) break;
        if (kind == 0x21 && size == 9 && !could_match(self, tw_value_read((tw_str){at, size})))
            continue;
        if (!(at = tw_wire_varint(at + 1, end, &size))) break;
        if ((kind == 0x10 || kind == 0x18) && at == end && size < (uint64_t)MIN_CARD_NUMBER
            && !self->redaction.redactor->patterns.count)
            continue;
        if (kind != 0x0A || size != (size_t)(end - at)) break;
        tw_str text = {at, size};
        if (tw_redact_text(&self->redaction, (tw_str){0}, &text))
            replace_string(self, (tw_str){start, (size_t)(end - start)}, text);
    }
    return (tw_str){start, (size_t)(limit - start)};
}

static void walk_message(walk *self, const tw_schema *schema, tw_str rest, const place *at,
                         const tw_redact_rule *rule);

static void walk_child(walk *self, const tw_schema *schema, const tw_field *field, place at)
{
    const tw_redact_rule *rule = NULL;
    if (schema->descriptor == &otlp__key_value__descriptor) {
        tw_str key = {0}, rest = field->bytes;
        for (tw_field part; tw_wire_next(&rest, &part);)
            if (part.number == FIELD_KEY) key = part.bytes;
        rule = enter_key(self, &at, key);
    }
    if (rule && rule->action == TW_REDACT_DELETE) {
        self->redaction.hidden++;
        remove_field(self, field);
        return;
    }
    size_t header = add_edit(self), growth = self->growth;
    at.depth++;
    walk_message(self, schema, field->bytes, &at, rule);
    if (self->edit_count == header + 1)
        self->edit_count = header;
    else
        resize(self, header, field, self->growth - growth);
}

static void walk_body(walk *self, const tw_schema *any_value, const tw_field *field, place at)
{
    const tw_redact_rule *rule = enter_key(self, &at, TW_STR("body"));
    if (rule)
        replace_value(self, field, rule);
    else
        walk_child(self, any_value, field, at);
}

static void walk_field(walk *self, const tw_schema *schema, const tw_schema_field *known,
                       tw_str whole, const place *at, const tw_redact_rule *rule)
{
    bool is_value = schema->descriptor == &otlp__any_value__descriptor;
    tw_field field = {0};
    tw_wire_next(&whole, &field);
    tw_str text = field.bytes;
    switch (known->kind) {
    case TW_SCHEMA_MESSAGE:
        if (rule)
            replace_value(self, &field, rule);
        else if (schema->descriptor == &otlp__log_record__descriptor
                 && field.number != TW_FIELD_LOG_ATTRIBUTES)
            walk_body(self, known->message, &field, *at);
        else
            walk_child(self, known->message, &field, *at);
        break;
    case TW_SCHEMA_TEXT:
    case TW_SCHEMA_BINARY:
        if (tw_redact_text(&self->redaction, is_value ? at->secret_name : (tw_str){0}, &text))
            replace_field(self, &field, field.number, text);
        break;
    case TW_SCHEMA_NUMBER: redact_number(self, &field, *at); break;
    case TW_SCHEMA_ID:
    case TW_SCHEMA_UNKNOWN:
        /* Its form is not known, so a part of it cannot be replaced. */
        if (tw_redact_text(&self->redaction, (tw_str){0}, &text)) remove_field(self, &field);
        break;
    }
}

/* `rule` is that of the attribute, when the message is one. */
static void walk_message(walk *self, const tw_schema *schema, tw_str rest, const place *at,
                         const tw_redact_rule *rule)
{
    if (at->depth > TW_OTLP_MAX_DEPTH) return;
    bool is_value = schema->descriptor == &otlp__any_value__descriptor;
    for (tw_field field; tw_wire_next(&rest, &field);) {
        const tw_schema_field *known =
            &schema->fields[field.number < TW_SCHEMA_FIELDS ? field.number : 0];
        if ((known->kind == TW_SCHEMA_NUMBER && !is_value)
            || (known->kind == TW_SCHEMA_ID && (field.bytes.len == 8 || field.bytes.len == 16))
            || (known->kind != TW_SCHEMA_UNKNOWN && field.type != known->wire_type))
            continue;
        if (known->kind == TW_SCHEMA_MESSAGE
            && known->message->descriptor == &otlp__key_value__descriptor && !at->path_len) {
            tw_str after =
                walk_plain_attributes(self, (tw_str){field.whole.ptr, field.whole.len + rest.len},
                                      (char)(field.number << 3 | TW_WIRE_BYTES));
            if (after.ptr != field.whole.ptr) {
                rest = after;
                continue;
            }
        }
        walk_field(self, schema, known, field.whole, at, rule);
    }
}

static tw_str apply_edits(const walk *self, tw_str protobuf)
{
    tw_buf out = {0};
    tw_buf_reserve(&out, protobuf.len + self->growth + MAX_NUMBER_BYTES);
    for (const edit *change = self->edits; change < self->edits + self->edit_count; change++) {
        size_t unchanged = (size_t)(change->old.ptr - protobuf.ptr);
        tw_buf_add(&out, tw_str_head(protobuf, unchanged));
        if (change->number) tw_wire_put_header(&out, change->number, change->field_len);
        tw_buf_add(&out, change->bytes);
        protobuf = tw_str_skip(protobuf, unchanged + change->old.len);
    }
    tw_buf_add(&out, protobuf);
    tw_arena_own(self->redaction.arena, out.ptr, free);
    return tw_buf_str(&out);
}

tw_str tw_redact_otlp(const tw_redactor *redactor, tw_arena *arena, tw_signal signal,
                      tw_str protobuf)
{
    if (!redactor) return protobuf;
    tw_arena scratch = {0};
    walk self = {.redaction = {redactor, .arena = &scratch}};
    walk_message(&self, tw_schema_of(signal), protobuf, &(place){0}, NULL);
    self.redaction.arena = arena;
    if (self.edit_count) protobuf = apply_edits(&self, protobuf);
    tw_redaction_end(&self.redaction);
    tw_arena_fini(&scratch);
    free(self.edits);
    return protobuf;
}

bool tw_redact_body(const tw_redactor *redactor, tw_arena *arena, tw_otlp_body *body, tw_error *err)
{
    tw_str protobuf;
    if (!tw_otlp_decode(arena, body, &protobuf, err)) return false;
    *body = (tw_otlp_body){body->signal,
                           .bytes = tw_redact_otlp(redactor, arena, body->signal, protobuf)};
    return true;
}
