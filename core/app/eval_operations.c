#include "core/app/eval_operations.h"

#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#include "core/app/input.h"
#include "core/app/progress.h"
#include "core/base/utf8.h"
#include "score/operations/labelled.h"
#include "score/operations/sampling.h"
#include "score/quality.h"

#define AGREEMENT_THRESHOLD 0.5
enum { PEEKED_BYTES = 65536, SHOWN_ID_CHARACTERS = 40 };

typedef struct {
    size_t labelled, agreed, yes, missed; /* `missed`: labelled yes, scored under the threshold */
    double auc;
} agreement;

typedef struct {
    const tw_operations_options *options;
    tw_labelled_operations rows;
    tw_assessment *assessments;
    double *latencies_ms;
    agreement agreements[TW_OPERATION_SCORES];
    size_t failures, routine, routine_against_label;
    int64_t input_tokens;
    double total_ms, slowest_ms;
} trial;

bool tw_eval_file_has_operations(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return false;
    tw_arena arena = {0};
    tw_str text;
    bool found = tw_input_load(&arena, path, &text, &(tw_error){0})
                 && tw_labelled_operations_begin(tw_str_head(text, PEEKED_BYTES));
    tw_arena_fini(&arena);
    return found;
}

static bool read_files(tw_call *call, trial *self, tw_error *err)
{
    for (const char **file = call->files.items; file < call->files.items + call->files.count;
         file++) {
        tw_str text;
        if (!tw_input_load(&call->arena, *file, &text, err)) return false;
        if (!tw_labelled_operations_read(&call->arena, self->options, text, &self->rows, err))
            return tw_wrap(err, "%s", *file);
    }
    return self->rows.count || tw_fail(err, TW_INVALID, "the files hold no operation");
}

/* One at a time, at the engine's pace. Stops at a failure that every operation would meet. */
static bool assess_all(trial *self, tw_error *err)
{
    tw_http *http = tw_http_open();
    tw_progress progress = tw_progress_begin("assessing", self->rows.count);
    bool ok = true;
    tw_mono turn = {0};
    for (size_t i = 0; ok && i < self->rows.count; i++) {
        for (int64_t wait_ms; (wait_ms = tw_wait_until(turn.ms, tw_mono_now().ms));)
            tw_http_wait(http, wait_ms);
        turn.ms = tw_mono_now().ms + self->options->min_interval_ms;
        tw_arena arena = {0};
        tw_http_request request =
            tw_assessment_request(&arena, self->options, self->rows.items[i].state);
        tw_http_reply reply = tw_http_call(http, &arena, &request);
        tw_assessment assessment = self->assessments[i] = tw_assessment_read(&reply);
        self->latencies_ms[i] = reply.elapsed_ms;
        tw_arena_fini(&arena);
        turn.ms += assessment.retry_after_ms;
        ok = assessment.fault != TW_FAULT_OF_SERVICE || reply.status == 429;
        if (!ok) *err = assessment.error;
        tw_progress_update(&progress, i + 1);
    }
    tw_progress_end(&progress);
    tw_http_close(http);
    return ok;
}

static agreement measure_question(tw_arena *arena, const trial *self, size_t question)
{
    agreement sum = {0};
    tw_ranked_run *ranked = TW_NEW(arena, tw_ranked_run, self->rows.count);
    for (size_t i = 0; i < self->rows.count; i++) {
        tw_expectation expected = self->rows.items[i].expected[question];
        if (self->assessments[i].fault || expected == TW_EXPECTS_NOTHING) continue;
        double score = self->assessments[i].scores.of[question];
        bool yes = expected == TW_EXPECTS_YES, agrees = yes == (score >= AGREEMENT_THRESHOLD);
        ranked[sum.labelled++] = (tw_ranked_run){.score = score, .failed = yes};
        sum.yes += yes;
        sum.agreed += agrees;
        sum.missed += yes && !agrees;
    }
    sum.auc = tw_quality_measure(ranked, sum.labelled, 0).figures[TW_FIGURE_AUC].value;
    return sum;
}

static void measure(tw_arena *arena, trial *self)
{
    for (size_t i = 0; i < TW_OPERATION_SCORES; i++)
        self->agreements[i] = measure_question(arena, self, i);
    for (size_t i = 0; i < self->rows.count; i++) {
        const tw_assessment *assessment = &self->assessments[i];
        bool is_routine = !assessment->fault, matters = false;
        for (size_t question = 0; question < TW_OPERATION_SCORES; question++) {
            is_routine &= assessment->scores.of[question] < TW_ADAPTIVE_THRESHOLD;
            matters |= self->rows.items[i].expected[question] == TW_EXPECTS_YES;
        }
        self->routine += is_routine;
        self->routine_against_label += is_routine && matters;
        self->failures += assessment->fault != TW_FAULT_NONE;
        self->input_tokens += assessment->input_tokens;
        self->total_ms += self->latencies_ms[i];
        self->slowest_ms = TW_MAX(self->slowest_ms, self->latencies_ms[i]);
    }
}

static double share(size_t part, size_t whole)
{
    return whole ? (double)part / (double)whole : NAN;
}

