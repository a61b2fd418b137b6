#include "cfg/yaml.h"

#include <yaml.h>

#include "core/base/file.h"
#include "core/base/id_map.h"

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    tw_str text;
    tw_problems *problems;
    tw_arena *arena;
    tw_id_map anchor_slots;
    const cJSON **anchors;
    size_t anchor_count, values, text_bytes;
} yaml_reader;

#define REFUSE(self, line, ...) \
    (tw_problems_add((self)->problems, &(cJSON){.valueint = (line)}, __VA_ARGS__), false)

static int line_of(yaml_mark_t mark)
{
    return (int)mark.line + 1;
}

static int event_line(const yaml_reader *self)
{
    return line_of(self->event.start_mark);
}

/* Text copied from a web page may have no-break spaces, which look like spaces and are not. */
static bool reports_no_break_space(yaml_reader *self, tw_str text, int line)
{
    for (; text.len; line++) {
        tw_str row = tw_str_trim(tw_str_split(&text, TW_STR("\n")));
        if (tw_str_starts(row, TW_STR("\u00a0")) || tw_str_find(row, TW_STR(":\u00a0")))
            return !REFUSE(self, line,
                           "invalid YAML: replace the no-break space (U+00A0) with a space");
    }
    return false;
}

static bool refuse_syntax(yaml_reader *self)
{
    const yaml_parser_t *parser = &self->parser;
    if (reports_no_break_space(self, self->text, 1)) return false;
    int line = line_of(parser->problem_mark);
    if (parser->error == YAML_READER_ERROR)
        for (size_t i = 0; i < TW_MIN(parser->problem_offset, self->text.len); i++)
            line += self->text.ptr[i] == '\n';
    tw_str rest = self->text, culprit = {0};
    for (int i = 0; i < line; i++) culprit = tw_str_split(&rest, TW_STR("\n"));
    while (tw_str_starts(culprit, TW_STR(" "))) culprit = tw_str_skip(culprit, 1);
    if (tw_str_starts(culprit, TW_STR("\t")))
        return REFUSE(self, line, "invalid YAML: indent with spaces, not tabs");
    if (!parser->context) return REFUSE(self, line, "invalid YAML: %s", parser->problem);
    return REFUSE(self, line, "invalid YAML: %s %s that starts on line %d", parser->problem,
                  parser->context, line_of(parser->context_mark));
}

static bool advance(yaml_reader *self)
{
    yaml_event_delete(&self->event);
    return yaml_parser_parse(&self->parser, &self->event) || refuse_syntax(self);
}

static bool within_limits(yaml_reader *self, size_t text_bytes, int depth)
{
    self->text_bytes += text_bytes;
    if (depth > TW_YAML_MAX_DEPTH)
        return REFUSE(self, event_line(self), "nested more than %d deep", TW_YAML_MAX_DEPTH);
    if (++self->values > TW_YAML_MAX_VALUES || self->text_bytes > TW_YAML_MAX_TEXT_MIB * TW_MIB)
        return REFUSE(self, event_line(self),
                      "too large: more than %d values or %d MiB of text, with aliases expanded",
                      TW_YAML_MAX_VALUES, TW_YAML_MAX_TEXT_MIB);
    return true;
}

static bool is_one_of(const char *text, const char *const *words)
{
    while (*words && strcmp(*words, text) != 0) words++;
    return *words;
}

static void resolve_plain(tw_arena *arena, cJSON *node)
{
    tw_str text = tw_str_of(node->valuestring);
    if (is_one_of(text.ptr, TW_NAMES("", "~", "null", "Null", "NULL"))) {
        *node = (cJSON){.type = cJSON_NULL};
    } else if (is_one_of(text.ptr, TW_NAMES("true", "True", "TRUE"))) {
        node->type = cJSON_True;
    } else if (is_one_of(text.ptr, TW_NAMES("false", "False", "FALSE"))) {
        node->type = cJSON_False;
    } else if (strspn(text.ptr, "0123456789+-.eE") == text.len
               && tw_str_to_real(text, &node->valuedouble)) {
        /* JSON's reader knows which numbers must keep their digits. */
        node->type = cJSON_IsRaw(tw_json_parse(arena, text, NULL)) ? cJSON_Raw : cJSON_Number;
    }
}

