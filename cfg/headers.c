#include "cfg/headers.h"

#include <ctype.h>
#include <curl/curl.h>

#include "cfg/values.h"

static bool is_token(tw_str name)
{
    for (size_t i = 0; i < name.len; i++)
        if (!isalnum((uint8_t)name.ptr[i]) && !strchr("!#$%&'*+-.^_`|~", name.ptr[i])) return false;
    return name.len > 0;
}

static bool has_control(tw_str value)
{
    for (size_t i = 0; i < value.len; i++)
        if (iscntrl((uint8_t)value.ptr[i]) && value.ptr[i] != '\t') return true;
    return false;
}

static bool describes_body(tw_str name)
{
    static const char *const names[] = {"Content-Type", "Content-Length", "Content-Encoding",
                                        "Transfer-Encoding"};
    for (size_t i = 0; i < TW_COUNT(names); i++)
        if (tw_str_eq_nocase(name, tw_str_of(names[i]))) return true;
    return false;
}

static void put(tw_arena *arena, tw_pairs *headers, tw_str name, tw_str value)
{
    size_t at = 0;
    while (at < headers->count && !tw_str_eq_nocase(name, tw_str_of(headers->items[at].key))) at++;
    if (at == headers->count) TW_PUSH(arena, headers->items, headers->count);
    headers->items[at] = (tw_pair){tw_str_copy(arena, name).ptr, tw_str_copy(arena, value).ptr};
}

/* `value.ptr` is NULL when there is none. */
static void add(tw_problems *problems, const cJSON *at, const char *where, size_t number,
                tw_str name, tw_str value, tw_pairs *headers)
{
    const char *fault = NULL;
    if (!value.ptr)
        fault = "needs a name and a value";
    else if (!is_token(name))
        fault = "has a name that HTTP does not allow";
    else if (has_control(tw_str_trim(value)))
        fault = "has a line break or control character in its value";

    if (fault)
        tw_problems_add(problems, at, "%s: header %zu %s", where, number, fault);
    else if (describes_body(name))
        tw_problems_note(problems, at, "%s: %.*s is ignored, since it depends on what is sent",
                         where, TW_FMT(name));
    else
        put(problems->arena, headers, name, tw_str_trim(value));
}

void tw_headers_read(tw_problems *problems, const cJSON *node, const char *path, tw_pairs *headers)
{
    if (!tw_setting_map(problems, node, path, NULL)) return;
    size_t number = 1;
    for (const cJSON *member = node->child; member; member = member->next) {
        tw_str value = cJSON_IsString(member) ? tw_json_text(problems->arena, member)
                                              : tw_str_of(member->valuestring);
        add(problems, member, path, number++, tw_str_of(member->string), value, headers);
    }
}

static tw_str percent_decode(tw_arena *arena, tw_str text)
{
    int len;
    char *decoded = curl_easy_unescape(NULL, tw_str_copy(arena, text).ptr, 0, &len);
    TW_ASSERT(decoded);
    tw_str copy = tw_str_copy(arena, (tw_str){decoded, (size_t)len});
    curl_free(decoded);
    return copy;
}

void tw_headers_read_variable(tw_problems *problems, const cJSON *at, const char *path,
                              const char *variable, tw_pairs *headers)
{
    tw_str rest = tw_str_of(tw_variable_get(variable));
    if (!rest.len && !problems->exports_nothing)
        tw_problems_add(problems, at, "%s names %s, which is not set", path, variable);
    const char *where = tw_str_format(problems->arena, "%s (%s)", path, variable).ptr;
    for (size_t number = 1; rest.len; number++) {
        tw_str entry = tw_str_trim(tw_str_split(&rest, TW_STR(",")));
        if (!entry.len) continue;
        bool has_value = tw_str_find(entry, TW_STR("="));
        tw_str name = tw_str_trim(tw_str_split(&entry, TW_STR("=")));
        tw_str value = has_value ? percent_decode(problems->arena, entry) : (tw_str){0};
        add(problems, at, where, number, name, value, headers);
    }
}
