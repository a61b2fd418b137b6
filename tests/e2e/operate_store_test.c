/* Getting at a store, copying it and checking it. */
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/file.h"
#include "tests/e2e/operating.h"

static tw_str read_file(tw_rig *rig, const char *name)
{
    tw_buf text = {0};
    tw_error err;
    cr_assert(tw_file_read(tw_str_format(&rig->arena, "%s/%s", rig->dir, name).ptr, &text, &err),
              "%s", err.message);
    return tw_buf_finish(&text, &rig->arena);
}

Test(operate_store, the_token_is_private_lasts_and_is_never_logged)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_LOCAL_JUDGE);
    tw_str token = tw_str_trim(read_file(rig, "store/admin.token"));
    struct stat file;
    cr_assert_eq(stat(tw_str_format(&rig->arena, "%s/store/admin.token", rig->dir).ptr, &file), 0);
    cr_assert_eq(file.st_mode & 0777, 0600);

    tw_rig_kill(rig);
    tw_operate_refused(rig, "no engine is running", TW_NAMES("console"));
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("status")), "running", "false");
    tw_rig_launch(rig);
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("status")), "running", "true");
    tw_expect_at(
        rig, tw_operate_json(rig, TW_NAMES("console")), "url",
        tw_str_format(&rig->arena, "http://%s/#token=%.*s", rig->api_addr, TW_FMT(token)).ptr);
    tw_rig_shut_down(rig);
    cr_assert_null(tw_str_find(read_file(rig, "engine.log"), token));
    tw_rig_stop(rig);
}

Test(operate_store, looking_makes_no_store)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    const char *const *const commands[] = {TW_NAMES("status"), TW_NAMES("kept", "ls"),
                                           TW_NAMES("dlq", "replay"), TW_NAMES("verify"),
                                           TW_NAMES("backup", "store")};
    for (size_t i = 0; i < TW_COUNT(commands); i++)
        tw_operate_refused(rig, "there is no store", commands[i]);
    cr_assert_neq(access(tw_str_format(&rig->arena, "%s/store", rig->dir).ptr, F_OK), 0);
    tw_rig_stop(rig);
}

Test(operate_store, a_command_sheds_nothing_from_a_stopped_store)
{
    enum { RUNS = 3000 };
    tw_rig *rig =
        tw_rig_start("policy: {random_floor: 1}\nexporters: []\nqueue: {compression: never}",
                     TW_RIG_LOCAL_JUDGE);
    char answer[4000];
    memset(answer, 'a', sizeof answer - 1);
    answer[sizeof answer - 1] = '\0';
    for (uint64_t i = 1; i <= RUNS;) {
        tw_buf spans = {0};
        for (int j = 0; j < 500; j++) tw_test_run_add(&spans, i++, 0, answer);
        tw_rig_send(rig, &spans);
    }
    tw_rig_await_metric(rig, "tailwise_decisions_total", NULL, RUNS);
    tw_rig_shut_down(rig);
    tw_rig_configure(rig, "queue: {max_bytes: 16MiB}\nreview: {max_age: 1s}");
    tw_operate_json(rig, TW_NAMES("kept", "mark", "1", "fine"));
    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("status")), "kept", "3000");
    tw_rig_stop(rig);
}

Test(operate_store, a_backup_of_a_running_engine_opens_and_finishes_its_work)
{
    enum { RUNS = 20 };
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_back_end_answer(rig->back_end, 503);
    const tw_trace_id *ids = tw_send_bad_runs(rig, RUNS);
    tw_rig_write(rig, "store/redact.key", TW_STR("a key"));
    tw_operate_json(rig, TW_NAMES("backup", "copies/first"));
    tw_operate_refused(rig, "not empty", TW_NAMES("backup", "copies/first"));
    tw_rig_kill(rig);
    cr_assert(tw_str_is(read_file(rig, "copies/first/redact.key"), "a key"));

    tw_expect_at(rig, tw_operate_json(rig, TW_NAMES("verify", "-store", "copies/first")), "ok",
                 "true");
    tw_rig_configure(rig, "queue: {store_dir: copies/first}");
    tw_back_end_answer(rig->back_end, 200);
    tw_rig_launch(rig);
    tw_await_runs(rig->back_end, ids, RUNS);
    tw_rig_stop(rig);
}

