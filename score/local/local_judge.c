#include "score/local/local_judge.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "score/local/reason.h"
#include "score/local/stored.h"

#define HABITS_KEY "local/agent/"
#define LABEL_KEY "local/label/"

struct tw_local_judge {
    tw_weights weights;

    /* Held for a few microseconds. */
    pthread_mutex_t lock;
    tw_correction *correction; /* NULL without labels */
    tw_history history;

    /* Held through a refit, so scoring never waits for it. Taken before `lock`. */
    pthread_mutex_t labels_lock;
    atomic_bool needs_refit;
    tw_labels labels;
};

tw_local_judge *tw_local_judge_open(void)
{
    tw_local_judge *judge = tw_alloc(1, sizeof *judge);
    judge->weights = tw_weights_builtin();
    pthread_mutex_init(&judge->lock, NULL);
    pthread_mutex_init(&judge->labels_lock, NULL);
    return judge;
}

void tw_local_judge_close(tw_local_judge *judge)
{
    if (!judge) return;
    pthread_mutex_destroy(&judge->lock);
    pthread_mutex_destroy(&judge->labels_lock);
    tw_labels_fini(&judge->labels);
    free(judge->correction);
    free(judge);
}

/* Waiting for the next score makes a batch of labels cost one fit. */
static void refit_if_needed(tw_local_judge *judge)
{
    if (!judge->needs_refit || pthread_mutex_trylock(&judge->labels_lock) != 0) return;
    if (atomic_exchange(&judge->needs_refit, false)) {
        tw_correction *fitted = tw_labels_fit(&judge->labels, &judge->weights);
        pthread_mutex_lock(&judge->lock);
        tw_correction *old = judge->correction;
        judge->correction = fitted;
        pthread_mutex_unlock(&judge->lock);
        free(old);
    }
    pthread_mutex_unlock(&judge->labels_lock);
}

tw_local_score tw_local_judge_score(tw_local_judge *judge, tw_arena *arena, const tw_run *run,
                                    bool then_observe)
{
    tw_reading reading;
    tw_reading_take(&reading, arena, run);
    refit_if_needed(judge);

    pthread_mutex_lock(&judge->lock);
    tw_standing standing = tw_history_compare(&judge->history, &reading, then_observe);
    double learnt =
        judge->correction ? tw_correction_apply(judge->correction, &standing, &reading.terms) : 0;
    pthread_mutex_unlock(&judge->lock);
    return tw_reason_give(arena, &judge->weights, &reading, &standing, learnt);
}

static tw_example example_of(tw_local_judge *judge, const tw_run *run, bool failed)
{
    tw_arena scratch = {0};
    tw_reading reading;
    tw_reading_take(&reading, &scratch, run);
    tw_arena_fini(&scratch);
    pthread_mutex_lock(&judge->lock);
    tw_standing standing = tw_history_compare(&judge->history, &reading, true);
    pthread_mutex_unlock(&judge->lock);
    return (tw_example){standing, reading.terms, failed};
}

void tw_local_judge_learn(tw_local_judge *judge, const tw_run *run, bool failed)
{
    uint64_t id = tw_run_hash(run);
    pthread_mutex_lock(&judge->labels_lock);
    if (!tw_labels_revise(&judge->labels, id, failed)) {
        tw_example example = example_of(judge, run, failed);
        tw_labels_add(&judge->labels, id, &example);
    }
    judge->needs_refit = true;
    pthread_mutex_unlock(&judge->labels_lock);
}

void tw_local_judge_forget(tw_local_judge *judge, const tw_run *run)
{
    uint64_t id = tw_run_hash(run);
    pthread_mutex_lock(&judge->labels_lock);
    tw_labels_remove(&judge->labels, id);
    judge->needs_refit = true;
    pthread_mutex_unlock(&judge->labels_lock);
}

/* Each of these encodes the next changed value from `*slot` on, if there is one. */
typedef bool take_changed_fn(tw_local_judge *judge, size_t *slot, tw_buf *value);

static bool next_changed(bool *changed, size_t count, size_t *slot)
{
    bool *found = memchr(changed + *slot, true, count - *slot);
    if (!found) return false;
    *found = false;
    *slot = (size_t)(found - changed);
    return true;
}

static bool take_changed_habits(tw_local_judge *judge, size_t *slot, tw_buf *value)
{
    pthread_mutex_lock(&judge->lock);
    bool found = next_changed(judge->history.changed, TW_COUNT(judge->history.changed), slot);
    if (found) tw_stored_put_habits(value, &judge->history.habits[*slot]);
    pthread_mutex_unlock(&judge->lock);
    return found;
}

static bool take_changed_label(tw_local_judge *judge, size_t *slot, tw_buf *value)
{
    pthread_mutex_lock(&judge->labels_lock);
    bool found = next_changed(judge->labels.changed, TW_MAX_LABELS, slot);
    if (found && judge->labels.slots[*slot]) tw_stored_put_label(value, judge->labels.slots[*slot]);
    pthread_mutex_unlock(&judge->labels_lock);
    return found;
}

/* Keys name slots, so the store holds no more than memory does. */
static void save_changed(tw_local_judge *judge, take_changed_fn *take, const char *prefix,
                         tw_state_sink *sink, void *context)
{
    tw_buf value = {0};
    for (size_t slot = 0; take(judge, &slot, &value); slot++, value.len = 0) {
        char key[40];
        snprintf(key, sizeof key, "%s%zu", prefix, slot);
        sink(context, tw_str_of(key), tw_buf_str(&value));
    }
    tw_buf_fini(&value);
}

void tw_local_judge_save(tw_local_judge *judge, tw_state_sink *sink, void *context)
{
    save_changed(judge, take_changed_habits, HABITS_KEY, sink, context);
    save_changed(judge, take_changed_label, LABEL_KEY, sink, context);
}

static void load_habits(tw_local_judge *judge, tw_str slot_text, tw_str value)
{
    uint64_t slot;
    tw_habits habits;
    if (!tw_str_to_u64(slot_text, &slot) || slot >= TW_COUNT(judge->history.habits)
        || !tw_stored_get_habits(value, &habits))
        return;
    pthread_mutex_lock(&judge->lock);
    judge->history.habits[slot] = habits;
    pthread_mutex_unlock(&judge->lock);
}

static void load_label(tw_local_judge *judge, tw_str value)
{
    tw_label label;
    if (!tw_stored_get_label(value, &label)) return;
    pthread_mutex_lock(&judge->labels_lock);
    tw_labels_restore(&judge->labels, &label);
    judge->needs_refit = true;
    pthread_mutex_unlock(&judge->labels_lock);
}

void tw_local_judge_load(tw_local_judge *judge, tw_str key, tw_str value)
{
    if (tw_str_starts(key, TW_STR(HABITS_KEY)))
        load_habits(judge, tw_str_skip(key, strlen(HABITS_KEY)), value);
    else if (tw_str_starts(key, TW_STR(LABEL_KEY)))
        load_label(judge, value);
}
