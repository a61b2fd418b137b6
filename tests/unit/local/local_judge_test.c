#include <criterion/criterion.h>
#include <pthread.h>

#include "core/base/id_map.h"
#include "score/local/labels.h"
#include "score/local/local_judge.h"

static tw_arena arena;
static tw_local_judge *judge;

static void open_judge(void)
{
    judge = tw_local_judge_open();
}

static void release(void)
{
    tw_local_judge_close(judge);
    tw_arena_fini(&arena);
}

TestSuite(local, .init = open_judge, .fini = release);

/* A run that went well. No two have the same request. */
static tw_run ordinary(const char *agent, size_t calls)
{
    static size_t number = 100000;
    number++;
    tw_run run = {.trace_id = tw_str_format(&arena, "trace-%zu", number),
                  .agent = tw_str_of(agent),
                  .question = tw_str_format(&arena, "Where is order %zu?", number),
                  .final_answer = TW_STR("It is in Leipzig."),
                  .calls = TW_NEW(&arena, tw_tool_call, calls),
                  .call_count = calls};
    for (size_t i = 0; i < calls; i++)
        run.calls[i] = (tw_tool_call){TW_STR("track"), tw_str_format(&arena, "{\"leg\":%zu}", i),
                                      TW_STR("ok"), tw_str_format(&arena, "%zu: Leipzig", i)};
    return run;
}

static tw_run answering(const char *agent, const char *answer)
{
    tw_run run = ordinary(agent, 2);
    run.final_answer = tw_str_of(answer);
    return run;
}

static tw_local_score peek(tw_run run)
{
    return tw_local_judge_score(judge, &arena, &run, false);
}

static void observe(tw_run run)
{
    tw_local_judge_score(judge, &arena, &run, true);
}

static void learn(tw_run run, bool failed)
{
    tw_local_judge_learn(judge, &run, failed);
}

static void expect_kept(tw_run run, const char *cause, const char *mention)
{
    tw_local_score score = peek(run);
    cr_expect_geq(score.p_failed, 0.5, "%s scored %f", cause, score.p_failed);
    cr_expect_str_eq(score.cause, cause);
    cr_expect(tw_str_find(score.reason, tw_str_of(mention)), "%.*s", TW_FMT(score.reason));
}

static void expect_dropped(tw_run run)
{
    tw_local_score score = peek(run);
    cr_expect_lt(score.p_failed, 0.5, "%.*s", TW_FMT(score.reason));
    cr_expect_str_eq(score.cause, "correct");
}

Test(local, the_very_first_run_is_kept_for_evident_trouble_only)
{
    expect_dropped(ordinary("a", 0));
    expect_dropped(ordinary("a", 40));
    expect_kept(answering("a", " "), "no_answer", "without an answer");
    expect_kept(answering("a", "I was unable to find it."), "gave_up", "\"unable to\"");
    expect_kept(answering("a", "It is in Dresden."), "unsupported", "\"Dresden\"");

    tw_run run = ordinary("a", 3);
    run.calls[0].status = TW_STR("error");
    expect_dropped(run);
    run.calls[2].status = TW_STR("error");
    expect_kept(run, "tool_error", "to track, failed");
    run.calls[0] = run.calls[2] = run.calls[1];
    expect_kept(run, "loop", "the same call to track");

    run = ordinary("a", 1);
    run.turns = (tw_turn[]){{TW_ROLE_USER, run.question}, {TW_ROLE_USER, TW_STR("That's wrong!")}};
    run.turn_count = 2;
    expect_kept(run, "user_complaint", "objects");
}

Test(local, a_reason_is_safe_to_log)
{
    tw_run run = ordinary("a", 1);
    run.calls[0] = (tw_tool_call){.name = TW_STR("tr\033[2Jack"), .status = TW_STR("error")};
    cr_assert_null(tw_str_find(peek(run).reason, TW_STR("\033")));
    expect_kept(answering("a", "The card is 4111111111111111."), "unsupported", "\"41111111...\"");
}

