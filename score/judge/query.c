#include "score/judge/query.h"

#include <inttypes.h>
#include <math.h>

#include "core/base/utf8.h"
#include "score/judge/refusal.h"

enum { SMALLEST_STATE_BYTES = 256, BYTES_PER_TOKEN = 4, MODEL_NAME_BYTES = 128 };
#define MAX_REPLY_BYTES TW_MIB
/* Aims under the share that a server says would fit, since the questions do not shrink. */
#define SHRINK_MARGIN 0.8

static void wait_for_turn(tw_query *query);

static const tw_protocol *protocol_of(const tw_judge *judge)
{
    return judge->kind->via == TW_VIA_LOGPROBS ? &tw_logprobs : &tw_system_one;
}

static void finish(tw_query *query)
{
    tw_error_kind kind = query->error.kind;
    if (kind == TW_OK || kind == TW_MISCONFIGURED) tw_judge_set_fault(query->judge, &query->error);
    tw_arena_fini(&query->scratch);
    query->done(query);
}

static void cancel(tw_query *query)
{
    query->cancelled = true;
    tw_error_set(&query->error, TW_UNAVAILABLE, "the call to the judge was cancelled by shutdown");
    finish(query);
}

static void after_failure(void *context, bool cancelled)
{
    tw_query *query = context;
    if (cancelled)
        cancel(query);
    else if (query->retrying)
        wait_for_turn(query);
    else
        finish(query);
}

/* Uniform between half the delay and all of it. */
static int64_t with_jitter(int64_t delay_ms)
{
    uint32_t draw;
    tw_random_bytes(&draw, sizeof draw);
    return delay_ms - draw % (delay_ms / 2 + 1);
}

/* Goes on through a timer even with no wait: only a timer is told that the client is closing. */
static void fail(tw_query *query)
{
    bool may_pass = query->error.kind == TW_UNAVAILABLE || query->error.kind == TW_TIMEOUT;
    query->retrying = may_pass && ++query->failures <= query->max_retries
                      && query->retry_after_ms <= query->patience_ms;
    int64_t delay_ms = 0;
    if (query->retrying)
        delay_ms = with_jitter(
            tw_backoff_delay_ms(query->judge->options.backoff, (uint64_t)query->failures));
    tw_http_after(query->http, delay_ms, after_failure, query);
}

static void render(tw_query *query, size_t limit)
{
    tw_arena_fini(&query->scratch);
    query->state = query->render(query, &query->scratch, limit);
    query->reply.truncated |= query->state.trimmed;
}

static bool shrink_state(tw_query *query, double share_that_fits)
{
    size_t len = query->state.text.len;
    if (len <= SMALLEST_STATE_BYTES) return false;
    double share = share_that_fits > 0 ? share_that_fits * SHRINK_MARGIN : 0.5;
    render(query, TW_MAX((size_t)((double)len * share), SMALLEST_STATE_BYTES));
    query->reply.truncated = true;
    return true;
}

static bool drop_refused_extras(tw_query *query)
{
    if (query->judge->kind->via != TW_VIA_LOGPROBS) return false;
    unsigned named = tw_logprobs_extras_named(tw_str_of(query->error.message));
    query->judge->refused_extras |= named;
    return (named & ~query->request.refused_extras) != 0;
}

static void on_refusal(tw_query *query, const tw_http_reply *reply)
{
    tw_refusal refusal = tw_refusal_read(query->judge, reply);
    query->error = refusal.error;
    query->retry_after_ms = reply->retry_after_ms;
    if (reply->retry_after_ms)
        tw_spend_pause(&query->judge->first->spend,
                       (tw_mono){tw_mono_now().ms + reply->retry_after_ms + 1});
    bool too_long = refusal.error.kind == TW_TOO_LARGE;
    if (too_long ? shrink_state(query, refusal.share_that_fits) : drop_refused_extras(query)) {
        wait_for_turn(query);
        return;
    }
    if (too_long) query->error.kind = TW_REJECTED;
    fail(query);
}

