/* The model, tokens, cost and time of a run, with each model call counted once. */
#include "core/trace/read/reading.h"

/* Larger figures are nonsense, and sums of smaller ones cannot overflow. */
#define MAX_AMOUNT 1e12

typedef struct {
    double input, output, cached, cost_usd;
} usage;

static double sane(double amount)
{
    return amount > 0 && amount < MAX_AMOUNT ? amount : 0;
}

static double amount_of_text(tw_str text)
{
    double amount;
    return text.len && tw_str_to_real(text, &amount) ? sane(amount) : 0;
}

static double amount_of_node(const tw_node *node)
{
    return node ? amount_of_text(node->value.text) : 0;
}

static double amount_of_fact(const tw_step *step, tw_fact fact)
{
    tw_value value = tw_step_value(step, fact);
    if (value.kind == TW_VALUE_STRING) return amount_of_text(value.text);
    return sane(value.kind == TW_VALUE_INT ? (double)value.integer : value.real);
}

/* Langfuse splits a count into `input`, `input_cached_tokens` and the like. */
static double sum_of_parts(const tw_node *counts, tw_str prefix)
{
    double sum = 0;
    TW_EACH (count, counts)
        if (tw_str_starts(count->key, prefix)) sum += amount_of_node(count);
    return sane(sum);
}

static void read_counts(const tw_node *counts, usage *out)
{
    const tw_node *input = TW_ANY(counts, "input_tokens", "prompt_tokens");
    const tw_node *output = TW_ANY(counts, "output_tokens", "completion_tokens");
    out->input = input ? amount_of_node(input) : sum_of_parts(counts, TW_STR("input"));
    out->output = output ? amount_of_node(output) : sum_of_parts(counts, TW_STR("output"));
    const tw_node *details =
        TW_ANY(counts, "prompt_tokens_details", "input_tokens_details", "input_token_details");
    out->cached = amount_of_node(TW_ANY(details ? details : counts, "cached_tokens", "cache_read",
                                        "input_cached_tokens", "input_cache_read",
                                        "cache_read_input_tokens"));
}

static usage usage_of(tw_reading *self, const tw_step *step)
{
    tw_memory *memory = &self->memory;
    usage found = {amount_of_fact(step, TW_FACT_INPUT_TOKENS),
                   amount_of_fact(step, TW_FACT_OUTPUT_TOKENS),
                   amount_of_fact(step, TW_FACT_CACHED_TOKENS), amount_of_fact(step, TW_FACT_COST)};
    if (tw_step_has(step, TW_FACT_USAGE) && !tw_step_has(step, TW_FACT_INPUT_TOKENS))
        read_counts(tw_node_of_value(memory, tw_step_value(step, TW_FACT_USAGE)), &found);
    if (tw_step_form(step, TW_FACT_OUTPUT) == TW_FORM_RESPONSE && found.cached == 0) {
        const tw_node *response = tw_node_of_value(memory, tw_step_value(step, TW_FACT_OUTPUT));
        const tw_node *counts = TW_ANY(response, "usageMetadata", "usage_metadata");
        found.cached =
            amount_of_node(TW_ANY(counts, "cachedContentTokenCount", "cached_content_token_count"));
    }
    if (tw_step_has(step, TW_FACT_COST) && found.cost_usd == 0) {
        const tw_node *costs = tw_node_of_value(memory, tw_step_value(step, TW_FACT_COST));
        const tw_node *total = TW_ANY(costs, "total", "total_cost");
        found.cost_usd = total ? amount_of_node(total) : sum_of_parts(costs, TW_STR(""));
    }
    tw_memory_trim(memory);
    return found;
}

static void add(usage *total, usage used)
{
    total->input += used.input;
    total->output += used.output;
    total->cached += used.cached;
    total->cost_usd += used.cost_usd;
}

static bool states_tokens(const tw_step *step)
{
    return tw_step_has(step, TW_FACT_INPUT_TOKENS) || tw_step_has(step, TW_FACT_USAGE);
}

