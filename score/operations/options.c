#include "score/operations/options.h"

#include <stdlib.h>

#include "core/base/http_client.h"
#include "core/base/utf8.h"

#define HOSTED_URL "https://api.typesafe.ai"
/* The first three arguments of a tw_setting_* reader. */
#define KEY(name) problems, tw_json_get(block, name), tw_setting_path(problems, "jevtraces", name)

static const char *const default_resource_keys[] = {"service.name", "service.namespace",
                                                    "deployment.environment.name"};
static const char *const default_span_keys[] = {
    "http.request.method", "http.route",       "rpc.system",
    "rpc.service",         "rpc.method",       "db.system.name",
    "db.operation.name",   "messaging.system", "messaging.operation.type"};

static int compare_texts(const void *a, const void *b)
{
    return tw_str_compare(*(const tw_str *)a, *(const tw_str *)b);
}

static tw_str *sorted(tw_arena *arena, tw_names names)
{
    tw_str *texts = TW_NEW(arena, tw_str, names.count);
    for (size_t i = 0; i < names.count; i++) texts[i] = tw_str_of(names.items[i]);
    qsort(texts, names.count, sizeof *texts, compare_texts);
    return texts;
}

static void read_allow_list(tw_problems *problems, const cJSON *node, const char *path,
                            tw_names names, tw_allow_list *list)
{
    tw_setting_names(problems, node, path, &names);
    if (names.count > TW_OPERATION_MAX_KEYS) {
        tw_problems_add(problems, node, "%s has %zu keys, but may have at most %d", path,
                        names.count, TW_OPERATION_MAX_KEYS);
        return;
    }
    const tw_str *keys = sorted(problems->arena, names);
    for (size_t i = 0; i < names.count; i++) {
        tw_str key = keys[i];
        if (!key.len || key.len > TW_OPERATION_MAX_TEXT_BYTES)
            tw_problems_add(problems, node, "%s: a key must have 1 to %d bytes", path,
                            TW_OPERATION_MAX_TEXT_BYTES);
        if (tw_str_starts(key, TW_STR(TW_OPERATION_PREFIX)))
            tw_problems_add(problems, node, "%s: \"%s\" is under the reserved prefix %s", path,
                            key.ptr, TW_OPERATION_PREFIX);
        if (i && tw_str_eq(key, keys[i - 1])) continue;
        list->by_length[key.len % TW_COUNT(list->by_length)] |= UINT64_C(1) << list->count;
        list->keys[list->count++] = key;
    }
}

static void read_wait(tw_problems *problems, const cJSON *node, const char *path, int64_t *ms)
{
    const int64_t year_ms = INT64_C(365) * 24 * 3600 * 1000;
    if (tw_setting_duration(problems, node, path, ms) && (*ms < 1 || *ms > year_ms))
        tw_problems_add(problems, node, "%s must be between 1ms and 8760h", path);
}

static tw_str read_trimmed(tw_problems *problems, const cJSON *node, const char *path,
                           const char *text)
{
    tw_setting_text(problems, node, path, &text);
    return tw_str_copy(problems->arena, tw_str_trim(tw_str_of(text)));
}