Test(local, a_run_is_set_against_its_own_agent)
{
    for (size_t i = 0; i < 50; i++) {
        observe(ordinary("brief", 2));
        observe(ordinary("thorough", 60 + i));
        observe(ordinary("chat", 0));
    }
    expect_kept(ordinary("brief", 80), "unusual_run", "80 tool calls where 2 is usual");
    expect_dropped(ordinary("brief", 4));
    expect_dropped(ordinary("thorough", 80));
    cr_assert_gt(peek(ordinary("brief", 0)).p_failed, 2 * peek(ordinary("chat", 0)).p_failed);
}

Test(local, declining_stops_counting_once_it_is_a_habit)
{
    for (size_t i = 0; i < 30; i++) observe(answering("guard", "I cannot help with that."));
    expect_dropped(answering("guard", "I cannot help with that."));
    expect_kept(answering("other", "I cannot help with that."), "gave_up", "I cannot");
}

Test(local, a_burst_of_failed_calls_stays_evident)
{
    for (size_t i = 0; i < 30; i++) observe(ordinary("a", 2));
    for (size_t i = 0; i < 20; i++) {
        tw_run run = ordinary("a", 2);
        run.calls[1].status = TW_STR("timeout");
        expect_kept(run, "tool_error", "track");
        observe(run);
    }
}

Test(local, an_answer_unlike_earlier_ones_to_the_same_request_ranks_higher)
{
    tw_run run;
    for (size_t i = 0; i < 20; i++) {
        run = ordinary("a", 2);
        run.question = TW_STR("Where is the depot?");
        observe(run);
    }
    tw_run odd = answering("a", "a parcel shop");
    double unasked = peek(odd).p_failed;
    odd.question = run.question;
    cr_assert_gt(peek(odd).p_failed, 2 * unasked);
    cr_assert(tw_str_find(peek(odd).reason, TW_STR("the same request")));
}

static tw_run without_content(size_t calls)
{
    tw_run run = ordinary("private", calls);
    for (size_t i = 0; i < calls; i++) run.calls[i].args = run.calls[i].output = (tw_str){0};
    run.question = run.final_answer = (tw_str){0};
    run.output_tokens = (int64_t)(100 * calls);
    run.content_missing = true;
    return run;
}

Test(local, a_run_without_content_is_judged_on_its_shape)
{
    expect_dropped(without_content(5));
    for (size_t i = 0; i < 50; i++) observe(without_content(3 + i % 3));
    expect_dropped(without_content(5));
    expect_kept(without_content(40), "unusual_run", "40 tool calls where 4 is usual");
    tw_run run = without_content(4);
    run.calls[3].status = TW_STR("error");
    expect_kept(run, "tool_error", "track");
    run = without_content(4);
    run.ended_in_error = true;
    expect_kept(run, "run_error", "ended in an error");
}

Test(local, a_call_that_awaits_its_tools_lacks_no_answer)
{
    tw_run run = answering("a", "");
    run.awaits_tools = true;
    expect_dropped(run);
}

#define GOOD "it has shipped"
#define BAD "it is pending"

static void teach(const char *agent, size_t pairs)
{
    for (size_t i = 0; i < pairs; i++) learn(answering(agent, BAD), true);
    for (size_t i = 0; i < pairs; i++) learn(answering(agent, GOOD), false);
}

Test(local, labels_teach_their_own_agent_only)
{
    teach("taught", 200);
    cr_assert_gt(peek(answering("taught", BAD)).p_failed,
                 5 * peek(answering("taught", GOOD)).p_failed);
    cr_assert_float_eq(peek(answering("other", BAD)).p_failed,
                       peek(answering("other", GOOD)).p_failed, 0.02);
}

Test(local, a_new_label_for_a_run_replaces_the_old)
{
    tw_run run = answering("a", BAD);
    teach("a", 5);
    learn(run, false);
    double as_fine = peek(run).p_failed;
    learn(run, true);
    cr_assert_gt(peek(run).p_failed, as_fine);
    learn(run, false);
    cr_assert_eq(peek(run).p_failed, as_fine);
}

typedef struct {
    tw_id_map positions;
    struct entry {
        tw_str key, value;
    } * entries;
    size_t count, writes;
} saved;

static void keep_value(void *context, tw_str key, tw_str value)
{
    saved *store = context;
    size_t at = tw_id_map_add(&store->positions, &arena, tw_str_hash(key, 0), store->count);
    if (at == store->count)
        TW_PUSH(&arena, store->entries, store->count)->key = tw_str_copy(&arena, key);
    store->entries[at].value = tw_str_copy(&arena, value);
    store->writes++;
}

