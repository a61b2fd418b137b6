#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/app/commands.h"
#include "core/app/decision_line.h"
#include "core/app/input.h"
#include "core/app/progress.h"
#include "core/app/sender.h"
#include "export/rebuild.h"
#include "export/reply.h"

#define PROTOBUF "application/x-protobuf"

/* Enough for the engine to commit many requests with each sync. */
enum { QUEUED_IN_FLIGHT = 256 };
/* To `:score`, 503 mostly means a wrong key or model, which waiting does not mend. */
enum { SYNC_TRIES = 2 };
/* Of files as they are on disk. An archive may be far larger than memory. */
#define ROUND_BYTES (16 * TW_MIB)

typedef struct {
    tw_call *call;
    bool sync, otlp, json;
    int64_t limit;
    const char *api, *receiver; /* URLs without a path; NULL where the listener is off */

    size_t runs, requests, refused;
    tw_id_map traces; /* one trace may be in the files of several rounds */

    /* Of one round. */
    tw_arena arena;
    tw_post *posts;
    size_t post_count, answered;
    bool logs_left_out;
    tw_progress progress;
} job;

/* An engine that listens on all interfaces is reached on loopback. */
static const char *url_of(tw_arena *arena, const char *addr)
{
    const char *port = strrchr(addr, ':');
    if (!port) return NULL;
    tw_str host = {addr, (size_t)(port - addr)};
    if (!host.len || tw_str_is(host, "0.0.0.0")) host = TW_STR("127.0.0.1");
    if (tw_str_is(host, "[::]")) host = TW_STR("[::1]");
    return tw_str_format(arena, "http://%.*s%s", TW_FMT(host), port).ptr;
}

/* Keeps `limit` rows, in their order: the first of each label, then the second of each, ... */
static void sample_rows(tw_arena *arena, tw_input *input, size_t limit)
{
    size_t count = input->row_count, kept = 0, last_round = 0;
    size_t *rounds = TW_NEW(arena, size_t, count), *round_sizes = TW_NEW(arena, size_t, count);
    size_t *seen = TW_NEW(arena, size_t, count);
    tw_id_map labels = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t label = tw_str_hash(input->rows[i].extras.label, 0);
        rounds[i] = seen[tw_id_map_add(&labels, arena, label, labels.count)]++;
        round_sizes[rounds[i]]++;
    }
    while (limit > round_sizes[last_round]) limit -= round_sizes[last_round++];
    for (size_t i = 0; i < count; i++) {
        if (rounds[i] > last_round || (rounds[i] == last_round && limit == 0)) continue;
        limit -= rounds[i] == last_round;
        input->rows[kept++] = input->rows[i];
    }
    input->row_count = kept;
}

static void add_post(job *self, tw_post post, const char *base, const char *path)
{
    tw_arena *arena = &self->arena;
    post.url = base ? tw_str_format(arena, "%s%s", base, path).ptr : NULL;
    post.max_tries = self->sync ? SYNC_TRIES : 0;
    *TW_PUSH(arena, self->posts, self->post_count) = post;
}

static void add_otlp(job *self, tw_post post, tw_signal signal)
{
    post.content_type = PROTOBUF;
    if (!self->sync)
        add_post(self, post, self->receiver, signal == TW_SIGNAL_LOGS ? "/v1/logs" : "/v1/traces");
    else if (signal == TW_SIGNAL_SPANS)
        add_post(self, post, self->api, "/v1/otlp/traces:score");
    else
        self->logs_left_out = true;
}

