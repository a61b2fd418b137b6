#include "score/judge/grounding.h"

#include <ctype.h>

#include "core/base/json_reader.h"
#include "core/base/utf8.h"

#define TRIMMED " [trimmed]"

enum { LONGEST_VALUE = 200, PLAINLY_DISTINCTIVE = 8, DISTINCTIVE_WITH_DIGIT = 4 };

static bool has_digit(tw_str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (isdigit((uint8_t)text.ptr[i])) return true;
    return false;
}

static void add_if_distinctive(tw_needles *values, tw_arena *arena, tw_str value, uint32_t rank)
{
    if (value.len > LONGEST_VALUE || value.len < DISTINCTIVE_WITH_DIGIT) return;
    if (value.len >= PLAINLY_DISTINCTIVE || has_digit(value))
        tw_needles_add(values, arena, value, rank);
}

/* A string trimmed, or a number without the zeros that end its fraction. Empty for the rest. */
static tw_str scalar_value(tw_arena *arena, tw_json_value value)
{
    if (value.kind == TW_JSON_STRING) return tw_str_trim(tw_json_string(arena, value));
    if (value.kind != TW_JSON_NUMBER) return (tw_str){0};
    tw_str number = value.text;
    if (!tw_str_find(number, TW_STR(".")) || tw_str_find(number, TW_STR("e"))
        || tw_str_find(number, TW_STR("E")))
        return number;
    while (tw_str_ends(number, TW_STR("0"))) number.len--;
    number.len -= tw_str_ends(number, TW_STR("."));
    return number;
}

static bool is_container(tw_json_value value)
{
    return value.kind == TW_JSON_OBJECT || value.kind == TW_JSON_ARRAY;
}

static bool read_child(tw_json_reader *reader, tw_json_value container, tw_json_value *child)
{
    tw_str key;
    if (container.kind == TW_JSON_OBJECT) return tw_json_read_member(reader, &key, child);
    return container.kind == TW_JSON_ARRAY && tw_json_read_element(reader, child);
}

static void add_tree(tw_needles *values, tw_arena *arena, tw_json_reader *reader,
                     tw_json_value value, uint32_t rank)
{
    add_if_distinctive(values, arena, scalar_value(arena, value), rank);
    for (tw_json_value child; read_child(reader, value, &child);)
        add_tree(values, arena, reader, child, rank);
}

void tw_values_add_args(tw_needles *values, tw_arena *arena, tw_str args, uint32_t rank)
{
    if (!args.len) return;
    tw_error unread;
    tw_json_reader reader = tw_json_reader_of(args);
    add_tree(values, arena, &reader, tw_json_read(&reader), rank);
    tw_json_read_close(&reader, &unread);
}

void tw_values_add_ids(tw_needles *values, tw_arena *arena, tw_str text, uint32_t rank)
{
    for (size_t start = 0; start < text.len;) {
        size_t end = start + (text.ptr[start] == '#');
        while (end < text.len && (isalnum((uint8_t)text.ptr[end]) || text.ptr[end] == '-')) end++;
        tw_str id = {text.ptr + start, end - start};
        if (has_digit(id)) add_if_distinctive(values, arena, id, rank);
        start = TW_MAX(end, start + 1);
    }
}

bool tw_used_in(tw_used used, tw_str text)
{
    return tw_needles_find(used.values, text, used.above).len > 0;
}

typedef struct {
    tw_arena *arena;
    tw_json_reader reader;
    tw_used used;
    size_t limit;
    tw_buf out;
} reducer;

/* Appends what is kept of `container`, and returns whether any of it is used. The text stays as it
 * was written, so no digit of a long id is lost. */
static bool reduce_container(reducer *self, tw_json_value container, bool is_root)
{
    tw_buf *out = &self->out;
    bool is_object = container.kind == TW_JSON_OBJECT, stays_whole = false, any_used = false;
    size_t start = out->len;
    tw_buf_byte(out, is_object ? '{' : '[');
    for (tw_json_value child; read_child(&self->reader, container, &child);) {
        size_t child_start = out->len;
        if (child_start > start + 1) tw_buf_byte(out, ',');
        if (is_object) tw_buf_format(out, "\"%.*s\":", TW_FMT(self->reader.key_as_written.text));
        bool used, kept;
        if (is_container(child)) {
            kept = used = reduce_container(self, child, false);
        } else {
            used = tw_needles_rank(self->used.values, scalar_value(self->arena, child))
                   > self->used.above;
            kept = used || (is_root && is_object);
            stays_whole |= used && is_object;
            if (kept) tw_buf_add(out, tw_json_skip(&self->reader, child));
        }
        any_used |= used;
        if (!kept) out->len = child_start;
    }
    tw_buf_byte(out, is_object ? '}' : ']');

    /* An object too large to show whole is better shown in part than not at all. */
    tw_str whole = {container.text.ptr, (size_t)(self->reader.at - container.text.ptr)};
    if (!stays_whole || self->reader.problem || whole.len / 8 > self->limit) return any_used;
    whole = tw_json_compact(self->arena, whole);
    if (whole.len <= self->limit) {
        out->len = start;
        tw_buf_add(out, whole);
    }
    return true;
}

static void reduce_lines(reducer *self, tw_str text)
{
    while (text.len && self->out.len <= self->limit) {
        tw_str line = tw_str_split(&text, TW_STR("\n"));
        if (!tw_used_in(self->used, line)) continue;
        if (self->out.len) tw_buf_byte(&self->out, '\n');
        tw_buf_add(&self->out, line);
    }
}

static void reduce(reducer *self, tw_str text)
{
    tw_error not_json;
    self->reader = tw_json_reader_of(text);
    tw_json_value root = tw_json_read(&self->reader);
    bool any_used = is_container(root) && reduce_container(self, root, true);
    bool is_json = tw_json_read_end(&self->reader, &not_json) && is_container(root);
    if (is_json && any_used) return;
    self->out.len = 0;
    if (!is_json) reduce_lines(self, text);
}

tw_str tw_shrink(tw_arena *arena, tw_str text, tw_used used, size_t limit)
{
    if (text.len <= limit) return text;
    reducer self = {.arena = arena, .used = used, .limit = limit - TW_MIN(limit, strlen(TRIMMED))};
    reduce(&self, text);
    if (self.out.len == 0 || self.out.len > self.limit) {
        self.out.len = 0;
        tw_buf_add(&self.out, tw_utf8_clip(text, self.limit));
    }
    tw_buf_add(&self.out, TW_STR(TRIMMED));
    return tw_buf_finish(&self.out, arena);
}