static cJSON *scalar_text(yaml_reader *self, int depth)
{
    tw_str text = {(const char *)self->event.data.scalar.value, self->event.data.scalar.length};
    bool is_plain = self->event.data.scalar.plain_implicit;
    if (!within_limits(self, text.len, depth)
        || (is_plain && reports_no_break_space(self, text, event_line(self))))
        return NULL;
    return tw_json_add_text(self->arena, NULL, NULL, text);
}

static cJSON *copy_tree(yaml_reader *self, const cJSON *source, int depth)
{
    size_t bytes = tw_str_of(source->valuestring).len + tw_str_of(source->string).len;
    if (!within_limits(self, bytes, depth)) return NULL;
    cJSON *copy = tw_json_add_node(self->arena, NULL, source->string, source);
    copy->child = NULL;
    for (const cJSON *child = source->child; child; child = child->next) {
        cJSON *inner = copy_tree(self, child, depth + 1);
        if (!inner) return NULL;
        cJSON_AddItemToArray(copy, inner);
    }
    return copy;
}

static uint64_t name_id(const char *name)
{
    return tw_keyed_hash(name, strlen(name));
}

static cJSON *read_alias(yaml_reader *self, int depth)
{
    const char *name = (const char *)self->event.data.alias.anchor;
    size_t slot;
    if (tw_id_map_get(&self->anchor_slots, name_id(name), &slot))
        return copy_tree(self, self->anchors[slot], depth);
    (void)REFUSE(self, event_line(self), "the alias *%s follows no complete anchor &%s", name,
                 name);
    return NULL;
}

static void set_anchor(yaml_reader *self, uint64_t id, const cJSON *node)
{
    size_t slot = tw_id_map_add(&self->anchor_slots, self->arena, id, self->anchor_count);
    if (slot == self->anchor_count) TW_PUSH(self->arena, self->anchors, self->anchor_count);
    self->anchors[slot] = node;
}

static cJSON *read_node(yaml_reader *self, int depth);

static bool read_items(yaml_reader *self, cJSON *list, int depth)
{
    while (advance(self)) {
        if (self->event.type == YAML_SEQUENCE_END_EVENT) return true;
        cJSON *item = read_node(self, depth + 1);
        if (!item) return false;
        cJSON_AddItemToArray(list, item);
    }
    return false;
}

/* `source` is the value of a `<<` key. Keys already in `taken` win. */
static bool merge(yaml_reader *self, cJSON *map, const cJSON *source, tw_id_map *taken)
{
    if (!cJSON_IsObject(source) && !cJSON_IsArray(source))
        return REFUSE(self, source->valueint, "<< must be given a mapping, or a list of mappings");
    for (const cJSON *inner = source->child; inner; inner = inner->next) {
        if (cJSON_IsArray(source)) {
            if (!merge(self, map, inner, taken)) return false;
        } else if (tw_id_map_mark(taken, self->arena, name_id(inner->string))) {
            tw_json_add_node(self->arena, map, inner->string, inner);
        }
    }
    return true;
}

static bool read_members(yaml_reader *self, cJSON *map, int depth)
{
    cJSON *merged = tw_json_add_array(self->arena, NULL, NULL);
    while (advance(self)) {
        if (self->event.type == YAML_MAPPING_END_EVENT) {
            tw_id_map taken = {0};
            for (const cJSON *own = map->child; own && merged->child; own = own->next)
                tw_id_map_mark(&taken, self->arena, name_id(own->string));
            return merge(self, map, merged, &taken);
        }
        int line = event_line(self);
        if (self->event.type != YAML_SCALAR_EVENT)
            return REFUSE(self, line, "a key must be text; quote a value that holds { or [");
        bool is_plain = self->event.data.scalar.plain_implicit;
        const cJSON *key = scalar_text(self, depth);
        cJSON *value = key && advance(self) ? read_node(self, depth + 1) : NULL;
        if (!value) return false;
        value->string = key->valuestring;
        value->valueint = line;
        cJSON_AddItemToArray(is_plain && tw_json_text_is(key, "<<") ? merged : map, value);
    }
    return false;
}

