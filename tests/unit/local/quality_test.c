#include <criterion/criterion.h>
#include <math.h>

#include "score/quality.h"

static double figure_of(const tw_ranked_run *runs, size_t count, tw_figure figure)
{
    return tw_quality_measure(runs, count, 0).figures[figure].value;
}

static double auc_by_pairs(const tw_ranked_run *runs, size_t count, bool within_agent)
{
    double won = 0, pairs = 0;
    for (const tw_ranked_run *bad = runs; bad < runs + count; bad++) {
        for (const tw_ranked_run *good = runs; good < runs + count; good++) {
            if (!bad->failed || good->failed) continue;
            if (within_agent && !tw_str_eq(bad->agent, good->agent)) continue;
            pairs++;
            won += (bad->score > good->score) + 0.5 * (bad->score == good->score);
        }
    }
    return won / pairs;
}

Test(quality, auc_equals_a_count_of_pairs)
{
    enum { RUNS = 120 };
    for (uint64_t seed = 0; seed < 20; seed++) {
        tw_ranked_run runs[RUNS];
        for (uint64_t i = 0; i < RUNS; i++) {
            uint64_t bits = tw_str_hash(TW_STR("run"), seed * RUNS + i);
            runs[i] = (tw_ranked_run){.score = (double)(bits % 7 + (bits >> 8 & 1)),
                                      .failed = bits >> 8 & 1,
                                      .agent = {&"abc"[(bits >> 16) % 3], 1}};
        }
        cr_assert_float_eq(figure_of(runs, RUNS, TW_FIGURE_AUC), auc_by_pairs(runs, RUNS, false),
                           1e-12);
        cr_assert_float_eq(figure_of(runs, RUNS, TW_FIGURE_AUC_WITHIN_AGENT),
                           auc_by_pairs(runs, RUNS, true), 1e-12);
    }
}

Test(quality, shares_are_reweighted_to_a_tenth_failing)
{
    /* Each failed run is 2.5% of the stream and each other run 45%. */
    const tw_ranked_run runs[] = {{.score = 6, .failed = true, .kept = true},
                                  {.score = 5, .kept = true},
                                  {.score = 4, .failed = true},
                                  {.score = 3, .failed = true},
                                  {.score = 2, .failed = true},
                                  {.score = 1}};
    cr_assert_float_eq(figure_of(runs, 6, TW_FIGURE_PRECISION), 0.5, 1e-12);
    cr_assert_float_eq(figure_of(runs, 6, TW_FIGURE_KEPT), 0.475, 1e-12);
    cr_assert_float_eq(figure_of(runs, 6, TW_FIGURE_RECALL), 0.25, 1e-12);
    cr_assert_float_eq(figure_of(runs, 6, TW_FIGURE_LIFT), 0.25 / 0.475, 1e-12);
}

Test(quality, equal_scores_are_as_good_as_chance)
{
    const tw_ranked_run runs[] = {{.failed = true}, {.failed = true}, {.failed = false}};
    cr_assert_float_eq(figure_of(runs, 3, TW_FIGURE_AUC), 0.5, 1e-12);
    cr_assert_float_eq(figure_of(runs, 3, TW_FIGURE_PRECISION), 0.1, 1e-12);
    cr_assert(isnan(figure_of(runs, 2, TW_FIGURE_AUC)));
    cr_assert(isnan(figure_of(runs, 0, TW_FIGURE_AUC)));
}

Test(quality, copies_within_a_task_do_not_narrow_the_interval)
{
    enum { TASKS = 26, RUNS = 16 * TASKS };
    tw_ranked_run runs[RUNS];
    for (size_t i = 0; i < RUNS; i++) {
        size_t task = i % TASKS;
        runs[i] = (tw_ranked_run){.score = (double)(task % 5 + task % 2),
                                  .failed = task % 2,
                                  .task = {&"abcdefghijklmnopqrstuvwxyz"[task], 1}};
    }
    tw_estimate by_task = tw_quality_measure(runs, RUNS, 300).figures[TW_FIGURE_AUC];
    for (size_t i = 0; i < RUNS; i++) runs[i].task = (tw_str){0};
    tw_estimate by_run = tw_quality_measure(runs, RUNS, 300).figures[TW_FIGURE_AUC];
    cr_assert(by_task.low < by_task.value && by_task.value < by_task.high);
    cr_assert_gt(by_task.high - by_task.low, 3 * (by_run.high - by_run.low));
}

Test(quality, labels_are_read_in_any_case_and_others_are_refused)
{
    bool failed = false;
    tw_error err;
    cr_assert(tw_label_parse(TW_STR("FAILED"), &failed, &err) && failed);
    cr_assert(tw_label_parse(TW_STR("Correct"), &failed, &err) && !failed);
    cr_assert_not(tw_label_parse(TW_STR("meh"), &failed, &err));
    cr_assert_not_null(strstr(err.message, "\"meh\""));
}
