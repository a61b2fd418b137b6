/* What a remote judge may be asked, and when: its request rate, its own requests for a pause, and
 * its tokens for the day. Safe from any thread. */
#pragma once

#include <pthread.h>

#include "core/base/clock.h"
#include "score/state.h"

typedef struct {
    pthread_mutex_t lock;
    double interval_ms, next_turn_ms;
    tw_mono paused_until;
    int64_t daily_cap, day, tokens;
    bool changed;
} tw_spend;

/* A limit of 0 is off. */
void tw_spend_init(tw_spend *spend, double requests_per_second, int64_t tokens_per_day);
void tw_spend_fini(tw_spend *spend);

/* Books the next free moment for one request, and returns how long to wait for it. */
int64_t tw_spend_book_turn_ms(tw_spend *spend, tw_mono now);
/* True when a request would not have to wait. */
bool tw_spend_is_free(tw_spend *spend, tw_mono now);
void tw_spend_pause(tw_spend *spend, tw_mono until);
int64_t tw_spend_pause_left_ms(tw_spend *spend, tw_mono now);

/* Days are UTC. A negative amount corrects an estimate. */
void tw_spend_add_tokens(tw_spend *spend, int64_t tokens, tw_wall now);
bool tw_spend_exhausted(tw_spend *spend, tw_wall now);

/* Hands the day's tokens to `sink` if they changed since the last call. */
void tw_spend_save(tw_spend *spend, tw_str key, tw_state_sink *sink, void *context);
void tw_spend_load(tw_spend *spend, tw_str value);
