#include "score/judge/slice.h"

#include "core/base/utf8.h"
#include "score/judge/actions.h"
#include "score/judge/grounding.h"
#include "tests/unit/score/fixture.h"

TestSuite(slice, .fini = score_fixture_release);

static tw_state slice_of(const tw_run *run, size_t limit)
{
    return tw_slice(&score_arena, run, &score_options("local")->judge, limit);
}

static void add_call(tw_run *run, const char *name, tw_str args, tw_str output)
{
    *TW_PUSH(&score_arena, run->calls, run->call_count) =
        (tw_tool_call){tw_str_of(name), args, TW_STR("ok"), output};
}

static const char *const lookup_run =
    "{'system_prompt':'Be brief.','question':'Which river?','final_answer':'The Seine.',"
    "'tool_calls':[{'name':'search','args':{'q': 'Paris'},'output':' On the Seine. '},"
    "{'name':'open','status':'not_found','output':'no page\\ntry again'},{'name':'wait'}],"
    "'evidence':['On the Seine.','b','c','d','e']}";

Test(slice, grounded_shows_results_and_the_evidence_they_do_not_repeat)
{
    tw_state state = slice_of(score_run(lookup_run), 40000);
    assert_text(state.text, "USER QUESTION:\nWhich river?\n\n"
                            "TOOL CALLS:\n1. search({\"q\":\"Paris\"}) -> ok: On the Seine.\n"
                            "2. open() -> not_found:\n   no page\n   try again\n3. wait() -> ok\n\n"
                            "EVIDENCE:\n[1] b\n[2] c\n[3] d\n\nFINAL ANSWER:\nThe Seine.");
    cr_assert_not(state.trimmed);
}

Test(slice, first_shows_statuses_and_three_items)
{
    tw_judge_options options = {.evidence = TW_EVIDENCE_FIRST, .system_prompt = true};
    assert_text(tw_slice(&score_arena, score_run(lookup_run), &options, 40000).text,
                "SYSTEM PROMPT:\nBe brief.\n\nUSER QUESTION:\nWhich river?\n\n"
                "TOOL CALLS:\n1. search({\"q\":\"Paris\"}) -> ok\n2. open() -> not_found\n"
                "3. wait() -> ok\n\nEVIDENCE:\n[1] On the Seine.\n[2] b\n[3] c\n\n"
                "FINAL ANSWER:\nThe Seine.");
}

Test(slice, empty_lists_say_none)
{
    assert_holds(slice_of(score_plain_run(), 40000).text,
                 "TOOL CALLS:\n(none)\n\nEVIDENCE:\n(none)\n\n");
}

Test(slice, a_result_used_later_comes_before_newer_ones_and_the_unshown_stay_evidence)
{
    tw_run *run = score_run("{'question':'q','final_answer':'a','evidence':['middle']}");
    add_call(run, "find", TW_STR(""), TW_STR("the order is W1234"));
    add_call(run, "chat", TW_STR("{\"before\":\"the middle\"}"), TW_STR("the middle"));
    add_call(run, "cancel", TW_STR("{\"order\":[\"W1234\"]}"), score_repeat("new ", 100));
    tw_judge_options options = {.evidence_budget = 120};
    tw_str text = tw_slice(&score_arena, run, &options, 40000).text;
    assert_holds(text, "1. find() -> ok: the order is W1234\n");
    assert_holds(text, "middle\"}) -> ok\n3.");
    assert_holds(text, "new  [trimmed]\n\nEVIDENCE:\n[1] middle\n");
}

static tw_str shrunk(const char *quoted, const char *args, size_t limit)
{
    tw_needles values = {0};
    tw_values_add_args(&values, &score_arena, score_json(args), 1);
    tw_values_add_ids(&values, &score_arena, TW_STR("See #A-77, 12 or something."), 1);
    tw_needles_seal(&values, &score_arena);
    return tw_shrink(&score_arena, score_json(quoted), (tw_used){&values, 0}, limit);
}

Test(slice, a_long_result_keeps_the_parts_that_were_used)
{
    const char *order = "{'user':'<Ann>', 'items':[{'id':'111a','note':'left out, being unused'},"
                        "{'id':9007199254740993, 'size':{'eu':42}}], 'paid':[10.50,'unused']}";
    assert_text(shrunk(order, "{'item':9007199254740993,'111a':10.5}", 110),
                score_json("{'user':'<Ann>','items':[{'id':9007199254740993,'size':{'eu':42}}],"
                           "'paid':[10.50]} [trimmed]")
                    .ptr);
    assert_text(shrunk(order, "{'item':'absent value'}", 24), "{\"user\":\"<Ann> [trimmed]");
    assert_text(shrunk("row 12, or something else\nrow #A-77\nlonger row\nrow abc", "['abc']", 30),
                "row #A-77 [trimmed]");
    assert_text(shrunk("fits", "{}", 4), "fits");
}

Test(slice, the_longest_field_loses_its_middle_and_only_what_is_needed)
{
    tw_run *run = score_plain_run();
    run->question = score_repeat("q", 3000);
    run->final_answer = tw_str_format(&score_arena, "<%s>", score_repeat("a", 90000).ptr);
    tw_state state = slice_of(run, 40000);
    cr_assert(state.trimmed);
    cr_assert_eq(state.text.len, 40000);
    assert_holds(state.text, run->question.ptr);
    assert_holds(state.text, "FINAL ANSWER:\n<aa");
    assert_holds(state.text, "a\n[... cut to fit ...]\na");
    cr_assert(tw_str_ends(state.text, TW_STR("aa>")));
}

