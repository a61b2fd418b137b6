#include "score/local/correction.h"

#include <math.h>

#include "score/quality.h"

enum { PASSES = 20 };

/* Prior variances: of the weight of a sign, and of what each group of terms adds in all. */
#define SIGN_VARIANCE 0.02F
static const float group_variances[TW_TERM_GROUPS] = {0.5F, 0.15F, 0.15F, 0.3F};
/* People label a chosen few, so how many of those failed says little about the traffic. A shift
 * with this wide prior takes that up, and is left out of the result. */
#define SHIFT_VARIANCE 4.0

double tw_correction_apply(const tw_correction *correction, const tw_standing *standing,
                           const tw_terms *terms)
{
    if (!correction->labelled_agents[terms->slots[TW_TERMS_AGENT]]) return 0;
    float sum = 0;
    for (size_t i = 0; i < TW_SIGN_COUNT; i++)
        sum += correction->strengths[i] * standing->strengths[i]
               + correction->deviations[i] * standing->deviations[i];
    const uint16_t *slot = terms->slots;
    for (size_t group = 0; group < TW_TERM_GROUPS; group++) {
        float part = 0;
        for (size_t i = 0; i < terms->counts[group]; i++) part += correction->terms[*slot++];
        if (terms->counts[group]) sum += part / sqrtf(terms->counts[group]);
    }
    return sum;
}

static void move_towards(tw_correction *correction, const tw_example *example, float step)
{
    for (size_t i = 0; i < TW_SIGN_COUNT; i++) {
        correction->strengths[i] += step * SIGN_VARIANCE * example->standing.strengths[i];
        correction->deviations[i] += step * SIGN_VARIANCE * example->standing.deviations[i];
    }
    const uint16_t *slot = example->terms.slots;
    for (size_t group = 0; group < TW_TERM_GROUPS; group++) {
        uint8_t count = example->terms.counts[group];
        float each = count ? step * group_variances[group] / sqrtf(count) : 0;
        for (size_t i = 0; i < count; i++) correction->terms[*slot++] += each;
    }
}

/* How far a step of 1 moves the example's own log-odds, at most. */
static double leverage(const tw_example *example)
{
    const tw_standing *standing = &example->standing;
    double sum = SHIFT_VARIANCE;
    for (size_t i = 0; i < TW_SIGN_COUNT; i++)
        sum += SIGN_VARIANCE
               * (standing->strengths[i] * standing->strengths[i]
                  + standing->deviations[i] * standing->deviations[i]);
    for (size_t group = 0; group < TW_TERM_GROUPS; group++) sum += group_variances[group];
    return sum;
}

typedef struct {
    const tw_example *example;
    double prior_log_odds, rate, residual;
} dual;

/* Dual coordinate ascent: at the optimum, the weights are the examples summed by their residuals.
 */
tw_correction *tw_correction_fit(const tw_weights *weights, const tw_example *examples,
                                 size_t count)
{
    tw_correction *correction = tw_alloc(1, sizeof *correction);
    tw_arena arena = {0};
    dual *duals = TW_NEW(&arena, dual, count);
    double failed = 0;
    for (size_t i = 0; i < count; i++) {
        duals[i] = (dual){&examples[i], tw_weights_log_odds(weights, &examples[i].standing),
                          1 / (1 + leverage(&examples[i]) / 4), 0};
        failed += examples[i].failed;
        correction->labelled_agents[examples[i].terms.slots[TW_TERMS_AGENT]] = true;
    }
    double shift = log((failed + 1) / ((double)count - failed + 1));
    for (uint64_t pass = 0; pass < PASSES; pass++) {
        const size_t *order = tw_shuffled(&arena, count, pass);
        for (size_t i = 0; i < count; i++) {
            dual *item = &duals[order[i]];
            const tw_example *example = item->example;
            double log_odds =
                item->prior_log_odds + shift
                + tw_correction_apply(correction, &example->standing, &example->terms);
            double step = item->rate * (example->failed - tw_sigmoid(log_odds) - item->residual);
            item->residual += step;
            shift += step * SHIFT_VARIANCE;
            move_towards(correction, example, (float)step);
        }
    }
    tw_arena_fini(&arena);
    return correction;
}
