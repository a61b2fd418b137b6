#include "score/quality.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/id_map.h"
#include "core/base/utf8.h"

bool tw_label_parse(tw_str label, bool *failed, tw_error *err)
{
    static const struct {
        const char *name;
        bool failed;
    } labels[] = {{"failed", true},     {"wrong", true},    {"partial", true},
                  {"succeeded", false}, {"correct", false}, {"fine", false}};
    for (size_t i = 0; i < TW_COUNT(labels); i++) {
        if (!tw_str_eq_nocase(label, tw_str_of(labels[i].name))) continue;
        *failed = labels[i].failed;
        return true;
    }
    tw_arena arena = {0};
    tw_str shown = tw_utf8_printable(&arena, tw_utf8_clip(label, 40));
    tw_error_set(err, TW_INVALID,
                 "label must be failed, wrong or partial, or else succeeded, correct or fine; "
                 "found \"%.*s\"",
                 TW_FMT(shown));
    tw_arena_fini(&arena);
    return false;
}

typedef struct {
    double score;
    bool failed, kept;
    size_t agent, task;
} item;

/* Weights of runs, by label. */
typedef struct {
    double failed, fine;
} tally;

typedef struct {
    item *items; /* most suspect first */
    size_t count, agents, tasks;
    double *task_weights;
    tally *agent_tallies;
} ranking;

static void tally_add(tally *sum, const ranking *self, const item *run)
{
    *(run->failed ? &sum->failed : &sum->fine) += self->task_weights[run->task];
}

static size_t end_of_tie(const ranking *self, size_t start)
{
    size_t end = start + 1;
    while (end < self->count && self->items[end].score == self->items[start].score) end++;
    return end;
}

/* The weight of the pairs in which a fine run of the range meets a failed run already tallied. */
static double pairs_won(const ranking *self, size_t start, size_t end, bool by_agent)
{
    double pairs = 0;
    for (const item *run = self->items + start; run < self->items + end; run++)
        if (!run->failed)
            pairs += self->task_weights[run->task]
                     * self->agent_tallies[by_agent ? run->agent : 0].failed;
    return pairs;
}

static double area_under_curve(const ranking *self, bool by_agent)
{
    tally *tallies = memset(self->agent_tallies, 0, self->agents * sizeof(tally));
    double won = 0, pairs = 0;
    for (size_t start = 0, end; start < self->count; start = end) {
        end = end_of_tie(self, start);
        /* Counting before and after the tie is tallied gives its own pairs half a win. */
        won += pairs_won(self, start, end, by_agent) / 2;
        for (const item *run = self->items + start; run < self->items + end; run++)
            tally_add(&tallies[by_agent ? run->agent : 0], self, run);
        won += pairs_won(self, start, end, by_agent) / 2;
    }
    for (size_t i = 0; i < self->agents; i++) pairs += tallies[i].failed * tallies[i].fine;
    return pairs > 0 ? won / pairs : NAN;
}

static double failing_share(tally part, tally all)
{
    return TW_QUALITY_FAILING_SHARE * part.failed / all.failed;
}

static double stream_share(tally part, tally all)
{
    return failing_share(part, all) + (1 - TW_QUALITY_FAILING_SHARE) * part.fine / all.fine;
}

static double top_precision(const ranking *self, tally all)
{
    double room = TW_QUALITY_TOP_SHARE, failing = 0;
    for (size_t start = 0, end; start < self->count && room > 0; start = end) {
        end = end_of_tie(self, start);
        tally tie = {0};
        for (size_t i = start; i < end; i++) tally_add(&tie, self, &self->items[i]);
        double share = stream_share(tie, all);
        failing += failing_share(tie, all) * (share > room ? room / share : 1);
        room -= share;
    }
    return failing / TW_QUALITY_TOP_SHARE;
}

