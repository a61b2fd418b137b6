#include "score/local/local_judge.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

enum { MAX_AGENTS = 256, WINDOW_RUNS = 500 };

/* An agent's running mean and variance of the log of its runs' call counts. */
typedef struct {
    uint64_t id;
    double runs, mean, variance;
} agent;

struct tw_local_judge {
    pthread_mutex_t lock;
    agent agents[MAX_AGENTS];
    bool changed;
};

tw_local_judge *tw_local_judge_open(void)
{
    tw_local_judge *judge = tw_alloc(1, sizeof *judge);
    pthread_mutex_init(&judge->lock, NULL);
    return judge;
}

void tw_local_judge_close(tw_local_judge *judge)
{
    if (!judge) return;
    pthread_mutex_destroy(&judge->lock);
    free(judge);
}

static double unusual_length(tw_local_judge *judge, const tw_run *run, bool then_observe)
{
    uint64_t id = tw_str_hash(run->agent, 0);
    pthread_mutex_lock(&judge->lock);
    agent *usual = &judge->agents[id % MAX_AGENTS];
    if (usual->id != id) *usual = (agent){.id = id};
    double gap = log1p((double)run->call_count) - usual->mean;
    double deviations = usual->runs < 5 ? 0 : fabs(gap) / sqrt(usual->variance + 0.1);
    if (then_observe) {
        usual->runs = fmin(usual->runs + 1, WINDOW_RUNS);
        usual->mean += gap / usual->runs;
        usual->variance = (1 - 1 / usual->runs) * (usual->variance + gap * gap / usual->runs);
        judge->changed = true;
    }
    pthread_mutex_unlock(&judge->lock);
    return deviations;
}

static bool gives_up(tw_str answer)
{
    static const char *const phrases[] = {"unable to", "could not", "couldn't",
                                          "I cannot",  "I can't",   "don't know"};
    for (size_t i = 0; i < TW_COUNT(phrases); i++)
        if (tw_str_find(tw_str_head(answer, 400), tw_str_of(phrases[i]))) return true;
    return false;
}

tw_local_score tw_local_judge_score(tw_local_judge *judge, tw_arena *arena, const tw_run *run,
                                    bool then_observe)
{
    double deviations = unusual_length(judge, run, then_observe);
    const tw_tool_call *last = run->call_count ? &run->calls[run->call_count - 1] : NULL;
    if (!tw_str_trim(run->final_answer).len && !run->content_missing && !run->awaits_tools)
        return (tw_local_score){0.95, "no_answer", TW_STR("The run ended without an answer.")};
    if (last && !tw_tool_call_ok(last))
        return (tw_local_score){
            0.8, "tool_error",
            tw_str_format(arena, "The last call, to %.*s, failed.", TW_FMT(last->name))};
    if (gives_up(run->final_answer))
        return (tw_local_score){0.7, "gave_up", TW_STR("The answer gives up.")};
    double p_failed = 1 / (1 + exp(2 - deviations));
    if (p_failed < 0.5) return (tw_local_score){p_failed, "correct", TW_STR("Nothing stands out.")};
    return (tw_local_score){
        p_failed, "unusual_run",
        tw_str_format(arena, "%zu tool calls is unusual for this agent.", run->call_count)};
}

void tw_local_judge_learn(tw_local_judge *judge, const tw_run *run, bool failed)
{
    if (!failed) unusual_length(judge, run, true);
}

void tw_local_judge_save(tw_local_judge *judge, tw_state_sink *sink, void *context)
{
    pthread_mutex_lock(&judge->lock);
    if (judge->changed)
        sink(context, TW_STR("local/lengths"),
             (tw_str){(const char *)judge->agents, sizeof judge->agents});
    judge->changed = false;
    pthread_mutex_unlock(&judge->lock);
}

void tw_local_judge_load(tw_local_judge *judge, tw_str key, tw_str value)
{
    if (!tw_str_is(key, "local/lengths") || value.len != sizeof judge->agents) return;
    pthread_mutex_lock(&judge->lock);
    memcpy(judge->agents, value.ptr, value.len);
    pthread_mutex_unlock(&judge->lock);
}
