#include "core/trace/read/node.h"

#include <stdlib.h>

#include "core/base/json.h"
#include "core/base/utf8.h"

enum {
    MAX_IDLE_SCRATCH_BYTES = 64 << 10,
    MAX_INDEXED_MEMBERS = 16,
    MAX_INDEXED_DEPTH = 8,
    MAX_INDEXED_ATTRIBUTES = 250000,
};

void tw_memory_trim(tw_memory *memory)
{
    if (memory->scratch.bytes > MAX_IDLE_SCRATCH_BYTES) tw_arena_fini(&memory->scratch);
}

static tw_node *new_node(tw_memory *memory, tw_str key, tw_json_value value)
{
    tw_node *node = tw_arena_bytes(&memory->scratch, sizeof *node);
    *node = (tw_node){.value = value, .key = key};
    return node;
}

static tw_json_value plain_string(tw_str text)
{
    return (tw_json_value){.kind = TW_JSON_STRING, .non_ascii = true, .text = text};
}

typedef struct {
    tw_memory *memory;
    tw_json_reader reader;
    size_t values;
} parser;

static tw_node *parse(parser *self, tw_str key, tw_json_value value)
{
    tw_node *node = new_node(self->memory, key, value), **link = &node->first;
    if (value.kind != TW_JSON_OBJECT && value.kind != TW_JSON_ARRAY) return node;
    bool is_object = value.kind == TW_JSON_OBJECT;
    while (++self->values <= TW_JSON_MAX_VALUES
           && (is_object ? tw_json_read_member(&self->reader, &key, &value)
                         : tw_json_read_element(&self->reader, &value))) {
        *link = parse(self, is_object ? self->reader.key_as_written.text : (tw_str){0}, value);
        link = &(*link)->next;
    }
    node->value.text.len = (size_t)(self->reader.at - node->value.text.ptr);
    return node;
}

const tw_node *tw_node_of_text(tw_memory *memory, tw_str text)
{
    tw_str json = tw_str_trim(text);
    if (json.len && (json.ptr[0] == '{' || json.ptr[0] == '[' || json.ptr[0] == '"')) {
        parser self = {.memory = memory, .reader = tw_json_reader_of(json)};
        const tw_node *node = parse(&self, (tw_str){0}, tw_json_read(&self.reader));
        tw_buf_fini(&self.reader.key);
        if (!self.reader.problem && !self.reader.depth && !tw_json_read_more(&self.reader))
            return node;
    }
    return new_node(memory, (tw_str){0}, plain_string(text));
}

/* The scan has bounded the depth; `room` bounds the number of values. */
static cJSON *add_value(tw_arena *arena, cJSON *parent, const char *key, tw_value value,
                        size_t *room)
{
    cJSON *json = NULL;
    if (!*room) return NULL;
    --*room;
    switch (value.kind) {
    case TW_VALUE_NONE: return tw_json_add_null(arena, parent, key);
    case TW_VALUE_STRING: return tw_json_add_text(arena, parent, key, value.text);
    case TW_VALUE_BOOL: return tw_json_add_bool(arena, parent, key, value.integer);
    case TW_VALUE_INT: return tw_json_add_int(arena, parent, key, value.integer);
    case TW_VALUE_DOUBLE: return tw_json_add_real(arena, parent, key, value.real);
    case TW_VALUE_BYTES:
        return tw_json_add_text(arena, parent, key, tw_str_base64(arena, value.text));
    case TW_VALUE_ARRAY:
        json = tw_json_add_array(arena, parent, key);
        for (tw_field item; *room && tw_wire_next(&value.text, &item);)
            if (item.number == 1) add_value(arena, json, NULL, tw_value_read(item.bytes), room);
        break;
    case TW_VALUE_KVLIST:
        json = tw_json_add_object(arena, parent, key);
        tw_attributes members = {value.text, 1};
        for (tw_str name, any_value; *room && tw_attributes_next(&members, &name, &any_value);)
            add_value(arena, json, tw_str_copy(arena, tw_utf8_repair(arena, name)).ptr,
                      tw_value_read(any_value), room);
        break;
    }
    return json;
}

static tw_str print(tw_memory *memory, tw_value value)
{
    size_t room = TW_JSON_MAX_VALUES;
    return tw_json_print(memory->kept, add_value(&memory->scratch, NULL, NULL, value, &room));
}

tw_str tw_json_quote(tw_memory *memory, tw_str text)
{
    return print(memory, TW_STRING_VALUE(text));
}

