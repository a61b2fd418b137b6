#include "tests/unit/score/fixture.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/log.h"

tw_arena score_arena;

static tw_scorer *open_scorer;
static tw_mock *judge;
static tw_http *http;

void score_fixture_release(void)
{
    tw_http_close(http);
    if (judge) tw_mock_stop(judge);
    tw_scorer_close(open_scorer);
    tw_arena_fini(&score_arena);
}

tw_str score_json(const char *quoted)
{
    tw_str text = tw_str_copy(&score_arena, tw_str_of(quoted));
    for (char *at = (char *)text.ptr; (at = strchr(at, '\''));) *at = '"';
    return text;
}

tw_run *score_run(const char *quoted)
{
    tw_run *run = TW_NEW(&score_arena, tw_run, 1);
    tw_error err;
    cr_assert(tw_run_from_json(&score_arena, score_json(quoted), run, &err), "%s", err.message);
    return run;
}

tw_run *score_plain_run(void)
{
    return score_run("{'question':'Which river?','final_answer':'The Seine.'}");
}

tw_str score_repeat(const char *text, size_t times)
{
    tw_buf out = {0};
    for (size_t i = 0; i < times; i++) tw_buf_add(&out, tw_str_of(text));
    return tw_buf_finish(&out, &score_arena);
}

void score_assert_text(tw_str text, score_relation relation, const char *other, int line)
{
    static const char *const verbs[] = {"hold", "lack", "be"};
    bool found = tw_str_find(text, tw_str_of(other));
    cr_assert(relation == SCORE_IS ? tw_str_is(text, other) : found == (relation == SCORE_HOLDS),
              "line %d: the text\n%.*s\nshould %s\n%s", line, TW_FMT(tw_str_head(text, 3000)),
              verbs[relation], other);
}

tw_scorer_options *score_options(const char *kind)
{
    tw_log_configure(TW_LOG_ERROR, stderr);
    tw_scorer_options *options = TW_NEW(&score_arena, tw_scorer_options, 1);
    options->keep_threshold = 0.5;
    options->judge = (tw_judge_options){.agent = "",
                                        .path = "scorer",
                                        .configured = kind[0],
                                        .kind = kind,
                                        .endpoint = "",
                                        .model = "",
                                        .api_key_env = "",
                                        .ca_file = "",
                                        .manifest = "",
                                        .decision_question = "answer_wrong",
                                        .reason_question = "why_wrong",
                                        .evidence_budget = 12000,
                                        .timeout_ms = 30000,
                                        .max_retries = 3};
    return options;
}

static void remove_file(void *path)
{
    unlink(path);
    free(path);
}

const char *score_manifest(const char *quoted)
{
    char *path = tw_strdup("/tmp/tailwise-manifest-XXXXXX");
    tw_str text = score_json(quoted);
    int file = mkstemp(path);
    cr_assert(write(file, text.ptr, text.len) == (ssize_t)text.len);
    close(file);
    tw_arena_own(&score_arena, path, remove_file);
    return path;
}

tw_str score_problems(const tw_scorer_options *options)
{
    tw_problems problems = {.arena = &score_arena};
    tw_scorer_close(open_scorer);
    open_scorer = tw_scorer_open(options, &problems);
    cr_assert_eq(!open_scorer, problems.errors > 0);
    tw_buf lines = {0};
    for (size_t i = 0; i < problems.count; i++)
        tw_buf_format(&lines, "%s: %s\n", problems.items[i].is_note ? "note" : "error",
                      problems.items[i].text);
    return tw_buf_finish(&lines, &score_arena);
}

tw_scorer *score_open(const tw_scorer_options *options)
{
    tw_str said = score_problems(options);
    cr_assert(open_scorer, "%s", said.ptr);
    return open_scorer;
}

typedef struct {
    score_step *steps;
    size_t *uses, count;
} script;

static tw_mock_reply follow_script(void *context, tw_arena *arena, const tw_mock_request *request)
{
    (void)arena;
    script *self = context;
    bool is_get = strcmp(request->method, "GET") == 0;
    for (size_t i = 0; i < self->count; i++) {
        const score_step *step = &self->steps[i];
        if (is_get != (step->when && strcmp(step->when, "GET") == 0)) continue;
        if (!is_get && step->when && !strstr(request->body.ptr, step->when)) continue;
        if (step->times && self->uses[i]++ >= step->times) continue;
        return (tw_mock_reply){step->status ? step->status : 200, tw_str_of(step->body),
                               .header = step->header};
    }
    return (tw_mock_reply){is_get ? 200 : 500, .body = TW_STR("{\"models\":[]}")};
}

