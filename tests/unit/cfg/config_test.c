#include <glob.h>
#include <stdlib.h>

#include "tests/unit/cfg/loading.h"

TW_LOADING_SUITE(config);

#define BACK_END "endpoint: 'http://127.0.0.1:1/v1/traces'"
#define WAIT_5S "tail_sampling: {decision_wait: 5s, policies: [{name: a, type: always_sample}]}\n"

enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE };

static void expect_reported(const char *text)
{
    cr_expect(strstr(tw_loading_report(), text), "no \"%s\" in:\n%s", text, tw_loading_report());
}

Test(config, defaults_need_no_file)
{
    tw_config config = tw_load_path(NULL);
    cr_assert_eq(tw_loading_problems.count, 0, "%s", tw_loading_report());
    cr_expect_str_eq(config.net.api_addr, "127.0.0.1:8080");
    cr_expect_str_eq(config.net.otlp_http_addr, "127.0.0.1:4318");
    cr_expect_str_eq(config.net.otlp_grpc_addr, "127.0.0.1:4317");
    cr_expect_eq(config.pipeline.store.max_bytes, (int64_t)4 << 30);
    cr_expect_eq(config.pipeline.store.kept_max_age_ms, 168 * HOUR);
    cr_expect_eq(tw_backoff_delay_ms(config.pipeline.redelivery_backoff, 9), 5 * MINUTE);
    cr_expect_eq(config.scorer.random_floor, 0.02);
    cr_expect(!config.scorer.judge.configured && !config.scorer.judge.kind[0]);
    cr_assert_eq(config.pipeline.exporter_count, 1);
    const tw_exporter_options *phoenix = config.pipeline.exporters;
    cr_expect(phoenix->built_in && phoenix->queue_size == 1024 && !phoenix->ca_file[0]);
    cr_expect_str_eq(phoenix->endpoint, "http://localhost:6006/v1/traces");
    cr_expect_str_eq(phoenix->resource_attributes.items[0].value, "tailwise");
}

Test(config, the_store_follows_the_platform_unless_it_is_set)
{
    const char *steps[][3] = {
        {"XDG_STATE_HOME", "relative", "/home/user/.local/state/tailwise"},
        {"XDG_STATE_HOME", "/state", "/state/tailwise"},
        {"STATE_DIRECTORY", "/var/lib/a:/var/lib/b", "/var/lib/a"},
        {"TAILWISE_STORE_DIR", "here", "here"},
        {"TAILWISE_STORE_DIR", "", "/var/lib/a"},
    };
    for (size_t i = 0; i < TW_COUNT(steps); i++) {
        setenv(steps[i][0], steps[i][1], 1);
        cr_expect_str_eq(tw_load_valid("queue: {store_dir: ''}").pipeline.store.dir, steps[i][2]);
    }
    cr_expect_str_eq(tw_load_valid("queue: {store_dir: data}").pipeline.store.dir, "/tmp/data");
    cr_expect_str_eq(tw_load_valid("queue: {store_dir: ~/d}").pipeline.store.dir, "/home/user/d");
}

Test(config, values_may_be_written_in_several_ways)
{
    tw_config config = tw_load_valid(
        "server: {addr: ':0', workers: '16', shutdown_timeout: }\n"
        "otlp: {http_addr: ':0', grpc_addr: ''}\n"
        "queue: {max_messages: 1_000, compression: Never, redelivery_backoff: []}\n"
        "policy:\n"
        "scorer: {system_prompt: yes, reason_question: '', model: 1.10}\n"
        "exporters: [{name: a, " BACK_END ", queue_size: 0, backoff: [], concurrency: 2}]\n");
    cr_expect(config.pipeline.workers == 16 && config.pipeline.max_messages == 1000);
    cr_expect_eq(config.shutdown_timeout_ms, 30 * SECOND);
    cr_expect_str_empty(config.net.otlp_grpc_addr);
    cr_expect_eq(config.pipeline.store.compression, TW_COMPRESS_NEVER);
    cr_expect_eq(config.pipeline.redelivery_backoff.count, 0);
    cr_expect_eq(config.scorer.keep_threshold, 0.5);
    const tw_judge_options *judge = &config.scorer.judge;
    cr_expect(judge->configured && judge->system_prompt && !judge->reason_question[0]);
    cr_expect_str_eq(judge->model, "1.10");
    const tw_exporter_options *own = config.pipeline.exporters;
    cr_expect(own->queue_size == 1024 && own->backoff.count == 3 && own->concurrency == 2);
    cr_expect(!own->built_in && !own->resource_attributes.count);
    cr_expect_eq(tw_load_valid("exporters: []").pipeline.exporter_count, 0);
}

