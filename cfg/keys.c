#include "cfg/keys.h"

#include "cfg/config.h"

#define CONFIG(field) offsetof(tw_config, field)
#define JUDGE(field) offsetof(tw_judge_options, field)
#define EXPORTER(field) offsetof(tw_exporter_options, field)
#define KEYS(...) ((const tw_key[]){__VA_ARGS__, {0}})

// clang-format off
/* The keys of a tw_otlp_peer at `base`. */
#define PEER_KEYS(base, endpoint_doc)                                                              \
    {"endpoint", TW_KEY_URL, (base) + offsetof(tw_otlp_peer, endpoint), .doc = (endpoint_doc)},    \
    {"headers", TW_KEY_HEADERS, (base) + offsetof(tw_otlp_peer, headers),                          \
     .doc = "Headers for each request, as for an exporter."},                                      \
    {"headers_env", TW_KEY_VARIABLE, (base) + offsetof(tw_otlp_peer, headers_env),                 \
     .doc = "A variable of further headers, as for an exporter."},                                 \
    {"ca_file", TW_KEY_FILE, (base) + offsetof(tw_otlp_peer, ca_file),                             \
     .doc = "Certificates to trust for the endpoint, as for an exporter."}

static const tw_key server_keys[] = {
    {"addr", TW_KEY_ADDRESS, CONFIG(net.api_addr), "127.0.0.1:8080",
     .variable = "TAILWISE_SERVER_ADDR",
     .doc = "Where the JSON API, the review page, the health checks and `/metrics` listen."},
    {"workers", TW_KEY_INT, CONFIG(pipeline.workers), "8", .min = 1, .max = 10000,
     .doc = "Traces being judged at once, and so calls in flight to a judge."},
    {"shutdown_timeout", TW_KEY_DURATION, CONFIG(shutdown_timeout_ms), "30s", .min = 1,
     .doc = "How long work in flight may take to finish after SIGINT or SIGTERM."},
    {"ingest_token_env", TW_KEY_VARIABLE, CONFIG(net.ingest_token_env),
     .doc = "A variable that holds a bearer token, which ingest then requires on all three ports."},
    {0},
};

static const tw_key otlp_keys[] = {
    {"http_addr", TW_KEY_ADDRESS, CONFIG(net.otlp_http_addr), "127.0.0.1:4318",
     .variable = "TAILWISE_OTLP_HTTP_ADDR",
     .doc = "Where OTLP/HTTP listens."},
    {"grpc_addr", TW_KEY_ADDRESS, CONFIG(net.otlp_grpc_addr), "127.0.0.1:4317",
     .variable = "TAILWISE_OTLP_GRPC_ADDR",
     .doc = "Where OTLP/gRPC listens."},
    {"idle_timeout", TW_KEY_DURATION, CONFIG(pipeline.timing.idle_timeout_ms), "10s", .min = 1,
     .doc = "A trace is looked at once no span of it has arrived for this long. At most "
            "`max_wait`."},
    {"max_wait", TW_KEY_DURATION, CONFIG(pipeline.timing.max_wait_ms), "2m", .min = 1,
     .doc = "A trace that is never quiet is looked at this long after its first span. Below "
            "`span_max_age`."},
    {"root_wait", TW_KEY_DURATION, CONFIG(pipeline.timing.root_wait_ms), "10m", .min = 1,
     .doc = "How much silence a run gets when its root span has not come, before it is judged "
            "without one. Cut to `span_max_age`."},
    {"late_window", TW_KEY_DURATION, CONFIG(pipeline.timing.late_window_ms), "10m",
     .doc = "How long a dropped trace's spans stay, so that a late span can have it decided "
            "again. Cut to `span_max_age`."},
    {"span_max_age", TW_KEY_DURATION, CONFIG(pipeline.timing.span_max_age_ms), "1h", .min = 1,
     .doc = "A trace this old is decided, whatever it lacks. Drop verdicts are remembered for as "
            "long."},
    {"assemblers", TW_KEY_INT, CONFIG(pipeline.assemblers), "4", .min = 1, .max = 1024,
     .doc = "Threads that assemble spans into traces."},
    {"metrics_passthrough", TW_KEY_SECTION, .members = KEYS(
        PEER_KEYS(CONFIG(pipeline.metrics_passthrough),
                  "The OTLP/HTTP URL, path included, that metrics sent to tailwise go on to, "
                  "unchanged. If unset, they are refused."))},
    {0},
};

