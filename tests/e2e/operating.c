#include "tests/e2e/operating.h"

static tw_rig_result run_with(tw_rig *rig, const char *const *arguments, const char *last)
{
    tw_names all = {0};
    for (; *arguments; arguments++) *TW_PUSH(&rig->arena, all.items, all.count) = *arguments;
    const char *const more[] = {"-config", rig->config_path, last, NULL};
    for (size_t i = 0; i < TW_COUNT(more); i++)
        *TW_PUSH(&rig->arena, all.items, all.count) = more[i];
    return tw_rig_run(rig, all.items);
}

tw_rig_result tw_operate(tw_rig *rig, const char *const *arguments)
{
    return run_with(rig, arguments, NULL);
}

const cJSON *tw_operate_json(tw_rig *rig, const char *const *arguments)
{
    tw_rig_result result = run_with(rig, arguments, "-json");
    cr_assert_eq(result.status, 0, "%s: %s", arguments[0], result.err.ptr);
    const cJSON *json = tw_json_parse(&rig->arena, result.out, NULL);
    cr_assert(json, "%s", result.out.ptr);
    return json;
}

void tw_operate_refused(tw_rig *rig, const char *why, const char *const *arguments)
{
    tw_rig_result result = tw_operate(rig, arguments);
    cr_assert(result.status != 0 && strstr(result.err.ptr, why), "expected \"%s\", got %d: %s", why,
              result.status, result.err.ptr);
}

const cJSON *tw_at(const cJSON *json, const char *path)
{
    tw_arena arena = {0};
    for (tw_str rest = tw_str_of(path); rest.len;) {
        tw_str step = tw_str_copy(&arena, tw_str_split(&rest, TW_STR(".")));
        int64_t index;
        json = tw_str_to_i64(step, &index) ? cJSON_GetArrayItem(json, (int)index)
                                           : tw_json_get(json, step.ptr);
    }
    tw_arena_fini(&arena);
    return json;
}

static const char *text_at(tw_rig *rig, const cJSON *json, const char *path)
{
    const cJSON *value = tw_at(json, path);
    if (!value) return "missing";
    return cJSON_IsString(value) ? value->valuestring : tw_json_print(&rig->arena, value).ptr;
}

void tw_expect_at(tw_rig *rig, const cJSON *json, const char *path, const char *expected)
{
    cr_assert(strcmp(text_at(rig, json, path), expected) == 0, "%s is %s, not %s, in %.900s", path,
              text_at(rig, json, path), expected, tw_json_print(&rig->arena, json).ptr);
}

typedef struct {
    const char *const *arguments;
    const char *path, *expected;
    const cJSON *reply;
} awaited;

static bool has_come(tw_rig *rig, void *context)
{
    awaited *self = context;
    self->reply = tw_json_parse(&rig->arena, run_with(rig, self->arguments, "-json").out, NULL);
    return strcmp(text_at(rig, self->reply, self->path), self->expected) == 0;
}

const cJSON *tw_await_at(tw_rig *rig, const char *const *arguments, const char *path,
                         const char *expected)
{
    awaited self = {arguments, path, expected, NULL};
    tw_rig_await(rig, tw_str_format(&rig->arena, "%s to be %s", path, expected).ptr, has_come,
                 &self);
    return self.reply;
}