static void measure(const ranking *self, double figures[TW_FIGURE_COUNT])
{
    tally all = {0}, kept = {0};
    for (const item *run = self->items; run < self->items + self->count; run++) {
        tally_add(&all, self, run);
        if (run->kept) tally_add(&kept, self, run);
    }
    for (size_t i = 0; i < TW_FIGURE_COUNT; i++) figures[i] = NAN;
    if (all.failed == 0 || all.fine == 0) return;
    figures[TW_FIGURE_AUC] = area_under_curve(self, false);
    figures[TW_FIGURE_AUC_WITHIN_AGENT] = area_under_curve(self, true);
    figures[TW_FIGURE_PRECISION] = top_precision(self, all);
    figures[TW_FIGURE_KEPT] = stream_share(kept, all);
    figures[TW_FIGURE_RECALL] = kept.failed / all.failed;
    figures[TW_FIGURE_LIFT] = figures[TW_FIGURE_RECALL] / figures[TW_FIGURE_KEPT];
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static int most_suspect_first(const void *left, const void *right)
{
    return by_value(&((const item *)right)->score, &((const item *)left)->score);
}

static ranking rank(tw_arena *arena, const tw_ranked_run *runs, size_t count)
{
    item *items = TW_NEW(arena, item, count);
    tw_id_map agents = {0}, tasks = {0};
    for (size_t i = 0; i < count; i++) {
        const tw_ranked_run *run = &runs[i];
        uint64_t task = tw_str_hash(run->task, run->task.len ? 0 : i);
        items[i] = (item){run->score, run->failed, run->kept,
                          tw_id_map_add(&agents, arena, tw_str_hash(run->agent, 0), agents.count),
                          tw_id_map_add(&tasks, arena, task, tasks.count)};
    }
    qsort(items, count, sizeof *items, most_suspect_first);
    return (ranking){items,
                     count,
                     agents.count,
                     tasks.count,
                     TW_NEW(arena, double, tasks.count),
                     TW_NEW(arena, tally, agents.count)};
}

static size_t draw_below(size_t limit, uint64_t draw, uint64_t seed)
{
    return tw_str_hash((tw_str){(const char *)&draw, sizeof draw}, seed) % limit;
}

size_t *tw_shuffled(tw_arena *arena, size_t count, uint64_t seed)
{
    size_t *order = TW_NEW(arena, size_t, count);
    for (size_t i = 0; i < count; i++) {
        size_t other = draw_below(i + 1, i, seed);
        order[i] = order[other];
        order[other] = i;
    }
    return order;
}

static void resample_tasks(ranking *self, uint64_t round)
{
    memset(self->task_weights, 0, self->tasks * sizeof(double));
    for (uint64_t draw = 0; draw < self->tasks; draw++)
        self->task_weights[draw_below(self->tasks, draw, round)]++;
}

static tw_estimate estimate(double value, double *draws, size_t count)
{
    if (count == 0) return (tw_estimate){value, NAN, NAN};
    qsort(draws, count, sizeof *draws, by_value);
    size_t tail = count / 40;
    return (tw_estimate){value, draws[tail], draws[count - 1 - tail]};
}

tw_quality tw_quality_measure(const tw_ranked_run *runs, size_t count, size_t resamples)
{
    tw_arena arena = {0};
    ranking self = rank(&arena, runs, count);
    tw_quality quality = {.runs = count, .tasks = self.tasks, .agents = self.agents};
    for (size_t i = 0; i < count; i++) quality.failed += runs[i].failed;

    double values[TW_FIGURE_COUNT], drawn[TW_FIGURE_COUNT];
    for (size_t i = 0; i < self.tasks; i++) self.task_weights[i] = 1;
    measure(&self, values);

    double *draws = TW_NEW(&arena, double, TW_FIGURE_COUNT *resamples);
    size_t defined[TW_FIGURE_COUNT] = {0};
    for (size_t round = 0; round < resamples; round++) {
        resample_tasks(&self, round);
        measure(&self, drawn);
        for (size_t i = 0; i < TW_FIGURE_COUNT; i++)
            if (!isnan(drawn[i])) draws[i * resamples + defined[i]++] = drawn[i];
    }
    for (size_t i = 0; i < TW_FIGURE_COUNT; i++)
        quality.figures[i] = estimate(values[i], draws + i * resamples, defined[i]);
    tw_arena_fini(&arena);
    return quality;
}
