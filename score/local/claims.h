/* Whether the numbers and names in an answer come from anywhere. Pure. */
#pragma once

#include "core/trace/run.h"

typedef struct {
    size_t count;       /* the numbers and names that the agent was not given by people */
    size_t unsupported; /* of those, how many no tool output or evidence holds */
    tw_str example;     /* the first of them */
} tw_claims;

/* Looks at the first few dozen in `answer`. A run that gathered nothing makes no claims. */
tw_claims tw_claims_check(const tw_run *run, tw_str answer);
