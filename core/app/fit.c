#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "core/app/commands.h"
#include "core/app/labelled.h"
#include "core/app/progress.h"
#include "core/base/utf8.h"
#include "score/local/fitting.h"
#include "score/local/trial.h"

typedef enum { AS_AREA, AS_SHARE, AS_TIMES } style;

/* A heading starts a group of figures. */
static const struct {
    const char *heading, *key, *title;
    style style;
} figures[TW_TRIAL_FIGURES] = {
    [TW_TRIAL_AUC] = {"No labels", "auc", "ROC-AUC", AS_AREA},
    [TW_TRIAL_AUC_WITHIN_AGENT] = {NULL, "auc_within_agent", "ROC-AUC within agent", AS_AREA},
    [TW_TRIAL_AUC_NEW_REQUESTS] = {NULL, "auc_new_requests", "ROC-AUC if no request repeats",
                                   AS_AREA},
    [TW_TRIAL_PRECISION] = {NULL, "precision", "precision of the top 5%", AS_SHARE},
    [TW_TRIAL_KEPT] = {NULL, "kept", "kept at the default threshold", AS_SHARE},
    [TW_TRIAL_LIFT] = {NULL, "lift", "failures kept, against random", AS_TIMES},
    [TW_TRIAL_LABELLED_AUC] = {"With the labels of the set's other tasks", "labelled_auc",
                               "ROC-AUC", AS_AREA},
    [TW_TRIAL_LABELLED_AUC_WITHIN_AGENT] = {NULL, "labelled_auc_within_agent",
                                            "ROC-AUC within agent", AS_AREA},
    [TW_TRIAL_FEW_LABELS_AUC] = {NULL, "few_labels_auc", "ROC-AUC with only 50 labels", AS_AREA},
    [TW_TRIAL_LABELLED_PRECISION] = {NULL, "labelled_precision", "precision of the top 5%",
                                     AS_SHARE},
    [TW_TRIAL_LABELLED_KEPT] = {NULL, "labelled_kept", "kept at the default threshold", AS_SHARE},
    [TW_TRIAL_LABELLED_LIFT] = {NULL, "labelled_lift", "failures kept, against random", AS_TIMES},
};

static bool read_set(tw_call *call, const char **file, tw_labelled_set *set, tw_error *err)
{
    tw_labelled_input input;
    if (!tw_labelled_read(call, (tw_names){file, 1}, &input, err)) return false;
    *set =
        (tw_labelled_set){TW_NEW(&call->arena, const tw_labelled_run *, input.count), input.count};
    for (size_t i = 0; i < input.count; i++) {
        const tw_input_row *row = &input.rows[i];
        tw_labelled_run *run = TW_NEW(&call->arena, tw_labelled_run, 1);
        *run = (tw_labelled_run){
            .agent = row->run->agent, .task = row->extras.task, .failed = input.failed[i]};
        tw_reading_take(&run->reading, &call->arena, row->run);
        set->runs[i] = run;
    }
    return true;
}

/* A trial for each set, with weights fitted on the others, and then their mean. */
static tw_trial *leave_each_out(tw_arena *arena, const tw_labelled_set *sets, size_t count)
{
    tw_trial *trials = TW_NEW(arena, tw_trial, count + 1);
    tw_labelled_set *others = TW_NEW(arena, tw_labelled_set, count);
    tw_progress progress = tw_progress_begin("fitting", count);
    for (size_t out = 0; out < count; out++) {
        for (size_t i = 0; i + 1 < count; i++) others[i] = sets[i < out ? i : i + 1];
        tw_weights weights = tw_weights_fit(others, count - 1);
        trials[out] = tw_trial_run(&weights, sets[out]);
        for (size_t i = 0; i < TW_TRIAL_FIGURES; i++)
            trials[count].figures[i] += trials[out].figures[i] / (double)count;
        tw_progress_update(&progress, out + 1);
    }
    tw_progress_end(&progress);
    return trials;
}