/* A store with no stale pages, in which each copy of the run's answer is one that is in use. */
static tw_str make_compact_store(tw_rig *rig)
{
    tw_rig_send_run(rig, 1, 2, TW_BAD_ANSWER);
    tw_back_end_await(rig->back_end, tw_test_trace_id(1), 3);
    tw_rig_shut_down(rig);
    tw_operate_json(rig, TW_NAMES("backup", "copy"));
    return read_file(rig, "copy/data.mdb");
}

Test(operate_store, verify_names_what_is_damaged)
{
    tw_rig *rig = tw_rig_start("queue: {compression: never}", TW_RIG_SCRIPTED_JUDGE);
    tw_str file = make_compact_store(rig);
    for (char *at; (at = (char *)tw_str_find(file, TW_STR(TW_BAD_ANSWER)));) *at = '?';
    tw_rig_write(rig, "copy/data.mdb", file);
    tw_rig_result result = tw_operate(rig, TW_NAMES("verify", "-store", "copy"));
    cr_assert_eq(result.status, 1);
    cr_assert(strstr(result.out.ptr, "kept run 1 failed its checksum"), "%s", result.out.ptr);
    cr_assert(strstr(result.out.ptr, tw_test_trace_hex(&rig->arena, 1)), "%s", result.out.ptr);
    tw_operate_refused(rig, "damaged", TW_NAMES("kept", "show", "1", "-store", "copy"));
    tw_rig_stop(rig);
}

Test(operate_store, a_file_that_is_cut_short_is_refused_and_left_alone)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_str file = make_compact_store(rig);
    tw_rig_write(rig, "copy/data.mdb", tw_str_head(file, file.len / 2));
    tw_operate_refused(rig, "the store is damaged", TW_NAMES("verify", "-store", "copy"));
    tw_operate_refused(rig, "the store is damaged", TW_NAMES("status", "-store", "copy"));
    cr_assert(tw_str_eq(read_file(rig, "copy/data.mdb"), tw_str_head(file, file.len / 2)));
    tw_rig_stop(rig);
}

static const cJSON *get_as_admin(tw_rig *rig, const char *path)
{
    tw_str token = tw_str_trim(read_file(rig, "store/admin.token"));
    tw_pair key = {"Authorization", tw_str_format(&rig->arena, "Bearer %.*s", TW_FMT(token)).ptr};
    tw_http_request request = {tw_str_format(&rig->arena, "http://%s%s", rig->api_addr, path).ptr,
                               {&key, 1},
                               .timeout_ms = 30000,
                               .max_reply_bytes = TW_MIB};
    return tw_json_parse(&rig->arena, tw_http_call(rig->http, &rig->arena, &request).body, NULL);
}

Test(operate_store, the_history_adds_up_to_the_totals)
{
    tw_rig *rig = tw_rig_start(NULL, TW_RIG_SCRIPTED_JUDGE);
    tw_back_end_answer(rig->back_end, 400);
    for (uint64_t i = 1; i <= 5; i++)
        tw_rig_send_run(rig, i, 2, i % 2 ? TW_BAD_ANSWER : TW_GOOD_ANSWER);
    tw_await_at(rig, TW_NAMES("status"), "dead_letters.dead", "3");
    const cJSON *totals =
        tw_at(tw_await_at(rig, TW_NAMES("status"), "totals.decided", "5"), "totals");
    tw_expect_at(rig, totals, "spans", "15");
    tw_expect_at(rig, totals, "kept", "3");
    const char *const paths[] = {"/v1/history", "/v1/history?range=24h"};
    for (size_t i = 0; i < TW_COUNT(paths); i++) {
        const cJSON *points = tw_at(get_as_admin(rig, paths[i]), "points");
        tw_expect_at(rig, points->child->prev, "dead_letters", "3");
        for (const cJSON *total = totals->child; total; total = total->next) {
            double sum = 0;
            for (const cJSON *point = points->child; point; point = point->next)
                sum += tw_at(point, total->string)->valuedouble;
            cr_assert_eq(sum, total->valuedouble, "%s", total->string);
        }
    }
    tw_rig_stop(rig);
}
