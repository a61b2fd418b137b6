/* Kills, power cuts, and a disk that fails or fills. */
#include "tests/faults/harness.h"

enum { MOST_ANSWERS_PER_ROUND = 60, MOST_STEPS_PER_ROUND = 400 };

typedef struct {
    tw_test_ledger ledger;
    tw_faults *faults;
} bench;

static bench start(const char *yaml)
{
    tw_rig *rig = tw_rig_open(yaml, TW_RIG_SCRIPTED_JUDGE);
    bench self = {tw_test_ledger_of(rig), tw_faults_attach(rig)};
    tw_rig_launch(rig);
    return self;
}

/* Either at one of the engine's calls to the disk, or at whatever it does after some answers. */
static void load_then_kill(bench *self)
{
    tw_test_ledger *ledger = &self->ledger;
    bool at_a_step = tw_test_ledger_draw(ledger, 4);
    if (at_a_step)
        self->faults->kill_at_step =
            self->faults->steps + 1 + tw_test_ledger_draw(ledger, MOST_STEPS_PER_ROUND);
    size_t answers = 1 + tw_test_ledger_draw(ledger, MOST_ANSWERS_PER_ROUND);
    tw_test_ledger_load(ledger, at_a_step ? MOST_STEPS_PER_ROUND : answers, tw_rig_kill);
    self->faults->kill_at_step = 0;
}

/* Once the engine has noted a delivery, nothing makes it send that trace again. */
static void finish(bench *self)
{
    tw_rig *rig = self->ledger.rig;
    tw_test_ledger_settle(&self->ledger);
    tw_rig_await(rig, "an idle engine", tw_rig_is_idle, NULL);
    size_t repeats = tw_back_end_repeats(rig->back_end);
    tw_rig_kill(rig);
    tw_cut_power(&self->ledger);
    tw_rig_launch(rig);
    tw_test_ledger_load(&self->ledger, 1, NULL);
    size_t spans = tw_test_ledger_settle(&self->ledger);
    cr_assert_eq(tw_back_end_repeats(rig->back_end), repeats);
    tw_assert_sound(rig);
    tw_figure("%zu spans acknowledged, 0 lost, %zu sent twice; %zu requests refused", spans,
              repeats, self->ledger.refused);
    tw_rig_stop(rig);
}

Test(disk, kills_lose_nothing)
{
    bench self = start(TW_QUICK_RETRIES);
    size_t rounds = tw_size(20, 1000);
    for (size_t round = 0; round < rounds; round++) {
        load_then_kill(&self);
        tw_rig_launch(self.ledger.rig);
    }
    cr_assert_eq(tw_count_damage_reports(self.ledger.rig), 0);
    tw_figure("%zu kills", rounds);
    finish(&self);
}

Test(disk, power_cuts_lose_nothing)
{
    bench self = start(TW_QUICK_RETRIES);
    size_t rounds = tw_size(20, 200), sectors = 0;
    for (size_t round = 0; round < rounds; round++) {
        load_then_kill(&self);
        sectors += tw_cut_power(&self.ledger);
        tw_rig_launch(self.ledger.rig);
    }
    cr_assert(sectors && tw_count_damage_reports(self.ledger.rig) == 0);
    tw_figure("%zu power cuts took back %zu sectors", rounds, sectors);
    finish(&self);
}

Test(disk, the_ledger_shows_losses_when_syncing_is_turned_off)
{
    bench self = start("otlp: {idle_timeout: 20ms, root_wait: 200ms}");
    tw_rig *rig = self.ledger.rig;
    self.faults->skips_syncs = true;
    tw_mock_hold(rig->judge, 0);
    tw_test_ledger_load(&self.ledger, MOST_ANSWERS_PER_ROUND, tw_rig_kill);
    tw_cut_power(&self.ledger);
    tw_mock_release(rig->judge);
    tw_rig_launch(rig);
    tw_audit audit = tw_test_ledger_audit(&self.ledger);
    tw_figure("%zu of %zu acknowledged spans lost", audit.lost_spans, audit.spans);
    cr_assert_gt(audit.lost_spans, 0);
    tw_rig_stop(rig);
}

