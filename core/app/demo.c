#include <errno.h>
#include <ftw.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "core/app/commands.h"
#include "core/app/console.h"
#include "core/app/decision_line.h"
#include "core/app/engine.h"
#include "core/app/sender.h"
#include "core/base/file.h"
#include "core/base/log.h"

TW_EMBED(samples, "core/app/samples.jsonl")

enum { DECISION_DEADLINE_SECONDS = 60, OPEN_DIRECTORIES = 4 };

/* One sample is in the engine at a time, so the judge meets them in the same order every run. */
typedef struct {
    bool json;
    tw_str label; /* of that sample */
    _Atomic size_t decided, kept;
    sigset_t ending;
    sem_t decision_printed;
} demo;

static void print_decision(void *context, const tw_decision *decision)
{
    demo *self = context;
    tw_decision_line_print(decision, self->label, self->json);
    self->decided++;
    self->kept += decision->keep;
    sem_post(&self->decision_printed);
}

static void note_refusal(void *refusal, const tw_post *post)
{
    *(tw_error *)refusal = post->refusal;
}

static bool decide_sample(demo *self, tw_arena *arena, const char *url, tw_str json, tw_error *err)
{
    self->label = tw_json_text(arena, tw_json_get(tw_json_parse(arena, json, NULL), "label"));
    tw_post post = {url, "application/json", .body = json};
    if (!tw_sender_run(arena, &post, 1, 1, note_refusal, err, err) || err->kind) return false;
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += DECISION_DEADLINE_SECONDS;
    return sem_clockwait(&self->decision_printed, CLOCK_MONOTONIC, &deadline) == 0
           || tw_fail(err, TW_TIMEOUT, "a sample was accepted but not decided");
}

static void print_summary(const demo *self)
{
    printf("\nKept %zu of %zu model-labelled sample runs; the judge does not see the labels.\n"
           "The built-in judge sees how a run went, not what it means; a model judge sees both.\n"
           "Next: start `tailwise` and point your agent's OTLP exporter at "
           "http://localhost:4318.\n",
           self->kept, self->decided);
}

/* Runs that are posted meanwhile are decided and printed too. */
static void stay_for_review(demo *self, tw_arena *arena, const tw_server *server)
{
    self->label = (tw_str){0};
    printf("\nReview the kept runs at\n\n  %s\n\nPress Ctrl-C to stop. Nothing is saved.\n",
           tw_console_link(arena, tw_server_addresses(server)->api_addr,
                           tw_server_admin_token(server)));
    fflush(stdout);
    int received;
    sigwait(&self->ending, &received);
}

static bool decide_samples(demo *self, tw_call *call, tw_error *err)
{
    tw_engine engine;
    if (!tw_engine_start(&engine, call, print_decision, self, err)) return false;
    const char *addr = tw_server_addresses(engine.server)->api_addr;
    const char *url = tw_str_format(&call->arena, "http://%s/v1/traces", addr).ptr;
    if (!self->json) tw_decision_heading_print();
    bool ok = true;
    for (tw_str rest = samples(); ok && rest.len;)
        ok = decide_sample(self, &call->arena, url, tw_str_split(&rest, TW_STR("\n")), err);
    if (ok && !self->json) print_summary(self);
    if (ok && !self->json && isatty(STDOUT_FILENO))
        stay_for_review(self, &call->arena, engine.server);
    tw_engine_stop(&engine);
    return ok;
}

/* The defaults, untouched by the environment, with the rules and thresholds of -config. */
static bool configure(tw_call *call, const char *store_dir)
{
    tw_config *config = &call->config;
    bool has_file = call->config_path;
    if (has_file && !tw_call_configure(call, false)) return false;
    tw_scorer_options own = config->scorer;

    clearenv();
    setenv("TAILWISE_STORE_DIR", store_dir, true);
    call->config_path = NULL;
    if (!tw_call_configure(call, false)) return false;
    config->net.api_addr = "127.0.0.1:0";
    config->net.otlp_http_addr = config->net.otlp_grpc_addr = "";
    config->pipeline.exporter_count = 0;
    config->scorer.rules = own.rules;
    config->scorer.keep_threshold = has_file ? own.keep_threshold : config->scorer.keep_threshold;
    config->scorer.random_floor = has_file ? own.random_floor : config->scorer.random_floor;

    call->scorer = tw_scorer_open(&config->scorer, &call->problems);
    for (size_t i = 0; i < call->problems.count; i++)
        if (!call->problems.items[i].is_note)
            fprintf(stderr, "tailwise: %s\n", call->problems.items[i].text);
    return call->scorer;
}

static int run(demo *self, tw_call *call, const char *store_dir)
{
    tw_error err;
    if (!configure(call, store_dir)) return TW_EXIT_FAILED;
    if (!decide_samples(self, call, &err)) return tw_call_fail(&err);
    return TW_EXIT_OK;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int tw_command_demo(tw_call *call)
{
    demo self = {0};
    const tw_flag flags[] = {{"json", NULL, "print JSON lines", .is_set = &self.json}};
    tw_call_parse(call, flags, TW_COUNT(flags));
    if (!tw_log_enabled(TW_LOG_DEBUG)) tw_log_configure(TW_LOG_WARN, stderr);

    /* An interrupt, or a reader that has had enough, waits until the store is gone. */
    sigset_t before;
    sigemptyset(&self.ending);
    sigaddset(&self.ending, SIGINT);
    sigaddset(&self.ending, SIGTERM);
    sigaddset(&self.ending, SIGHUP);
    sigaddset(&self.ending, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &self.ending, &before);

    const char *parent = getenv("TMPDIR");
    if (!parent || !parent[0]) parent = P_tmpdir;
    char *store_dir = (char *)tw_str_format(&call->arena, "%s/tailwise-demo-XXXXXX", parent).ptr;
    if (!mkdtemp(store_dir)) {
        tw_error err;
        tw_error_set(&err, TW_UNAVAILABLE, "make a store in %s (TMPDIR moves it): %s", parent,
                     strerror(errno));
        return tw_call_fail(&err);
    }
    sem_init(&self.decision_printed, 0, 0);
    int status = run(&self, call, store_dir);
    sem_destroy(&self.decision_printed);
    nftw(store_dir, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}