Test(slice, cut_arguments_become_a_json_string)
{
    tw_run *run = score_plain_run();
    add_call(run, "edit", tw_str_format(&score_arena, "[%s0]", score_repeat("\"\",", 9000).ptr),
             TW_STR(""));
    tw_str rest = slice_of(run, 2000).text;
    cr_assert_gt(rest.len, 1900);
    tw_str_split(&rest, TW_STR("1. edit("));
    cr_assert(
        cJSON_IsString(tw_json_parse(&score_arena, tw_str_split(&rest, TW_STR(") ->")), NULL)));
}

Test(slice, thousands_of_calls_fit_without_costing_the_question_or_the_answer)
{
    tw_run *run = score_plain_run();
    run->question = score_repeat("why ", 500);
    run->final_answer = score_repeat("because ", 500);
    tw_str padding = score_repeat("log line\n", 40);
    for (size_t i = 1; i <= 20000; i++)
        add_call(run, "step", tw_str_format(&score_arena, "{\"id\":\"job-%zu\"}", i),
                 tw_str_format(&score_arena, "%snext is job-%zu", padding.ptr, i + 1));
    tw_state state = slice_of(run, 40000);
    cr_assert(state.trimmed && state.text.len <= 40000);
    assert_holds(state.text, run->question.ptr);
    assert_holds(state.text, run->final_answer.ptr);
    assert_holds(state.text, "\n1. step({\"id\":\"job-1\"}) -> ok\n");
    assert_holds(state.text, " calls left out ...]\n");
    assert_holds(state.text, "next is job-20000\n20000. step(");
}

static size_t next_below(uint64_t *seed, size_t bound)
{
    *seed = tw_str_hash(TW_STR("next"), *seed);
    return *seed % bound;
}

static tw_str random_text(uint64_t *seed)
{
    static const char *const parts[] = {"a", "é", "語", "😀", "\n", "\"", "id-1234 ", "{", " "};
    tw_buf out = {0};
    for (size_t left = next_below(seed, (size_t)1 << next_below(seed, 13)); left; left--)
        tw_buf_add(&out, tw_str_of(parts[next_below(seed, TW_COUNT(parts))]));
    return tw_buf_finish(&out, &score_arena);
}

Test(slice, every_state_is_valid_text_within_any_window)
{
    tw_pairs actions = {&(tw_pair){"act", "do it"}, 1};
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round;
        tw_run run = {.question = random_text(&seed), .final_answer = random_text(&seed)};
        for (size_t left = 1 + next_below(&seed, 30); left; left--) {
            cJSON *args = tw_json_add_text(&score_arena, NULL, NULL, random_text(&seed));
            add_call(&run, left % 2 ? "act" : "look", tw_json_print(&score_arena, args),
                     random_text(&seed));
            *TW_PUSH(&score_arena, run.evidence, run.evidence_count) = random_text(&seed);
            *TW_PUSH(&score_arena, run.turns, run.turn_count) =
                (tw_turn){(tw_role)(left % 2), random_text(&seed)};
        }
        size_t limit = 256 + next_below(&seed, (size_t)1 << next_below(&seed, 16));
        tw_state states[] = {
            slice_of(&run, limit), tw_request_state(&score_arena, &run, actions, limit),
            tw_action_state(&score_arena, &run, actions, run.call_count - 1, limit)};
        for (size_t i = 0; i < TW_COUNT(states); i++)
            cr_assert(states[i].text.len <= limit && tw_utf8_valid(states[i].text),
                      "round %d, state %zu", (int)round, i);
        if (limit >= 1200) assert_holds(states[0].text, "\n\nFINAL ANSWER:\n");
        tw_arena_fini(&score_arena);
    }
}

static tw_str random_word(uint64_t *seed, size_t longest)
{
    tw_buf out = {0};
    for (size_t left = 1 + next_below(seed, longest); left; left--)
        tw_buf_byte(&out, (char)('a' + next_below(seed, 3)));
    return tw_buf_finish(&out, &score_arena);
}

Test(slice, needles_agree_with_searching_for_each_in_turn)
{
    for (uint64_t round = 0; round < 2000; round++) {
        uint64_t seed = round;
        tw_needles needles = {0};
        tw_str text = random_word(&seed, 20);
        uint32_t above = (uint32_t)next_below(&seed, 8), rank_of_text = 0;
        const char *first_end = NULL;
        for (uint32_t rank = 1; rank <= 8; rank++) {
            tw_str word = random_word(&seed, 6);
            tw_needles_add(&needles, &score_arena, word, rank);
            const char *at = rank > above ? tw_str_find(text, word) : NULL;
            if (at && (!first_end || at + word.len < first_end)) first_end = at + word.len;
            if (tw_str_eq(word, text)) rank_of_text = rank;
        }
        tw_needles_seal(&needles, &score_arena);
        tw_str found = tw_needles_find(&needles, text, above);
        cr_assert_eq(found.len ? found.ptr + found.len : NULL, first_end, "round %d", (int)round);
        cr_assert_eq(tw_needles_rank(&needles, text), rank_of_text);
    }
}
