#include "score/operations/assessment.h"

#include "score/operations/labelled.h"
#include "tests/unit/operations/fixture.h"

TestSuite(assessment, .fini = operations_release);

#define ANSWERS(keep)                                                      \
    "{'usage':{'input_tokens':7},'answers':{'keep':" keep                  \
    ",'diagnostic_value':{'type':'noul','noul':0},'business_criticality':" \
    "{'type':'noul','noul':0.25}}}"

static tw_assessment read_reply(long status, const char *body)
{
    return tw_assessment_read(&(tw_http_reply){status, .body = operations_json(body)});
}

Test(assessment, asks_three_questions_about_an_object)
{
    tw_http_request request = tw_assessment_request(
        &operations_arena, operations_options("'model':'m'"), TW_STR("{\"kind\":\"k\"}"));
    cr_expect(tw_str_starts(request.body, operations_json("{'model':'m','state':{'kind':'k'},")));
    const cJSON *questions =
        tw_json_get(tw_json_parse(&operations_arena, request.body, NULL), "questions");
    cr_assert_eq(cJSON_GetArraySize(questions), 3);
    for (const char *const *id = TW_NAMES("diagnostic_value", "business_criticality", "keep"); *id;
         id++) {
        const cJSON *question = tw_json_get(questions, *id);
        cr_expect(tw_json_text_is(tw_json_get(question, "type"), "noul"));
        cr_expect(strstr(tw_json_get(question, "instructions")->valuestring, "`operation`"));
        cr_expect(cJSON_IsString(tw_json_get(tw_json_get(question, "criteria"), "true")));
        cr_expect(cJSON_IsString(tw_json_get(tw_json_get(question, "criteria"), "false")));
    }
}

Test(assessment, takes_only_three_probabilities)
{
    tw_assessment good = read_reply(200, ANSWERS("{'type':'noul','noul':1}"));
    cr_expect(!good.fault && good.input_tokens == 7);
    cr_expect(good.scores.of[TW_DIAGNOSTIC_VALUE] == 0 && good.scores.of[TW_KEEP_PROBABILITY] == 1
              && good.scores.of[TW_BUSINESS_CRITICALITY] == 0.25);
    static const char *const bad[] = {"",
                                      "{'choices':[]}",
                                      ANSWERS("null"),
                                      ANSWERS("{'noul':1}"),
                                      ANSWERS("{'type':'score','noul':1}"),
                                      ANSWERS("{'type':'noul','noul':'1'}"),
                                      ANSWERS("{'type':'noul','noul':1.01}"),
                                      ANSWERS("{'type':'noul','noul':-0.01}")};
    for (size_t i = 0; i < TW_COUNT(bad); i++)
        cr_expect_eq(read_reply(200, bad[i]).fault, TW_FAULT_UNCLEAR, "%s", bad[i]);
}

Test(assessment, tells_whose_fault_a_failure_is_without_quoting_it)
{
    static const long statuses[][5] = {[TW_FAULT_OF_OPERATION] = {400, 413, 422, 400, 400},
                                       [TW_FAULT_OF_SERVICE] = {0, 302, 401, 402, 429},
                                       [TW_FAULT_UNCLEAR] = {403, 408, 500, 503, 529}};
    for (size_t fault = TW_FAULT_OF_OPERATION; fault < TW_COUNT(statuses); fault++) {
        for (size_t i = 0; i < TW_COUNT(statuses[0]); i++) {
            tw_assessment failure = tw_assessment_read(&(tw_http_reply){
                statuses[fault][i], {TW_UNAVAILABLE, "private"}, .body = TW_STR("private")});
            cr_expect_eq(failure.fault, fault, "%ld", statuses[fault][i]);
            cr_expect(failure.error.kind && !strstr(failure.error.message, "private"));
        }
    }
}

static const char *read_labelled(const char *text, tw_labelled_operations *rows)
{
    static tw_error err;
    *rows = (tw_labelled_operations){0};
    return tw_labelled_operations_read(&operations_arena, operations_options(""),
                                       operations_json(text), rows, &err)
               ? ""
               : err.message;
}

#define FIRST                                                                              \
    "{'id':'a','name':'GET /','service':'s','kind':'server','scope_name':'lib','group':1," \
    "'attributes':{'http.route':'/','url.full':'private'},'expected':[true,false,null]}"
#define SECOND "{'name':'b','expected':{'keep':true}}"

Test(assessment, labelled_operations_are_described_as_spans_are)
{
    static const char *const files[] = {FIRST "\n" SECOND, "[" FIRST "," SECOND "]",
                                        "\xEF\xBB\xBF\r\n" FIRST "\r\n\r\n" SECOND "\r\n"};
    for (size_t i = 0; i < TW_COUNT(files); i++) {
        tw_labelled_operations rows;
        cr_assert(tw_labelled_operations_begin(operations_json(files[i])));
        cr_assert_str_eq(read_labelled(files[i], &rows), "");
        cr_assert_eq(rows.count, 2);
        cr_expect(tw_str_ends(
            rows.items[0].state,
            operations_json("{'name':'GET /','kind':'Server','status':'Unset','scope_name':'lib',"
                            "'resource':{'service.name':'s'},'attributes':{'http.route':'/'}}}")));
        cr_expect(tw_str_is(rows.items[0].id, "a") && tw_str_is(rows.items[1].id, "b"));
        const tw_expectation first[] = {TW_EXPECTS_YES, TW_EXPECTS_NO, TW_EXPECTS_NOTHING};
        const tw_expectation second[] = {TW_EXPECTS_NOTHING, TW_EXPECTS_NOTHING, TW_EXPECTS_YES};
        cr_expect_arr_eq(rows.items[0].expected, first, sizeof first);
        cr_expect_arr_eq(rows.items[1].expected, second, sizeof second);
    }
    cr_expect_not(tw_labelled_operations_begin(operations_json("{'question':'?','expected':'!'}")));
    cr_expect_not(tw_labelled_operations_begin(TW_STR("")));
}

Test(assessment, a_bad_labelled_operation_is_named_by_line)
{
    static const char *const cases[][2] = {
        {SECOND "\n{'expected':{}}", "needs a \"name\""},
        {SECOND "\n{'name':'a'}", "\"expected\" must"},
        {SECOND "\n{'name':'a','expected':[true]}", "\"expected\" must"},
        {SECOND "\n{'name':'a','expected':[1,0,2]}", "true or false"},
        {SECOND "\n{'name':'a','expected':{'kept':true}}", "kept"},
        {SECOND "\n{'name':'a','kind':'servant','expected':{}}", "must be one of"},
        {SECOND "\n{'name':'a','attributes':{'http.route':[]},'expected':{}}", "skipped"},
        {SECOND "\n{'name':", "JSON"},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        const char *message = read_labelled(cases[i][0], &(tw_labelled_operations){0});
        cr_expect(strstr(message, "line 2") && strstr(message, cases[i][1]), "%s", message);
    }
}
