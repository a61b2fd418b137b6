#include "score/hearing.h"

#include <math.h>

#include "score/verdict.h"

static void judge_locally(tw_hearing *hearing)
{
    const tw_scorer_options *options = hearing->scorer->options;
    tw_decision *decision = hearing->decision;
    double started = tw_clock_seconds();
    tw_local_score score =
        tw_local_judge_score(hearing->scorer->local, hearing->arena, hearing->subject->run,
                             !hearing->subject->seen_before);
    decision->latency_ms = round((tw_clock_seconds() - started) * 1e6) / 1e3;
    decision->model = TW_STR("local");
    decision->cause = tw_str_of(score.cause);
    decision->reason = score.reason;

    tw_decider decider = hearing->judge->manifest.deciders[0];
    /* A remote judge's threshold was chosen for that model. */
    if (tw_judge_is_remote(hearing->judge)) decider.threshold = options->keep_threshold;
    *TW_PUSH(hearing->arena, decision->answers, decision->answer_count) =
        (tw_answer){decider.id, round(score.p_failed * 1e6) / 1e6};
    tw_scales scales = {&decider, 1, hearing->signal_count, options->random_floor};
    tw_verdict_weigh(hearing->arena, &scales, decision);
}

void tw_hearing_fall_back(tw_hearing *hearing, const char *why)
{
    tw_decision *decision = hearing->decision;
    judge_locally(hearing);
    decision->rule = TW_RULE_FALLBACK;
    decision->reason = tw_str_format(hearing->arena, "%s, so the local judge decided. %.*s", why,
                                     TW_FMT(decision->reason));
}

static bool fall_back_at_cap(tw_hearing *hearing)
{
    tw_judge *judge = hearing->judge;
    if (!tw_spend_exhausted(&judge->first->spend, tw_wall_now())) return false;
    uint64_t runs = tw_log_limit_pass(&judge->cap_log, tw_mono_now());
    if (runs)
        TW_LOG(TW_LOG_WARN, "daily token cap reached; the local judge decides until midnight UTC",
               TW_TEXT("setting", judge->options.path),
               TW_INT("max_tokens_per_day", judge->options.max_tokens_per_day),
               TW_INT("runs", runs));
    tw_hearing_fall_back(hearing, "The judge has used its max_tokens_per_day");
    return true;
}

tw_hearing tw_hearing_begin(tw_scorer *scorer, tw_arena *arena, const tw_case *subject,
                            tw_decision *decision)
{
    const tw_run *run = subject->run;
    tw_str agent = run ? run->agent : (tw_str){0};
    tw_judge *judge = &scorer->judges[tw_scorer_route(scorer, agent)];
    const char *unlisted = agent.len ? "other" : "none";
    *decision =
        (tw_decision){.trace_id = subject->trace_id,
                      .agent = agent,
                      .agent_label = judge->options.agent[0] ? judge->options.agent : unlisted,
                      .p_keep = NAN,
                      .severity = NAN,
                      .content_missing = run && run->content_missing};
    return (tw_hearing){scorer, judge, arena, subject, decision, 0};
}

bool tw_hearing_settle(tw_hearing *hearing)
{
    const tw_judge *judge = hearing->judge;
    const tw_case *subject = hearing->subject;
    tw_decision *decision = hearing->decision;
    if (tw_verdict_settle(hearing->arena, subject, judge->manifest.rules,
                          judge->kind->via != TW_VIA_NOTHING, decision, &hearing->signal_count))
        return true;
    if (tw_judge_is_remote(judge) && !subject->local_only && !decision->content_missing)
        return fall_back_at_cap(hearing);
    judge_locally(hearing);
    return true;
}
