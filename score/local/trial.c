#include "score/local/trial.h"

#include <stdlib.h>

#include "score/quality.h"

enum { FOLDS = 5, FEW_LABELS = 50 };

typedef struct {
    const tw_weights *weights;
    tw_arena arena;
    tw_ranked_run *ranked;
    size_t count;
} scoreboard;

/* Learns the labels of the first `taught` runs, and scores the rest. */
static void play(scoreboard *board, tw_labelled_set set, size_t taught)
{
    tw_arena arena = {0};
    const tw_example *examples = tw_replay(&arena, set);
    tw_correction *correction = tw_correction_fit(board->weights, examples, taught);
    for (size_t i = taught; i < set.count; i++) {
        double log_odds =
            tw_weights_log_odds(board->weights, &examples[i].standing)
            + tw_correction_apply(correction, &examples[i].standing, &examples[i].terms);
        const tw_labelled_run *run = set.runs[i];
        *TW_PUSH(&board->arena, board->ranked, board->count) = (tw_ranked_run){
            log_odds, run->failed, log_odds >= board->weights->threshold, run->agent, run->task};
    }
    free(correction);
    tw_arena_fini(&arena);
}

static size_t fold_of(tw_labelled_set set, size_t run)
{
    tw_str task = set.runs[run]->task;
    return task.len ? tw_str_hash(task, 0) % FOLDS : run % FOLDS;
}

static void play_folds(scoreboard *board, tw_labelled_set set, size_t max_labels)
{
    const tw_labelled_run **runs = TW_NEW(&board->arena, const tw_labelled_run *, set.count);
    for (size_t fold = 0; fold < FOLDS; fold++) {
        const size_t *order = tw_shuffled(&board->arena, set.count, fold);
        size_t count = 0;
        for (size_t i = 0; i < set.count && count < max_labels; i++)
            if (fold_of(set, order[i]) != fold) runs[count++] = set.runs[order[i]];
        size_t taught = count;
        for (size_t i = 0; i < set.count; i++)
            if (fold_of(set, i) == fold) runs[count++] = set.runs[i];
        play(board, (tw_labelled_set){runs, count}, taught);
    }
}

static tw_labelled_set without_requests(tw_arena *arena, tw_labelled_set set)
{
    const tw_labelled_run **runs = TW_NEW(arena, const tw_labelled_run *, set.count);
    tw_labelled_run *copies = TW_NEW(arena, tw_labelled_run, set.count);
    for (size_t i = 0; i < set.count; i++) {
        copies[i] = *set.runs[i];
        copies[i].reading.outline.request = 0;
        runs[i] = &copies[i];
    }
    return (tw_labelled_set){runs, set.count};
}

typedef struct {
    double auc, auc_within_agent, precision, kept, lift;
} result;

/* Also clears the board. */
static result settle(scoreboard *board)
{
    tw_quality quality = tw_quality_measure(board->ranked, board->count, 0);
    const tw_estimate *figures = quality.figures;
    tw_arena_fini(&board->arena);
    *board = (scoreboard){.weights = board->weights};
    return (result){figures[TW_FIGURE_AUC].value, figures[TW_FIGURE_AUC_WITHIN_AGENT].value,
                    figures[TW_FIGURE_PRECISION].value, figures[TW_FIGURE_KEPT].value,
                    figures[TW_FIGURE_LIFT].value};
}

tw_trial tw_trial_run(const tw_weights *weights, tw_labelled_set set)
{
    scoreboard board = {.weights = weights};
    play(&board, set, 0);
    result plain = settle(&board);
    play(&board, without_requests(&board.arena, set), 0);
    result new_requests = settle(&board);
    for (uint64_t seed = 0; seed < TW_REPLAY_STREAMS; seed++)
        play(&board, tw_replay_stream(&board.arena, set, seed), 0);
    result streams = settle(&board);
    play_folds(&board, set, set.count);
    result labelled = settle(&board);
    play_folds(&board, set, FEW_LABELS);
    result few_labels = settle(&board);
    return (tw_trial){{
        [TW_TRIAL_AUC] = plain.auc,
        [TW_TRIAL_AUC_WITHIN_AGENT] = plain.auc_within_agent,
        [TW_TRIAL_PRECISION] = plain.precision,
        [TW_TRIAL_AUC_NEW_REQUESTS] = new_requests.auc,
        [TW_TRIAL_KEPT] = streams.kept,
        [TW_TRIAL_LIFT] = streams.lift,
        [TW_TRIAL_LABELLED_AUC] = labelled.auc,
        [TW_TRIAL_LABELLED_AUC_WITHIN_AGENT] = labelled.auc_within_agent,
        [TW_TRIAL_LABELLED_PRECISION] = labelled.precision,
        [TW_TRIAL_LABELLED_KEPT] = labelled.kept,
        [TW_TRIAL_LABELLED_LIFT] = labelled.lift,
        [TW_TRIAL_FEW_LABELS_AUC] = few_labels.auc,
    }};
}