static void add_run(job *self, const tw_input_row *row, size_t number)
{
    tw_arena *arena = &self->arena;
    tw_str id = row->run->trace_id;
    tw_post post = {
        .content_type = "application/json", .body = row->json, .label = row->extras.label};
    post.name = id.len ? tw_str_format(arena, "trace %.*s", TW_FMT(id)).ptr
                       : tw_str_format(arena, "run %zu", number).ptr;
    if (!self->otlp) {
        add_post(self, post, self->api, self->sync ? "/v1/traces:score" : "/v1/traces");
        return;
    }
    tw_buf spans = {0};
    tw_rebuild_spans(&spans, row->run, tw_rebuilt_trace_id(row->run), tw_wall_now(), (tw_str){0});
    post.body = tw_buf_finish(&spans, arena);
    add_otlp(self, post, TW_SIGNAL_SPANS);
}

static void add_trace(job *self, const tw_trace *trace)
{
    tw_arena *arena = &self->arena;
    tw_buf bundle = {0}, requests[2] = {0};
    tw_bundle_encode(&bundle, trace, NULL, (tw_str){0});
    tw_str rest = tw_buf_str(&bundle), id = tw_str_hex(arena, &trace->id, sizeof trace->id);
    for (tw_field field; tw_wire_next(&rest, &field);) {
        tw_signal signal = field.number == TW_FIELD_RESOURCES ? TW_SIGNAL_SPANS : TW_SIGNAL_LOGS;
        tw_wire_put_bytes(&requests[signal], TW_FIELD_RESOURCES, field.bytes);
    }
    tw_buf_fini(&bundle);
    tw_post post = {.name = tw_str_format(arena, "trace %s", id.ptr).ptr};
    for (tw_signal signal = TW_SIGNAL_SPANS; signal <= TW_SIGNAL_LOGS; signal++) {
        post.body = tw_buf_finish(&requests[signal], arena);
        if (post.body.len) add_otlp(self, post, signal);
    }
}

/* OTLP requests go as they were captured, unless their traces have to be told apart. */
static void plan(job *self, tw_input *input)
{
    tw_arena *arena = &self->arena;
    bool sampled = self->limit && (size_t)self->limit < input->row_count;
    bool by_trace = sampled || self->sync;
    if (sampled) sample_rows(arena, input, (size_t)self->limit);
    for (size_t i = 0; i < input->row_count; i++) {
        const tw_trace *trace = input->rows[i].trace;
        if (!trace)
            add_run(self, &input->rows[i], ++self->runs);
        else if (by_trace)
            add_trace(self, trace);
        if (trace)
            tw_id_map_mark(&self->traces, &self->call->arena,
                           tw_keyed_hash(&trace->id, sizeof trace->id));
    }
    for (size_t i = 0; !by_trace && i < input->body_count; i++) {
        tw_post post = {.body = input->bodies[i].bytes,
                        .name =
                            tw_str_format(arena, "OTLP request %zu", self->requests + i + 1).ptr};
        add_otlp(self, post, input->bodies[i].signal);
    }
}

static void print_decision(const job *self, tw_arena *arena, const tw_post *post)
{
    tw_decision decision;
    tw_decision_from_json(arena, tw_json_parse(arena, post->answer, NULL), &decision);
    if (!self->json && self->answered == self->refused) tw_decision_heading_print();
    tw_decision_line_print(&decision, post->label, self->json);
}

static void report(void *context, const tw_post *post)
{
    job *self = context;
    tw_arena arena = {0};
    tw_error problem = post->refusal;
    tw_partial_success partial = tw_otlp_reply_partial(&arena, post->answer);
    if (partial.rejected_spans)
        tw_error_set(&problem, TW_REJECTED, "%.*s", TW_FMT(partial.message));
    if (problem.kind || self->sync) tw_progress_end(&self->progress);
    if (problem.kind) {
        tw_error_prefix(&problem, "%s", post->name);
        tw_call_fail(&problem);
        self->refused++;
    } else if (self->sync) {
        print_decision(self, &arena, post);
    }
    tw_progress_update(&self->progress, ++self->answered);
    tw_arena_fini(&arena);
}

