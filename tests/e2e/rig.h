/* The real binary, run as a user would: on a temporary store, with a clean environment, listening
 * on free loopback ports and exporting to a scripted back end.
 *
 *     tw_rig *rig = tw_rig_start("otlp: {root_wait: 1s}", TW_RIG_SCRIPTED_JUDGE);
 *     tw_rig_send_run(rig, 7, 2, "The Thames, " TW_RIG_WRONG);
 *     tw_back_end_await(rig->back_end, tw_test_trace_id(7), 3);
 *     tw_rig_stop(rig);
 *
 * Everything is for the test's own thread, and what is returned lasts until tw_rig_stop. A wait
 * that reaches its deadline fails the test. A failed test leaves its directory, with the engine's
 * output in engine.log; the processes it started die with it. */
#pragma once

#include <criterion/criterion.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "core/base/http_client.h"
#include "core/base/settings.h"
#include "tests/support/back_end.h"
#include "tests/support/span_builder.h"

/* The scripted judge says 0.95 to every question about a run that holds this word, else 0.05. */
#define TW_RIG_WRONG "WRONG"

typedef enum { TW_RIG_LOCAL_JUDGE, TW_RIG_SCRIPTED_JUDGE } tw_rig_judge;

typedef struct {
    tw_arena arena;
    const char *dir;         /* the working and home directory of every process */
    const char *config_path; /* once the engine runs, with the addresses as bound */
    tw_back_end *back_end;
    tw_mock *judge;              /* NULL with the local judge */
    rlim_t limits[RLIM_NLIMITS]; /* for the processes started afterwards; 0 leaves one as it is */

    /* Of the running engine; the ports change at each launch. */
    pid_t pid;
    const char *api_addr, *otlp_http_addr, *otlp_grpc_addr;

    /* The engine's log, over all its launches, as far as it has been read. */
    const cJSON **lines;
    size_t line_count;

    tw_str yaml;
    tw_names environment;
    size_t log_offset;
    tw_http *http;
} tw_rig;

/* Life cycle. */

/* Prepares everything and starts nothing. `yaml` (may be NULL) wins over the rig's own settings,
 * key by key; see tw_rig_configure. */
tw_rig *tw_rig_open(const char *yaml, tw_rig_judge judge);
/* Starts the engine, or starts it again, and waits until it listens. It logs at debug level. */
void tw_rig_launch(tw_rig *rig);
/* The same, but false if something kills it first. */
bool tw_rig_try_launch(tw_rig *rig);
/* tw_rig_open, then tw_rig_launch. */
tw_rig *tw_rig_start(const char *yaml, tw_rig_judge judge);
/* kill -9. */
void tw_rig_kill(tw_rig *rig);
/* Sends SIGTERM, and asserts exit status 0, which a sanitizer's finding would change. */
void tw_rig_shut_down(tw_rig *rig);
/* The same without the signal, for a test that has sent its own. */
void tw_rig_await_exit(tw_rig *rig);
/* Shuts the engine down if it runs, and removes everything. */
void tw_rig_stop(tw_rig *rig);

/* Set-up, for the processes started afterwards. */

/* In `yaml`, $BACK_END and $JUDGE stand for those peers' URLs. The rig adds what is missing: the
 * listeners, the store, one exporter named "test", the scripted judge, a random floor of 0 and,
 * unless there is a tail_sampling block, an otlp.idle_timeout of 200ms. */
void tw_rig_configure(tw_rig *rig, const char *yaml);
void tw_rig_set_env(tw_rig *rig, const char *name, const char *value);
/* Writes a file in the rig's directory, beside the configuration, and returns its path. */
const char *tw_rig_write(tw_rig *rig, const char *name, tw_str contents);
/* The scripted judge's usual handler, to put back with tw_mock_script. It takes no context. */
tw_mock_handler tw_rig_judge_answer;

/* Requests. A status of 0 means that no answer came. */

/* `content_type` NULL makes a GET. `addr` is one of the rig's. */
tw_http_reply tw_rig_request(tw_rig *rig, const char *addr, const char *path,
                             const char *content_type, tw_str body);
/* To the JSON API. */
tw_http_reply tw_rig_get(tw_rig *rig, const char *path);
tw_http_reply tw_rig_post(tw_rig *rig, const char *path, tw_str json);
/* Sends protobuf spans to OTLP/HTTP, asserts success, and releases `request`. */
void tw_rig_send(tw_rig *rig, tw_buf *request);
/* The same for what tw_test_span_add and tw_test_run_add build. */
void tw_rig_send_span(tw_rig *rig, tw_test_span span);
void tw_rig_send_run(tw_rig *rig, uint64_t trace, size_t tool_calls, const char *answer);

/* The sum of the samples of /metrics with this name whose labels hold `label`, which may be NULL:
 * tw_rig_metric(rig, "tailwise_decisions_total", "tailwise_decision=\"keep\""). */
double tw_rig_metric(tw_rig *rig, const char *name, const char *label);
void tw_rig_await_metric(tw_rig *rig, const char *name, const char *label, double at_least);

/* The log. A filter is keys and string values in turn: TW_NAMES("msg", "decision"). */

/* Reads what is new, then counts the lines that pass the filter. */
size_t tw_rig_count_lines(tw_rig *rig, const char *const *filter);
/* Waits until `count` lines pass, and returns that one. Each new one moves the deadline. */
const cJSON *tw_rig_await_lines(tw_rig *rig, const char *const *filter, size_t count);
/* The first decision about a trace. */
const cJSON *tw_rig_await_decision(tw_rig *rig, const char *trace_id);
/* Waits for any other condition. `what` is for the failure's message. */
void tw_rig_await(tw_rig *rig, const char *what, bool (*condition)(tw_rig *, void *),
                  void *context);

/* Commands. */

typedef struct {
    int status;
    tw_str out, err; /* each followed by a NUL */
} tw_rig_result;

/* Runs the binary to its end: tw_rig_run(rig, TW_NAMES("send", "-config", rig->config_path, f)).
 * A crash or a sanitizer's finding fails the test. */
tw_rig_result tw_rig_run(tw_rig *rig, const char *const *arguments);
