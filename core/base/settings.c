#include "core/base/settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "core/base/clock.h"
#include "core/base/id_map.h"
#include "core/base/utf8.h"

TW_PRINTF(4, 0)
static void record(tw_problems *problems, const cJSON *at, bool is_note, const char *format,
                   va_list args)
{
    char message[1024];
    vsnprintf(message, sizeof message, format, args);
    tw_buf text = {0};
    if (problems->file && problems->has_lines && at && at->valueint > 0)
        tw_buf_format(&text, "%s:%d: ", problems->file, at->valueint);
    else if (problems->file)
        tw_buf_format(&text, "%s: ", problems->file);
    tw_buf_add(&text, tw_utf8_printable(problems->arena, tw_str_of(message)));
    *TW_PUSH(problems->arena, problems->items, problems->count) =
        (tw_problem){is_note, tw_buf_finish(&text, problems->arena).ptr};
    problems->errors += !is_note;
}

void tw_problems_add(tw_problems *problems, const cJSON *at, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    record(problems, at, false, format, args);
    va_end(args);
}

void tw_problems_note(tw_problems *problems, const cJSON *at, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    record(problems, at, true, format, args);
    va_end(args);
}

const char *tw_setting_path(tw_problems *problems, const char *path, const char *key)
{
    return tw_str_format(problems->arena, "%s%s%s", path, path[0] ? "." : "", key).ptr;
}

const char *tw_setting_index(tw_problems *problems, const char *path, size_t index)
{
    return tw_str_format(problems->arena, "%s[%zu]", path, index).ptr;
}