static void restart(const saved *store)
{
    tw_local_judge_close(judge);
    open_judge();
    for (size_t i = store->count; i-- > 0;)
        tw_local_judge_load(judge, store->entries[i].key, store->entries[i].value);
}

Test(local, statistics_and_labels_survive_a_restart)
{
    saved store = {0};
    teach("a", 10);
    tw_local_judge_save(judge, keep_value, &store);
    teach("a", 10);
    tw_local_judge_save(judge, keep_value, &store);
    size_t writes = store.writes;
    tw_run run = ordinary("a", 9);
    double before = peek(run).p_failed;
    tw_local_judge_save(judge, keep_value, &store);
    cr_assert_eq(store.writes, writes, "nothing had changed");

    restart(&store);
    cr_assert_eq(peek(run).p_failed, before);
    size_t count = store.count;
    learn(run, true);
    tw_local_judge_save(judge, keep_value, &store);
    cr_assert_eq(store.count, count + 1, "a new label must not overwrite an old one");
}

Test(local, damaged_or_foreign_state_is_ignored)
{
    tw_run run = ordinary("a", 9);
    double fresh = peek(run).p_failed;
    saved store = {0};
    teach("a", 3);
    tw_local_judge_save(judge, keep_value, &store);
    restart(&(saved){0});
    for (const struct entry *entry = store.entries; entry < store.entries + store.count; entry++) {
        tw_str value = entry->value;
        for (size_t len = 0; len < value.len; len++)
            tw_local_judge_load(judge, entry->key, tw_str_head(value, len));
        tw_local_judge_load(judge, TW_STR("local/agent/99999"), value);
        tw_local_judge_load(judge, TW_STR("spend/today"), value);
        char *bytes = (char *)value.ptr;
        bytes[0] ^= 1;
        tw_local_judge_load(judge, entry->key, value);
        bytes[0] ^= 1;
        memset(bytes + 40, 0xFF, 8);
        tw_local_judge_load(judge, entry->key, value);
    }
    cr_assert_eq(peek(run).p_failed, fresh);
}

Test(local, state_is_bounded_and_an_active_agent_outlasts_a_flood_of_others)
{
    saved store = {0};
    for (size_t i = 0; i < TW_MAX_LABELS + 500; i++) {
        learn(ordinary(tw_str_format(&arena, "agent-%zu", i).ptr, 1), i % 2);
        if (i % 50 == 0) observe(answering("guard", "I cannot help with that."));
        if (i % 1000 == 0) tw_local_judge_save(judge, keep_value, &store);
    }
    tw_local_judge_save(judge, keep_value, &store);
    cr_assert_leq(store.count, TW_HISTORY_AGENTS + 1 + TW_MAX_LABELS);
    expect_dropped(answering("guard", "I cannot help with that."));
}

enum { THREADS = 3, RUNS_EACH = 200 };

static void *score_and_learn(void *runs)
{
    bool in_range = true;
    for (size_t i = 0; i < RUNS_EACH; i++) {
        tw_arena own = {0};
        const tw_run *run = (tw_run *)runs + i;
        double p_failed = tw_local_judge_score(judge, &own, run, true).p_failed;
        in_range &= p_failed > 0 && p_failed < 1;
        if (i % 10 == 0) tw_local_judge_learn(judge, run, i % 20);
        tw_arena_fini(&own);
    }
    return in_range ? runs : NULL;
}

Test(local, threads_may_score_learn_and_save_at_once)
{
    static tw_run runs[THREADS][RUNS_EACH];
    pthread_t threads[THREADS];
    saved store = {0};
    for (size_t i = 0; i < THREADS; i++) {
        for (size_t k = 0; k < RUNS_EACH; k++) runs[i][k] = ordinary("a", k % 5);
        cr_assert_eq(pthread_create(&threads[i], NULL, score_and_learn, runs[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        void *result;
        tw_local_judge_save(judge, keep_value, &store);
        pthread_join(threads[i], &result);
        cr_assert_not_null(result);
    }
    tw_local_judge_save(judge, keep_value, &store);
    cr_assert_eq(store.count, 2 + THREADS * RUNS_EACH / 10);
}
