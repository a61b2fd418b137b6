/* Identifiers, and linking each reference to its target within the document. */
#include "score/rules/schema/compiler.h"

static const char document_uri[] = "schema:/document";

static bool has_scheme(const char *uri)
{
    return uri[strcspn(uri, ":/?")] == ':';
}

/* The length of "scheme:" or "scheme://authority". */
static size_t origin_length(const char *uri)
{
    size_t len = strcspn(uri, ":") + 1;
    return strncmp(uri + len, "//", 2) == 0 ? len + 2 + strcspn(uri + len + 2, "/?") : len;
}

/* RFC 3986, for a reference with no fragment. */
static const char *resolve_uri(tw_arena *arena, const char *base, tw_str relative)
{
    const char *reference = tw_str_copy(arena, relative).ptr;
    if (!reference[0]) return base;
    if (has_scheme(reference)) return reference;
    if (tw_str_starts(relative, TW_STR("//")))
        return tw_str_format(arena, "%.*s:%s", (int)strcspn(base, ":"), base, reference).ptr;
    size_t origin = origin_length(base);
    tw_buf uri = {0};
    tw_buf_put(&uri, base, reference[0] == '/' ? origin : strcspn(base, "?"));
    relative = tw_str_skip(relative, reference[0] == '/');
    for (bool climbs = true; climbs || relative.len;) {
        while (climbs && uri.len > origin && uri.ptr[--uri.len] != '/') {
        }
        tw_str segment = tw_str_split(&relative, TW_STR("/"));
        climbs = tw_str_is(segment, "..");
        if (!climbs && !tw_str_is(segment, ".")) tw_buf_format(&uri, "/%.*s", TW_FMT(segment));
    }
    if (tw_str_ends(tw_str_of(reference), TW_STR("/")) && uri.ptr[uri.len - 1] != '/')
        tw_buf_byte(&uri, '/');
    return tw_buf_finish(&uri, arena).ptr;
}

static void record(tw_schema_compiler *compiler, tw_schema *schema, const char *uri)
{
    const tw_schema_entry *earlier = tw_schema_entries_find(&compiler->by_uri, uri);
    if (earlier && earlier->schema != schema)
        tw_problems_add(compiler->problems, schema->source, "%s has the same $id or anchor as %s",
                        schema->path, earlier->schema->path);
    tw_schema_entries_add(&compiler->by_uri, compiler->arena, uri)->schema = schema;
}

static const char *anchor_uri(tw_arena *arena, const char *uri, tw_str name)
{
    return tw_str_format(arena, "%s#%.*s", uri, TW_FMT(name)).ptr;
}

static tw_str text_of(tw_schema_compiler *compiler, const tw_schema *schema, const char *keyword)
{
    const cJSON *node = tw_json_get(schema->source, keyword);
    const char *text = "";
    if (node)
        tw_setting_text(compiler->problems, node,
                        tw_setting_path(compiler->problems, schema->path, keyword), &text);
    return tw_str_of(text);
}

void tw_schema_identify(tw_schema_compiler *compiler, tw_schema *schema,
                        tw_schema_resource *enclosing)
{
    tw_arena *arena = compiler->arena;
    /* Older drafts write an anchor as the fragment of $id. */
    tw_str fragment = text_of(compiler, schema, "$id"), id = tw_str_split(&fragment, TW_STR("#"));
    schema->resource = enclosing;
    if (id.len || !enclosing) {
        schema->resource = TW_NEW(arena, tw_schema_resource, 1);
        schema->resource->uri = resolve_uri(arena, enclosing ? enclosing->uri : document_uri, id);
        record(compiler, schema, schema->resource->uri);
    }
    tw_str dynamic = text_of(compiler, schema, "$dynamicAnchor");
    const tw_str anchors[] = {fragment, text_of(compiler, schema, "$anchor"), dynamic};
    for (size_t i = 0; i < TW_COUNT(anchors); i++)
        if (anchors[i].len)
            record(compiler, schema, anchor_uri(arena, schema->resource->uri, anchors[i]));
    if (dynamic.len)
        tw_schema_entries_add(&schema->resource->dynamic_anchors, arena, dynamic.ptr)->schema =
            schema;
}

/* One step of a JSON Pointer in a URI. */
static const cJSON *step_into(tw_arena *arena, const cJSON *node, tw_str token)
{
    tw_buf name = {0};
    while (token.len) {
        char byte = token.ptr[0];
        size_t used = 1;
        if (byte == '%' && tw_str_unhex(tw_str_head(tw_str_skip(token, 1), 2), &byte, 1)) used = 3;
        if (byte == '~' && token.len > used) byte = token.ptr[used++] == '1' ? '/' : '~';
        tw_buf_byte(&name, byte);
        token = tw_str_skip(token, used);
    }
    tw_str key = tw_buf_finish(&name, arena);
    uint64_t index;
    if (!cJSON_IsArray(node)) return tw_json_get(node, key.ptr);
    return tw_str_to_u64(key, &index) && index < INT32_MAX ? cJSON_GetArrayItem(node, (int)index)
                                                           : NULL;
}