static size_t edit_distance(const char *a, const char *b)
{
    enum { LONGEST = 64 };
    size_t row[LONGEST + 1], len = strnlen(b, LONGEST);
    for (size_t j = 0; j <= len; j++) row[j] = j;
    for (size_t i = 0; a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= len; j++) {
            size_t replace = diagonal + (tolower((uint8_t)a[i]) != tolower((uint8_t)b[j - 1]));
            diagonal = row[j];
            row[j] = TW_MIN(replace, TW_MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[len];
}

const char *tw_setting_suggest(tw_arena *arena, const char *name, const char *const *known)
{
    const char *closest = NULL;
    size_t shortest = TW_MAX(strlen(name) / 3, 2) + 1;
    for (; *known; known++) {
        size_t distance = edit_distance(name, *known);
        if (distance >= shortest) continue;
        shortest = distance;
        closest = *known;
    }
    return closest ? tw_str_format(arena, "; did you mean \"%s\"?", closest).ptr : "";
}

static bool is_absent(const cJSON *node)
{
    return !node || cJSON_IsNull(node);
}

static bool expected(tw_problems *problems, const cJSON *node, const char *path, const char *what)
{
    if (!is_absent(node)) tw_problems_add(problems, node, "%s must be %s", path, what);
    return false;
}

bool tw_setting_map(tw_problems *problems, const cJSON *node, const char *path,
                    const char *const *known)
{
    if (!cJSON_IsObject(node)) return expected(problems, node, path, "a mapping of keys to values");
    tw_id_map seen = {0};
    for (const cJSON *member = node->child; member; member = member->next) {
        const char *const *match = known, *name = member->string;
        while (match && *match && strcmp(*match, name) != 0) match++;
        if (match && !*match)
            tw_problems_add(problems, member, "unknown key %s%s",
                            tw_setting_path(problems, path, name),
                            tw_setting_suggest(problems->arena, name, known));
        else if (!tw_id_map_mark(&seen, problems->arena, tw_keyed_hash(name, strlen(name))))
            tw_problems_add(problems, member, "%s is set twice",
                            tw_setting_path(problems, path, name));
    }
    return true;
}

bool tw_setting_list(tw_problems *problems, const cJSON *node, const char *path)
{
    return cJSON_IsArray(node) || expected(problems, node, path, "a list");
}

/* NULL for anything but a string, number or boolean. */
static const char *scalar_text(tw_arena *arena, const cJSON *node)
{
    if (is_absent(node) || cJSON_IsArray(node) || cJSON_IsObject(node)) return NULL;
    if (node->valuestring) return tw_str_copy(arena, tw_str_of(node->valuestring)).ptr;
    return tw_json_print(arena, node).ptr;
}

bool tw_setting_text(tw_problems *problems, const cJSON *node, const char *path, const char **out)
{
    const char *text = scalar_text(problems->arena, node);
    if (!text) return expected(problems, node, path, "text");
    *out = text;
    return true;
}

bool tw_setting_names(tw_problems *problems, const cJSON *node, const char *path, tw_names *out)
{
    if (!tw_setting_list(problems, node, path)) return false;
    *out = (tw_names){0};
    size_t index = 0;
    for (const cJSON *item = node->child; item; item = item->next, index++) {
        const char *text = scalar_text(problems->arena, item);
        if (text)
            *TW_PUSH(problems->arena, out->items, out->count) = text;
        else
            tw_problems_add(problems, item, "%s[%zu] must be text", path, index);
    }
    return out->count == index;
}

bool tw_setting_choice(tw_problems *problems, const cJSON *node, const char *path,
                       const char *const *choices, int *out)
{
    const char *text;
    if (!tw_setting_text(problems, node, path, &text)) return false;
    const char *listed = "";
    for (int i = 0; choices[i]; i++) {
        if (strcasecmp(text, choices[i]) == 0) {
            *out = i;
            return true;
        }
        listed = tw_str_format(problems->arena, "%s%s%s", listed, i ? ", " : "", choices[i]).ptr;
    }
    tw_problems_add(problems, node, "%s is \"%s\", but must be one of %s%s", path, text, listed,
                    tw_setting_suggest(problems->arena, text, choices));
    return false;
}

bool tw_setting_bool(tw_problems *problems, const cJSON *node, const char *path, bool *out)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    const char *text = scalar_text(problems->arena, node);
    for (size_t i = 0; text && i < TW_COUNT(words); i++) {
        if (strcasecmp(text, words[i]) != 0) continue;
        *out = i % 2;
        return true;
    }
    return expected(problems, node, path, "true or false");
}

static tw_str number_text(tw_arena *arena, const cJSON *node)
{
    tw_buf digits = {0};
    for (tw_str rest = tw_str_of(scalar_text(arena, node)); rest.len;)
        tw_buf_add(&digits, tw_str_split(&rest, TW_STR("_")));
    return tw_str_trim(tw_buf_finish(&digits, arena));
}

bool tw_setting_int(tw_problems *problems, const cJSON *node, const char *path, int64_t min,
                    int64_t max, int64_t *out)
{
    tw_str text = number_text(problems->arena, node);
    int64_t value;
    double real;
    if (!tw_str_to_i64(text, &value)) {
        if (!tw_str_to_real(text, &real) || real != trunc(real) || fabs(real) > 0x1p53)
            return expected(problems, node, path, "a whole number");
        value = (int64_t)real;
    }
    if (value < min || value > max) {
        tw_problems_add(problems, node, "%s is %" PRId64 ", but must be at %s %" PRId64, path,
                        value, value < min ? "least" : "most", value < min ? min : max);
        return false;
    }
    *out = value;
    return true;
}

bool tw_setting_real(tw_problems *problems, const cJSON *node, const char *path, double min,
                     double max, double *out)
{
    double value;
    if (!tw_str_to_real(number_text(problems->arena, node), &value) || !isfinite(value))
        return expected(problems, node, path, "a number");
    if (value < min || value > max) {
        tw_problems_add(problems, node, "%s is %g, but must be at %s %g", path, value,
                        value < min ? "least" : "most", value < min ? min : max);
        return false;
    }
    *out = value;
    return true;
}

bool tw_setting_duration(tw_problems *problems, const cJSON *node, const char *path, int64_t *ms)
{
    return tw_duration_parse(tw_str_trim(tw_str_of(scalar_text(problems->arena, node))), ms)
           || expected(problems, node, path,
                       "a duration with its unit, such as 500ms, 30s or 1h30m");
}