/* Two instrumentations that both record a call do so at the same time, with the same counts. */
static bool is_twin(const tw_step *step, usage used, const tw_step *earlier, usage earlier_used)
{
    return earlier && step->span->start_ns < earlier->span->end_ns && used.input > 0
           && used.input == earlier_used.input && used.output == earlier_used.output
           && !tw_str_eq(tw_scope_name(step->span), tw_scope_name(earlier->span));
}

static usage sum_model_calls(tw_reading *self)
{
    usage total = {0}, previous_used = {0};
    const tw_step *previous = NULL;
    for (size_t i = 0; i < self->outline.known_count; i++) {
        const tw_step *step = self->outline.by_start[i];
        if (step->kind != TW_STEP_MODEL || states_tokens(step->model)) continue;
        usage used = usage_of(self, step);
        if (is_twin(step, used, previous, previous_used)) continue;
        self->run->model_calls += !step->model;
        add(&total, used);
        *TW_PUSH(self->memory.kept, self->run->uses, self->run->use_count) =
            (tw_model_use){tw_fact_text(self, step, TW_FACT_MODEL), used.input, used.output,
                           used.cached, used.cost_usd};
        previous = step;
        previous_used = used;
    }
    return total;
}

/* When its model spans are cut short or in other traces, a LangGraph state still has each reply's
 * counts. */
static usage sum_replies(tw_reading *self, const tw_step *graph)
{
    usage total = {0};
    int64_t replies = 0;
    const tw_node *state = tw_node_of_value(&self->memory, tw_step_value(graph, TW_FACT_OUTPUT));
    TW_EACH (message, tw_node_get(state, "messages")) {
        tw_item_kind role;
        const tw_node *fields = tw_message_open(message, &role);
        if (fields && role == TW_ITEM_USER) {
            total = (usage){0};
            replies = 0;
        }
        if (!tw_node_get(fields, "usage_metadata")) continue;
        usage used = {0};
        read_counts(tw_node_get(fields, "usage_metadata"), &used);
        add(&total, used);
        replies++;
        const tw_node *response = tw_node_get(fields, "response_metadata");
        self->run->model = tw_node_text(&self->memory, tw_node_get(response, "model_name"));
    }
    if (!self->run->model_calls) self->run->model_calls = replies;
    return total;
}

static uint64_t duration_ns(const tw_trace *trace)
{
    uint64_t start = UINT64_MAX, end = 0;
    for (const tw_span *span = trace->spans; span < trace->spans + trace->span_count; span++) {
        if (span->start_ns) start = TW_MIN(start, span->start_ns);
        end = TW_MAX(end, span->end_ns);
    }
    return end > start ? end - start : 0;
}

void tw_read_usage(tw_reading *self)
{
    tw_run *run = self->run;
    const tw_step *agent = self->root;
    usage total = sum_model_calls(self);

    /* An agent span repeats its model calls' totals, so it counts only when they are silent. */
    if (total.input == 0 && total.output == 0) {
        double cost_usd = total.cost_usd;
        run->use_count = 0;
        bool is_graph = !states_tokens(agent) && self->given.messages.count > 1;
        total = is_graph ? sum_replies(self, agent) : usage_of(self, agent);
        if (cost_usd > 0) total.cost_usd = cost_usd;
    }
    run->input_tokens = (int64_t)TW_MIN(total.input, MAX_AMOUNT);
    run->output_tokens = (int64_t)TW_MIN(total.output, MAX_AMOUNT);
    run->cached_input_tokens = (int64_t)TW_MIN(total.cached, MAX_AMOUNT);
    run->cost_usd = total.cost_usd > 0 ? total.cost_usd : amount_of_fact(agent, TW_FACT_COST);
    run->duration_ns = duration_ns(self->trace);
    const tw_step *const named[] = {self->first_model, self->last_model, agent};
    for (size_t i = 0; i < TW_COUNT(named) && !run->model.len; i++)
        run->model = tw_fact_text(self, named[i], TW_FACT_MODEL);
}
