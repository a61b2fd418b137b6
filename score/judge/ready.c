#include "score/judge/ready.h"

#include <stdlib.h>

#include "score/judge/query.h"
#include "score/judge/refusal.h"

enum { READY_TIMEOUT_MS = 2000 };

typedef struct {
    tw_judge *judge;
    tw_arena arena;
    tw_query query;
    tw_ready_fn *done;
    void *context;
} probe;

static void conclude(probe *self, const tw_error *problem)
{
    self->done(self->context, problem->kind ? problem : NULL);
    tw_arena_fini(&self->arena);
    free(self);
}

/* Only a list that is there and lacks the model counts against it. Ollama adds ":latest". */
static bool lacks_model(tw_arena *arena, tw_str listing, const char *model)
{
    const cJSON *models = tw_json_get(tw_json_parse(arena, listing, NULL), "data"), *entry;
    tw_str tagged = tw_str_format(arena, "%s:latest", model);
    cJSON_ArrayForEach (entry, models) {
        tw_str id = tw_json_text(arena, tw_json_get(entry, "id"));
        if (tw_str_eq_nocase(id, tw_str_of(model)) || tw_str_eq_nocase(id, tagged)) return false;
    }
    return cJSON_IsArray(models);
}

static void on_listing(void *context, const tw_http_reply *reply)
{
    probe *self = context;
    const tw_judge_options *options = &self->judge->options;
    long status = reply->status;
    tw_error problem = {0};
    if (status == 0 || status >= 500 || (status >= 401 && status <= 403))
        problem = tw_refusal_read(self->judge, reply).error;
    else if (self->judge->kind->lists_its_models
             && lacks_model(&self->arena, reply->body, options->model))
        tw_error_set(&problem, TW_MISCONFIGURED,
                     "the judge does not list model \"%s\"; check %s.model", options->model,
                     options->path);
    conclude(self, &problem);
}

static tw_state render_tiny_run(const tw_query *query, tw_arena *arena, size_t limit)
{
    (void)query, (void)arena, (void)limit;
    return (tw_state){.text = TW_STR("USER QUESTION:\nWhat is 2 + 2?\n\nFINAL ANSWER:\n4")};
}

static void on_trial(tw_query *query)
{
    probe *self = query->context;
    tw_error fault = tw_judge_fault(self->judge);
    conclude(self, &fault);
}

/* One request, and only if that delays no trace and keeps no one waiting for a turn. */
static void start_trial(probe *self, tw_http *http, const tw_error *fault)
{
    tw_judge *judge = self->judge;
    if (!tw_spend_is_free(&judge->first->spend, tw_mono_now())) {
        conclude(self, fault);
        return;
    }
    size_t count = TW_MIN(judge->asked.count, judge->kind->questions_per_request);
    self->query = (tw_query){.judge = judge,
                             .http = http,
                             .arena = &self->arena,
                             .questions = {judge->asked.items, count},
                             .render = render_tiny_run,
                             .timeout_ms = READY_TIMEOUT_MS,
                             .done = on_trial,
                             .context = self};
    tw_query_start(&self->query);
}

void tw_judge_check_ready(tw_judge *judge, tw_http *http, tw_ready_fn *done, void *context)
{
    /* Past the daily cap the local judge decides, whatever state this one is in. */
    if (tw_spend_exhausted(&judge->first->spend, tw_wall_now())) {
        done(context, NULL);
        return;
    }
    probe *self = tw_alloc(1, sizeof *self);
    *self = (probe){.judge = judge, .done = done, .context = context};
    tw_error fault = tw_judge_fault(judge);
    if (fault.kind) {
        start_trial(self, http, &fault);
        return;
    }
    tw_http_request request = {
        .url = tw_url_with_path(&self->arena, judge->options.endpoint, judge->kind->ready_path).ptr,
        .headers = judge->headers,
        .ca_file = judge->options.ca_file,
        .timeout_ms = READY_TIMEOUT_MS,
        .max_reply_bytes = TW_MIB};
    tw_http_start(http, &request, on_listing, self);
}