static const tw_key queue_keys[] = {
    {"store_dir", TW_KEY_PATH, CONFIG(pipeline.store.dir), .variable = "TAILWISE_STORE_DIR",
     .doc = "The store's directory. If unset: `$STATE_DIRECTORY`, else "
            "`$XDG_STATE_HOME/tailwise`, else `~/.local/state/tailwise`."},
    {"max_bytes", TW_KEY_SIZE, CONFIG(pipeline.store.max_bytes), "4GiB",
     .min = 16 * 0x1p20, .max = 16 * 0x1p40,
     .doc = "The store's disk budget. When only undecided and undelivered traces fill it, input "
            "is refused with 503."},
    {"compression", TW_KEY_CHOICE, CONFIG(pipeline.store.compression), "auto",
     .choices = TW_NAMES("auto", "always", "never"),
     .doc = "When stored data is compressed with zstd. `auto` leaves waiting spans raw until the "
            "disk or the budget is the limit, and compresses the rest."},
    {"prefix", TW_KEY_NAME, CONFIG(pipeline.prefix), "tailwise",
     .doc = "Starts the name of every stream."},
    {"max_messages", TW_KEY_INT, CONFIG(pipeline.max_messages), "100000", .min = 1,
     .doc = "Traces that may wait for a judge before `POST /v1/traces` answers 503."},
    {"ack_wait", TW_KEY_DURATION, CONFIG(pipeline.ack_wait_ms), "2m", .min = 1,
     .doc = "How long a worker may hold a trace before it is delivered again. Above every remote "
            "judge's `timeout`."},
    {"max_deliver", TW_KEY_INT, CONFIG(pipeline.max_deliver), "5", .min = 1, .max = INT32_MAX,
     .doc = "Attempts to judge a trace before it becomes a dead letter."},
    {"redelivery_backoff", TW_KEY_BACKOFF, CONFIG(pipeline.redelivery_backoff),
     "[5s, 30s, 2m, 5m]",
     .doc = "The waits between those attempts."},
    {"dlq_max_age", TW_KEY_DURATION, CONFIG(pipeline.dlq_max_age_ms), "168h", .min = 1,
     .doc = "How long dead letters are kept."},
    {"url", TW_KEY_TEXT, CONFIG(bridge.url), .variable = "TAILWISE_NATS_URL",
     .doc = "NATS servers to [share the work](scaling.md) through: `nats://` or `tls://` URLs, "
            "with commas between. If unset, the engine works alone."},
    {"connect_timeout", TW_KEY_DURATION, CONFIG(bridge.connect_timeout_ms), "30s", .min = 1,
     .doc = "How long a link to NATS may be down before the engine works alone."},
    {"replicas", TW_KEY_INT, CONFIG(bridge.replicas), "1", .min = 1, .max = 5,
     .doc = "Copies of each stream that a NATS cluster keeps."},
    {"auth", TW_KEY_SECTION, .members = KEYS(
        {"credentials_file", TW_KEY_FILE, CONFIG(bridge.credentials_file),
         .doc = "A NATS `.creds` file. Give one way to log in at most."},
        {"nkey_seed_file", TW_KEY_FILE, CONFIG(bridge.nkey_seed_file),
         .doc = "A file with a user's NKey seed."},
        {"user", TW_KEY_TEXT, CONFIG(bridge.user), .doc = "A NATS user, with `password_env`."},
        {"password_env", TW_KEY_VARIABLE, CONFIG(bridge.password_env),
         .doc = "The variable that holds that user's password."},
        {"token_env", TW_KEY_VARIABLE, CONFIG(bridge.token_env),
         .doc = "The variable that holds a NATS token."})},
    {"tls", TW_KEY_SECTION, .members = KEYS(
        {"ca_file", TW_KEY_FILE, CONFIG(bridge.ca_file),
         .doc = "Certificates to trust for NATS, in PEM. Setting it requires TLS."},
        {"cert_file", TW_KEY_FILE, CONFIG(bridge.cert_file),
         .doc = "The engine's certificate, for mutual TLS."},
        {"key_file", TW_KEY_FILE, CONFIG(bridge.key_file), .doc = "That certificate's key."})},
    {0},
};