static tw_str set_name(const char *path)
{
    tw_str name = tw_str_of(basename(path));
    return tw_str_split(&name, TW_STR("."));
}

static void print_figure(double value, style shown)
{
    if (isnan(value))
        printf(" %10s", "-");
    else if (shown == AS_AREA)
        printf(" %10.3f", value);
    else
        printf(" %9.1f%c", shown == AS_SHARE ? 100 * value : value, shown == AS_SHARE ? '%' : 'x');
}

static void print_table(tw_arena *arena, tw_names files, const tw_trial *trials)
{
    printf("Each set under weights fitted on the others; shares are at 10%% failing.\n\n%32s", "");
    for (size_t i = 0; i < files.count; i++)
        printf(" %10s", tw_utf8_printable(arena, tw_utf8_clip(set_name(files.items[i]), 10)).ptr);
    printf(" %10s\n", "mean");
    for (size_t figure = 0; figure < TW_TRIAL_FIGURES; figure++) {
        if (figures[figure].heading) puts(figures[figure].heading);
        printf("  %-30s", figures[figure].title);
        for (size_t i = 0; i <= files.count; i++)
            print_figure(trials[i].figures[figure], figures[figure].style);
        putchar('\n');
    }
}

static void print_json(tw_arena *arena, tw_names files, const tw_trial *trials, tw_str weights)
{
    cJSON *report = tw_json_add_object(arena, NULL, NULL);
    tw_json_add_raw(arena, report, "weights", tw_json_compact(arena, weights));
    cJSON *sets = tw_json_add_array(arena, report, "left_out");
    for (size_t i = 0; trials && i <= files.count; i++) {
        bool is_mean = i == files.count;
        cJSON *set = tw_json_add_object(arena, is_mean ? report : sets, is_mean ? "mean" : NULL);
        if (!is_mean) tw_json_add_text(arena, set, "set", set_name(files.items[i]));
        for (size_t figure = 0; figure < TW_TRIAL_FIGURES; figure++)
            tw_json_add_real(arena, set, figures[figure].key, trials[i].figures[figure]);
    }
    puts(tw_json_print(arena, report).ptr);
}

static bool write_file(const char *path, tw_str text, tw_error *err)
{
    FILE *file = fopen(path, "w");
    bool ok = file && fwrite(text.ptr, 1, text.len, file) == text.len;
    if (file && fclose(file) != 0) ok = false;
    return ok || tw_fail(err, TW_INVALID, "cannot write %s: %s", path, strerror(errno));
}

int tw_command_fit(tw_call *call)
{
    const char *out = NULL;
    bool json = false;
    const tw_flag flags[] = {
        {"out", "PATH", "write the weights here; a build uses score/local/weights.json",
         .text = &out},
        {"json", NULL, "print the report as JSON", .is_set = &json},
    };
    tw_call_parse(call, flags, TW_COUNT(flags));
    if (!tw_call_configure(call, false)) return TW_EXIT_FAILED;

    tw_error err;
    tw_arena *arena = &call->arena;
    size_t count = call->files.count;
    tw_labelled_set *sets = TW_NEW(arena, tw_labelled_set, count);
    for (size_t i = 0; i < count; i++)
        if (!read_set(call, &call->files.items[i], &sets[i], &err)) return tw_call_fail(&err);
    tw_weights weights = tw_weights_fit(sets, count);
    tw_str text = tw_weights_print(arena, &weights);
    if (out && !write_file(out, text, &err)) return tw_call_fail(&err);

    const tw_trial *trials = count > 1 ? leave_each_out(arena, sets, count) : NULL;
    if (json) {
        print_json(arena, call->files, trials, text);
        return TW_EXIT_OK;
    }
    if (!out) puts(text.ptr);
    if (trials)
        print_table(arena, call->files, trials);
    else
        puts("Give two or more files to see how the weights do on a set left out.");
    return TW_EXIT_OK;
}
