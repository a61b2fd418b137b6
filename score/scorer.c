#include "score/scorer.h"

#include <math.h>
#include <stdlib.h>

#include "score/hearing.h"
#include "score/judge/ready.h"

tw_scorer *tw_scorer_open(const tw_scorer_options *options, tw_problems *problems)
{
    size_t errors_before = problems->errors;
    tw_scorer *scorer = tw_alloc(1, sizeof *scorer);
    scorer->options = options;
    scorer->judge_count = 1 + options->model_count;
    scorer->judges = tw_alloc(scorer->judge_count, sizeof *scorer->judges);
    scorer->local = tw_local_judge_open();
    const tw_rules *rules =
        options->rules ? tw_rules_compile(options->rules, "rules", NULL, problems) : NULL;
    for (size_t i = 0; i < scorer->judge_count; i++) {
        tw_judge *judge = &scorer->judges[i];
        tw_judge_init(judge, i ? &options->models[i - 1] : &options->judge, options->keep_threshold,
                      rules, problems);
        scorer->needs_runs |= judge->manifest.rules || judge->kind->via != TW_VIA_NOTHING;
    }
    if (problems->errors == errors_before) return scorer;
    tw_scorer_close(scorer);
    return NULL;
}

tw_scorer *tw_scorer_reopen(const tw_scorer *first, const tw_scorer_options *options,
                            tw_problems *problems)
{
    tw_scorer *scorer = tw_scorer_open(options, problems);
    if (!scorer) return NULL;
    TW_ASSERT(scorer->judge_count == first->judge_count);
    tw_local_judge_close(scorer->local);
    scorer->local = first->local;
    scorer->is_reopened = true;
    for (size_t i = 0; i < scorer->judge_count; i++) scorer->judges[i].first = &first->judges[i];
    return scorer;
}

void tw_scorer_close(tw_scorer *scorer)
{
    if (!scorer) return;
    for (size_t i = 0; i < scorer->judge_count; i++) tw_judge_fini(&scorer->judges[i]);
    if (!scorer->is_reopened) tw_local_judge_close(scorer->local);
    free(scorer->judges);
    free(scorer);
}

size_t tw_scorer_judge_count(const tw_scorer *scorer)
{
    return scorer->judge_count;
}

size_t tw_scorer_route(const tw_scorer *scorer, tw_str agent)
{
    for (size_t i = 1; i < scorer->judge_count; i++)
        if (tw_str_is(agent, scorer->judges[i].options.agent)) return i;
    return 0;
}

const tw_judge_options *tw_scorer_judge(const tw_scorer *scorer, size_t judge)
{
    return &scorer->judges[judge].options;
}

bool tw_scorer_judge_is_remote(const tw_scorer *scorer, size_t judge)
{
    return tw_judge_is_remote(&scorer->judges[judge]);
}

double tw_scorer_threshold(const tw_scorer *scorer, const tw_decision *decision,
                           const char *question)
{
    if (tw_str_is(decision->model, "local")) return scorer->options->keep_threshold;
    const tw_manifest *manifest =
        &scorer->judges[tw_scorer_route(scorer, decision->agent)].manifest;
    for (size_t i = 0; i < manifest->decider_count; i++)
        if (strcmp(manifest->deciders[i].id, question) == 0) return manifest->deciders[i].threshold;
    return NAN;
}

bool tw_scorer_needs_runs(const tw_scorer *scorer)
{
    return scorer->needs_runs;
}

bool tw_scorer_decide(tw_scorer *scorer, tw_arena *arena, const tw_case *subject,
                      tw_decision *decision)
{
    tw_hearing hearing = tw_hearing_begin(scorer, arena, subject, decision);
    if (tw_hearing_settle(&hearing)) return true;
    /* The local judge keeps up with the agent, for the day it has to stand in. */
    if (!subject->seen_before) tw_local_judge_score(scorer->local, arena, subject->run, true);
    return false;
}

void tw_scorer_check_ready(tw_scorer *scorer, tw_http *http, tw_ready_fn *done, void *context)
{
    if (tw_judge_is_remote(&scorer->judges[0]))
        tw_judge_check_ready(&scorer->judges[0], http, done, context);
    else
        done(context, NULL);
}

tw_local_judge *tw_scorer_local_judge(tw_scorer *scorer)
{
    return scorer->local;
}

void tw_scorer_save(tw_scorer *scorer, tw_state_sink *sink, void *context)
{
    tw_local_judge_save(scorer->local, sink, context);
    for (size_t i = 0; i < scorer->judge_count; i++)
        tw_spend_save(&scorer->judges[i].spend, scorer->judges[i].spend_key, sink, context);
}

void tw_scorer_load(tw_scorer *scorer, tw_str key, tw_str value)
{
    tw_local_judge_load(scorer->local, key, value);
    for (size_t i = 0; i < scorer->judge_count; i++)
        if (tw_str_eq(key, scorer->judges[i].spend_key))
            tw_spend_load(&scorer->judges[i].spend, value);
}