/* Adds one request's reply to the whole. Returns its tokens, or 0 if it states none. */
static int64_t read_reply(tw_query *query, const tw_http_reply *reply)
{
    tw_arena arena = {0};
    tw_reply *whole = &query->reply;
    tw_reply part = {.findings = whole->findings + query->answered, .latency_ms = NAN};
    const cJSON *body = tw_json_parse(&arena, reply->body, NULL);
    if (!body) {
        tw_error_set(&query->error, TW_UNAVAILABLE, "the reply is %s",
                     reply->body_cut ? "over 1 MiB" : "not JSON");
    } else if (protocol_of(query->judge)
                   ->decode(&arena, &query->request, body, &part, &query->error)) {
        query->answered += query->request.questions.count;
        bool timed = isfinite(part.latency_ms) && part.latency_ms >= 0;
        whole->latency_ms += timed ? part.latency_ms : reply->elapsed_ms;
        whole->truncated |= part.truncated;
        if (part.model.len)
            whole->model = tw_str_copy(query->arena, tw_utf8_clip(part.model, MODEL_NAME_BYTES));
    }
    if (query->error.kind)
        tw_error_prefix(&query->error, "the judge at %s", query->judge->shown_endpoint);
    tw_arena_fini(&arena);
    return TW_MIN(TW_MAX(part.input_tokens, 0), INT32_MAX);
}

static void on_reply(void *context, const tw_http_reply *reply)
{
    tw_query *query = context;
    bool accepted = reply->status >= 200 && reply->status < 300;
    int64_t tokens = accepted ? read_reply(query, reply) : 0;
    query->reply.input_tokens += tokens;
    /* The estimate stands for a call that may have been billed but did not say for how much. */
    if (tokens || (!accepted && reply->error.kind != TW_TIMEOUT))
        tw_spend_add_tokens(&query->judge->first->spend, tokens - query->estimated_tokens,
                            tw_wall_now());

    if (!accepted)
        on_refusal(query, reply);
    else if (query->error.kind)
        fail(query);
    else if (query->answered < query->questions.count)
        wait_for_turn(query);
    else
        finish(query);
}

static void send_request(tw_query *query)
{
    tw_judge *judge = query->judge;
    size_t left = query->questions.count - query->answered;
    query->error = (tw_error){0};
    query->retry_after_ms = 0;
    query->request = (tw_request){.judge = judge,
                                  .state = query->state.text,
                                  .questions = {query->questions.items + query->answered,
                                                TW_MIN(left, judge->kind->questions_per_request)},
                                  .refused_extras = judge->refused_extras};
    tw_http_request request = {
        .url = judge->options.endpoint,
        .headers = judge->headers,
        .content_type = "application/json",
        .body = tw_json_print(&query->scratch,
                              protocol_of(judge)->encode(&query->scratch, &query->request)),
        .ca_file = judge->options.ca_file,
        .timeout_ms = query->timeout_ms,
        .max_reply_bytes = MAX_REPLY_BYTES};
    /* Counted now, so that calls in flight cannot together run far past the daily cap. */
    query->estimated_tokens = (int64_t)(request.body.len / BYTES_PER_TOKEN);
    tw_spend_add_tokens(&judge->first->spend, query->estimated_tokens, tw_wall_now());
    tw_http_start(query->http, &request, on_reply, query);
}

static void on_turn(void *context, bool cancelled)
{
    tw_query *query = context;
    if (cancelled)
        cancel(query);
    else if (tw_spend_pause_left_ms(&query->judge->first->spend, tw_mono_now()))
        wait_for_turn(query);
    else
        send_request(query);
}

static void wait_for_turn(tw_query *query)
{
    tw_spend *spend = &query->judge->first->spend;
    tw_mono now = tw_mono_now();
    int64_t pause_ms = tw_spend_pause_left_ms(spend, now);
    if (pause_ms > query->patience_ms) {
        tw_error_set(&query->error, TW_UNAVAILABLE,
                     "the judge asked not to be called for another %" PRId64 " ms", pause_ms);
        query->retry_after_ms = pause_ms;
        fail(query);
        return;
    }
    int64_t wait_ms = pause_ms + tw_spend_book_turn_ms(spend, (tw_mono){now.ms + pause_ms});
    if (wait_ms)
        tw_http_after(query->http, wait_ms, on_turn, query);
    else
        send_request(query);
}

void tw_query_start(tw_query *query)
{
    query->started_seconds = tw_clock_seconds();
    query->reply = (tw_reply){.findings = TW_NEW(query->arena, tw_finding, query->questions.count),
                              .model = tw_str_of(query->judge->options.model)};
    for (size_t i = 0; i < query->questions.count; i++) query->reply.findings[i].yes = NAN;
    render(query, (size_t)query->judge->options.max_state_bytes);
    wait_for_turn(query);
}
