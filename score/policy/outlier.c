/* The policy that keeps a trace for being unusual among those of its own operation and model. */
#include <inttypes.h>

#include "score/policy/policy.h"

enum { DURATION, COST, TOKENS };

static const char *const measure_names[] = {"duration", "cost", "tokens", NULL};
/* `scale` brings a measure into the range of a baseline. */
static const struct {
    const char *unit;
    double scale;
} measures[] = {{"s", 1e6}, {" USD", 1e7}, {" tokens", 1}};

typedef struct {
    int measure;
    double quantile;
    int64_t min_samples;
} outlier;

/* 0 when the trace does not tell. */
static double value_of(const tw_measures *taken, int measure)
{
    if (measure == DURATION) return taken->seconds;
    return measure == COST ? taken->cost.usd : (double)(taken->input_tokens + taken->output_tokens);
}

static uint64_t key_of(const tw_measures *taken, int measure)
{
    return tw_str_hash(tw_str_of(measure_names[measure]), taken->kind);
}

void tw_outliers_observe(const tw_probes *probes, const tw_measures *taken, tw_wall now)
{
    for (int measure = 0; measure_names[measure]; measure++)
        if (probes->baseline_measures & 1U << measure && value_of(taken, measure) > 0)
            tw_baselines_add(probes->baselines, key_of(taken, measure),
                             value_of(taken, measure) * measures[measure].scale, now);
}

static void read_outlier(void *settings, const tw_policy_block *block)
{
    outlier *self = settings;
    tw_probes *probes = block->probes;
    *self = (outlier){DURATION, .quantile = 0.99, .min_samples = 100};
    tw_setting_choice(TW_BLOCK_KEY(block, "measure"), measure_names, &self->measure);
    tw_setting_real(TW_BLOCK_KEY(block, "quantile"), 0.5, 0.999, &self->quantile);
    tw_setting_int(TW_BLOCK_KEY(block, "min_samples"), 1, INT32_MAX, &self->min_samples);
    probes->need_run = true;
    probes->baseline_measures |= 1U << self->measure;
    if (!probes->baselines) probes->baselines = tw_baselines_new(block->problems->arena);
}

static tw_match match_outlier(void *settings, const tw_ballot *ballot)
{
    const outlier *self = settings;
    const tw_tally *tally = ballot->tally;
    /* Its root names the operation. */
    if (tally->occasion.is_provisional || !tally->trace) return TW_MATCH_TOO_EARLY;
    tw_measures taken = tw_measure(&tally->probes->measuring, tally->trace, ballot->run);
    tw_baseline usual = tw_baselines_quantile(tally->probes->baselines,
                                              key_of(&taken, self->measure), self->quantile);
    const char *unit = measures[self->measure].unit;
    double value = value_of(&taken, self->measure), scale = measures[self->measure].scale;
    TW_SAW(ballot, "took %g%s; \"%.*s\"%s%.*s has ", value, unit, TW_FMT(taken.operation),
           taken.model.len ? " on " : "", TW_FMT(taken.model));
    if (usual.samples < (uint64_t)self->min_samples) {
        TW_SAW(ballot, "%" PRIu64 " of the %" PRId64 " samples needed", usual.samples,
               self->min_samples);
        return TW_MATCH_NO;
    }
    TW_SAW(ballot, "its p%g at %g%s", self->quantile * 100, usual.value / scale, unit);
    return tw_match_of(value * scale > usual.value);
}

const tw_policy_type tw_policy_outlier = {"outlier", TW_NAMES("measure", "quantile", "min_samples"),
                                          sizeof(outlier), read_outlier, match_outlier};