static const tw_key judge_keys[] = {
    {"kind", TW_KEY_TEXT, JUDGE(kind),
     .doc = "Which judge: `local` (built in), `none`, `jev` (hosted), `openai` (any "
            "OpenAI-compatible server), or a System One server: `kev`, `laya`, `llama.cpp`, "
            "`ollama`, `vllm`, `openjev` or `systemone`. If unset: "
            "`local` when there are no `scorer` settings and no `JEV_API_KEY`, else `jev`."},
    {"endpoint", TW_KEY_URL, JUDGE(endpoint), .variable = "TAILWISE_SCORER_ENDPOINT",
     .doc = "The judge's URL. For `jev`, the hosted service if unset."},
    {"model", TW_KEY_TEXT, JUDGE(model),
     .doc = "The model named in each request. For `jev`, `jev-latest` if unset."},
    {"api_key_env", TW_KEY_VARIABLE, JUDGE(api_key_env),
     .doc = "The variable that holds the judge's bearer token; it must be set. For `jev`, "
            "`JEV_API_KEY` if unset."},
    {"ca_file", TW_KEY_FILE, JUDGE(ca_file),
     .doc = "Certificates to trust for the endpoint, in PEM, instead of the system's."},
    {"manifest", TW_KEY_PATH, JUDGE(manifest), .variable = "TAILWISE_MANIFEST",
     .doc = "A JSON file of questions, actions and rules, instead of the built-in questions."},
    {"decision_question", TW_KEY_TEXT, JUDGE(decision_question), "answer_wrong",
     .doc = "The yes/no question whose answer keeps a trace."},
    {"reason_question", TW_KEY_TEXT, JUDGE(reason_question), "why_wrong",
     .doc = "The choice question that supplies the reason; `\"\"` for none."},
    {"system_prompt", TW_KEY_BOOL, JUDGE(system_prompt), "false",
     .doc = "Show the judge the agent's system prompt."},
    {"evidence", TW_KEY_CHOICE, JUDGE(evidence), "grounded",
     .choices = TW_NAMES("grounded", "first"),
     .doc = "Which tool results the judge sees: `grounded` prefers those that later calls used, "
            "then the latest; `first` shows the first three."},
    {"evidence_budget", TW_KEY_INT, JUDGE(evidence_budget), "12000", .min = 1, .max = INT32_MAX,
     .doc = "Characters of tool results shown with `grounded`."},
    {"timeout", TW_KEY_DURATION, JUDGE(timeout_ms), "30s", .min = 1,
     .doc = "The limit on one call."},
    {"max_retries", TW_KEY_INT, JUDGE(max_retries), "3", .max = INT32_MAX,
     .doc = "Further attempts for a `:score` request. Queued traces follow `queue.max_deliver`."},
    {"backoff", TW_KEY_BACKOFF, JUDGE(backoff), "[1s, 5s, 15s]",
     .doc = "The waits before those attempts."},
    {"max_state_bytes", TW_KEY_SIZE, JUDGE(max_state_bytes), .max = 0x1p30,
     .doc = "The most text sent to the judge in one call. If unset, what suits `kind`."},
    {"max_requests_per_second", TW_KEY_REAL, JUDGE(max_requests_per_second),
     .doc = "Paces calls to the judge. No limit if unset."},
    {"max_tokens_per_day", TW_KEY_INT, JUDGE(max_tokens_per_day),
     .doc = "Past this many tokens in a day, the local judge decides. No limit if unset."},
    {0},
};

static const tw_key agents_keys[] = {
    {"attributes", TW_KEY_NAMES, CONFIG(pipeline.reader.agent_attributes),
     .doc = "Attributes that name a trace's agent, tried on the root span and then on its "
            "resource. If unset: the framework's own name for it, such as `agent.name`, then "
            "`service.name`."},
    {"models", TW_KEY_MAP, CONFIG(scorer.models), .members = judge_keys,
     .entry_size = sizeof(tw_judge_options), .count_offset = CONFIG(scorer.model_count),
     .doc = "A judge for each named agent, with the keys and defaults of `scorer`; nothing is "
            "taken from that section's values. A remote one needs `endpoint` and `model`."},
    {0},
};

static const tw_key policy_keys[] = {
    {"keep_threshold", TW_KEY_REAL, CONFIG(scorer.keep_threshold), "0.5", .max = 1,
     .doc = "A trace is kept when its `p_keep` reaches this."},
    {"random_floor", TW_KEY_REAL, CONFIG(scorer.random_floor), "0.02", .max = 1,
     .doc = "The share of traces below the threshold that is kept anyway."},
    {0},
};

