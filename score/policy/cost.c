/* The policy that keeps a run for what it cost. */
#include <float.h>

#include "score/policy/policy.h"

static void read_cost(void *settings, const tw_policy_block *block)
{
    block->probes->need_run = true;
    if (tw_policy_require(block, "min_usd"))
        tw_setting_real(TW_BLOCK_KEY(block, "min_usd"), 0, DBL_MAX, settings);
}

static tw_match match_cost(void *settings, const tw_ballot *ballot)
{
    /* So that a sum of decimals that comes to the bound reaches it. */
    const double rounding = 1 + 1e-12, min_usd = *(const double *)settings;
    const tw_tally *tally = ballot->tally;
    tw_cost cost =
        ballot->run ? tw_run_cost(tally->probes->measuring.prices, ballot->run) : (tw_cost){0};
    TW_SAW(ballot, "cost %g USD%s, matches from %g", cost.usd,
           cost.is_short ? " and has tokens with no price" : "", min_usd);
    if (cost.usd > 0 && cost.usd * rounding >= min_usd) return TW_MATCH_YES;
    return tally->occasion.is_provisional ? TW_MATCH_TOO_EARLY : TW_MATCH_NO;
}

const tw_policy_type tw_policy_cost = {"cost", TW_NAMES("min_usd"), sizeof(double), read_cost,
                                       match_cost};
