/* `and`, `not` and `drop`. Each child looks at the whole trace, and its error voids the parent. */
#include "score/policy/policy.h"

/* Stops at the first miss, so a limiter placed last spends only on what the others let through. */
static tw_match match_all(void *settings, const tw_ballot *ballot)
{
    const tw_policy_list *children = settings;
    tw_match match = TW_MATCH_YES;
    for (size_t i = 0; i < children->count && match == TW_MATCH_YES; i++)
        match = tw_policy_match_child(children, i, ballot);
    return match;
}

static void read_and(void *settings, const tw_policy_block *block)
{
    *(tw_policy_list *)settings = tw_policy_read_list(block, "and_sub_policy");
}

const tw_policy_type tw_policy_and = {"and", TW_NAMES("and_sub_policy"), sizeof(tw_policy_list),
                                      read_and, match_all};

static void read_drop(void *settings, const tw_policy_block *block)
{
    *(tw_policy_list *)settings = tw_policy_read_list(block, "drop_sub_policy");
}

const tw_policy_type tw_policy_drop = {"drop", TW_NAMES("drop_sub_policy"), sizeof(tw_policy_list),
                                       read_drop, match_all};

static void read_not(void *settings, const tw_policy_block *block)
{
    *(tw_policy *)settings = tw_policy_read(block, "not_sub_policy");
}

static tw_match match_not(void *settings, const tw_ballot *ballot)
{
    TW_SAW(ballot, "not (");
    tw_match match = tw_policy_match(settings, ballot);
    TW_SAW(ballot, ")");
    return tw_match_negate(match);
}

const tw_policy_type tw_policy_not = {"not", TW_NAMES("not_sub_policy"), sizeof(tw_policy),
                                      read_not, match_not};