tw_mock *score_script(tw_judge_options *options, const score_step *steps, size_t count)
{
    script *self = TW_NEW(&score_arena, script, 1);
    *self = (script){TW_NEW(&score_arena, score_step, count), TW_NEW(&score_arena, size_t, count),
                     count};
    for (size_t i = 0; i < count; i++) {
        self->steps[i] = steps[i];
        self->steps[i].body = score_json(steps[i].body).ptr;
    }
    if (!judge) judge = tw_mock_start(NULL, NULL);
    tw_mock_script(judge, follow_script, self);
    options->endpoint = tw_mock_url(judge, "");
    return judge;
}

const char *score_reply(const char *answers)
{
    tw_buf out = {0};
    tw_buf_add(&out, TW_STR("{'model':'m-1','usage':{'input_tokens':100},'answers':{"));
    for (tw_str rest = tw_str_of(answers); rest.len;) {
        tw_str value = tw_str_split(&rest, TW_STR(" "));
        bool is_choice = tw_str_find(value, TW_STR(":"));
        tw_str id = tw_str_split(&value, is_choice ? TW_STR(":") : TW_STR("="));
        tw_buf_format(&out, is_choice ? "'%.*s':{'choice':'%.*s'}%s" : "'%.*s':{'noul':%.*s}%s",
                      TW_FMT(id), TW_FMT(value), rest.len ? "," : "");
    }
    tw_buf_add(&out, TW_STR("}}"));
    return tw_buf_finish(&out, &score_arena).ptr;
}

const cJSON *score_request(size_t index)
{
    cr_assert_lt(index, tw_mock_count(judge));
    return tw_json_parse(&score_arena, tw_mock_request_at(judge, index)->body, NULL);
}

tw_str score_state(size_t index)
{
    return tw_json_text(&score_arena, tw_json_get(score_request(index), "state"));
}

typedef struct {
    bool done;
    tw_judged judged;
} outcome;

static void on_judged(void *context, const tw_judged *judged)
{
    *(outcome *)context = (outcome){true, *judged};
}

static void on_ready(void *context, const tw_error *problem)
{
    on_judged(context, &(tw_judged){.error = problem ? *problem : (tw_error){0}});
}

static tw_judged await(outcome *result)
{
    while (!result->done) tw_http_wait(http, TW_NEVER);
    return result->judged;
}

static tw_judged judge_run(tw_scorer *scorer, const tw_run *run, bool must_decide)
{
    tw_case *subject = TW_NEW(&score_arena, tw_case, 1);
    tw_decision *decision = TW_NEW(&score_arena, tw_decision, 1);
    *subject = (tw_case){.trace_id = TW_STR("t-1"), .run = run};
    if (tw_scorer_decide(scorer, &score_arena, subject, decision))
        return (tw_judged){.decision = decision};
    outcome result = {0};
    if (!http) http = tw_http_open();
    tw_scorer_ask(scorer, http, &score_arena, subject, must_decide, on_judged, &result);
    cr_assert_not(result.done);
    return await(&result);
}

tw_judged score_queued(tw_scorer *scorer, const tw_run *run)
{
    return judge_run(scorer, run, false);
}

tw_judged score_now(tw_scorer *scorer, const tw_run *run)
{
    return judge_run(scorer, run, true);
}

const tw_decision *score_decide(tw_scorer *scorer, const tw_run *run)
{
    tw_judged judged = score_now(scorer, run);
    cr_assert(judged.decision, "%s", judged.error.message);
    return judged.decision;
}

tw_error score_readiness(tw_scorer *scorer)
{
    outcome result = {0};
    if (!http) http = tw_http_open();
    tw_scorer_check_ready(scorer, http, on_ready, &result);
    return await(&result).error;
}

double score_answer(const tw_decision *decision, const char *question)
{
    for (size_t i = 0; i < decision->answer_count; i++)
        if (strcmp(decision->answers[i].question, question) == 0) return decision->answers[i].value;
    return NAN;
}