static cJSON *read_content(yaml_reader *self, const char *tag, int depth)
{
    if (tag && !tw_str_starts(tw_str_of(tag), TW_STR("tag:yaml.org,2002:"))) {
        (void)REFUSE(self, event_line(self), "unknown tag; quote a value that starts with !");
        return NULL;
    }
    if (self->event.type == YAML_SCALAR_EVENT) {
        cJSON *node = scalar_text(self, depth);
        bool is_typed =
            tag ? strcmp(tag, YAML_STR_TAG) != 0 : self->event.data.scalar.plain_implicit;
        if (node && is_typed) resolve_plain(self->arena, node);
        return node;
    }
    if (!within_limits(self, 0, depth)) return NULL;
    if (self->event.type == YAML_SEQUENCE_START_EVENT) {
        cJSON *list = tw_json_add_array(self->arena, NULL, NULL);
        return read_items(self, list, depth) ? list : NULL;
    }
    cJSON *map = tw_json_add_object(self->arena, NULL, NULL);
    return read_members(self, map, depth) ? map : NULL;
}

/* Reads the node that the current event starts. */
static cJSON *read_node(yaml_reader *self, int depth)
{
    int line = event_line(self);
    cJSON *node;
    if (self->event.type == YAML_ALIAS_EVENT) {
        node = read_alias(self, depth);
    } else {
        /* The events of all three kinds of node begin with these two fields. */
        const char *anchor = (const char *)self->event.data.scalar.anchor;
        const char *tag = (const char *)self->event.data.scalar.tag;
        bool is_anchored = anchor;
        uint64_t anchor_id = anchor ? name_id(anchor) : 0;
        node = read_content(self, tag, depth);
        if (node && is_anchored) set_anchor(self, anchor_id, node);
    }
    if (node) node->valueint = line;
    return node;
}

static cJSON *read_stream(yaml_reader *self)
{
    cJSON *root = tw_json_add_null(self->arena, NULL, NULL);
    while (advance(self)) {
        if (self->event.type == YAML_STREAM_END_EVENT) return root;
        if (self->event.type != YAML_DOCUMENT_START_EVENT) continue;
        cJSON *document = advance(self) ? read_node(self, 0) : NULL;
        if (!document) break;
        if (cJSON_IsNull(document)) continue;
        if (!cJSON_IsNull(root)) {
            (void)REFUSE(self, document->valueint, "a second document starts here; remove the ---");
            break;
        }
        root = document;
    }
    return NULL;
}

cJSON *tw_yaml_parse(tw_str text, tw_problems *problems)
{
    yaml_reader self = {.text = text, .problems = problems, .arena = problems->arena};
    TW_ASSERT(yaml_parser_initialize(&self.parser));
    yaml_parser_set_input_string(&self.parser, (const uint8_t *)(text.len ? text.ptr : ""),
                                 text.len);
    cJSON *root = read_stream(&self);
    yaml_event_delete(&self.event);
    yaml_parser_delete(&self.parser);
    return root;
}

cJSON *tw_yaml_read(const char *path, tw_problems *problems)
{
    tw_buf text = {0};
    tw_error err;
    problems->file = NULL;
    bool was_read = tw_file_read(path, &text, &err);
    if (!was_read) tw_problems_add(problems, NULL, "%s", err.message);
    problems->file = path;
    problems->has_lines = true;
    cJSON *root = was_read ? tw_yaml_parse(tw_buf_str(&text), problems) : NULL;
    tw_buf_fini(&text);
    return root;
}
