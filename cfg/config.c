/* Loading, and the rules that tie one key to another. */
#include "cfg/config.h"

#include <ctype.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "cfg/expand.h"
#include "cfg/fill.h"
#include "cfg/headers.h"
#include "cfg/nats.h"
#include "cfg/processors.h"
#include "cfg/telemetry.h"
#include "cfg/values.h"
#include "cfg/yaml.h"
#include "core/trace/redact/redact.h"
#include "net/address.h"
#include "score/operations/sampling.h"

typedef struct {
    tw_config *config;
    const cJSON *root;
    tw_problems *problems;
    tw_arena *arena;
} loader;

/* The node that sets `section.key`, or all of `section` when `key` is NULL; else NULL. */
static const cJSON *given(const loader *self, const char *section, const char *key)
{
    const cJSON *node = tw_json_get(self->root, section);
    if (key) node = tw_json_get(node, key);
    return tw_node_is_set(node) ? node : NULL;
}

static const char *duration(const loader *self, int64_t ms)
{
    return tw_duration_format(self->arena, ms).ptr;
}

static const char *default_store_dir(tw_arena *arena)
{
    /* systemd joins several directories with colons. */
    tw_str managed = tw_str_of(tw_variable_get("STATE_DIRECTORY"));
    if (managed.len) return tw_str_copy(arena, tw_str_split(&managed, TW_STR(":"))).ptr;
    const char *state = tw_variable_get("XDG_STATE_HOME");
    if (state && state[0] == '/') return tw_str_format(arena, "%s/tailwise", state).ptr;
    const char *home = tw_variable_get("HOME");
    const struct passwd *user = home ? NULL : getpwuid(getuid());
    if (user) home = user->pw_dir;
    return home ? tw_str_format(arena, "%s/.local/state/tailwise", home).ptr : "";
}

static void settle_store_dir(const loader *self)
{
    tw_store_options *store = &self->config->pipeline.store;
    if (!store->dir[0]) store->dir = default_store_dir(self->arena);
    if (!store->dir[0])
        tw_problems_add(self->problems, NULL,
                        "there is no home directory; set queue.store_dir or TAILWISE_STORE_DIR");
}

static bool is_every_interface(tw_str host)
{
    return !host.len || tw_str_is(host, "0.0.0.0") || tw_str_is(host, "::");
}

static bool is_this_machine(tw_str host)
{
    return tw_str_eq_nocase(host, TW_STR("localhost")) || tw_str_is(host, "127.0.0.1");
}

static bool addresses_clash(const char *first, const char *second)
{
    tw_address a, b;
    if (!tw_address_parse(first, &a) || !tw_address_parse(second, &b) || !a.port
        || a.port != b.port)
        return false;
    return is_every_interface(a.host) || is_every_interface(b.host)
           || tw_str_eq_nocase(a.host, b.host);
}

static void check_addresses(const loader *self)
{
    const tw_net_options *net = &self->config->net;
    const struct {
        const char *section, *key, *address;
    } all[] = {{"server", "addr", net->api_addr},
               {"otlp", "http_addr", net->otlp_http_addr},
               {"otlp", "grpc_addr", net->otlp_grpc_addr},
               {"observability", "prometheus_addr", net->prometheus_addr}};
    for (size_t i = 0; i < TW_COUNT(all); i++) {
        for (size_t j = i + 1; j < TW_COUNT(all); j++) {
            if (!addresses_clash(all[i].address, all[j].address)) continue;
            const cJSON *at = given(self, all[j].section, all[j].key);
            tw_problems_add(self->problems, at ? at : given(self, all[i].section, all[i].key),
                            "%s.%s (%s) and %s.%s (%s) need different ports", all[i].section,
                            all[i].key, all[i].address, all[j].section, all[j].key, all[j].address);
        }
    }
}

static void compile_policies(const loader *self)
{
    tw_config *config = self->config;
    cJSON *block = (cJSON *)config->tail_sampling;
    tw_expand_variables(self->problems, block, "tail_sampling");
    tw_expand_variables(self->problems, (cJSON *)config->jevtraces, "jevtraces");
    config->pipeline.operations = tw_operations_options_read(config->jevtraces, self->problems);
    config->tail_sampling =
        tw_operations_sampling(config->pipeline.operations, block, self->problems);
    config->pipeline.policies = tw_policies_compile(config->tail_sampling, self->problems);
    config->pipeline.measuring.prices = tw_prices_compile(config->prices, self->problems);
    tw_policies_set_measuring(config->pipeline.policies, &config->pipeline.measuring);
}

static void adopt_decision_wait(const loader *self, tw_trace_timing *timing)
{
    int64_t wait_ms = tw_policies_get_timing(self->config->pipeline.policies).decision_wait_ms;
    if (!wait_ms) return;
    bool has_idle = given(self, "otlp", "idle_timeout");
    if (!given(self, "otlp", "max_wait"))
        timing->max_wait_ms = TW_MAX(wait_ms, has_idle ? timing->idle_timeout_ms : 0);
    if (!has_idle) timing->idle_timeout_ms = TW_MIN(wait_ms, timing->max_wait_ms);
    if (!given(self, "otlp", "span_max_age"))
        timing->span_max_age_ms = TW_MAX(timing->span_max_age_ms, 2 * wait_ms);
}

