#include "score/judge/spend.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { DAY_MS = 24 * 3600 * 1000 };

void tw_spend_init(tw_spend *spend, double requests_per_second, int64_t tokens_per_day)
{
    double interval_ms = requests_per_second > 0 ? 1000 / requests_per_second : 0;
    *spend = (tw_spend){.interval_ms = fmin(interval_ms, DAY_MS), .daily_cap = tokens_per_day};
    pthread_mutex_init(&spend->lock, NULL);
}

void tw_spend_fini(tw_spend *spend)
{
    pthread_mutex_destroy(&spend->lock);
}

int64_t tw_spend_book_turn_ms(tw_spend *spend, tw_mono now)
{
    pthread_mutex_lock(&spend->lock);
    double turn_ms = fmax(spend->next_turn_ms, (double)now.ms);
    spend->next_turn_ms = turn_ms + spend->interval_ms;
    pthread_mutex_unlock(&spend->lock);
    return (int64_t)ceil(turn_ms) - now.ms;
}

bool tw_spend_is_free(tw_spend *spend, tw_mono now)
{
    pthread_mutex_lock(&spend->lock);
    bool is_free = spend->next_turn_ms <= (double)now.ms && spend->paused_until.ms <= now.ms;
    pthread_mutex_unlock(&spend->lock);
    return is_free;
}

void tw_spend_pause(tw_spend *spend, tw_mono until)
{
    pthread_mutex_lock(&spend->lock);
    if (until.ms > spend->paused_until.ms) spend->paused_until = until;
    pthread_mutex_unlock(&spend->lock);
}

int64_t tw_spend_pause_left_ms(tw_spend *spend, tw_mono now)
{
    pthread_mutex_lock(&spend->lock);
    int64_t left_ms = spend->paused_until.ms - now.ms;
    pthread_mutex_unlock(&spend->lock);
    return TW_MAX(left_ms, 0);
}

void tw_spend_add_tokens(tw_spend *spend, int64_t tokens, tw_wall now)
{
    pthread_mutex_lock(&spend->lock);
    if (spend->day != now.unix_ms / DAY_MS) spend->tokens = 0;
    spend->day = now.unix_ms / DAY_MS;
    if (__builtin_add_overflow(spend->tokens, tokens, &spend->tokens)) spend->tokens = INT64_MAX;
    spend->tokens = TW_MAX(spend->tokens, 0);
    spend->changed = true;
    pthread_mutex_unlock(&spend->lock);
}

bool tw_spend_exhausted(tw_spend *spend, tw_wall now)
{
    if (!spend->daily_cap) return false;
    pthread_mutex_lock(&spend->lock);
    bool exhausted = spend->day == now.unix_ms / DAY_MS && spend->tokens >= spend->daily_cap;
    pthread_mutex_unlock(&spend->lock);
    return exhausted;
}

void tw_spend_save(tw_spend *spend, tw_str key, tw_state_sink *sink, void *context)
{
    char value[48] = "";
    pthread_mutex_lock(&spend->lock);
    if (spend->changed)
        snprintf(value, sizeof value, "%" PRId64 " %" PRId64, spend->day, spend->tokens);
    spend->changed = false;
    pthread_mutex_unlock(&spend->lock);
    if (value[0]) sink(context, key, tw_str_of(value));
}

void tw_spend_load(tw_spend *spend, tw_str value)
{
    int64_t day, tokens;
    tw_str first = tw_str_split(&value, TW_STR(" "));
    if (!tw_str_to_i64(first, &day) || !tw_str_to_i64(value, &tokens)) return;
    pthread_mutex_lock(&spend->lock);
    spend->day = day;
    spend->tokens = tokens;
    pthread_mutex_unlock(&spend->lock);
}