static tw_schema *follow_pointer(tw_schema_compiler *compiler, const tw_schema *root,
                                 tw_str pointer)
{
    const char *path = tw_str_format(compiler->arena, "%s#%.*s", root->path, TW_FMT(pointer)).ptr;
    const cJSON *node = root->source;
    while (node && pointer.len) {
        pointer = tw_str_skip(pointer, 1);
        const char *slash = tw_str_find(pointer, TW_STR("/"));
        tw_str token = slash ? tw_str_head(pointer, (size_t)(slash - pointer.ptr)) : pointer;
        node = step_into(compiler->arena, node, token);
        pointer = tw_str_skip(pointer, token.len);
    }
    return node ? tw_schema_read(compiler, node, path, root->resource) : NULL;
}

/* Returns the reference's fragment. */
static tw_str link(tw_schema_compiler *compiler, const tw_schema *schema, const char *keyword,
                   tw_schema_reference *reference)
{
    tw_arena *arena = compiler->arena;
    tw_str fragment = tw_str_of(reference->text);
    if (!reference->text) return fragment;
    const char *uri =
        resolve_uri(arena, schema->resource->uri, tw_str_split(&fragment, TW_STR("#")));
    const tw_schema_entry *root = tw_schema_entries_find(&compiler->by_uri, uri);
    bool is_local = root;
    if (root && (!fragment.len || fragment.ptr[0] == '/')) {
        reference->target = follow_pointer(compiler, root->schema, fragment);
    } else if (root) {
        const tw_schema_entry *anchor =
            tw_schema_entries_find(&compiler->by_uri, anchor_uri(arena, uri, fragment));
        if (anchor) reference->target = anchor->schema;
    }
    if (!reference->target)
        tw_problems_add(compiler->problems, tw_json_get(schema->source, keyword),
                        "%s: %s \"%s\" %s", schema->path, keyword, reference->text,
                        is_local ? "points to nothing"
                                 : "is outside this schema, and only local references are "
                                   "supported; copy its target into $defs");
    return fragment;
}

static void link_both(tw_schema_compiler *compiler, tw_schema *schema)
{
    link(compiler, schema, "$ref", &schema->ref);
    tw_schema_reference *dynamic = &schema->dynamic_ref;
    tw_str name = link(compiler, schema, "$dynamicRef", dynamic);
    if (dynamic->target && name.len
        && tw_schema_entries_find(&dynamic->target->resource->dynamic_anchors, name.ptr))
        dynamic->dynamic_anchor = name.ptr;
}

/* A schema that applies itself to the same value would never end. Returns it, or the one at which
 * references nest too deep, or NULL. */
static const tw_schema *find_loop(tw_schema *schema, int depth)
{
    if (!schema || schema->loop_state == TW_LOOP_CLEAR) return NULL;
    if (schema->loop_state == TW_LOOP_OPEN || depth > TW_SCHEMA_MAX_DEPTH) return schema;
    schema->loop_state = TW_LOOP_OPEN;
    tw_schema *singles[] = {
        schema->ref.target, schema->dynamic_ref.dynamic_anchor ? NULL : schema->dynamic_ref.target,
        schema->negated,    schema->condition,
        schema->then,       schema->otherwise};
    const tw_schema_entries *lists[] = {&schema->all_of, &schema->any_of, &schema->one_of,
                                        &schema->dependent_schemas};
    const tw_schema *loop = NULL;
    for (size_t i = 0; !loop && i < TW_COUNT(singles); i++) loop = find_loop(singles[i], depth + 1);
    for (size_t i = 0; i < TW_COUNT(lists); i++)
        for (size_t j = 0; !loop && j < lists[i]->count; j++)
            loop = find_loop(lists[i]->items[j].schema, depth + 1);
    schema->loop_state = TW_LOOP_CLEAR;
    return loop;
}

const tw_schema *tw_schema_compile(const cJSON *document, const char *path, tw_problems *problems)
{
    size_t errors_before = problems->errors;
    tw_str dialect = tw_json_text(problems->arena, tw_json_get(document, "$schema"));
    tw_schema_compiler compiler = {problems, problems->arena,
                                   .ref_hides_siblings = tw_str_find(dialect, TW_STR("/draft-0"))};
    const tw_schema *root = tw_schema_read(&compiler, document, path, NULL);
    /* Linking may add to the list. */
    for (size_t i = 0; i < compiler.count; i++) link_both(&compiler, compiler.all[i]);
    for (size_t i = 0; i < compiler.count && problems->errors == errors_before; i++) {
        const tw_schema *loop = find_loop(compiler.all[i], 0);
        if (loop)
            tw_problems_add(problems, loop->source,
                            "%s: $ref loops, or nests more than %d deep, without moving into the "
                            "value",
                            loop->path, TW_SCHEMA_MAX_DEPTH);
    }
    return problems->errors == errors_before ? root : NULL;
}
