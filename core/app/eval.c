#include <math.h>
#include <stdio.h>

#include "core/app/commands.h"
#include "core/app/eval_operations.h"
#include "core/app/labelled.h"
#include "core/app/offline.h"
#include "core/app/progress.h"
#include "score/quality.h"

enum { RESAMPLES = 500 };

typedef enum { BY_JUDGE, BY_LENGTH, AT_RANDOM, RANKINGS } ranking;

static const char *const ranking_names[RANKINGS] = {"judge", "length", "random"};

static const struct {
    const char *key, *title, *unit;
    double scale;
    double at_random; /* NAN for a figure of what is kept, which only the judge has */
} figures[TW_FIGURE_COUNT] = {
    [TW_FIGURE_AUC] = {"auc", "ROC-AUC", "", 1, 0.5},
    [TW_FIGURE_AUC_WITHIN_AGENT] = {"auc_within_agent", "ROC-AUC within agent", "", 1, 0.5},
    [TW_FIGURE_PRECISION] = {"precision", "Precision of the top 5%", "%", 100,
                             TW_QUALITY_FAILING_SHARE},
    [TW_FIGURE_KEPT] = {"kept", "Runs kept", "%", 100, NAN},
    [TW_FIGURE_RECALL] = {"recall", "Failures kept", "%", 100, NAN},
    [TW_FIGURE_LIFT] = {"lift", "Failures kept, against random", "x", 1, NAN},
};

typedef struct {
    tw_labelled_input input;
    tw_ranked_run *ranked;
    tw_progress progress;
    size_t fallbacks;
    tw_quality qualities[RANKINGS];
} evaluation;

/* Severity is the order of review. What no judge saw goes first if kept, else last. */
static void record(void *context, size_t row, const tw_decision *decision)
{
    evaluation *self = context;
    const tw_input_row *input = &self->input.rows[row];
    /* The random floor tells nothing about the judge. */
    bool kept = decision->keep && (isnan(decision->p_keep) || decision->flags.count);
    self->ranked[row] =
        (tw_ranked_run){isnan(decision->severity) ? kept : decision->severity,
                        self->input.failed[row], kept, input->run->agent, input->extras.task};
    self->fallbacks += decision->rule == TW_RULE_FALLBACK;
    tw_progress_update(&self->progress, row + 1);
}

static size_t length_of(const tw_run *run)
{
    size_t bytes = run->question.len + run->final_answer.len;
    for (size_t i = 0; i < run->turn_count; i++) bytes += run->turns[i].content.len;
    for (size_t i = 0; i < run->call_count; i++)
        bytes += run->calls[i].args.len + run->calls[i].output.len;
    for (size_t i = 0; i < run->evidence_count; i++) bytes += run->evidence[i].len;
    return bytes;
}

static void measure(evaluation *self)
{
    size_t count = self->input.count;
    self->qualities[BY_JUDGE] = tw_quality_measure(self->ranked, count, RESAMPLES);
    for (size_t i = 0; i < count; i++)
        self->ranked[i].score = (double)length_of(self->input.rows[i].run);
    self->qualities[BY_LENGTH] = tw_quality_measure(self->ranked, count, RESAMPLES);
    for (size_t i = 0; i < TW_FIGURE_COUNT; i++)
        self->qualities[AT_RANDOM].figures[i] = (tw_estimate){figures[i].at_random, NAN, NAN};
}

static bool applies(size_t figure, ranking by)
{
    return by == BY_JUDGE || !isnan(figures[figure].at_random);
}

static tw_str format_estimate(tw_arena *arena, size_t figure, tw_estimate estimate)
{
    if (isnan(estimate.value)) return TW_STR("-");
    double scale = figures[figure].scale;
    const char *unit = figures[figure].unit;
    int decimals = unit[0] ? 1 : 3;
    tw_str value = tw_str_format(arena, "%.*f%s", decimals, scale * estimate.value, unit);
    if (isnan(estimate.low)) return value;
    return tw_str_format(arena, "%s (%.*f-%.*f)", value.ptr, decimals, scale * estimate.low,
                         decimals, scale * estimate.high);
}

