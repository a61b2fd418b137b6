#include "cfg/telemetry.h"

#include "cfg/headers.h"
#include "cfg/values.h"

static void settle_peer(tw_otlp_peer *peer, const cJSON *node, const char *path,
                        tw_problems *problems)
{
    if (peer->endpoint[0] && peer->headers_env[0])
        tw_headers_read_variable(problems, tw_json_get(node, "headers_env"),
                                 tw_setting_path(problems, path, "headers_env"), peer->headers_env,
                                 &peer->headers);
    else if (peer->headers_env[0] || (peer->headers.count && !peer->endpoint[0]))
        tw_problems_note(problems, node, "%s has no endpoint, so its headers are not used", path);
}

/* Each of these keys belongs to one kind. */
static void check_sink_key(const cJSON *node, const char *path, const char *key, const char *kind,
                           tw_problems *problems)
{
    const cJSON *value = tw_json_get(node, key);
    bool is_set = tw_node_is_set(value) && !tw_json_text_is(value, "");
    bool is_wanted =
        tw_str_eq_nocase(tw_json_text(problems->arena, tw_json_get(node, "kind")), tw_str_of(kind));
    if (is_wanted && !is_set)
        tw_problems_add(problems, node, "%s.%s is required for kind %s", path, key, kind);
    if (is_set && !is_wanted)
        tw_problems_note(problems, value, "%s.%s is ignored: it is for kind %s", path, key, kind);
}

void tw_config_settle_telemetry(tw_config *config, const cJSON *root, tw_problems *problems)
{
    const cJSON *section = tw_json_get(root, "observability");
    const cJSON *sinks = tw_json_get(section, "error_sinks");
    settle_peer(&config->pipeline.metrics_passthrough,
                tw_json_get(tw_json_get(root, "otlp"), "metrics_passthrough"),
                "otlp.metrics_passthrough", problems);
    settle_peer(&config->telemetry.metrics, tw_json_get(section, "metrics"),
                "observability.metrics", problems);
    size_t index = 0;
    for (const cJSON *node = cJSON_IsArray(sinks) ? sinks->child : NULL; node; node = node->next) {
        const char *path = tw_setting_index(problems, "observability.error_sinks", index);
        check_sink_key(node, path, "path", "file", problems);
        check_sink_key(node, path, "endpoint", "otlp", problems);
        settle_peer(&config->telemetry.sinks[index++].peer, node, path, problems);
    }
}
