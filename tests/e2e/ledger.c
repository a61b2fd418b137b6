#include "tests/e2e/ledger.h"

enum { IN_FLIGHT = 8, LARGE_OUTPUT_BYTES = 100000, LARGE_ONE_IN = 8, IDLE_LOOKS = 20 };

typedef struct tw_test_ledger_entry {
    tw_test_ledger *owner;
    tw_str body;
    bool is_json, is_in_flight, is_acknowledged;
    tw_trace_id trace;
    uint64_t first_span, span_count; /* a JSON run's spans get their ids from the engine */
} entry;

uint64_t tw_test_ledger_draw(tw_test_ledger *ledger, uint64_t bound)
{
    return tw_str_hash(TW_STR("ledger"), ledger->seed++) % bound;
}

static void add_entry(tw_test_ledger *self, entry fields)
{
    entry *added = TW_NEW(&self->rig->arena, entry, 1);
    *added = fields;
    added->owner = self;
    *TW_PUSH(&self->rig->arena, self->entries, self->entry_count) = added;
}

static void add_spans(tw_test_ledger *self, tw_buf *spans, uint64_t first, uint64_t count)
{
    add_entry(self, (entry){.body = tw_buf_finish(spans, &self->rig->arena),
                            .trace = tw_test_trace_id(self->runs),
                            .first_span = first,
                            .span_count = count});
}

/* Now and then it is large enough to take several rows of the store. */
static void add_tool_span(tw_test_ledger *self, tw_buf *spans, uint64_t id)
{
    tw_buf output = {0};
    size_t bytes =
        tw_test_ledger_draw(self, LARGE_ONE_IN) ? 1 : tw_test_ledger_draw(self, LARGE_OUTPUT_BYTES);
    while (output.len <= bytes)
        tw_buf_format(&output, "%zu ", (size_t)tw_test_ledger_draw(self, 100000));
    tw_buf_byte(&output, '\0');
    tw_test_span_add(
        spans, (tw_test_span){self->runs, id, 1, "search", .kind = "TOOL", .output = output.ptr});
    tw_buf_fini(&output);
}

static void add_run(tw_test_ledger *self)
{
    tw_buf spans = {0};
    if (++self->runs % 3 == 0) {
        tw_json_run run = tw_json_run_make(self->rig, self->runs, TW_BAD_ANSWER);
        add_entry(self, (entry){.body = run.json, true, .trace = run.rebuilt, 0, TW_RUN_SPANS});
    } else if (self->runs % 3 == 1) {
        tw_test_run_add(&spans, self->runs, TW_RUN_CALLS, TW_BAD_ANSWER);
        add_spans(self, &spans, 1, TW_RUN_SPANS);
    } else {
        for (uint64_t id = 2; id <= TW_RUN_SPANS; id++) add_tool_span(self, &spans, id);
        add_spans(self, &spans, 2, TW_RUN_CALLS);
        tw_test_run_add(&spans, self->runs, 0, TW_BAD_ANSWER);
        add_spans(self, &spans, 1, 1);
    }
}

static void record_answer(void *context, const tw_http_reply *reply)
{
    entry *sent = context;
    tw_test_ledger *self = sent->owner;
    self->in_flight--;
    sent->is_in_flight = false;
    sent->is_acknowledged = reply->status / 100 == 2;
    if (reply->status && reply->status != 503 && !sent->is_acknowledged)
        cr_assert_fail("status %ld: %s", reply->status, reply->body.ptr);
    ++*(sent->is_acknowledged ? &self->acknowledged
        : reply->status       ? &self->refused
                              : &self->unanswered);
}

/* The oldest that is neither acknowledged nor in flight; NULL if there is none. */
static entry *next_owed(tw_test_ledger *self)
{
    while (self->next < self->entry_count && self->entries[self->next]->is_acknowledged)
        self->next++;
    for (size_t i = self->next; i < self->entry_count; i++)
        if (!self->entries[i]->is_acknowledged && !self->entries[i]->is_in_flight)
            return self->entries[i];
    return NULL;
}