static void print_table(tw_arena *arena, const evaluation *self, const char *judge)
{
    const tw_quality *all = &self->qualities[BY_JUDGE];
    printf("Runs: %zu, of which %zu failed. Tasks: %zu. Agents: %zu. Judge: %s.\n\n", all->runs,
           all->failed, all->tasks, all->agents, judge);
    printf("%-31s%-22s%-22s%s\n", "", ranking_names[BY_JUDGE], ranking_names[BY_LENGTH],
           ranking_names[AT_RANDOM]);
    for (size_t figure = 0; figure < TW_FIGURE_COUNT; figure++) {
        printf("%-31s", figures[figure].title);
        for (ranking by = 0; by < RANKINGS && applies(figure, by); by++)
            printf("%-*s", by + 1 < RANKINGS && applies(figure, by + 1) ? 22 : 0,
                   format_estimate(arena, figure, self->qualities[by].figures[figure]).ptr);
        putchar('\n');
    }
    puts("\nShares are reweighted to 10% failing, and leave out the random floor.\n"
         "In brackets: 95% intervals, from resampling tasks.");
}

static void print_json(tw_arena *arena, const evaluation *self, const char *judge)
{
    const tw_quality *all = &self->qualities[BY_JUDGE];
    cJSON *report = tw_json_add_object(arena, NULL, NULL);
    tw_json_add_text(arena, report, "kind", tw_str_of(judge));
    tw_json_add_int(arena, report, "runs", (int64_t)all->runs);
    tw_json_add_int(arena, report, "failed", (int64_t)all->failed);
    tw_json_add_int(arena, report, "tasks", (int64_t)all->tasks);
    tw_json_add_int(arena, report, "agents", (int64_t)all->agents);
    tw_json_add_int(arena, report, "fallbacks", (int64_t)self->fallbacks);
    for (ranking by = 0; by < RANKINGS; by++) {
        cJSON *column = tw_json_add_object(arena, report, ranking_names[by]);
        for (size_t figure = 0; figure < TW_FIGURE_COUNT && applies(figure, by); figure++) {
            const tw_estimate *estimate = &self->qualities[by].figures[figure];
            cJSON *cell = tw_json_add_object(arena, column, figures[figure].key);
            tw_json_add_real(arena, cell, "value", estimate->value);
            tw_json_add_real(arena, cell, "low", estimate->low);
            tw_json_add_real(arena, cell, "high", estimate->high);
        }
    }
    puts(tw_json_print(arena, report).ptr);
}

static bool evaluate(tw_call *call, evaluation *self, const char *train, tw_error *err)
{
    if (!tw_labelled_read(call, call->files, &self->input, err)) return false;
    if (train && !tw_offline_train(call, train, err)) return false;
    self->ranked = TW_NEW(&call->arena, tw_ranked_run, self->input.count);
    self->progress = tw_progress_begin("judging", self->input.count);
    bool ok = tw_offline_decide(call, self->input.rows, self->input.count, record, self, err);
    tw_progress_end(&self->progress);
    if (ok) measure(self);
    return ok;
}

int tw_command_eval(tw_call *call)
{
    const char *train = NULL;
    bool json = false, operations = false;
    const tw_flag flags[] = {
        {"train", "FILE", "labelled runs of other tasks, which the local judge learns from first",
         .text = &train},
        {"operations", NULL, "the rows are labelled operations; only a pipe needs this",
         .is_set = &operations},
        {"json", NULL, "print the report as JSON", .is_set = &json},
    };
    tw_call_parse(call, flags, TW_COUNT(flags));
    if (operations || tw_eval_file_has_operations(call->files.items[0]))
        return train ? tw_call_fail(&(tw_error){TW_INVALID, "-train is for runs, not operations"})
                     : tw_eval_operations(call, json);
    if (!tw_call_configure(call, true)) return TW_EXIT_FAILED;

    evaluation self = {0};
    tw_error err;
    if (!evaluate(call, &self, train, &err)) return tw_call_fail(&err);
    if (self.fallbacks)
        fprintf(stderr, "tailwise: the local judge stood in for %zu of the %zu runs\n",
                self.fallbacks, self.input.count);
    (json ? print_json : print_table)(&call->arena, &self, tw_scorer_judge(call->scorer, 0)->kind);
    return TW_EXIT_OK;
}
