#include "core/base/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/utf8.h"

#define HELD_NUL "\xC0\x80"
/* Starts a string that carries an exact number through cJSON. No valid UTF-8 holds this byte. */
#define EXACT_MARK "\xFF"

enum { DOUBLE_DIGITS = 15 };

/* cJSON's hooks are global, so they follow whichever arena this thread is building in. */
static _Thread_local tw_arena *active_arena;

static void *hooked_malloc(size_t size)
{
    return active_arena ? tw_arena_bytes(active_arena, size) : malloc(size);
}

static void hooked_free(void *memory)
{
    if (!active_arena) free(memory);
}

__attribute__((constructor)) static void install_hooks(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){hooked_malloc, hooked_free});
}

static tw_str replace_all(tw_arena *arena, tw_str text, tw_str from, tw_str to)
{
    if (!tw_str_find(text, from)) return text;
    tw_buf out = {0};
    while (tw_str_find(text, from)) {
        tw_buf_add(&out, tw_str_split(&text, from));
        tw_buf_add(&out, to);
    }
    tw_buf_add(&out, text);
    return tw_buf_finish(&out, arena);
}

/* The strict pass. It rewrites the values cJSON would damage, and copies nothing otherwise. */
typedef struct {
    tw_json_reader reader;
    tw_arena *arena;
    tw_buf rewritten;
    const char *copied_to;
    size_t values;
    bool has_exact_numbers;
} json_pass;

static void rewrite(json_pass *pass, tw_str source, tw_str replacement)
{
    tw_buf_put(&pass->rewritten, pass->copied_to, (size_t)(source.ptr - pass->copied_to));
    tw_buf_add(&pass->rewritten, replacement);
    pass->copied_to = source.ptr + source.len;
}

static bool has_risky_escape(tw_str text)
{
    for (const char *at; (at = tw_str_find(text, TW_STR("\\u")));) {
        text = tw_str_skip(text, (size_t)(at - text.ptr) + 2);
        if (text.len && (text.ptr[0] | 0x20) == 'd') return true;
        if (tw_str_starts(text, TW_STR("0000"))) return true;
    }
    return false;
}

static void pass_string(json_pass *pass, tw_json_value string)
{
    if (!(string.escaped && has_risky_escape(string.text))
        && !(string.non_ascii && !tw_utf8_valid(string.text)))
        return;
    /* cJSON takes any byte inside a string but these three. */
    tw_str content = tw_json_string(pass->arena, string);
    content = replace_all(pass->arena, content, TW_STR("\\"), TW_STR("\\\\"));
    content = replace_all(pass->arena, content, TW_STR("\""), TW_STR("\\\""));
    rewrite(pass, string.text, replace_all(pass->arena, content, TW_STR("\0"), TW_STR(HELD_NUL)));
}

static void pass_value(json_pass *pass, tw_json_value value)
{
    tw_json_value inner;
    tw_str key;
    pass->values++;
    if (value.kind == TW_JSON_STRING) pass_string(pass, value);
    if (value.kind == TW_JSON_NUMBER && value.text.len > DOUBLE_DIGITS) {
        pass->has_exact_numbers = true;
        rewrite(pass, value.text, TW_STR("\"" EXACT_MARK));
        tw_buf_format(&pass->rewritten, "%.*s\"", TW_FMT(value.text));
    }
    while (value.kind == TW_JSON_ARRAY && tw_json_read_element(&pass->reader, &inner))
        pass_value(pass, inner);
    while (value.kind == TW_JSON_OBJECT && tw_json_read_member(&pass->reader, &key, &inner)) {
        pass_string(pass, pass->reader.key_as_written);
        pass_value(pass, inner);
    }
}

static void restore_exact_numbers(cJSON *node)
{
    if (cJSON_IsString(node) && node->valuestring[0] == EXACT_MARK[0]) {
        node->type = cJSON_Raw;
        node->valuedouble = strtod(++node->valuestring, NULL);
    }
    for (cJSON *child = node->child; child; child = child->next) restore_exact_numbers(child);
}

cJSON *tw_json_parse(tw_arena *arena, tw_str text, tw_error *err)
{
    tw_error unread;
    if (!err) err = &unread;
    json_pass pass = {.reader = tw_json_reader_of(text), .arena = arena};
    pass.copied_to = pass.reader.start;
    pass_value(&pass, tw_json_read(&pass.reader));
    cJSON *root = NULL;
    bool ok = tw_json_read_end(&pass.reader, err);
    if (ok && pass.values > TW_JSON_MAX_VALUES)
        ok = tw_fail(err, TW_TOO_LARGE, "JSON holds more than %d values", TW_JSON_MAX_VALUES);
    if (ok) {
        text = tw_utf8_skip_bom(text);
        if (pass.rewritten.len) {
            rewrite(&pass, (tw_str){pass.reader.end, 0}, TW_STR(""));
            text = tw_buf_str(&pass.rewritten);
        }
        active_arena = arena;
        root = cJSON_ParseWithLength(text.ptr, text.len);
        active_arena = NULL;
        if (!root) tw_error_set(err, TW_INVALID, "invalid JSON");
        if (root && pass.has_exact_numbers) restore_exact_numbers(root);
    }
    tw_buf_fini(&pass.rewritten);
    return root;
}