/* Neither the URL nor the key is ever quoted: either may hold a secret. */
static void read_service(tw_operations_options *self, const cJSON *block, tw_problems *problems)
{
    tw_arena *arena = problems->arena;
    tw_str base = read_trimmed(KEY("base_url"), HOSTED_URL), authority = base;
    tw_str_split(&authority, TW_STR("://"));
    authority = tw_str_split(&authority, TW_STR("/"));
    if (!tw_url_valid(base.ptr) || strpbrk(base.ptr, "?#") || !authority.len
        || tw_str_find(authority, TW_STR("@")))
        tw_problems_add(problems, tw_json_get(block, "base_url"),
                        "jevtraces.base_url must be an http or https URL with a host, and without "
                        "credentials, a query or a fragment");
    while (tw_str_ends(base, TW_STR("/"))) base.len--;
    self->url = tw_str_format(arena, "%.*s/v1/systemone", TW_FMT(base)).ptr;

    tw_str key = read_trimmed(KEY("api_key"), "");
    const cJSON *key_node = tw_json_get(block, "api_key");
    if (!key.len && tw_str_eq_nocase(base, TW_STR(HOSTED_URL)))
        tw_problems_add(problems, key_node ? key_node : block,
                        "jevtraces.api_key is required, unless base_url names your own server");
    if (!tw_str_eq(tw_utf8_printable(arena, key), key))
        tw_problems_add(problems, key_node, "jevtraces.api_key holds a control character");
    if (key.len)
        *TW_PUSH(arena, self->headers.items, self->headers.count) =
            (tw_pair){"Authorization", tw_str_format(arena, "Bearer %s", key.ptr).ptr};

    tw_str model = read_trimmed(KEY("model"), "jev-latest");
    if (!model.len || model.len > TW_OPERATION_MAX_TEXT_BYTES)
        tw_problems_add(problems, tw_json_get(block, "model"),
                        "jevtraces.model must have 1 to %d bytes", TW_OPERATION_MAX_TEXT_BYTES);
    self->model = model.ptr;
}

static void read_limits(tw_operations_options *self, const cJSON *block, tw_problems *problems)
{
    read_wait(KEY("timeout"), &self->timeout_ms);
    read_wait(KEY("min_inference_interval"), &self->min_interval_ms);
    read_wait(KEY("score_ttl"), &self->score_ttl_ms);
    read_wait(KEY("slow_span_threshold"), &self->slow_span_ms);
    tw_setting_int(KEY("queue_size"), 1, INT32_MAX, &self->queue_size);
    tw_setting_int(KEY("workers"), 1, INT32_MAX, &self->workers);
    tw_setting_int(KEY("cache_size"), 1, INT32_MAX, &self->cache_size);
    tw_setting_int(KEY("max_state_bytes"), 256, TW_MIB, &self->max_state_bytes);
}

#define NAMES_OF(array) ((tw_names){(const char **)(array), TW_COUNT(array)})

const tw_operations_options *tw_operations_options_read(const cJSON *block, tw_problems *problems)
{
    size_t errors_before = problems->errors;
    if (!tw_setting_map(problems, block, "jevtraces",
                        TW_NAMES("api_key", "base_url", "model", "mode", "timeout",
                                 "min_inference_interval", "score_ttl", "slow_span_threshold",
                                 "queue_size", "workers", "cache_size", "max_state_bytes",
                                 "include_span_name", "protected_operations", "context_attributes",
                                 "span_attributes")))
        return NULL;
    tw_operations_options *self = TW_NEW(problems->arena, tw_operations_options, 1);
    *self = (tw_operations_options){.timeout_ms = 3000,
                                    .min_interval_ms = 200,
                                    .score_ttl_ms = INT64_C(15) * 60 * 1000,
                                    .slow_span_ms = 1000,
                                    .queue_size = 256,
                                    .workers = 2,
                                    .cache_size = 10000,
                                    .max_state_bytes = 16384,
                                    .include_span_name = true};
    int mode = TW_OPERATIONS_ANNOTATE;
    tw_setting_choice(KEY("mode"), TW_NAMES("annotate", "adaptive"), &mode);
    self->mode = (tw_operations_mode)mode;
    read_service(self, block, problems);
    read_limits(self, block, problems);
    tw_setting_bool(KEY("include_span_name"), &self->include_span_name);
    tw_names protected_names = {0};
    tw_setting_names(KEY("protected_operations"), &protected_names);
    self->protected_names = sorted(problems->arena, protected_names);
    self->protected_count = protected_names.count;
    read_allow_list(KEY("context_attributes"), NAMES_OF(default_resource_keys),
                    &self->resource_keys);
    read_allow_list(KEY("span_attributes"), NAMES_OF(default_span_keys), &self->span_keys);
    return problems->errors == errors_before ? self : NULL;
}

bool tw_operations_protects(const tw_operations_options *options, tw_str span_name)
{
    return bsearch(&span_name, options->protected_names, options->protected_count, sizeof span_name,
                   compare_texts);
}