static bool send_posts(job *self, const char *label, tw_error *err)
{
    for (size_t i = 0; i < self->post_count; i++)
        if (!self->posts[i].url)
            return tw_fail(err, TW_INVALID, "otlp.http_addr is off, so spans cannot be sent");
    if (self->logs_left_out)
        fprintf(stderr, "tailwise: -sync takes only spans, so the log records are left out\n");
    size_t in_flight = self->sync ? (size_t)self->call->config.pipeline.workers : QUEUED_IN_FLIGHT;
    self->progress = tw_progress_begin(label, self->post_count);
    const char *token = self->call->config.net.ingest_token;
    tw_pair bearer = {"Authorization",
                      token ? tw_str_format(&self->arena, "Bearer %s", token).ptr : NULL};
    for (size_t i = 0; token && i < self->post_count; i++)
        self->posts[i].headers = (tw_pairs){&bearer, 1};
    bool ok =
        tw_sender_run(&self->arena, self->posts, self->post_count, in_flight, report, self, err);
    tw_progress_end(&self->progress);
    return ok;
}

/* How many of `files` the next round takes. Telling traces apart takes them all at once. */
static size_t round_size(const job *self, tw_names files)
{
    if (self->sync || self->limit) return files.count;
    size_t count = 0;
    for (size_t bytes = 0; count < files.count && bytes < ROUND_BYTES; count++) {
        struct stat file;
        if (stat(files.items[count], &file) == 0) bytes += (size_t)file.st_size;
    }
    return count;
}

static bool send_files(job *self, tw_error *err)
{
    tw_names all = self->call->files;
    bool ok = true;
    for (size_t done = 0; ok && done < all.count; tw_arena_fini(&self->arena)) {
        tw_names files = {all.items + done, all.count - done};
        files.count = round_size(self, files);
        const char *label = files.count == all.count
                                ? "sending"
                                : tw_str_format(&self->arena, "sending files %zu-%zu of %zu",
                                                done + 1, done + files.count, all.count)
                                      .ptr;
        tw_input input;
        self->posts = NULL;
        self->post_count = self->answered = 0;
        ok = tw_input_read(&self->arena, files, &self->call->config.pipeline.reader, &input, err);
        if (ok) plan(self, &input);
        ok = ok && send_posts(self, label, err);
        self->requests += self->post_count;
        done += files.count;
    }
    return ok && (self->requests || tw_fail(err, TW_INVALID, "the files hold no trace to send"));
}

static void print_summary(const job *self)
{
    size_t traces = self->runs + self->traces.count;
    if (self->json)
        printf("{\"traces\":%zu,\"requests\":%zu,\"refused\":%zu}\n", traces, self->requests,
               self->refused);
    else if (self->refused)
        printf("%zu of %zu requests were refused.\n", self->refused, self->requests);
    else
        printf("Sent %zu trace%s. The engine logs each decision.\n", traces,
               traces == 1 ? "" : "s");
}

int tw_command_send(tw_call *call)
{
    job self = {.call = call};
    const tw_flag flags[] = {
        {"sync", NULL, "skip the queue and print each decision", .is_set = &self.sync},
        {"otlp", NULL, "send JSON runs as OTLP spans", .is_set = &self.otlp},
        {"n", "N", "send only N traces, shared equally among labels", .number = &self.limit},
        {"json", NULL, "print JSON lines", .is_set = &self.json},
    };
    tw_call_parse(call, flags, TW_COUNT(flags));
    if (!tw_call_configure(call, false)) return TW_EXIT_FAILED;
    self.api = url_of(&call->arena, call->config.net.api_addr);
    self.receiver = url_of(&call->arena, call->config.net.otlp_http_addr);

    /* The engine redacts, with its own key. */
    call->config.pipeline.reader.redactor = NULL;
    tw_error err;
    if (!send_files(&self, &err)) return tw_call_fail(&err);
    if (!self.sync) print_summary(&self);
    return self.refused ? TW_EXIT_FAILED : TW_EXIT_OK;
}
