#include "core/app/store_client.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/app/console.h"
#include "core/base/json.h"
#include "store/maintenance.h"
#include "store/store.h"

enum { TIMEOUT_MS = 10 * 60 * 1000, BUSY_PATIENCE_MS = 10000, BUSY_PAUSE_US = 20000 };
#define MAX_REPLY_BYTES (1024 * TW_MIB)

void tw_store_client_parse(tw_store_client *self, const tw_flag *own, size_t count, size_t least,
                           size_t most)
{
    tw_call *call = self->call;
    tw_flag *flags = TW_NEW(&call->arena, tw_flag, count + 2);
    if (count) memcpy(flags, own, count * sizeof *own);
    flags[count++] = (tw_flag){"json", NULL, "print JSON", .is_set = &self->json};
    flags[count++] =
        (tw_flag){"store", "DIR", "the store, in place of queue.store_dir", .text = &self->dir};
    tw_call_parse(call, flags, count);
    if (call->files.count < least || call->files.count > most) {
        fprintf(stderr, "Usage: tailwise %s [flags] %s\n", call->command->name,
                call->command->arguments);
        exit(TW_EXIT_USAGE);
    }
    call->problems.needs_no_variables = true;
    if (!tw_call_configure(call, false)) exit(TW_EXIT_FAILED);
    if (self->dir) call->config.pipeline.store.dir = self->dir;
    self->dir = call->config.pipeline.store.dir;
}

static bool locate(tw_store_client *self, tw_error *err)
{
    tw_arena *arena = &self->call->arena;
    tw_admin_contact contact;
    if (!tw_admin_locate(arena, self->dir, &contact, err)) return false;
    self->url = tw_local_url(arena, contact.api_addr);
    self->token = contact.token;
    return true;
}

static void close_admin(void *admin)
{
    tw_admin_close(admin);
}

static void close_http(void *http)
{
    tw_http_close(http);
}

static void close_scorer(void *scorer)
{
    tw_scorer_close(scorer);
}

/* A judge's key need not be in this shell: without the scorer, only thresholds are not shown. */
static tw_scorer *open_scorer(tw_call *call)
{
    tw_problems *ignored = TW_NEW(&call->arena, tw_problems, 1);
    ignored->arena = &call->arena;
    tw_scorer *scorer = tw_scorer_open(&call->config.scorer, ignored);
    tw_arena_own(&call->arena, scorer, close_scorer);
    return scorer;
}

static bool create_store(const tw_call *call, tw_error *err)
{
    const tw_pipeline_options *options = &call->config.pipeline;
    tw_store *store = tw_store_open(&options->store, &options->timing, tw_mono_now, err);
    bool made = store;
    tw_store_close(store);
    return made;
}

static bool connect_to_store(tw_store_client *self, tw_error *err)
{
    tw_call *call = self->call;
    tw_scorer *scorer = NULL;
    if (self->creates && !tw_store_exists(self->dir, err) && !create_store(call, err)) return false;
    int64_t give_up_ms = tw_mono_now().ms + BUSY_PATIENCE_MS;
    while (!locate(self, err)) {
        if (err->kind != TW_NOT_FOUND) return false;
        if (!scorer) scorer = open_scorer(call);
        self->admin = tw_admin_open(&call->config.pipeline, scorer, err);
        tw_arena_own(&call->arena, self->admin, close_admin);
        if (self->admin) return true;
        if (err->kind != TW_TIMEOUT || tw_mono_now().ms >= give_up_ms) return false;
        usleep(BUSY_PAUSE_US);
    }
    self->http = tw_http_open();
    tw_arena_own(&call->arena, self->http, close_http);
    return true;
}

static void add_escaped(tw_buf *url, const char *text, const char *plain)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        tw_buf_format(url, isalnum(*at) || strchr(plain, *at) ? "%c" : "%%%02X", *at);
}

static const char *url_of(const tw_store_client *self, tw_arena *arena,
                          const tw_admin_request *request)
{
    tw_buf url = {0};
    tw_buf_add(&url, tw_str_of(self->url));
    add_escaped(&url, request->path, "/_-");
    for (size_t i = 0; i < request->query.count; i++) {
        tw_buf_format(&url, "%c%s=", i ? '&' : '?', request->query.items[i].key);
        add_escaped(&url, request->query.items[i].value, "_-");
    }
    return tw_buf_finish(&url, arena).ptr;
}

