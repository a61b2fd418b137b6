#include <unistd.h>

#include "core/base/file.h"
#include "score/local/weights.h"
#include "tests/e2e/rig.h"

#define CORPUS TW_SOURCE_DIR "/../shared/corpus/labelled/"

static const cJSON *report_of(tw_rig *rig, const char *const *arguments)
{
    tw_rig_result result = tw_rig_run(rig, arguments);
    cr_assert_eq(result.status, 0, "%s", result.err.ptr);
    const cJSON *report = tw_json_parse(&rig->arena, result.out, NULL);
    cr_assert_not_null(report, "%s", result.out.ptr);
    return report;
}

static double number(const cJSON *object, const char *key)
{
    cr_assert(tw_json_is_number(tw_json_get(object, key)), "%s is missing", key);
    return tw_json_real(tw_json_get(object, key), 0);
}

static double estimate(const cJSON *report, const char *ranking, const char *figure)
{
    return number(tw_json_get(tw_json_get(report, ranking), figure), "value");
}

Test(local_judge, the_shipped_weights_are_what_fit_gives_and_hold_on_sets_left_out)
{
    if (access(CORPUS, R_OK) != 0) cr_skip_test("the labelled corpus is absent: " CORPUS);
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    const cJSON *report = report_of(rig, TW_NAMES("fit", "-json", CORPUS "assistant.jsonl.zst",
                                                  CORPUS "coding.jsonl.zst", CORPUS "qa.jsonl.zst",
                                                  CORPUS "support.jsonl.zst"));
    const cJSON *mean = tw_json_get(report, "mean"), *fitted = tw_json_get(report, "weights"), *set;
    cr_expect_geq(number(mean, "auc"), 0.70);
    cr_expect_geq(number(mean, "auc_new_requests"), 0.65);
    cr_expect_geq(number(mean, "labelled_auc"), 0.78);
    cr_expect_geq(number(mean, "lift"), 3);
    cr_assert_eq(cJSON_GetArraySize(tw_json_get(report, "left_out")), 4);
    cJSON_ArrayForEach (set, tw_json_get(report, "left_out")) {
        cr_expect_geq(number(set, "auc"), 0.60);
        cr_expect_leq(number(set, "kept"), 0.15);
    }

    /* Another processor may round the last digit the other way. */
    const double last_digit = 0.0015;
    tw_weights shipped = tw_weights_builtin();
    for (size_t i = 0; i < TW_SIGN_COUNT; i++)
        cr_expect_float_eq(shipped.signs[i], number(fitted, tw_signs[i].name), last_digit, "%s",
                           tw_signs[i].name);
    cr_expect_float_eq(shipped.bias, number(fitted, "bias"), last_digit);
    cr_expect_float_eq(shipped.threshold, number(fitted, "threshold"), last_digit);
    tw_rig_stop(rig);
}

/* Every fourth run failed, which only the last word of its answer shows. */
static const char *write_runs(tw_rig *rig, const char *name, int first, int count)
{
    tw_buf rows = {0};
    for (int i = first; i < first + count; i++)
        tw_buf_format(&rows,
                      "{\"agent\":\"a\",\"task\":\"t%d\",\"label\":\"%s\",\"question\":\"Where is "
                      "order %d?\",\"final_answer\":\"It is %s\"}\n",
                      i / 2, i % 4 ? "succeeded" : "failed", i, i % 4 ? "there" : TW_RIG_WRONG);
    return tw_rig_write(rig, name, tw_buf_finish(&rows, &rig->arena));
}

Test(local_judge, eval_shows_what_training_adds)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    const char *train = write_runs(rig, "train.jsonl", 100, 40);
    const char *runs = write_runs(rig, "runs.jsonl", 200, 40);
    const cJSON *before = report_of(rig, TW_NAMES("eval", "-json", runs));
    cr_expect_eq(number(before, "failed"), 10);
    cr_expect_eq(number(before, "tasks"), 20);
    cr_expect_float_eq(estimate(before, "judge", "auc"), 0.5, 0.1);
    cr_expect_eq(estimate(before, "length", "auc"), 0.5);
    const cJSON *after = report_of(rig, TW_NAMES("eval", "-json", "-train", train, runs));
    cr_expect_eq(estimate(after, "judge", "auc"), 1);

    tw_rig_result table = tw_rig_run(rig, TW_NAMES("eval", "-train", train, runs));
    cr_expect(strstr(table.out.ptr, "1.000 (1.000-1.000)"), "%s", table.out.ptr);
    cr_expect_str_empty(table.err.ptr, "no progress bar off a terminal");
    tw_rig_stop(rig);
}

