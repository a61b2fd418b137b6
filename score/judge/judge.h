/* One configured judge: the `scorer` section, or an entry of `agents.models`. */
#pragma once

#include "core/base/log.h"
#include "score/judge/kinds.h"
#include "score/judge/manifest.h"
#include "score/judge/spend.h"
#include "score/scorer.h"

typedef struct tw_judge {
    /* These never change once the judge is open. */
    tw_judge_options options; /* with the kind's defaults filled in */
    const tw_judge_kind *kind;
    tw_manifest manifest;
    tw_questions asked; /* of the manifest's, those worth a request */
    tw_pairs headers;
    tw_str api_key;
    const char *shown_endpoint; /* without credentials */
    tw_str spend_key;
    struct tw_judge *first; /* has the spend and the fault: itself, unless it came by a reload */

    tw_spend spend;
    pthread_mutex_t fault_lock;
    tw_error fault;                  /* the last TW_MISCONFIGURED, until a call succeeds */
    _Atomic unsigned refused_extras; /* optional request fields that the server does not take */
    tw_log_limit cap_log;
} tw_judge;

/* Adds every problem it finds. The judge needs tw_judge_fini either way. */
void tw_judge_init(tw_judge *judge, const tw_judge_options *options, double keep_threshold,
                   const tw_rules *shared_rules, tw_problems *problems);
void tw_judge_fini(tw_judge *judge);

static inline bool tw_judge_is_remote(const tw_judge *judge)
{
    return judge->kind->via == TW_VIA_SYSTEM_ONE || judge->kind->via == TW_VIA_LOGPROBS;
}

/* A kind of TW_OK means none. Safe from any thread. */
void tw_judge_set_fault(tw_judge *judge, const tw_error *fault);
tw_error tw_judge_fault(tw_judge *judge);