static void start_request(tw_test_ledger *self, tw_http *http, entry *sent)
{
    tw_rig *rig = self->rig;
    const char *addr = sent->is_json ? rig->api_addr : rig->otlp_http_addr;
    tw_http_request request = {.url = tw_str_format(&rig->arena, "http://%s/v1/traces", addr).ptr,
                               .content_type =
                                   sent->is_json ? "application/json" : "application/x-protobuf",
                               .body = sent->body,
                               .timeout_ms = TW_MOCK_DEADLINE_SECONDS * 1000,
                               .max_reply_bytes = TW_KIB};
    self->in_flight++;
    sent->is_in_flight = true;
    tw_http_start(http, &request, record_answer, sent);
}

static void await_answers(tw_test_ledger *self, tw_http *http)
{
    while (self->in_flight) tw_http_wait(http, TW_NEVER);
    tw_http_close(http);
}

void tw_test_ledger_load(tw_test_ledger *self, size_t answers, void (*interrupt)(tw_rig *))
{
    size_t before = self->acknowledged + self->refused, unanswered = self->unanswered;
    tw_http *http = tw_http_open();
    while (self->acknowledged + self->refused - before < answers
           && self->unanswered == unanswered) {
        while (self->in_flight < IN_FLIGHT) {
            if (!next_owed(self)) add_run(self);
            start_request(self, http, next_owed(self));
        }
        tw_http_wait(http, TW_NEVER);
    }
    if (interrupt) interrupt(self->rig);
    await_answers(self, http);
}

static bool resend(tw_rig *rig, void *context)
{
    (void)rig;
    tw_test_ledger *self = context;
    tw_http *http = tw_http_open();
    for (entry *owed; (owed = next_owed(self));) start_request(self, http, owed);
    await_answers(self, http);
    return !next_owed(self);
}

void tw_test_ledger_flush(tw_test_ledger *ledger)
{
    tw_rig_await(ledger->rig, "every request to be acknowledged", resend, ledger);
}

static size_t count_arrived(tw_back_end *back_end, const entry *sent)
{
    const tw_trace *trace = tw_back_end_find(back_end, sent->trace);
    size_t count = 0;
    for (size_t i = 0; trace && i < trace->span_count; i++)
        count += sent->is_json || trace->spans[i].id - sent->first_span < sent->span_count;
    return count;
}

static tw_audit count_losses(const tw_test_ledger *self)
{
    tw_audit audit = {0};
    for (size_t i = 0; i < self->entry_count; i++) {
        const entry *sent = self->entries[i];
        if (!sent->is_acknowledged) continue;
        size_t arrived = count_arrived(self->rig->back_end, sent);
        audit.spans += sent->span_count;
        audit.lost_spans += sent->span_count - arrived;
        audit.lost_requests += arrived != sent->span_count;
    }
    return audit;
}

bool tw_rig_is_idle(tw_rig *rig, void *unused)
{
    (void)unused;
    return tw_rig_metric(rig, "tailwise_traces_open", NULL) == 0
           && tw_rig_metric(rig, "tailwise_queue_depth", NULL) == 0
           && tw_rig_metric(rig, "tailwise_queue_awaiting_replay", NULL) == 0;
}

typedef struct {
    const tw_test_ledger *ledger;
    tw_audit audit;
    size_t idle_looks;
} auditor;

/* The gauges are read one by one, so one look may miss a trace on its way between them. */
static bool has_news(tw_rig *rig, void *context)
{
    auditor *self = context;
    size_t lost_before = self->audit.lost_spans;
    self->audit = count_losses(self->ledger);
    self->idle_looks = tw_rig_is_idle(rig, NULL) ? self->idle_looks + 1 : 0;
    return self->audit.lost_spans < lost_before || self->idle_looks == IDLE_LOOKS;
}

tw_audit tw_test_ledger_audit(tw_test_ledger *ledger)
{
    auditor self = {ledger, count_losses(ledger), 0};
    while (self.audit.lost_spans && self.idle_looks < IDLE_LOOKS)
        tw_rig_await(ledger->rig, "acknowledged spans at the back end", has_news, &self);
    return self.audit;
}

size_t tw_test_ledger_settle(tw_test_ledger *ledger)
{
    tw_test_ledger_flush(ledger);
    tw_audit audit = tw_test_ledger_audit(ledger);
    cr_assert_eq(audit.lost_spans, 0, "%zu of %zu acknowledged spans were lost; see %s",
                 audit.lost_spans, audit.spans, ledger->rig->dir);
    for (size_t i = 0; i < ledger->entry_count; i++)
        tw_await_runs(ledger->rig->back_end, &ledger->entries[i]->trace, 1);
    return audit.spans;
}
