/* What is usual for each agent, and how far a run stands out from it. One thread at a time. */
#pragma once

#include "score/local/peers.h"

enum { TW_HISTORY_AGENTS = 1024 };

/* Running figures of one sign. Old runs fade once `runs` reaches its cap. */
typedef struct {
    float runs, mean, variance;
} tw_moments;

typedef struct {
    uint64_t agent;
    uint64_t last_seen; /* in runs of all agents; 0 for a free slot */
    tw_moments signs[TW_SIGN_COUNT];
} tw_habits;

/* Zeroed is empty. An agent not seen for long gives its slot to a new one. */
typedef struct {
    /* The last is of all agents together, which a new agent starts from. */
    tw_habits habits[TW_HISTORY_AGENTS + 1];
    bool changed[TW_HISTORY_AGENTS + 1];
    tw_peers peers;
} tw_history;

/* A run against its history. Signs that the run does not tell are 0. */
typedef struct {
    float strengths[TW_SIGN_COUNT];  /* how much each sign speaks for a failure */
    float deviations[TW_SIGN_COUNT]; /* of sizes, below the mean too */
    float usual[TW_SIGN_COUNT];
    uint32_t evident; /* a bit for each sign that alone keeps the run */
} tw_standing;

/* A trace that the history still holds is not observed a second time. */
tw_standing tw_history_compare(tw_history *history, const tw_reading *reading, bool then_observe);