tw_str tw_json_print(tw_arena *arena, const cJSON *node)
{
    char *printed = cJSON_PrintBuffered(node, 1024, false);
    TW_ASSERT(printed);
    tw_buf text = {0};
    for (const char *at = printed; *at;) {
        size_t plain = strcspn(at, "\xC0\xC2");
        tw_buf_put(&text, at, plain);
        at += plain;
        if (!*at) break;
        uint8_t second = (uint8_t)at[1];
        if (second >= 0x80 && second < 0xA0) {
            tw_buf_format(&text, "\\u%04x", *at == HELD_NUL[0] ? 0 : second);
            at += 2;
        } else {
            tw_buf_byte(&text, *at++);
        }
    }
    free(printed);
    return tw_buf_finish(&text, arena);
}

const cJSON *tw_json_get(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

static tw_str release_nuls(tw_arena *arena, const char *held)
{
    if (!held || !strchr(held, HELD_NUL[0])) return tw_str_of(held);
    return replace_all(arena, tw_str_of(held), TW_STR(HELD_NUL), TW_STR("\0"));
}

tw_str tw_json_text(tw_arena *arena, const cJSON *node)
{
    return release_nuls(arena, cJSON_GetStringValue(node));
}

tw_str tw_json_key(tw_arena *arena, const cJSON *member)
{
    return release_nuls(arena, member ? member->string : NULL);
}

bool tw_json_text_is(const cJSON *node, const char *text)
{
    return cJSON_IsString(node) && strcmp(node->valuestring, text) == 0;
}

bool tw_json_is_number(const cJSON *node)
{
    return cJSON_IsNumber(node) || (cJSON_IsRaw(node) && !isnan(node->valuedouble));
}

double tw_json_real(const cJSON *node, double otherwise)
{
    return tw_json_is_number(node) ? node->valuedouble : otherwise;
}

bool tw_json_int(const cJSON *node, int64_t *out)
{
    if (cJSON_IsRaw(node) && tw_str_to_i64(tw_str_of(node->valuestring), out)) return true;
    double value = tw_json_real(node, NAN);
    if (value != trunc(value) || fabs(value) > 0x1p53) return false;
    *out = (int64_t)value;
    return true;
}

static cJSON *add(tw_arena *arena, cJSON *parent, const char *key, cJSON contents)
{
    cJSON *node = tw_arena_bytes(arena, sizeof *node);
    *node = contents;
    node->next = node->prev = NULL;
    node->string = (char *)key;
    if (parent) cJSON_AddItemToArray(parent, node);
    return node;
}

cJSON *tw_json_add_object(tw_arena *arena, cJSON *parent, const char *key)
{
    return add(arena, parent, key, (cJSON){.type = cJSON_Object});
}

cJSON *tw_json_add_array(tw_arena *arena, cJSON *parent, const char *key)
{
    return add(arena, parent, key, (cJSON){.type = cJSON_Array});
}

cJSON *tw_json_add_null(tw_arena *arena, cJSON *parent, const char *key)
{
    return add(arena, parent, key, (cJSON){.type = cJSON_NULL});
}

cJSON *tw_json_add_bool(tw_arena *arena, cJSON *parent, const char *key, bool value)
{
    return add(arena, parent, key, (cJSON){.type = value ? cJSON_True : cJSON_False});
}

cJSON *tw_json_add_int(tw_arena *arena, cJSON *parent, const char *key, int64_t value)
{
    cJSON *node = tw_json_add_raw(arena, parent, key, tw_str_format(arena, "%" PRId64, value));
    node->valuedouble = (double)value;
    return node;
}

cJSON *tw_json_add_real(tw_arena *arena, cJSON *parent, const char *key, double value)
{
    if (!isfinite(value)) return tw_json_add_null(arena, parent, key);
    return add(arena, parent, key, (cJSON){.type = cJSON_Number, .valuedouble = value});
}

cJSON *tw_json_add_text(tw_arena *arena, cJSON *parent, const char *key, tw_str text)
{
    text = replace_all(arena, tw_utf8_repair(arena, text), TW_STR("\0"), TW_STR(HELD_NUL));
    char *held = (char *)tw_str_copy(arena, text).ptr;
    return add(arena, parent, key, (cJSON){.type = cJSON_String, .valuestring = held});
}

cJSON *tw_json_add_raw(tw_arena *arena, cJSON *parent, const char *key, tw_str json)
{
    char *held = (char *)tw_str_copy(arena, json).ptr;
    cJSON raw = {.type = cJSON_Raw, .valuestring = held, .valuedouble = NAN};
    return add(arena, parent, key, raw);
}

cJSON *tw_json_add_node(tw_arena *arena, cJSON *parent, const char *key, const cJSON *node)
{
    return add(arena, parent, key, *node);
}
