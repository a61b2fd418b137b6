/* Every labelled run, through `tailwise send` and the local judge. */
#include "tests/support/corpus.h"

#include "export/rebuild.h"
#include "tests/e2e/scenario.h"

static void send_corpus(tw_rig *rig, bool as_spans)
{
    const char **files = tw_labelled_files().items;
    tw_rig_result sent =
        tw_rig_run(rig, TW_NAMES("send", "-config", rig->config_path, files[0], files[1], files[2],
                                 files[3], as_spans ? "-otlp" : NULL));
    cr_assert_eq(sent.status, 0, "%s", sent.err.ptr);
}

/* The index in the log of each trace's decision, by a hash of its id. */
static tw_id_map index_decisions(tw_rig *rig)
{
    tw_id_map index = {0};
    for (size_t i = 0; i < rig->line_count; i++) {
        if (!tw_json_text_is(tw_json_get(rig->lines[i], "msg"), "decision")) continue;
        tw_str id = tw_json_text(&rig->arena, tw_json_get(rig->lines[i], "trace_id"));
        tw_id_map_add(&index, &rig->arena, tw_str_hash(id, 0), i);
    }
    return index;
}

/* True if the run was kept. */
static bool check_run(tw_rig *rig, const tw_id_map *decisions, const tw_run *run, bool as_spans)
{
    tw_trace_id id = tw_rebuilt_trace_id(run);
    tw_str logged_id = as_spans ? tw_str_hex(&rig->arena, &id, sizeof id) : run->trace_id;
    size_t line;
    if (!tw_id_map_get(decisions, tw_str_hash(logged_id, 0), &line))
        cr_assert_fail("%.*s was not decided", TW_FMT(run->trace_id));
    if (!tw_json_text_is(tw_json_get(rig->lines[line], "decision"), "keep")) return false;

    const tw_trace *trace = tw_back_end_await(rig->back_end, id, run->call_count + 1);
    tw_assert_reads_as(trace, run);
    const tw_span *root = tw_marked_span(trace);
    tw_str reason = tw_json_text(&rig->arena, tw_json_get(rig->lines[line], "reason"));
    cr_assert(root && !root->parent_id && reason.len);
    cr_assert(tw_str_eq(tw_test_span_text(root, "eval.reason"), reason));
    return true;
}

static void check_corpus(bool as_spans)
{
    tw_arena arena = {0};
    tw_input input = tw_labelled_read(&arena);
    /* The floor has runs of every shape checked at the back end, not only the suspect ones. */
    tw_rig *rig = tw_rig_start("policy: {random_floor: 0.3}", TW_RIG_LOCAL_JUDGE);
    send_corpus(rig, as_spans);
    tw_rig_await_lines(rig, TW_DECISIONS, TW_LABELLED_RUNS);

    tw_id_map decisions = index_decisions(rig);
    size_t kept = 0;
    for (size_t i = 0; i < input.row_count; i++)
        kept += check_run(rig, &decisions, input.rows[i].run, as_spans);
    cr_assert(kept > TW_LABELLED_RUNS / 4 && kept < TW_LABELLED_RUNS);

    tw_await_empty_queues(rig);
    tw_rig_shut_down(rig);
    cr_assert_eq(tw_rig_count_lines(rig, TW_DECISIONS), TW_LABELLED_RUNS);
    cr_assert_eq(tw_back_end_traces(rig->back_end)->count, kept);
    cr_assert_eq(tw_back_end_repeats(rig->back_end), 0);
    tw_rig_stop(rig);
    tw_arena_fini(&arena);
}

Test(corpus, each_json_run_is_decided_once_and_the_kept_arrive_whole)
{
    check_corpus(false);
}

Test(corpus, each_otlp_run_is_decided_once_and_the_kept_arrive_whole)
{
    check_corpus(true);
}