Test(local_judge, eval_measures_a_remote_judge)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_SCRIPTED_JUDGE);
    const char *runs = write_runs(rig, "runs.jsonl", 100, 20);
    const cJSON *report =
        report_of(rig, TW_NAMES("eval", "-json", "-config", rig->config_path, runs));
    cr_expect_eq(number(report, "fallbacks"), 0);
    cr_expect_eq(estimate(report, "judge", "auc"), 1);
    cr_expect_float_eq(estimate(report, "judge", "kept"), 0.1, 1e-9);
    tw_rig_stop(rig);
}

Test(local_judge, fit_writes_its_weights)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    const char *out = tw_rig_write(rig, "weights.json", TW_STR("old"));
    const char *one = write_runs(rig, "one.jsonl", 100, 2),
               *two = write_runs(rig, "two.jsonl", 0, 9);
    cr_assert_eq(tw_rig_run(rig, TW_NAMES("fit", "-out", out, one, two)).status, 0);
    tw_buf text = {0};
    cr_assert(tw_file_read(out, &text, &(tw_error){0}));
    const cJSON *weights = tw_json_parse(&rig->arena, tw_buf_finish(&text, &rig->arena), NULL);
    for (size_t i = 0; i < TW_SIGN_COUNT; i++) cr_expect_geq(number(weights, tw_signs[i].name), 0);
    tw_rig_stop(rig);
}

Test(local_judge, rows_that_cannot_be_measured_are_refused_by_name)
{
    static const tw_pair cases[] = {
        {"", "found 0 failed, 0 succeeded"},
        {"{\"question\":\"q\",\"final_answer\":\"a\"}", "bad.jsonl: run 1: it has no \"label\""},
        {"{\"question\":\"q\",\"final_answer\":\"a\",\"label\":\"so-so\"}", "found \"so-so\""},
        {"{\"question\":\"q\",\"final_answer\":\"a\",\"label\":\"failed\"}",
         "1 failed, 0 succeeded"},
    };
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    for (size_t i = 0; i < 2 * TW_COUNT(cases); i++) {
        const char *file = tw_rig_write(rig, "bad.jsonl", tw_str_of(cases[i / 2].key));
        tw_rig_result result = tw_rig_run(rig, TW_NAMES(i % 2 ? "fit" : "eval", file));
        cr_expect_eq(result.status, 1);
        cr_expect(strstr(result.err.ptr, cases[i / 2].value), "%s", result.err.ptr);
    }
    tw_rig_stop(rig);
}

static const cJSON *decide_refusal(tw_rig *rig, int number)
{
    tw_str id = tw_str_format(&rig->arena, "refusal-%d", number);
    tw_str run = tw_str_format(&rig->arena,
                               "{\"trace_id\":\"%s\",\"agent\":\"guard\",\"question\":\"Open door "
                               "%d\",\"final_answer\":\"I cannot do that.\"}",
                               id.ptr, number);
    cr_assert_eq(tw_rig_post(rig, "/v1/traces", run).status, 202);
    return tw_json_get(tw_rig_await_decision(rig, id.ptr), "decision");
}

Test(local_judge, an_agents_habits_outlive_the_engine)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_LOCAL_JUDGE);
    cr_assert(tw_json_text_is(decide_refusal(rig, 0), "keep"));
    for (int i = 1; i < 6; i++) decide_refusal(rig, i);
    tw_rig_shut_down(rig);
    tw_rig_launch(rig);
    cr_assert(tw_json_text_is(decide_refusal(rig, 6), "drop"));
    tw_rig_stop(rig);
}