Test(config, sizes_take_units)
{
    const struct {
        const char *text;
        int64_t bytes;
    } cases[] = {{"16MiB", 16 << 20}, {"1.5 gib", 3 << 29},      {"20MB", 20000000},
                 {"1G", 1 << 30},     {"1Ti", (int64_t)1 << 40}, {"20_000_000", 20000000}};
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_str yaml =
            tw_str_format(tw_loading_problems.arena, "queue: {max_bytes: %s}", cases[i].text);
        cr_expect_eq(tw_load_valid(yaml.ptr).pipeline.store.max_bytes, cases[i].bytes, "%s",
                     yaml.ptr);
    }
}

Test(config, variables_override_the_file_but_no_agent_and_no_later_exporter)
{
    setenv("TAILWISE_SERVER_ADDR", "[::1]:1", 1);
    setenv("TAILWISE_OTLP_GRPC_ADDR", "", 1);
    setenv("TAILWISE_MANIFEST", "own.json", 1);
    setenv("TAILWISE_EXPORT_ENDPOINT", "http://127.0.0.1:2/moved", 1);
    tw_config config = tw_load_valid("server: {addr: ':9'}\n"
                                     "otlp: {grpc_addr: ':3'}\n"
                                     "agents: {models: {bot: {manifest: bot.json, timeout: 1s}}}\n"
                                     "exporters: [{name: a}, {name: b, " BACK_END "}]\n");
    cr_expect_str_eq(config.net.api_addr, "[::1]:1");
    cr_expect_str_eq(config.net.otlp_grpc_addr, ":3");
    cr_expect(config.scorer.judge.configured);
    cr_expect_str_eq(config.scorer.judge.manifest, "own.json");
    cr_assert_eq(config.scorer.model_count, 1);
    const tw_judge_options *bot = config.scorer.models;
    cr_expect_str_eq(bot->manifest, "/tmp/bot.json");
    cr_expect_str_eq(bot->path, "agents.models.bot");
    cr_expect(bot->timeout_ms == SECOND && bot->evidence_budget == 12000);
    cr_expect_str_eq(config.pipeline.exporters[0].endpoint, "http://127.0.0.1:2/moved");
    cr_expect_str_eq(config.pipeline.exporters[1].endpoint, "http://127.0.0.1:1/v1/traces");

    const tw_exporter_options *moved = tw_load_path(NULL).pipeline.exporters;
    cr_expect(!moved->built_in && strstr(moved->endpoint, "moved"));
    setenv("TAILWISE_OTLP_HTTP_ADDR", "4318", 1);
    setenv("TAILWISE_NATS_URL", "http://u:secret@127.0.0.1:1", 1);
    tw_load("otlp: {}");
    cr_expect_eq(tw_loading_problems.errors, 2);
    expect_reported("TAILWISE_OTLP_HTTP_ADDR must be HOST:PORT");
    expect_reported("TAILWISE_NATS_URL must be nats://host:port");
    cr_expect_null(strstr(tw_loading_report(), "secret"));
    cr_expect_null(strstr(tw_loading_report(), "/tmp/"));
}