static const tw_key exporter_keys[] = {
    {"name", TW_KEY_NAME, EXPORTER(name), .required = true,
     .doc = "Names the back end in logs, metrics and its stream. Names must differ in more than "
            "letter case and `-` or `_`."},
    {"endpoint", TW_KEY_URL, EXPORTER(endpoint), .required = true, .instead = "path",
     .variable = "TAILWISE_EXPORT_ENDPOINT",
     .doc = "The OTLP/HTTP URL for traces, path included."},
    {"headers", TW_KEY_HEADERS, EXPORTER(headers),
     .doc = "Headers for each request. Put secrets in `headers_env` instead."},
    {"headers_env", TW_KEY_VARIABLE, EXPORTER(headers_env),
     .doc = "A variable of further headers, as `name=value,name=value` with percent-encoded "
            "values; it must be set. They replace those of `headers` with the same name."},
    {"ca_file", TW_KEY_FILE, EXPORTER(ca_file),
     .doc = "Certificates to trust for the endpoint, in PEM, instead of the system's."},
    {"resource_attributes", TW_KEY_PAIRS, EXPORTER(resource_attributes),
     .doc = "Attributes added to every resource sent to this back end."},
    {"queue_size", TW_KEY_INT, EXPORTER(queue_size), "1024", .zero_is_default = true,
     .doc = "Kept traces that may wait in this back end's stream. More wait as dead letters, and "
            "follow when there is room."},
    {"concurrency", TW_KEY_INT, EXPORTER(concurrency), "4", .zero_is_default = true, .max = 1024,
     .doc = "Requests in flight to this back end."},
    {"max_deliver", TW_KEY_INT, EXPORTER(max_deliver), "3", .zero_is_default = true,
     .max = INT32_MAX,
     .doc = "Attempts to send a trace before it becomes a dead letter."},
    {"backoff", TW_KEY_BACKOFF, EXPORTER(backoff), "[1s, 5s, 30s]", .zero_is_default = true,
     .doc = "The waits between those attempts."},
    {"path", TW_KEY_PATH, EXPORTER(path),
     .doc = "Instead of `endpoint`: a directory to write OTLP files to. See "
            "[archives](archive.md)."},
    {"rotate_after", TW_KEY_DURATION, EXPORTER(rotate_after_ms), "5m", .min = 1,
     .doc = "With `path`, the longest that a file stays unfinished."},
    {"send", TW_KEY_CHOICE, EXPORTER(send), "kept", .choices = TW_NAMES("kept", "all"),
     .doc = "`all` sends every span as it arrives, whatever its trace's verdict."},
    {0},
};

static const tw_key budget_keys[] = {
    {"share", TW_KEY_REAL, CONFIG(pipeline.budget.share), .min = 1e-6, .max = 1,
     .doc = "The share of traces that may be kept, such as 0.05. No limit if unset. See "
            "[budget](budget.md)."},
    {"bytes_per_second", TW_KEY_SIZE, CONFIG(pipeline.budget.bytes_per_second),
     .min = 1, .max = 0x1p40,
     .doc = "The span bytes that may be kept each second, on average. No limit if unset."},
    {"burst_bytes", TW_KEY_SIZE, CONFIG(pipeline.budget.burst_bytes),
     .min = 1, .max = 0x1p40,
     .doc = "How much of `bytes_per_second` may be saved up and used at once. If unset, ten "
            "seconds' worth."},
    {0},
};

static const tw_key traffic_keys[] = {
    {"operation_attribute", TW_KEY_TEXT, CONFIG(pipeline.measuring.attribute),
     .doc = "The root span's attribute that names a trace's operation, for metrics and the "
            "`outlier` policy. If unset or absent, the span's name does."},
    {"metrics", TW_KEY_BOOL, CONFIG(pipeline.measuring.metrics), "true",
     .doc = "Count every trace under its operation, before sampling. See "
            "[metrics per operation](budget.md#metrics-per-operation)."},
    {"usage", TW_KEY_BOOL, CONFIG(pipeline.measuring.usage), "false",
     .doc = "Read models, tokens and costs for those metrics even when no judge, rule, policy "
            "or `prices` needs them."},
    {0},
};

static const tw_key review_keys[] = {
    {"max_age", TW_KEY_DURATION, CONFIG(pipeline.store.kept_max_age_ms), "168h", .min = 1,
     .doc = "How long a kept trace and its verdict stay in the store."},
    {0},
};

static const tw_key sink_keys[] = {
    {"kind", TW_KEY_CHOICE, offsetof(tw_sink_options, kind), .required = true,
     .choices = TW_NAMES("stdout", "file", "otlp"),
     .doc = "`stdout` and `file` take JSON lines, and `otlp` takes OpenTelemetry log records."},
    {"path", TW_KEY_PATH, offsetof(tw_sink_options, path),
     .doc = "For `file`: the file to append to."},
    PEER_KEYS(offsetof(tw_sink_options, peer),
              "For `otlp`: the OTLP/HTTP URL for logs, path included."),
    {0},
};

