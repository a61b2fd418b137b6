/* A scorer with a scripted judge. JSON is written with ' for ". */
#pragma once

#include <criterion/criterion.h>

#include "score/scorer.h"
#include "tests/support/mock_server.h"

extern tw_arena score_arena;
/* Every suite's .fini. */
void score_fixture_release(void);

tw_str score_json(const char *quoted);
tw_run *score_run(const char *quoted);
/* A run with a question and an answer. */
tw_run *score_plain_run(void);
tw_str score_repeat(const char *text, size_t times);

typedef enum { SCORE_HOLDS, SCORE_LACKS, SCORE_IS } score_relation;
void score_assert_text(tw_str text, score_relation relation, const char *other, int line);
#define assert_holds(text, part) score_assert_text(text, SCORE_HOLDS, part, __LINE__)
#define assert_lacks(text, part) score_assert_text(text, SCORE_LACKS, part, __LINE__)
#define assert_text(text, expected) score_assert_text(text, SCORE_IS, expected, __LINE__)

/* The configuration's defaults, but with no random floor, no backoff and no endpoint. */
tw_scorer_options *score_options(const char *kind);
/* Writes a manifest and returns its path. */
const char *score_manifest(const char *quoted);
/* Both replace any scorer opened before. The second gives each problem and note on a line. */
tw_scorer *score_open(const tw_scorer_options *options);
tw_str score_problems(const tw_scorer_options *options);

/* What the scripted judge does with a request. Unless a step says so, a GET lists no models. */
typedef struct {
    const char *when; /* "GET", or text in the body of a POST; NULL for any POST */
    size_t times;     /* 0 for no limit */
    unsigned status;  /* 0 means 200 */
    const char *body;
    tw_pair header;
} score_step;

/* Starts a judge that follows the first step that applies, and points `options` at it. Called
 * again, it replaces the steps. */
tw_mock *score_script(tw_judge_options *options, const score_step *steps, size_t count);
#define SCRIPT(options, ...) \
    score_script(options, (score_step[]){__VA_ARGS__}, TW_COUNT(((score_step[]){__VA_ARGS__})))
/* A System One reply from "id=probability" and "id:option" words. */
const char *score_reply(const char *answers);
/* The body of a request that the scripted judge received, and the state in it. */
const cJSON *score_request(size_t index);
tw_str score_state(size_t index);

/* Decides, asking the judge if that is needed, as a queued trace or as `:score`. */
tw_judged score_queued(tw_scorer *scorer, const tw_run *run);
tw_judged score_now(tw_scorer *scorer, const tw_run *run);
/* The same as `:score`, asserting a decision. */
const tw_decision *score_decide(tw_scorer *scorer, const tw_run *run);
/* The kind is TW_OK when ready. */
tw_error score_readiness(tw_scorer *scorer);
/* NAN if there is none. */
double score_answer(const tw_decision *decision, const char *question);