Test(config, headers_from_the_variable_win)
{
    setenv("H", " authorization = Basic%20YQ== ,, b=1+1%2C2,Content-Length=9", 1);
    tw_pairs headers = tw_load_valid("exporters: [{name: a, " BACK_END ", headers_env: H, "
                                     "headers: {Authorization: old, X-Id: 007}}]")
                           .pipeline.exporters[0]
                           .headers;
    cr_assert_eq(headers.count, 3);
    cr_expect_str_eq(headers.items[0].value, "Basic YQ==");
    cr_expect_str_eq(headers.items[1].value, "007");
    cr_expect_str_eq(headers.items[2].value, "1+1,2");
    expect_reported("Content-Length is ignored");
}

Test(config, no_problem_repeats_a_secret)
{
    setenv("H", "Bearer SECRET,a=SECRET%0D%0Ab: c,Bearer SECRET==,c=SECRET%00", 1);
    tw_load("scorer: {api_key_env: sk-SECRET, endpoint: 'user:SECRET@host'}\n"
            "exporters:\n"
            "- {name: a, " BACK_END ", headers_env: H, headers: {a: \"SECRET\\nb\", Key SECRET}}\n"
            "- {name: b, " BACK_END ", headers_env: key=SECRET, headers: key=SECRET}\n");
    cr_expect_eq(tw_loading_problems.errors, 10, "%s", tw_loading_report());
    cr_expect_null(strstr(tw_loading_report(), "SECRET"), "%s", tw_loading_report());
}

Test(config, timing_follows_decision_wait_and_span_max_age)
{
    const struct {
        const char *yaml;
        int64_t idle_ms, max_wait_ms, root_wait_ms;
    } cases[] = {
        {"", 10 * SECOND, 2 * MINUTE, 10 * MINUTE},
        {"otlp: {span_max_age: 3m}", 10 * SECOND, 2 * MINUTE, 3 * MINUTE},
        {WAIT_5S, 5 * SECOND, 5 * SECOND, 10 * MINUTE},
        {WAIT_5S "otlp: {idle_timeout: 1m}", MINUTE, MINUTE, 10 * MINUTE},
        {WAIT_5S "otlp: {max_wait: 2s}", 2 * SECOND, 2 * SECOND, 10 * MINUTE},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_trace_timing timing = tw_load_valid(cases[i].yaml).pipeline.timing;
        cr_expect_eq(timing.idle_timeout_ms, cases[i].idle_ms, "%s", cases[i].yaml);
        cr_expect_eq(timing.max_wait_ms, cases[i].max_wait_ms, "%s", cases[i].yaml);
        cr_expect_eq(timing.root_wait_ms, cases[i].root_wait_ms, "%s", cases[i].yaml);
        cr_expect_eq(timing.late_window_ms, cases[i].root_wait_ms, "%s", cases[i].yaml);
        cr_expect_eq(tw_loading_problems.count, 0);
    }
}

Test(config, variables_expand_in_tail_sampling_only)
{
    setenv("A", "${env:A}", 1);
    tw_config config =
        tw_load_valid("scorer: {model: &text '${env:A} ${A} ${env:B:-x} $${B} ^a$ ${'}\n"
                      "tail_sampling: {policies: [{name: *text, type: always_sample}]}");
    const cJSON *policy = tw_json_get(config.tail_sampling, "policies")->child;
    cr_expect_str_eq(tw_json_get(policy, "name")->valuestring, "${env:A} ${env:A} x ${B} ^a$ ${");
    cr_expect_str_eq(config.scorer.judge.model, "${env:A} ${A} ${env:B:-x} $${B} ^a$ ${");
}

Test(config, optional_features_load_at_their_defaults)
{
    tw_load_valid("queue: {url: '', replicas: 1, connect_timeout: 5s, auth: {user: ''}, tls: {}}\n"
                  "observability:\n"
                  "  error_sinks: [{kind: stdout}]\n"
                  "  metrics: {endpoint: '', interval: 15s, headers: {}}\n"
                  "redact: []\n"
                  "exporters: [{name: a, " BACK_END ", send: kept}]\n");
}

