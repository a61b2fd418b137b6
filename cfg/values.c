#include "cfg/values.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cfg/headers.h"
#include "core/base/http_client.h"
#include "net/address.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static const char size_prefixes[] = "KMGT";

const char *tw_variable_get(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

/* The value is never repeated: a secret pasted under the wrong key must not reach a log. */
static bool must_be(tw_key_source in, bool holds, const char *what)
{
    if (!holds) tw_problems_add(in.problems, in.node, "%s must be %s", in.path, what);
    return holds;
}

static bool has_only(const char *text, const char *allowed)
{
    return text[strspn(text, allowed)] == '\0';
}

static const char *resolve_path(tw_key_source in, const char *path)
{
    const char *home = tw_variable_get("HOME");
    if (home && tw_str_starts(tw_str_of(path), TW_STR("~/")))
        return tw_str_format(in.problems->arena, "%s%s", home, path + 1).ptr;
    if (!path[0] || path[0] == '/') return path;
    return tw_str_format(in.problems->arena, "%.*s%s", TW_FMT(in.directory), path).ptr;
}

static bool is_readable(tw_key_source in, const char *path)
{
    struct stat status;
    bool opens = access(path, R_OK) == 0 && stat(path, &status) == 0;
    if (opens && !S_ISDIR(status.st_mode)) return true;
    tw_problems_add(in.problems, in.node, "%s: cannot read %s: %s", in.path, path,
                    strerror(opens ? EISDIR : errno));
    return false;
}

static bool has_form(const tw_key *key, tw_key_source in, const char *text)
{
    if (key->type == TW_KEY_NAME)
        return must_be(in, text[0] && has_only(text, ALPHANUMERIC "-_"),
                       "a name of ASCII letters, digits, - and _");
    if (!text[0] && !key->required) return true;
    if (key->type == TW_KEY_VARIABLE)
        return must_be(in, has_only(text, ALPHANUMERIC "_"),
                       "the name of an environment variable, with no $, and not its value");
    if (key->type == TW_KEY_ADDRESS)
        return must_be(in, tw_address_parse(text, &(tw_address){0}),
                       "HOST:PORT, such as 127.0.0.1:8080, or :8080 for all interfaces");
    if (key->type == TW_KEY_URL)
        return must_be(in, tw_url_valid(text), "a URL that starts with http:// or https://");
    return key->type != TW_KEY_FILE || is_readable(in, text);
}

static void read_text(const tw_key *key, tw_key_source in, const char **out)
{
    const char *text;
    if (!tw_setting_text(in.problems, in.node, in.path, &text)) return;
    if (key->type == TW_KEY_PATH || key->type == TW_KEY_FILE) text = resolve_path(in, text);
    if (has_form(key, in, text)) *out = text;
}

tw_str tw_size_format(tw_arena *arena, double bytes)
{
    int steps = bytes < 1 ? 0 : TW_MIN(ilogb(bytes) / 10, (int)strlen(size_prefixes));
    if (steps == 0) return tw_str_format(arena, "%gB", bytes);
    return tw_str_format(arena, "%g%ciB", ldexp(bytes, -10 * steps), size_prefixes[steps - 1]);
}

/* MB is a power of 1000; MiB, Mi and M are powers of 1024. Zero for an unknown unit. */
static double size_unit(tw_str unit)
{
    if (unit.len == 0 || tw_str_eq_nocase(unit, TW_STR("B"))) return 1;
    const char *prefix = strchr(size_prefixes, toupper((uint8_t)unit.ptr[0]));
    if (!prefix) return 0;
    double steps = (double)(prefix - size_prefixes + 1);
    tw_str rest = tw_str_skip(unit, 1);
    if (tw_str_eq_nocase(rest, TW_STR("B"))) return pow(1000, steps);
    return tw_str_eq_nocase(rest, tw_str_head(TW_STR("iB"), rest.len)) ? pow(1024, steps) : 0;
}

static void read_size(const tw_key *key, tw_key_source in, int64_t *out)
{
    tw_arena *arena = in.problems->arena;
    const char *text;
    if (!tw_setting_text(in.problems, in.node, in.path, &text)) return;
    size_t digits = strspn(text, "0123456789._");
    tw_buf number = {0};
    for (size_t i = 0; i < digits; i++)
        if (text[i] != '_') tw_buf_byte(&number, text[i]);
    double count, unit = size_unit(tw_str_trim(tw_str_of(text + digits)));
    if (!must_be(in, tw_str_to_real(tw_buf_finish(&number, arena), &count) && unit > 0,
                 "a size, such as 512MiB or 4GiB"))
        return;
    double bytes = count * unit;
    if (bytes >= key->min && bytes <= key->max)
        *out = (int64_t)bytes;
    else
        tw_problems_add(in.problems, in.node, "%s is %s, but must be at %s %s", in.path, text,
                        bytes < key->min ? "least" : "most",
                        tw_size_format(arena, bytes < key->min ? key->min : key->max).ptr);
}

static void read_int(const tw_key *key, tw_key_source in, int64_t *out)
{
    int64_t value, max = key->max > 0 ? (int64_t)key->max : INT64_MAX;
    if (tw_setting_int(in.problems, in.node, in.path, (int64_t)key->min, max, &value)
        && (value || !key->zero_is_default))
        *out = value;
}

static void read_duration(const tw_key *key, tw_key_source in, int64_t *out)
{
    int64_t ms;
    if (tw_setting_duration(in.problems, in.node, in.path, &ms)
        && must_be(in, (double)ms >= key->min, "longer than 0"))
        *out = ms;
}

static void read_backoff(const tw_key *key, tw_key_source in, tw_backoff *out)
{
    if (!must_be(in, cJSON_IsArray(in.node), "a list of durations, such as [1s, 30s]")) return;
    tw_backoff backoff = {0};
    for (const cJSON *item = in.node->child; item; item = item->next) {
        const char *path = tw_setting_index(in.problems, in.path, backoff.count);
        int64_t *ms = TW_PUSH(in.problems->arena, backoff.ms, backoff.count);
        if (cJSON_IsNull(item)) tw_problems_add(in.problems, item, "%s is empty", path);
        tw_setting_duration(in.problems, item, path, ms);
    }
    if (backoff.count || !key->zero_is_default) *out = backoff;
}

static void read_names(tw_key_source in, tw_names *out)
{
    if (tw_setting_names(in.problems, in.node, in.path, out) && !out->count)
        out->items = TW_NEW(in.problems->arena, const char *, 1);
}

static void read_pairs(tw_key_source in, tw_pairs *out)
{
    if (!tw_setting_map(in.problems, in.node, in.path, NULL)) return;
    for (const cJSON *member = in.node->child; member; member = member->next) {
        const char *path = tw_setting_path(in.problems, in.path, member->string), *value;
        if (cJSON_IsNull(member)) tw_problems_add(in.problems, member, "%s has no value", path);
        if (tw_setting_text(in.problems, member, path, &value))
            *TW_PUSH(in.problems->arena, out->items, out->count) = (tw_pair){member->string, value};
    }
}

void tw_key_read(const tw_key *key, tw_key_source in, void *out)
{
    if (!tw_node_is_set(in.node)) return;
    switch (key->type) {
    case TW_KEY_TEXT:
    case TW_KEY_NAME:
    case TW_KEY_VARIABLE:
    case TW_KEY_ADDRESS:
    case TW_KEY_URL:
    case TW_KEY_PATH:
    case TW_KEY_FILE: read_text(key, in, out); break;
    case TW_KEY_BOOL: tw_setting_bool(in.problems, in.node, in.path, out); break;
    case TW_KEY_CHOICE: tw_setting_choice(in.problems, in.node, in.path, key->choices, out); break;
    case TW_KEY_INT: read_int(key, in, out); break;
    case TW_KEY_SIZE: read_size(key, in, out); break;
    case TW_KEY_DURATION: read_duration(key, in, out); break;
    case TW_KEY_REAL:
        tw_setting_real(in.problems, in.node, in.path, key->min, key->max > 0 ? key->max : DBL_MAX,
                        out);
        break;
    case TW_KEY_BACKOFF: read_backoff(key, in, out); break;
    case TW_KEY_NAMES: read_names(in, out); break;
    case TW_KEY_PAIRS: read_pairs(in, out); break;
    case TW_KEY_HEADERS: tw_headers_read(in.problems, in.node, in.path, out); break;
    case TW_KEY_BLOCK: *(const cJSON **)out = in.node; break;
    case TW_KEY_SECTION:
    case TW_KEY_LIST:
    case TW_KEY_MAP: TW_ASSERT(!key->members);
    }
}

void tw_key_clear(const tw_key *key, void *out)
{
    if (key->type <= TW_KEY_FILE) *(const char **)out = "";
}
