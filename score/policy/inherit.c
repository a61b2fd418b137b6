/* After a reload, a policy goes on where the one of the same name and type left off. */
#include "score/policy/policy.h"

/* Names repeat among sub-policies, which need none; those pair up in order. */
const tw_policy *tw_policy_counterpart(const tw_policy_list *fresh, size_t index,
                                       const tw_policy_list *old)
{
    const tw_policy *wanted = &fresh->items[index];
    size_t earlier = 0;
    for (const tw_policy *one = fresh->items; one < wanted; one++)
        earlier += one->type == wanted->type && strcmp(one->name, wanted->name) == 0;
    for (const tw_policy *one = old->items; one < old->items + old->count; one++)
        if (one->type == wanted->type && strcmp(one->name, wanted->name) == 0 && earlier-- == 0)
            return one;
    return NULL;
}

void tw_policy_list_inherit(const tw_policy_list *fresh, const tw_policy_list *old)
{
    for (size_t i = 0; i < fresh->count; i++) {
        const tw_policy *policy = &fresh->items[i], *before = tw_policy_counterpart(fresh, i, old);
        if (!before) continue;
        if (policy->type == &tw_policy_and || policy->type == &tw_policy_drop)
            tw_policy_list_inherit(policy->settings, before->settings);
        else if (policy->type == &tw_policy_not)
            tw_policy_list_inherit(&(tw_policy_list){policy->settings, 1},
                                   &(tw_policy_list){before->settings, 1});
        else
            tw_limiter_inherit(policy, before);
    }
}