static const tw_key metrics_keys[] = {
    PEER_KEYS(CONFIG(telemetry.metrics),
              "The OTLP/HTTP URL, path included, that the engine's own metrics are pushed to. "
              "Off if unset."),
    {"interval", TW_KEY_DURATION, CONFIG(telemetry.interval_ms), "15s", .min = 1,
     .doc = "The time between pushes. There is a last one at shutdown."},
    {"resource_attributes", TW_KEY_PAIRS, CONFIG(telemetry.resource_attributes),
     .doc = "Attributes added to the resource of those metrics, and of an `otlp` error sink."},
    {0},
};

static const tw_key observability_keys[] = {
    {"error_sinks", TW_KEY_LIST, CONFIG(telemetry.sinks), "[{kind: stdout}]", .members = sink_keys,
     .entry_size = sizeof(tw_sink_options), .count_offset = CONFIG(telemetry.sink_count),
     .doc = "Where the engine's own errors go. See [telemetry](telemetry.md)."},
    {"metrics", TW_KEY_SECTION, .members = metrics_keys},
    {"prometheus_addr", TW_KEY_ADDRESS, CONFIG(net.prometheus_addr),
     .variable = "TAILWISE_PROMETHEUS_ADDR",
     .doc = "A second listener, such as `:8888`, that serves only `/metrics`. Off if unset."},
    {0},
};

static const tw_key top_keys[] = {
    {"server", TW_KEY_SECTION, .members = server_keys},
    {"otlp", TW_KEY_SECTION, .members = otlp_keys},
    {"queue", TW_KEY_SECTION, .members = queue_keys},
    {"scorer", TW_KEY_SECTION, CONFIG(scorer.judge), .members = judge_keys},
    {"agents", TW_KEY_SECTION, .members = agents_keys},
    {"policy", TW_KEY_SECTION, .members = policy_keys},
    {"rules", TW_KEY_BLOCK, CONFIG(scorer.rules),
     .doc = "A list of checks that need no judge, for every agent. See [rules](rules.md)."},
    {"tail_sampling", TW_KEY_BLOCK, CONFIG(tail_sampling),
     .doc = "The block of the OpenTelemetry Collector's `tail_sampling` processor, as it is. Its "
            "`decision_wait` sets `otlp.idle_timeout` and `otlp.max_wait`, unless you set "
            "those. See [policies](policies.md). "
            "In its values `${env:NAME}`, `${NAME}` and `${env:NAME:-default}` expand, and `$$` "
            "is `$`; an unset variable with no default is an error."},
    {"exporters", TW_KEY_LIST, CONFIG(pipeline.exporters),
     "[{name: phoenix, endpoint: 'http://localhost:6006/v1/traces', "
     "resource_attributes: {openinference.project.name: tailwise}}]",
     .members = exporter_keys,
     .entry_size = sizeof(tw_exporter_options), .count_offset = CONFIG(pipeline.exporter_count),
     .doc = "The back ends that kept traces go to; `[]` for none. Your list replaces the default, "
            "a local Phoenix."},
    {"review", TW_KEY_SECTION, .members = review_keys},
    {"observability", TW_KEY_SECTION, .members = observability_keys},
    {"jevtraces", TW_KEY_BLOCK, CONFIG(jevtraces),
     .doc = "The block of the Collector's `jevtraces` processor, as it is, which has a model score "
            "each kind of operation. Variables expand as in `tail_sampling`. See "
            "[jevtraces](jevtraces.md)."},
    {"redact", TW_KEY_BLOCK, CONFIG(redact),
     .doc = "A list of rules that hide values before anything is stored. See "
            "[redaction](redaction.md)."},
    {"redact_key_env", TW_KEY_VARIABLE, CONFIG(redact_key_env),
     .doc = "A variable that holds the key of `action: hash`, so that engines agree. If unset, a "
            "key is made and kept in `queue.store_dir`."},
    {"budget", TW_KEY_SECTION, .members = budget_keys},
    {"traffic", TW_KEY_SECTION, .members = traffic_keys},
    {"prices", TW_KEY_BLOCK, CONFIG(prices),
     .doc = "For each model, `{input, output, cached_input}` in US dollars for a million tokens. "
            "See [costs](budget.md#prices)."},
    {0},
};
// clang-format on

const tw_key tw_config_root = {"", TW_KEY_SECTION, .members = top_keys};
