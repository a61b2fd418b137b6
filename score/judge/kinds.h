/* What `scorer.kind` can name, and how each kind of server differs. */
#pragma once

#include "core/base/str.h"

typedef enum { TW_VIA_NOTHING, TW_VIA_LOCAL, TW_VIA_SYSTEM_ONE, TW_VIA_LOGPROBS } tw_judge_via;

typedef struct {
    const char *name;
    /* Defaults. A remote kind without an endpoint or a model needs the user's. */
    const char *endpoint, *model, *api_key_env;
    int64_t max_state_bytes;
    size_t questions_per_request, max_options;
    const char *ready_path;
    tw_judge_via via;
    bool lists_its_models; /* `ready_path` names every model that would answer */
    bool takes_max_len;    /* its window is a field of the request */
} tw_judge_kind;

/* Letter case does not matter. NULL for an unknown name. */
const tw_judge_kind *tw_judge_kind_find(const char *name);
/* Every name, then NULL. */
const char *const *tw_judge_kind_names(tw_arena *arena);
