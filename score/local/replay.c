#include "score/local/replay.h"

#include <math.h>
#include <stdlib.h>

#include "score/quality.h"

tw_example *tw_replay(tw_arena *arena, tw_labelled_set set)
{
    tw_history *history = tw_alloc(1, sizeof *history);
    tw_example *examples = TW_NEW(arena, tw_example, set.count);
    for (size_t i = 0; i < set.count; i++) {
        const tw_labelled_run *run = set.runs[i];
        examples[i] = (tw_example){tw_history_compare(history, &run->reading, true),
                                   run->reading.terms, run->failed};
    }
    free(history);
    return examples;
}

tw_labelled_set tw_replay_stream(tw_arena *arena, tw_labelled_set set, uint64_t seed)
{
    const double odds = TW_QUALITY_FAILING_SHARE / (1 - TW_QUALITY_FAILING_SHARE);
    double room[2] = {0};
    for (size_t i = 0; i < set.count; i++) room[set.runs[i]->failed]++;
    room[true] = fmin(room[true], ceil(room[false] * odds));
    room[false] = fmin(room[false], ceil(room[true] / odds));

    tw_labelled_set stream = {TW_NEW(arena, const tw_labelled_run *, set.count), 0};
    const size_t *order = tw_shuffled(arena, set.count, seed);
    for (size_t i = 0; i < set.count; i++)
        if (room[set.runs[order[i]]->failed]-- > 0)
            stream.runs[stream.count++] = set.runs[order[i]];

    /* The failed runs that were taken are the first ones met, so they need spreading out. */
    const tw_labelled_run **mixed = TW_NEW(arena, const tw_labelled_run *, stream.count);
    order = tw_shuffled(arena, stream.count, ~seed);
    for (size_t i = 0; i < stream.count; i++) mixed[i] = stream.runs[order[i]];
    return (tw_labelled_set){mixed, stream.count};
}
