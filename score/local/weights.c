#include "score/local/weights.h"

#include <math.h>

#include "core/base/file.h"

TW_EMBED(weights_json, "score/local/weights.json")

tw_weights tw_weights_builtin(void)
{
    tw_arena arena = {0};
    const cJSON *json = tw_json_parse(&arena, weights_json(), NULL);
    TW_ASSERT(json);
    tw_weights weights = {.bias = tw_json_real(tw_json_get(json, "bias"), 0),
                          .threshold = tw_json_real(tw_json_get(json, "threshold"), 0)};
    /* A new sign weighs nothing until `fit` has run, which takes this build. */
    for (size_t i = 0; i < TW_SIGN_COUNT; i++)
        weights.signs[i] = tw_json_real(tw_json_get(json, tw_signs[i].name), 0);
    tw_arena_fini(&arena);
    return weights;
}

tw_str tw_weights_print(tw_arena *arena, const tw_weights *weights)
{
    tw_buf text = {0};
    tw_buf_add(&text, TW_STR("{\n"));
    for (size_t i = 0; i < TW_SIGN_COUNT; i++)
        tw_buf_format(&text, "  \"%s\": %.3f,\n", tw_signs[i].name, weights->signs[i]);
    tw_buf_format(&text, "  \"bias\": %.3f,\n  \"threshold\": %.3f\n}\n", weights->bias,
                  weights->threshold);
    return tw_buf_finish(&text, arena);
}

double tw_weights_sum(const tw_weights *weights, const tw_standing *standing)
{
    double sum = weights->bias;
    for (size_t i = 0; i < TW_SIGN_COUNT; i++) sum += weights->signs[i] * standing->strengths[i];
    return sum;
}

double tw_weights_log_odds(const tw_weights *weights, const tw_standing *standing)
{
    double sum = tw_weights_sum(weights, standing);
    if (!standing->evident) return sum;
    /* A soft maximum keeps such runs in order among themselves. */
    return weights->threshold + log1p(exp(3 * (sum - weights->threshold))) / 3 + 0.01;
}

double tw_sigmoid(double log_odds)
{
    return 1 / (1 + exp(-log_odds));
}