static void cut_to_span_max_age(const loader *self, const char *key, int64_t *ms)
{
    int64_t limit = self->config->pipeline.timing.span_max_age_ms;
    if (*ms > limit && given(self, "otlp", key))
        tw_problems_note(self->problems, given(self, "otlp", key),
                         "otlp.%s is cut to otlp.span_max_age (%s)", key, duration(self, limit));
    *ms = TW_MIN(*ms, limit);
}

static void read_ingest_token(const loader *self)
{
    tw_net_options *net = &self->config->net;
    if (!net->ingest_token_env[0]) return;
    tw_str token = tw_str_trim(tw_str_of(getenv(net->ingest_token_env)));
    net->ingest_token = tw_str_copy(self->arena, token).ptr;
    if (!token.len)
        tw_problems_add(self->problems, given(self, "server", "ingest_token_env"),
                        "server.ingest_token_env names %s, which is not set or empty",
                        net->ingest_token_env);
}

static void settle_timing(const loader *self)
{
    const tw_net_options *net = &self->config->net;
    tw_trace_timing *timing = &self->config->pipeline.timing;
    adopt_decision_wait(self, timing);
    cut_to_span_max_age(self, "root_wait", &timing->root_wait_ms);
    cut_to_span_max_age(self, "late_window", &timing->late_window_ms);
    if (!net->otlp_http_addr[0] && !net->otlp_grpc_addr[0]) return;
    const cJSON *max_wait = given(self, "otlp", "max_wait");
    if (timing->idle_timeout_ms > timing->max_wait_ms)
        tw_problems_add(self->problems, max_wait ? max_wait : given(self, "otlp", "idle_timeout"),
                        "otlp.idle_timeout (%s) must not be longer than otlp.max_wait (%s)",
                        duration(self, timing->idle_timeout_ms),
                        duration(self, timing->max_wait_ms));
    if (timing->max_wait_ms >= timing->span_max_age_ms)
        tw_problems_add(self->problems, max_wait ? max_wait : given(self, "otlp", "span_max_age"),
                        "otlp.max_wait (%s) must be shorter than otlp.span_max_age (%s)",
                        duration(self, timing->max_wait_ms),
                        duration(self, timing->span_max_age_ms));
}

static bool is_remote(const tw_judge_options *judge)
{
    if (!judge->configured) return tw_variable_get("JEV_API_KEY");
    return strcasecmp(judge->kind, "local") != 0 && strcasecmp(judge->kind, "none") != 0;
}

static void check_timeout(const loader *self, const tw_judge_options *judge)
{
    int64_t ack_wait_ms = self->config->pipeline.ack_wait_ms;
    if (!is_remote(judge) || ack_wait_ms > judge->timeout_ms) return;
    const cJSON *at = tw_json_get(judge->node, "timeout");
    tw_problems_add(self->problems, at ? at : given(self, "queue", "ack_wait"),
                    "queue.ack_wait (%s) must be longer than %s.timeout (%s), or a trace would be "
                    "delivered again while it is being judged",
                    duration(self, ack_wait_ms), judge->path, duration(self, judge->timeout_ms));
}

static void settle_default_judge(const loader *self)
{
    tw_judge_options *judge = &self->config->scorer.judge;
    const cJSON *section = given(self, "scorer", NULL);
    judge->node = section;
    judge->agent = "";
    judge->path = "scorer";
    judge->configured = judge->endpoint[0] || judge->manifest[0];
    for (const cJSON *member = section ? section->child : NULL; member; member = member->next)
        judge->configured |= tw_node_is_set(member);
    check_timeout(self, judge);
}

static void settle_agent_judges(const loader *self)
{
    const tw_scorer_options *scorer = &self->config->scorer;
    if (!scorer->model_count) return;
    tw_judge_options *judge = scorer->models;
    for (const cJSON *node = given(self, "agents", "models")->child; node; node = node->next) {
        judge->node = node;
        judge->agent = node->string;
        judge->path = tw_setting_path(self->problems, "agents.models", node->string);
        judge->configured = true;
        if (!judge->agent[0])
            tw_problems_add(self->problems, node, "agents.models has an agent with no name");
        check_timeout(self, judge++);
    }
    const cJSON *attributes = given(self, "agents", "attributes");
    if (cJSON_IsArray(attributes) && !attributes->child)
        tw_problems_add(self->problems, attributes,
                        "agents.attributes is empty, so no trace could reach agents.models");
}

/* Stream names are upper case, with _ for -. */
static bool share_a_stream(const char *a, const char *b)
{
    for (; *a && *b; a++, b++)
        if (toupper(*a == '-' ? '_' : *a) != toupper(*b == '-' ? '_' : *b)) return false;
    return *a == *b;
}