Test(config, each_mistake_is_one_problem_that_names_it)
{
    const char *cases[][2] = {
        {"text", ":1: the file must be a mapping"},
        {"server: 1", "server must be a mapping"},
        {"\nservr: {}", ":2: unknown key servr; did you mean \"server\"?"},
        {"workers: 1", "belongs under server"},
        {"server.workers: 1", "write \"server:\" and indent \"workers\""},
        {"server:\n  workers: 1\n  workers: 0", ":3: server.workers is set twice"},
        {"server: {workers: 0}", "server.workers is 0, but must be at least 1"},
        {"server: {addr: 'http://host:1'}", "must be HOST:PORT"},
        {"server: {addr: ':65536'}", "must be HOST:PORT"},
        {"server: {addr: ':4318'}", "server.addr (:4318) and otlp.http_addr (127.0.0.1:4318)"},
        {"policy: {keep_threshold: 1.5}", "must be at most 1"},
        {"otlp: {idle_timeout: 10}", "a duration with its unit"},
        {"otlp: {idle_timeout: 0s}", "longer than 0"},
        {"otlp: {idle_timeout: 3m}", "must not be longer than otlp.max_wait"},
        {"otlp: {max_wait: 1h}", "must be shorter than otlp.span_max_age"},
        {"queue: {max_bytes: 15MiB}", "is 15MiB, but must be at least 16MiB"},
        {"queue: {max_bytes: 4 GiBs}", "must be a size"},
        {"queue: {prefix: a.b}", "letters, digits"},
        {"queue: {redelivery_backoff: 5s}", "a list of durations"},
        {"queue: {redelivery_backoff: [1s, -1s]}", "queue.redelivery_backoff[1]"},
        {"scorer: {timeout: 2m}", "must be longer than scorer.timeout"},
        {"agents: {models: {a: {timeout: 3m}}}", "than agents.models.a.timeout"},
        {"agents: {models: {a: {}}, attributes: []}", "agents.attributes is empty"},
        {"scorer: {ca_file: /}", "scorer.ca_file: cannot read /"},
        {"exporters: {name: a}", "exporters must be a list"},
        {"exporters: [{name: a}]", "exporters[0].endpoint is required, or else path"},
        {"exporters: [{name: a, path: out, " BACK_END "}]", "has both an endpoint and a path"},
        {"exporters: [{name: a, endpoint: ''}]", "exporters[0].endpoint must be a URL"},
        {"exporters: [&a {name: a-b, " BACK_END "}, {<<: *a, name: A_B}]", "is taken by"},
        {"exporters: [{name: Dlq, " BACK_END "}]", "the dead-letter stream"},
        {"exporters: [{name: a, " BACK_END ", headers_env: H}]", "names H, which is not set"},
        {"tail_sampling: {policies: [{name: 'a${env:N}', type: always_sample}]}",
         "tail_sampling.policies[0].name uses the variable N, which is not set"},
        {"queue: {replicas: 3}", "queue.replicas must be 1 without queue.url"},
        {"queue: {auth: {user: a}}", "user and queue.auth.password_env go together"},
        {"queue: {auth: {user: a, password_env: P, token_env: T}}", "queue.auth takes one of"},
        {"queue: {url: 'nats://a', auth: {token_env: T}}", "token_env: T is not set"},
        {"observability: {error_sinks: [{kind: file}]}", "error_sinks[0].path is required"},
        {"observability: {error_sinks: [{kind: otlp}]}", "error_sinks[0].endpoint is required"},
        {"observability: {error_sinks: [{kind: syslog}]}", "one of stdout, file, otlp"},
        {"observability: {metrics: {" BACK_END ", headers_env: H}}", "names H, which is not set"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_config config = tw_load(cases[i][0]);
        cr_expect_eq(tw_loading_problems.errors, 1, "%s\n%s", cases[i][0], tw_loading_report());
        expect_reported(cases[i][1]);
        cr_expect(config.pipeline.workers > 0 && config.scorer.judge.kind, "%s", cases[i][0]);
    }
}

Test(config, every_example_loads_with_its_judges_and_rules)
{
    setenv("JEV_API_KEY", "key", 1);
    setenv("LANGFUSE_OTLP_HEADERS", "Authorization=Basic%20YQ==", 1);
    glob_t files;
    cr_assert_eq(glob(TW_SOURCE_DIR "/docs/examples/*.yaml", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        if (strstr(files.gl_pathv[i], ".cases.")) continue;
        tw_config config = tw_load_path(files.gl_pathv[i]);
        tw_scorer_close(tw_scorer_open(&config.scorer, &tw_loading_problems));
        cr_expect_eq(tw_loading_problems.errors, 0, "%s", tw_loading_report());
    }
    globfree(&files);
}

Test(config, the_collectors_blocks_may_keep_their_heading)
{
    tw_config config = tw_load_valid(
        "processors:\n"
        "  batch:\n"
        "  tail_sampling/llm: {decision_wait: 5s, policies: [{name: a, type: always_sample}]}\n"
        "  jevtraces: {base_url: 'http://127.0.0.1:1'}\n"
        "service: {pipelines: {traces: {processors: [jevtraces, tail_sampling/llm]}}}\n");
    cr_expect(config.pipeline.policies && config.pipeline.operations);
    cr_expect_eq(config.pipeline.timing.idle_timeout_ms, 5 * SECOND);
    expect_reported(":2: processors.batch is ignored");
    expect_reported(":5: service is ignored");

    tw_load(WAIT_5S "processors:\n"
                    "  tail_sampling: {}\n"
                    "  attributes/scrub: {}\n"
                    "receivers: {otlp: }\n");
    cr_expect_eq(tw_loading_problems.errors, 3, "%s", tw_loading_report());
    expect_reported(":3: processors.tail_sampling is a second tail_sampling block");
    expect_reported(":4: processors.attributes/scrub is not supported");
    expect_reported("set otlp.grpc_addr");
}

Test(config, settings_that_would_quietly_do_something_else_are_named)
{
    tw_load_valid("exporters:\n"
                  "  - {name: a, endpoint: 'http://127.0.0.1:1', headers: {K: 'sesame ${env:K}'}}\n"
                  "  - {name: b, endpoint: 'http://collector.test:4318/v1/traces'}\n"
                  "queue: {store_dir: '${HOME}/store'}\n"
                  "budget: {burst_bytes: 1MiB}\n");
    cr_expect_eq(tw_loading_problems.count, 4, "%s", tw_loading_report());
    expect_reported(":2: exporters[0].endpoint has no path");
    expect_reported("exporters[0].headers.K is taken as written");
    expect_reported("use headers_env");
    expect_reported(":4: queue.store_dir is taken as written");
    expect_reported(":5: budget.burst_bytes has no effect");
    cr_expect(!strstr(tw_loading_report(), "sesame"));
}

Test(config, an_exporter_may_not_lead_back_to_the_engine)
{
    setenv("TAILWISE_EXPORT_ENDPOINT", "http://localhost:4318/v1/traces", 1);
    for (const char *const *yaml = TW_NAMES("", "otlp: {http_addr: ':4318'}"); *yaml; yaml++) {
        tw_load(*yaml);
        cr_expect_eq(tw_loading_problems.errors, 1);
        expect_reported("exporters[0].endpoint is this engine's own receiver");
    }
    tw_load_valid("otlp: {http_addr: ':14318'}");
}

Test(config, a_long_decision_wait_needs_no_other_setting)
{
    tw_config config = tw_load_valid(
        "tail_sampling: {decision_wait: 2h, policies: [{name: a, type: always_sample}]}");
    cr_expect_eq(config.pipeline.timing.span_max_age_ms, 4 * HOUR);
}