static bool call_engine(const tw_store_client *self, tw_arena *arena,
                        const tw_admin_request *request, tw_str *body, tw_error *err)
{
    tw_pair key = {"Authorization", tw_str_format(arena, "Bearer %s", self->token).ptr};
    bool is_post = strcmp(request->method, "POST") == 0;
    tw_http_reply reply = tw_http_call(self->http, arena,
                                       &(tw_http_request){url_of(self, arena, request),
                                                          {&key, 1},
                                                          is_post ? "application/json" : NULL,
                                                          request->body,
                                                          .timeout_ms = TIMEOUT_MS,
                                                          .max_reply_bytes = MAX_REPLY_BYTES});
    *body = reply.body;
    if (!reply.status)
        return tw_fail(err, reply.error.kind, "the engine at %s did not answer: %s", self->url,
                       reply.error.message);
    if (reply.status == 200)
        return !reply.body_cut || tw_fail(err, TW_TOO_LARGE, "the engine's answer is too long");
    tw_str why = tw_json_text(arena, tw_json_get(tw_json_parse(arena, reply.body, NULL), "error"));
    if (!why.len) why = tw_str_format(arena, "the engine answered %ld", reply.status);
    return tw_fail(err, reply.status == 404 ? TW_NOT_FOUND : TW_REJECTED, "%.*s", TW_FMT(why));
}

bool tw_store_client_call(tw_store_client *self, tw_arena *arena, const tw_admin_request *request,
                          tw_str *reply, tw_error *err)
{
    if (!self->admin && !self->http && !connect_to_store(self, err)) return false;
    tw_admin_request sent = *request;
    sent.query = (tw_pairs){0};
    for (size_t i = 0; i < request->query.count; i++)
        if (request->query.items[i].value)
            *TW_PUSH(arena, sent.query.items, sent.query.count) = request->query.items[i];
    if (self->http) return call_engine(self, arena, &sent, reply, err);
    tw_admin_reply answer = {0};
    bool ok = tw_admin_call(self->admin, arena, &sent, &answer, err);
    *reply = answer.body;
    return ok;
}

static const cJSON *call_for_json(tw_store_client *self, const tw_admin_request *request,
                                  tw_error *err)
{
    tw_arena *arena = &self->call->arena;
    tw_str reply;
    return tw_store_client_call(self, arena, request, &reply, err)
               ? tw_json_parse(arena, reply, err)
               : NULL;
}

const cJSON *tw_store_client_get(tw_store_client *self, const char *path, tw_pairs query,
                                 tw_error *err)
{
    return call_for_json(self, &(tw_admin_request){"GET", path, .query = query}, err);
}

const cJSON *tw_store_client_post(tw_store_client *self, const char *path, tw_pairs members,
                                  tw_error *err)
{
    tw_arena *arena = &self->call->arena;
    cJSON *body = tw_json_add_object(arena, NULL, NULL);
    for (size_t i = 0; i < members.count; i++)
        if (members.items[i].value)
            tw_json_add_text(arena, body, members.items[i].key, tw_str_of(members.items[i].value));
    return call_for_json(
        self, &(tw_admin_request){"POST", path, .body = tw_json_print(arena, body)}, err);
}

int tw_store_client_report(tw_store_client *self, const cJSON *reply, tw_reply_printer *print,
                           const tw_error *err)
{
    if (!reply) return tw_call_fail(err);
    if (self->json)
        puts(tw_json_print(&self->call->arena, reply).ptr);
    else
        print(&self->call->arena, reply);
    return TW_EXIT_OK;
}

bool tw_confirm_purge(int64_t count, const char *what, tw_error *err)
{
    if (!isatty(STDIN_FILENO))
        return tw_fail(err, TW_INVALID,
                       "this would delete %" PRId64 " %s for good; add -yes to do so", count, what);
    fprintf(stderr, "Delete %" PRId64 " %s for good? [y/N] ", count, what);
    char line[16] = "";
    tw_str answer = tw_str_trim(tw_str_of(fgets(line, sizeof line, stdin)));
    return tw_str_eq_nocase(answer, TW_STR("y")) || tw_str_eq_nocase(answer, TW_STR("yes"))
           || tw_fail(err, TW_INVALID, "nothing was deleted");
}