static tw_str unchecked_text(tw_memory *memory, tw_value value)
{
    return value.kind <= TW_VALUE_STRING ? value.text : print(memory, value);
}

tw_str tw_value_text(tw_memory *memory, tw_value value)
{
    return tw_utf8_repair(memory->kept, unchecked_text(memory, value));
}

const tw_node *tw_node_of_value(tw_memory *memory, tw_value value)
{
    return value.kind ? tw_node_of_text(memory, unchecked_text(memory, value)) : NULL;
}

tw_str tw_node_text(tw_memory *memory, const tw_node *node)
{
    if (!node || node->value.kind == TW_JSON_NULL) return (tw_str){0};
    if (node->value.kind == TW_JSON_STRING) return tw_json_string(memory->kept, node->value);
    return tw_utf8_repair(memory->kept, node->value.text);
}

typedef struct {
    uint64_t index, inner_index; /* the first two numbers of the path */
    tw_str path, any_value;
} indexed;

static tw_str next_segment(tw_str *path)
{
    size_t len = 0;
    while (len < path->len && path->ptr[len] != '.') len++;
    tw_str segment = tw_str_head(*path, len);
    *path = tw_str_skip(*path, len + 1);
    return segment;
}

static bool is_index(tw_str segment)
{
    return segment.len && segment.ptr[0] >= '0' && segment.ptr[0] <= '9';
}

static bool read_indices(indexed *entry)
{
    tw_str path = entry->path;
    if (!is_index(path) || !tw_str_to_u64(next_segment(&path), &entry->index)) return false;
    while (path.len) {
        tw_str segment = next_segment(&path);
        if (is_index(segment) && tw_str_to_u64(segment, &entry->inner_index)) break;
    }
    return true;
}

static int by_index(const void *left, const void *right)
{
    const indexed *a = left, *b = right;
    if (a->index != b->index) return a->index < b->index ? -1 : 1;
    if (a->inner_index != b->inner_index) return a->inner_index < b->inner_index ? -1 : 1;
    return a->path.ptr < b->path.ptr ? -1 : 1;
}

/* Children are added at the front, last index first, so an array only ever looks at its head. */
static tw_node *child_for(tw_memory *memory, tw_node *parent, tw_str segment)
{
    bool in_array = is_index(segment);
    size_t members = 0;
    for (tw_node *child = parent->first; child; child = in_array ? NULL : child->next) {
        if (tw_str_eq(child->key, segment)) return child;
        if (++members == MAX_INDEXED_MEMBERS) return NULL;
    }
    tw_node *child = new_node(memory, segment, (tw_json_value){.kind = TW_JSON_NULL});
    parent->value = (tw_json_value){.kind = in_array ? TW_JSON_ARRAY : TW_JSON_OBJECT};
    child->next = parent->first;
    return parent->first = child;
}

static void add_indexed(tw_memory *memory, tw_node *node, indexed entry)
{
    for (size_t depth = 0; node && entry.path.len; depth++)
        node =
            depth < MAX_INDEXED_DEPTH ? child_for(memory, node, next_segment(&entry.path)) : NULL;
    if (node && !node->first)
        node->value = plain_string(unchecked_text(memory, tw_value_read(entry.any_value)));
}

const tw_node *tw_node_of_indexed(tw_memory *memory, const tw_span *span, const tw_str *prefixes)
{
    indexed *entries = NULL;
    size_t count = 0;
    bool sorted = true;
    tw_attributes attributes = tw_span_attributes(span);
    for (tw_str key, any_value;
         count < MAX_INDEXED_ATTRIBUTES && tw_attributes_next(&attributes, &key, &any_value);) {
        const tw_str *prefix = prefixes;
        while (prefix->len
               && !(key.len > prefix->len && is_index(tw_str_skip(key, prefix->len))
                    && tw_str_starts(key, *prefix)))
            prefix++;
        indexed entry = {.path = tw_str_skip(key, prefix->len), .any_value = any_value};
        if (!prefix->len || !read_indices(&entry)) continue;
        sorted = sorted && (!count || by_index(&entries[count - 1], &entry) < 0);
        *TW_PUSH(&memory->scratch, entries, count) = entry;
    }
    if (!count) return NULL;
    if (!sorted) qsort(entries, count, sizeof *entries, by_index);
    tw_node *list = new_node(memory, (tw_str){0}, (tw_json_value){.kind = TW_JSON_ARRAY});
    while (count--) add_indexed(memory, list, entries[count]);
    return list;
}