Test(disk, a_power_cut_while_the_store_is_made_leaves_one_that_opens)
{
    for (uint64_t step = 1;; step++) {
        tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
        tw_test_ledger ledger = tw_test_ledger_of(rig);
        tw_faults *faults = tw_faults_attach(rig);
        faults->kill_at_step = step;
        bool started = tw_rig_try_launch(rig);
        faults->kill_at_step = 0;
        if (!started) {
            ledger.seed += step;
            tw_cut_power(&ledger);
            tw_rig_launch(rig);
        }
        cr_assert(tw_count_damage_reports(rig) == 0 && (step > 1 || !started));
        tw_rig_stop(rig);
        if (started) break;
    }
}

Test(disk, while_a_kind_of_call_fails_input_is_refused_and_afterwards_service_resumes)
{
    bench self = start(TW_QUICK_RETRIES);
    self.faults->failure_percent = 100;
    for (uint64_t call = 1; call & TW_FAIL_ANY; call *= 2) {
        tw_test_ledger_load(&self.ledger, MOST_ANSWERS_PER_ROUND / 2, NULL);
        size_t acknowledged = self.ledger.acknowledged;
        self.faults->failing_calls = call;
        tw_test_ledger_load(&self.ledger, MOST_ANSWERS_PER_ROUND / 2, NULL);
        cr_assert_eq(self.ledger.acknowledged, acknowledged);
        cr_assert_eq(tw_rig_get(self.ledger.rig, "/readyz").status, 503);
        self.faults->failing_calls = 0;
        tw_test_ledger_settle(&self.ledger);
    }
    cr_assert(self.ledger.unanswered == 0 && tw_count_damage_reports(self.ledger.rig) == 0);
    finish(&self);
}

Test(disk, failures_and_power_cuts_together_lose_nothing)
{
    bench self = start(TW_QUICK_RETRIES);
    size_t rounds = tw_size(20, 200);
    self.faults->failure_percent = 10;
    for (size_t round = 0; round < rounds; round++) {
        self.faults->failing_calls = 1 + tw_test_ledger_draw(&self.ledger, TW_FAIL_ANY);
        load_then_kill(&self);
        self.faults->failing_calls = 0;
        tw_cut_power(&self.ledger);
        tw_rig_launch(self.ledger.rig);
    }
    cr_assert_gt(self.faults->failures, 0);
    tw_figure("%zu power cuts, %zu failed calls, %zu salvages", rounds,
              (size_t)self.faults->failures, tw_count_damage_reports(self.ledger.rig));
    finish(&self);
}

Test(disk, a_disk_that_another_program_fills_drains_and_takes_input_again)
{
    bench self = start(TW_QUICK_RETRIES);
    tw_rig *rig = self.ledger.rig;
    tw_back_end_answer(rig->back_end, 503);
    tw_test_ledger_load(&self.ledger, 200, NULL);
    self.faults->is_full = true;
    while (!self.ledger.refused && !self.ledger.unanswered)
        tw_test_ledger_load(&self.ledger, 1, NULL);
    cr_assert_eq(self.ledger.unanswered, 0);
    tw_rig_kill(rig);
    tw_rig_launch(rig);

    /* The disk stays full, while as much again goes through the room that the engine has. */
    tw_back_end_answer(rig->back_end, 200);
    for (size_t goal = 2 * self.ledger.acknowledged; self.ledger.acknowledged < goal;) {
        tw_test_ledger_settle(&self.ledger);
        tw_test_ledger_load(&self.ledger, MOST_ANSWERS_PER_ROUND, NULL);
    }
    finish(&self);
}

static bool has_saved_state(tw_rig *rig, void *unused)
{
    (void)unused;
    tw_str report = tw_rig_run(rig, TW_NAMES("verify", "-json", "-config", rig->config_path)).out;
    const cJSON *tables = tw_json_get(tw_json_parse(&rig->arena, report, NULL), "tables");
    return cJSON_GetNumberValue(tw_json_get(tables, "state")) > 0;
}

Test(disk, what_the_judge_learned_is_saved_once_the_disk_is_back)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    tw_faults *faults = tw_faults_attach(rig);
    tw_rig_launch(rig);
    tw_rig_await_decision(rig, tw_json_run_queue(rig, 1, TW_GOOD_ANSWER).id);
    faults->failure_percent = 100;
    faults->failing_calls = TW_FAIL_SYNC;
    tw_rig_await_lines(rig, TW_NAMES("msg", "commit", "kind", "unavailable"), 1);
    faults->failing_calls = 0;
    tw_rig_await(rig, "the judge's state in the store", has_saved_state, NULL);
    tw_rig_stop(rig);
}
