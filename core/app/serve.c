#include <signal.h>

#include "core/app/commands.h"
#include "core/app/engine.h"
#include "core/app/reload.h"
#include "core/base/log.h"
#include "export/telemetry/sinks.h"

static void log_start(tw_call *call, const tw_engine *engine)
{
    const tw_pipeline_options *pipeline = &call->config.pipeline;
    const tw_net_options *bound = tw_server_addresses(engine->server);
    const tw_judge_options *judge = tw_scorer_judge(call->scorer, 0);
    TW_LOG(TW_LOG_INFO, "tailwise starting", TW_TEXT("version", TW_VERSION),
           TW_TEXT("broker", pipeline->store.shared ? "nats" : "embedded"),
           TW_TEXT("addr", bound->api_addr), TW_TEXT("otlp_http_addr", bound->otlp_http_addr),
           TW_TEXT("otlp_grpc_addr", bound->otlp_grpc_addr),
           TW_TEXT("prometheus_addr", bound->prometheus_addr),
           TW_TEXT("store_dir", pipeline->store.dir), TW_TEXT("scorer", judge->kind),
           TW_TEXT("model", judge->model), TW_INT("workers", pipeline->workers));
    for (size_t i = 0; i < pipeline->exporter_count; i++) {
        const tw_exporter_options *exporter = &pipeline->exporters[i];
        TW_LOG(TW_LOG_INFO, "exporter configured", TW_TEXT("exporter", exporter->name),
               exporter->files
                   ? TW_TEXT("path", exporter->path)
                   : TW_SLICE("endpoint", tw_url_for_log(&call->arena, exporter->endpoint)));
    }
    for (size_t i = 0; i < call->problems.count; i++)
        TW_LOG(TW_LOG_WARN, call->problems.items[i].text, TW_TEXT("component", "config"));
}

static int serve(tw_call *call)
{
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    sigset_t awaited = ending;
    sigaddset(&awaited, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &awaited, NULL);

    tw_engine engine;
    tw_error err;
    tw_sinks *sinks = tw_sinks_open(&call->config.telemetry, &err);
    if (!sinks) return tw_call_fail(&err);
    if (!tw_engine_start(&engine, call, NULL, NULL, &err)) {
        tw_sinks_close(sinks);
        return tw_call_fail(&err);
    }
    log_start(call, &engine);

    int received;
    while (sigwait(&awaited, &received) == 0 && received == SIGHUP)
        tw_reload(call, engine.pipeline);
    /* A second signal ends the process at once, which loses nothing that was acknowledged. */
    pthread_sigmask(SIG_UNBLOCK, &ending, NULL);
    TW_LOG(TW_LOG_INFO, "shutting down", TW_TEXT("signal", strsignal(received)));
    tw_engine_stop(&engine);
    TW_LOG(TW_LOG_INFO, "tailwise stopped", {0});
    tw_sinks_close(sinks);
    return TW_EXIT_OK;
}

int tw_command_serve(tw_call *call)
{
    bool check = false, version = false;
    const tw_flag flags[] = {
        {"check", NULL, "validate the configuration and exit", .is_set = &check},
        {"version", NULL, "print the version and exit", .is_set = &version},
    };
    tw_call_parse(call, flags, TW_COUNT(flags));
    if (version) {
        puts("tailwise " TW_VERSION);
        return TW_EXIT_OK;
    }
    if (!tw_call_configure(call, true)) return TW_EXIT_FAILED;
    if (!check) return serve(call);
    for (size_t i = 0; i < call->problems.count; i++)
        printf("note: %s\n", call->problems.items[i].text);
    puts("the configuration is valid");
    return TW_EXIT_OK;
}