static void check_exporter_name(const loader *self, size_t index, const cJSON *node)
{
    const tw_exporter_options *all = self->config->pipeline.exporters;
    const char *name = all[index].name;
    size_t first = 0;
    while (!share_a_stream(all[first].name, name)) first++;
    if (name[0] && first < index)
        tw_problems_add(self->problems, node,
                        "exporters[%zu].name \"%s\" is taken by exporters[%zu] (\"%s\")", index,
                        name, first, all[first].name);
    if (share_a_stream(name, "dlq"))
        tw_problems_add(self->problems, node,
                        "exporters[%zu].name \"%s\" is taken by the dead-letter stream", index,
                        name);
}

/* Either mistake can be answered with 200, and then kept traces vanish as delivered. */
static void check_exporter_endpoint(const loader *self, size_t index, const cJSON *node)
{
    tw_str rest = tw_url_for_log(self->arena, self->config->pipeline.exporters[index].endpoint);
    tw_str_split(&rest, TW_STR("://"));
    tw_str authority = tw_str_copy(self->arena, tw_str_split(&rest, TW_STR("/")));
    tw_address theirs, ours;
    if (tw_address_parse(authority.ptr, &theirs)
        && tw_address_parse(self->config->net.otlp_http_addr, &ours) && theirs.port == ours.port
        && is_this_machine(theirs.host)
        && (is_this_machine(ours.host) || is_every_interface(ours.host)))
        tw_problems_add(self->problems, node,
                        "exporters[%zu].endpoint is this engine's own receiver; change it, or "
                        "otlp.http_addr",
                        index);
    else if (authority.len && !rest.len)
        tw_problems_note(self->problems, node,
                         "exporters[%zu].endpoint has no path; most back ends need /v1/traces",
                         index);
}

static void settle_exporters(const loader *self)
{
    const tw_pipeline_options *pipeline = &self->config->pipeline;
    const cJSON *list = given(self, "exporters", NULL);
    bool is_moved = tw_variable_get("TAILWISE_EXPORT_ENDPOINT");
    if (!list) pipeline->exporters[0].built_in = !is_moved;
    for (size_t i = 0; i < pipeline->exporter_count; i++)
        check_exporter_endpoint(self, i, cJSON_GetArrayItem(list, (int)i));
    if (!list || !cJSON_IsArray(list)) return;
    if (is_moved && !list->child)
        tw_problems_note(self->problems, list,
                         "TAILWISE_EXPORT_ENDPOINT is ignored, since exporters is empty");
    size_t index = 0;
    for (const cJSON *node = list->child; node; node = node->next, index++) {
        tw_exporter_options *exporter = &pipeline->exporters[index];
        check_exporter_name(self, index, node);
        if (exporter->path[0] && exporter->endpoint[0])
            tw_problems_add(self->problems, node,
                            "exporters[%zu] has both an endpoint and a path; give it one", index);
        if (exporter->headers_env[0])
            tw_headers_read_variable(
                self->problems, tw_json_get(node, "headers_env"),
                tw_str_format(self->arena, "exporters[%zu].headers_env", index).ptr,
                exporter->headers_env, &exporter->headers);
    }
}

/* Commands use the engine's key if they can read it. The engine itself insists, when it starts. */
static void compile_redaction(const loader *self)
{
    tw_config *config = self->config;
    tw_pipeline_options *pipeline = &config->pipeline;
    pipeline->reader.redactor =
        tw_redactor_compile(config->redact, config->redact_key_env, self->problems);
    tw_redactor_load_key(pipeline->reader.redactor, pipeline->store.dir, false, &(tw_error){0});
}

static void note_idle_settings(const loader *self)
{
    for (const char *const *key =
             TW_NAMES("server", "otlp", "queue", "scorer", "agents", "exporters", "observability");
         *key; key++)
        tw_note_unexpanded(self->problems, given(self, *key, NULL), *key);
    const cJSON *burst = given(self, "budget", "burst_bytes");
    if (burst && !given(self, "budget", "bytes_per_second"))
        tw_problems_note(self->problems, burst,
                         "budget.burst_bytes has no effect without budget.bytes_per_second");
}

void tw_config_load(tw_config *config, const char *path, tw_problems *problems)
{
    *config = (tw_config){0};
    cJSON *tree = path ? tw_yaml_read(path, problems) : NULL;
    tw_adopt_processors(tree, problems);
    tw_fill(&tw_config_root, tree, path, problems, config);
    loader self = {config, tree, problems, problems->arena};

    config->tree = self.root;
    settle_store_dir(&self);
    check_addresses(&self);
    loader using_variables = self;
    if (problems->needs_no_variables) {
        using_variables.problems = TW_NEW(self.arena, tw_problems, 1);
        using_variables.problems->arena = self.arena;
    }
    read_ingest_token(&using_variables);
    compile_redaction(&using_variables);
    compile_policies(&using_variables);
    settle_timing(&self);
    settle_default_judge(&self);
    settle_agent_judges(&self);
    settle_exporters(&self);
    note_idle_settings(&self);
    tw_config_settle_nats(config, self.root, problems);
    tw_config_settle_telemetry(config, self.root, problems);
}
