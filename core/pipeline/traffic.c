#include "core/pipeline/traffic.h"

#include "core/base/metrics.h"
#include "core/base/utf8.h"
#include "core/pipeline/direct.h"
#include "core/pipeline/kept_parts.h"
#include "store/kept.h"

enum { MAX_NAME_BYTES = 128 };
#define MAX_REREAD_BYTES (32 * TW_MIB)

/* One operation's traces in one settlement. */
typedef struct {
    const char *service, *operation, *model;
    double *seconds;
    size_t count, errors, unpriced;
    int64_t input_tokens, output_tokens, cached_input_tokens;
    double cost_usd;
} sums;

typedef struct tw_traffic {
    sums *items;
    size_t count;
    tw_id_map by_kind;
} tw_traffic;

bool tw_traffic_wants_runs(const tw_pipeline *pipeline, const tw_rulebook *rulebook)
{
    const tw_measure_options *measuring = &pipeline->options->measuring;
    return tw_policies_need_run(rulebook->policies)
           || (measuring->metrics
               && (measuring->usage || measuring->prices
                   || tw_scorer_needs_runs(rulebook->scorer)));
}

static const char *label_of(tw_arena *arena, tw_str name)
{
    return tw_str_copy(arena, tw_utf8_repair(arena, tw_utf8_clip(name, MAX_NAME_BYTES))).ptr;
}

static sums *sums_for(tw_settlement *settlement, const tw_measures *taken)
{
    tw_arena *arena = &settlement->write.arena;
    if (!settlement->traffic) settlement->traffic = TW_NEW(arena, tw_traffic, 1);
    tw_traffic *self = settlement->traffic;
    size_t index = tw_id_map_add(&self->by_kind, arena, taken->kind, self->count);
    if (index == self->count)
        *TW_PUSH(arena, self->items, self->count) =
            (sums){label_of(arena, taken->service), label_of(arena, taken->operation),
                   .model = label_of(arena, taken->model)};
    return &self->items[index];
}

void tw_traffic_observe(tw_settlement *settlement, const tw_rulebook *rulebook,
                        const tw_trace *trace, const tw_run *run)
{
    const tw_pipeline_options *options = settlement->pipeline->options;
    bool learns = tw_policies_learn(rulebook->policies);
    if (!trace->span_count || (!learns && !options->measuring.metrics)) return;
    tw_measures taken = tw_measure(&options->measuring, trace, run);
    if (learns) {
        tw_policies_observe(rulebook->policies, &taken, tw_wall_now());
        tw_direct_save_soon(settlement->pipeline);
    }
    if (!options->measuring.metrics) return;
    sums *one = sums_for(settlement, &taken);
    *TW_PUSH(&settlement->write.arena, one->seconds, one->count) = taken.seconds;
    one->errors += taken.has_error;
    one->unpriced += taken.cost.is_short && options->measuring.prices;
    one->input_tokens += taken.input_tokens;
    one->output_tokens += taken.output_tokens;
    one->cached_input_tokens += taken.cached_input_tokens;
    one->cost_usd += taken.cost.usd;
}

/* What cannot be read any more is left out. */
static void add_kept_spans(tw_store *store, tw_arena *arena, uint64_t part, tw_trace *trace)
{
    tw_kept_summary summary;
    tw_str bundle;
    tw_error gone;
    for (size_t bytes = 0; part && bytes < MAX_REREAD_BYTES; bytes += bundle.len) {
        if (!tw_kept_summary_read(store, arena, part, &summary, &gone)
            || !tw_kept_read(store, part, TW_KEPT_BODY, arena, &bundle, &gone))
            return;
        tw_bundle_decode(trace, arena, bundle);
        part = summary.previous;
    }
}

void tw_traffic_observe_kept(tw_assembly *assembly)
{
    const tw_pipeline *pipeline = assembly->settlement->pipeline;
    const tw_pipeline_options *options = pipeline->options;
    if (!options->measuring.metrics && !tw_policies_learn(assembly->rulebook->policies)) return;
    tw_arena *arena = &assembly->arena;
    tw_trace whole = {.id = assembly->trace.id};
    tw_buf latest = {0};
    tw_bundle_encode(&latest, &assembly->trace, NULL, (tw_str){0});
    tw_bundle_decode(&whole, arena, tw_buf_finish(&latest, arena));
    add_kept_spans(pipeline->store, arena, assembly->verdict.value, &whole);
    tw_run run;
    bool has_run = tw_traffic_wants_runs(pipeline, assembly->rulebook)
                   && tw_run_read(arena, &options->reader, &whole, &run, &(tw_error){0});
    tw_traffic_observe(assembly->settlement, assembly->rulebook, &whole, has_run ? &run : NULL);
}

static void add_unless_zero(const sums *one, tw_metric metric, double value, const char *type)
{
    if (value > 0) TW_METRIC_ADD(metric, value, one->service, one->operation, one->model, type);
}

void tw_traffic_publish(const tw_settlement *settlement)
{
    const tw_traffic *self = settlement->traffic;
    for (size_t i = 0; self && i < self->count; i++) {
        const sums *one = &self->items[i];
        tw_labels labels = {{one->service, one->operation, one->model}};
        tw_metric_record(TW_METRIC_OPERATION_REQUESTS, (double)one->count, labels);
        tw_metric_record(TW_METRIC_OPERATION_ERRORS, (double)one->errors, labels);
        tw_metric_observe_all(TW_METRIC_OPERATION_DURATION, one->seconds, one->count, labels);
        add_unless_zero(one, TW_METRIC_OPERATION_TOKENS, (double)one->input_tokens, "input");
        add_unless_zero(one, TW_METRIC_OPERATION_TOKENS, (double)one->output_tokens, "output");
        add_unless_zero(one, TW_METRIC_OPERATION_CACHED_TOKENS, (double)one->cached_input_tokens,
                        NULL);
        add_unless_zero(one, TW_METRIC_OPERATION_COST, one->cost_usd, NULL);
        add_unless_zero(one, TW_METRIC_OPERATION_UNPRICED, (double)one->unpriced, NULL);
    }
}
