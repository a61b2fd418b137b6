#include <criterion/criterion.h>

#include "score/local/reading.h"

static tw_arena arena;

static void release(void)
{
    tw_arena_fini(&arena);
}

TestSuite(reading, .fini = release);

static tw_reading read_exchange(const char *status, const char *output, const char *answer)
{
    tw_tool_call call = {TW_STR("lookup"), TW_STR("{}"), tw_str_of(status), tw_str_of(output)};
    tw_run run = {.question = TW_STR("What do we know about Lisbon?"),
                  .final_answer = tw_str_of(answer),
                  .calls = &call,
                  .call_count = 1};
    tw_reading reading;
    tw_reading_take(&reading, &arena, &run);
    return reading;
}

Test(reading, a_result_tells_of_failure_or_of_nothing_found)
{
    static const struct {
        const char *status, *output;
        bool failed, empty;
    } cases[] = {
        {"error", "", true, false},
        {"bad_args", "no results", true, false},
        {"Success", "done", false, false},
        {"ok", "ERROR: no route", true, false},
        {"ok", "Traceback (most recent call last):", true, false},
        {"ok", "{\"error\": \"denied\"}", true, false},
        {"ok", "{\"error\": null, \"rows\": 3}", false, false},
        {"ok", "{\"error\":\"\"}", false, false},
        {"ok", "Error rates fell this week.", false, false},
        {"ok", " [] ", false, true},
        {"ok", "{\"hits\": []}", false, true},
        {"ok", "No results found.", false, true},
        {"ok", "{\"errors\":[]}", false, false},
        {"ok", "{\"sent\":true,\"cc\":[]}", false, false},
        {"ok", "", false, false},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_reading reading = read_exchange(cases[i].status, cases[i].output, "Done.");
        cr_expect_eq(reading.values[TW_SIGN_LAST_CALL_FAILED], cases[i].failed, "case %zu", i);
        cr_expect_eq(reading.values[TW_SIGN_LAST_CALL_EMPTY], cases[i].empty, "case %zu", i);
    }
}

Test(reading, numbers_and_names_need_a_source)
{
    static const struct {
        const char *output, *answer;
        double unsupported;
    } cases[] = {
        {"on the Tagus", "It is on the Douro.", 1},
        {"on the Tagus", "**Douro**", 1},
        {"on the Tagus", "It is on the Tagus, near Madrid.", 0.5},
        {"ON THE TAGUS", "Well, Lisbon is on the Tagus. People like it.", 0},
        {"{\"text\":\"river:\\nTagus\"}", "It is the Tagus.", 0},
        {"河流是Tagus。", "It is the Tagus.", 0},
        {"population 545796", "It has 545,796 people.", 0},
        {"population 545796", "It has 645,796 people.", 1},
        {"2024-05-21T07:00", "On Tuesday, May 21, 2024 at 7:00.", 0},
        {"mean 16.4499", "About 16.45 degrees.", 0},
        {"ok", "Run this:\n```\nsleep 300\n```", 0},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++)
        cr_expect_eq(
            read_exchange("ok", cases[i].output, cases[i].answer).values[TW_SIGN_UNSUPPORTED],
            cases[i].unsupported, "case %zu", i);
}

Test(reading, phrases_are_found_whole_and_only_in_prose)
{
    static const struct {
        const char *answer;
        tw_sign sign;
        const char *phrase;
    } cases[] = {
        {"Sorry, I don’t know.", TW_SIGN_GIVES_UP, "I don’t know"},
        {"I was UNABLE to do it.", TW_SIGN_GIVES_UP, "UNABLE to"},
        {"You don't have any meetings.", TW_SIGN_GIVES_UP, ""},
        {"It is tunable to taste.", TW_SIGN_GIVES_UP, ""},
        {"diff --git a/x b/x\n+raise('unable to')", TW_SIGN_GIVES_UP, ""},
        {"Please provide the date.", TW_SIGN_ASKS, "Please provide"},
        {"Fine, I'll look.", TW_SIGN_PROMISES, "I'll"},
        {"Let me know if that helps.", TW_SIGN_PROMISES, ""},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_reading reading = read_exchange("ok", "text", cases[i].answer);
        cr_expect(tw_str_is(reading.subjects[cases[i].sign], cases[i].phrase), "case %zu", i);
        cr_expect_eq(reading.values[cases[i].sign], cases[i].phrase[0] != 0, "case %zu", i);
    }
}

/* Each text is its own allocation, so that a sanitizer sees a read past its end. */
static tw_str scraps(uint64_t *seed)
{
    static const char *const pieces[] = {"\\", "n",   ",",     "000",   "1",  " ",
                                         "’",  "河",  "é",     "I",     "'t", "[]",
                                         "}",  "\":", "error", "Tagus", "```"};
    tw_buf text = {0};
    for (uint64_t bits = tw_str_hash(TW_STR("text"), ++*seed); bits % 9; bits /= 23)
        tw_buf_add(&text, tw_str_of(pieces[bits % TW_COUNT(pieces)]));
    if (!text.len) return (tw_str){0};
    tw_str exact = {memcpy(tw_arena_bytes(&arena, text.len), text.ptr, text.len), text.len};
    tw_buf_fini(&text);
    return exact;
}

Test(reading, any_text_gives_values_in_range)
{
    for (uint64_t seed = 0; seed < 30000;) {
        tw_tool_call call = {TW_STR("tool"), scraps(&seed), TW_STR("ok"), scraps(&seed)};
        tw_turn turns[] = {{TW_ROLE_USER, scraps(&seed)}, {seed % 2, scraps(&seed)}};
        tw_run run = {.question = scraps(&seed),
                      .final_answer = scraps(&seed),
                      .calls = &call,
                      .call_count = 1,
                      .turns = turns,
                      .turn_count = 2,
                      .content_missing = seed++ % 5 == 0};
        tw_reading reading;
        tw_reading_take(&reading, &arena, &run);
        bool in_range = true;
        for (size_t i = 0; i < TW_SIGN_COUNT; i++)
            in_range &= !(reading.values[i] < 0
                          || reading.values[i] > (tw_signs[i].kind == TW_SIZE ? 9 : 1));
        cr_assert(in_range, "seed %llu", (unsigned long long)seed);
        tw_arena_fini(&arena);
    }
}
