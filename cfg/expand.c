#include "cfg/expand.h"

#include <stdlib.h>

/* `reference` is what stands between ${ and }. */
static tw_str look_up(tw_problems *problems, const cJSON *at, const char *path, tw_str reference)
{
    const tw_str scheme = TW_STR("env:"), before_default = TW_STR(":-");
    if (tw_str_starts(reference, scheme)) reference = tw_str_skip(reference, scheme.len);
    bool has_default = tw_str_find(reference, before_default);
    tw_str name = tw_str_copy(problems->arena, tw_str_split(&reference, before_default));
    const char *value = getenv(name.ptr);
    if (tw_str_find(name, TW_STR(":")))
        tw_problems_add(problems, at, "%s: ${%s} is not supported; only ${env:NAME} expands", path,
                        name.ptr);
    else if (!value && !has_default)
        tw_problems_add(problems, at, "%s uses the variable %s, which is not set", path, name.ptr);
    return value ? tw_str_of(value) : reference;
}

static void expand_string(tw_problems *problems, cJSON *node, const char *path)
{
    tw_buf expanded = {0};
    const char *last_brace = strrchr(node->valuestring, '}');
    for (const char *at = node->valuestring; *at; at++) {
        if (at[0] == '$' && at[1] == '{' && last_brace && at < last_brace) {
            tw_str reference = {at + 2, strcspn(at + 2, "}")};
            tw_buf_add(&expanded, look_up(problems, node, path, reference));
            at += reference.len + 2;
        } else {
            at += at[0] == '$' && at[1] == '$';
            tw_buf_byte(&expanded, *at);
        }
    }
    node->valuestring = (char *)tw_buf_finish(&expanded, problems->arena).ptr;
}

typedef void string_fn(tw_problems *problems, cJSON *node, const char *path);

static void each_string(tw_problems *problems, cJSON *node, const char *path, string_fn *visit)
{
    if (!node) return;
    if (cJSON_IsString(node)) visit(problems, node, path);
    size_t index = 0;
    for (cJSON *child = node->child; child; child = child->next, index++)
        each_string(problems, child,
                    cJSON_IsObject(node) ? tw_setting_path(problems, path, child->string)
                                         : tw_setting_index(problems, path, index),
                    visit);
}

void tw_expand_variables(tw_problems *problems, cJSON *node, const char *path)
{
    each_string(problems, node, path, expand_string);
}

static void note_reference(tw_problems *problems, cJSON *node, const char *path)
{
    if (!strstr(node->valuestring, "${")) return;
    tw_problems_note(problems, node,
                     "%s is taken as written: ${...} expands only in tail_sampling and jevtraces%s",
                     path, strstr(path, ".headers.") ? "; use headers_env" : "");
}

void tw_note_unexpanded(tw_problems *problems, const cJSON *node, const char *path)
{
    each_string(problems, (cJSON *)node, path, note_reference);
}