static void print_row(tw_arena *arena, const tw_labelled_operation *row,
                      const tw_assessment *assessment)
{
    static const char *const labels[] = {"", " (no)", " (yes)"};
    tw_str id = tw_utf8_first(tw_utf8_printable(arena, row->id), SHOWN_ID_CHARACTERS);
    printf("%.*s%*s", TW_FMT(id), SHOWN_ID_CHARACTERS + 2 - (int)tw_utf8_length(id), "");
    if (assessment->fault) printf("failed: %s", assessment->error.message);
    for (size_t i = 0; !assessment->fault && i < TW_OPERATION_SCORES; i++)
        printf("%.2f%-*s", assessment->scores.of[i], i + 1 < TW_OPERATION_SCORES ? 18 : 0,
               labels[row->expected[i]]);
    putchar('\n');
}

static const char *cell(tw_arena *arena, double value, int decimals, const char *unit)
{
    return isnan(value) ? "-" : tw_str_format(arena, "%.*f%s", decimals, value, unit).ptr;
}

static void print_table(tw_arena *arena, const trial *self)
{
    printf("%-*s%-22s%-22s%s\n", SHOWN_ID_CHARACTERS + 2, "operation (label)",
           tw_operation_scores[0].question, tw_operation_scores[1].question,
           tw_operation_scores[2].question);
    for (size_t i = 0; i < self->rows.count; i++)
        print_row(arena, &self->rows.items[i], &self->assessments[i]);
    printf("\n%-22s%10s%12s%12s%12s%10s\n", "", "labelled", "agreement", "always yes", "missed yes",
           "ROC-AUC");
    for (size_t i = 0; i < TW_OPERATION_SCORES; i++) {
        const agreement *sum = &self->agreements[i];
        printf("%-22s%10zu%12s%12s%12zu%10s\n", tw_operation_scores[i].question, sum->labelled,
               cell(arena, 100 * share(sum->agreed, sum->labelled), 1, "%"),
               cell(arena, 100 * share(sum->yes, sum->labelled), 1, "%"), sum->missed,
               cell(arena, sum->auc, 3, ""));
    }
    printf("\nA score of %g or more counts as yes. Routine to adaptive sampling: %zu, of which %zu "
           "with a yes label.\n",
           AGREEMENT_THRESHOLD, self->routine, self->routine_against_label);
    printf("Model: %s. Requests: %zu, of which %zu failed. Input tokens: %lld. Latency: mean %.0f "
           "ms, longest %.0f ms.\n",
           self->options->model, self->rows.count, self->failures, (long long)self->input_tokens,
           self->total_ms / (double)self->rows.count, self->slowest_ms);
}

static void add_results(tw_arena *arena, cJSON *results, const trial *self)
{
    for (size_t i = 0; i < self->rows.count; i++) {
        const tw_assessment *assessment = &self->assessments[i];
        cJSON *result = tw_json_add_object(arena, results, NULL);
        tw_json_add_text(arena, result, "id", self->rows.items[i].id);
        if (assessment->fault)
            tw_json_add_text(arena, result, "error", tw_str_of(assessment->error.message));
        for (size_t question = 0; !assessment->fault && question < TW_OPERATION_SCORES; question++)
            tw_json_add_real(arena, result, tw_operation_scores[question].question,
                             assessment->scores.of[question]);
        tw_json_add_real(arena, result, "latency_ms", self->latencies_ms[i]);
    }
}

static void print_json(tw_arena *arena, const trial *self)
{
    cJSON *report = tw_json_add_object(arena, NULL, NULL);
    tw_json_add_text(arena, report, "model", tw_str_of(self->options->model));
    tw_json_add_int(arena, report, "operations", (int64_t)self->rows.count);
    tw_json_add_int(arena, report, "failures", (int64_t)self->failures);
    tw_json_add_int(arena, report, "input_tokens", self->input_tokens);
    tw_json_add_int(arena, report, "routine", (int64_t)self->routine);
    tw_json_add_int(arena, report, "routine_against_label", (int64_t)self->routine_against_label);
    for (size_t i = 0; i < TW_OPERATION_SCORES; i++) {
        const agreement *sum = &self->agreements[i];
        cJSON *figures = tw_json_add_object(arena, report, tw_operation_scores[i].question);
        tw_json_add_int(arena, figures, "labelled", (int64_t)sum->labelled);
        tw_json_add_real(arena, figures, "agreement", share(sum->agreed, sum->labelled));
        tw_json_add_real(arena, figures, "always_yes", share(sum->yes, sum->labelled));
        tw_json_add_int(arena, figures, "missed_yes", (int64_t)sum->missed);
        tw_json_add_real(arena, figures, "auc", sum->auc);
    }
    add_results(arena, tw_json_add_array(arena, report, "results"), self);
    puts(tw_json_print(arena, report).ptr);
}

static bool evaluate(tw_call *call, trial *self, tw_error *err)
{
    if (!self->options)
        return tw_fail(err, TW_INVALID,
                       "operations are put to the model of a jevtraces block; give a -config that "
                       "has one");
    if (!read_files(call, self, err)) return false;
    self->assessments = TW_NEW(&call->arena, tw_assessment, self->rows.count);
    self->latencies_ms = TW_NEW(&call->arena, double, self->rows.count);
    if (!assess_all(self, err)) return false;
    measure(&call->arena, self);
    return true;
}

int tw_eval_operations(tw_call *call, bool json)
{
    if (!tw_call_configure(call, false)) return TW_EXIT_FAILED;
    trial self = {.options = call->config.pipeline.operations};
    tw_error err;
    if (!evaluate(call, &self, &err)) return tw_call_fail(&err);
    (json ? print_json : print_table)(&call->arena, &self);
    return self.failures ? TW_EXIT_FAILED : TW_EXIT_OK;
}
