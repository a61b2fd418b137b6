/* Flipped bits, short files, and stores that cannot be used. */
#include <glob.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/file.h"
#include "store/pages.h"
#include "tests/faults/harness.h"

/* A stopped engine's store with traces at every stage, and a back end that has got only some. */
typedef struct {
    tw_test_ledger ledger;
    tw_str sound;
    size_t salvages, most_lost;
} victim;

static tw_mock_reply be_down(void *context, tw_arena *arena, const tw_mock_request *request)
{
    (void)context, (void)arena, (void)request;
    return (tw_mock_reply){.status = 503};
}

static victim prepare(void)
{
    tw_rig *rig = tw_rig_start(TW_QUICK_RETRIES, TW_RIG_SCRIPTED_JUDGE);
    victim self = {.ledger = tw_test_ledger_of(rig)};
    tw_back_end_answer(rig->back_end, 503);
    tw_rig_send_run(rig, UINT32_MAX, TW_RUN_CALLS, TW_GOOD_ANSWER);
    tw_test_ledger_load(&self.ledger, 24, NULL);
    tw_rig_await_lines(rig, TW_DECISIONS, 12);
    tw_mock_script(rig->judge, be_down, NULL);
    tw_test_ledger_load(&self.ledger, 16, NULL);
    tw_test_ledger_flush(&self.ledger);
    tw_rig_shut_down(rig);
    tw_mock_script(rig->judge, tw_rig_judge_answer, NULL);
    self.sound = tw_store_contents(rig);
    tw_rig_configure(rig, "otlp: {idle_timeout: 20ms, root_wait: 100ms}");
    return self;
}

/* The damaged file must still be there as it was. */
static size_t collect_originals(tw_rig *rig, tw_str damaged)
{
    glob_t found = {0};
    glob(tw_str_format(&rig->arena, "%s/store/damaged-*", rig->dir).ptr, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        tw_buf contents = {0};
        cr_assert(tw_file_read(found.gl_pathv[i], &contents, &(tw_error){0})
                  && tw_str_eq(tw_buf_str(&contents), damaged) && unlink(found.gl_pathv[i]) == 0);
        tw_buf_fini(&contents);
    }
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

/* Runs an engine on the damaged file until it is idle, and returns how many requests were lost. */
static size_t recover(victim *self, tw_str damaged, const char *what)
{
    tw_rig *rig = self->ledger.rig;
    tw_back_end_stop(rig->back_end);
    rig->back_end = tw_back_end_start();
    tw_rig_write(rig, "store/data.mdb", damaged);
    size_t reports = tw_count_damage_reports(rig);
    bool was_named = tw_rig_run(rig, TW_NAMES("verify", "-config", rig->config_path)).status;
    tw_rig_launch(rig);
    size_t lost = tw_test_ledger_audit(&self->ledger).lost_requests;
    tw_rig_await(rig, what, tw_rig_is_idle, NULL);
    cr_assert(!lost || (was_named && tw_count_damage_reports(rig) > reports),
              "%s: %zu requests were lost in silence; see %s", what, lost, rig->dir);
    tw_rig_shut_down(rig);
    self->salvages += collect_originals(rig, damaged);
    self->most_lost = TW_MAX(self->most_lost, lost);
    return lost;
}

/* One bit is in one trace, which came in at most two requests. */
static void flip(victim *self, size_t offset)
{
    tw_arena arena = {0};
    tw_str damaged = tw_str_copy(&arena, self->sound);
    unsigned bit = (unsigned)tw_test_ledger_draw(&self->ledger, 8);
    ((uint8_t *)damaged.ptr)[offset] ^= 1U << bit;
    const char *what = tw_str_format(&arena, "recovery from bit %u of byte %zu", bit, offset).ptr;
    size_t lost = recover(self, damaged, what);
    cr_assert_leq(lost, 2, "%s: %zu requests lost; see %s", what, lost, self->ledger.rig->dir);
    tw_arena_fini(&arena);
}

static void conclude(victim *self, size_t cases)
{
    tw_figure("%zu cases, %zu salvages, at most %zu of %zu requests lost in one", cases,
              self->salvages, self->most_lost, self->ledger.acknowledged);
    tw_rig_stop(self->ledger.rig);
}

static tw_survey survey_of(const victim *self)
{
    FILE *file = fopen(tw_store_file(self->ledger.rig), "re");
    TW_ASSERT(file);
    tw_survey survey = tw_survey_file(fileno(file), TW_SURVEY_QUICK);
    fclose(file);
    cr_assert_eq(survey.damage.kind, TW_OK, "%s", survey.damage.message);
    return survey;
}

/* Where in the file some row of the table is; empty if it has none. */
static tw_str find_row(victim *self, const tw_survey *survey, tw_table table, size_t *offset)
{
    tw_str found = {0};
    size_t seen = 0, page_bytes = survey->pages.page_bytes;
    for (size_t number = 0; number < survey->pages.count; number++) {
        tw_str page = {self->sound.ptr + number * page_bytes, page_bytes};
        tw_node node;
        if (survey->uses[number] != TW_USE_LEAF || tw_page_header_of(page).flags != TW_PAGE_LEAF)
            continue;
        for (size_t i = 0; i < tw_page_node_count(page); i++) {
            TW_ASSERT(tw_page_node(page, tw_page_node_offset(page, i), true, &node));
            if (node.key.len != sizeof(tw_key) || !node.value.len
                || tw_row_decode(table, node.key, node.value).damaged
                || (table == TW_TABLE_SPAN_DATA && !tw_str_find(node.value, TW_STR(TW_RIG_WRONG)))
                || tw_test_ledger_draw(&self->ledger, ++seen))
                continue;
            found = (tw_str){node.key.ptr, node.key.len + node.value.len};
            *offset = (size_t)(found.ptr - self->sound.ptr);
        }
    }
    return found;
}

Test(damage, a_flipped_bit_in_each_kind_of_row_costs_at_most_its_trace)
{
    victim self = prepare();
    tw_survey survey = survey_of(&self);
    size_t cases = 0;
    for (size_t i = 0; i < tw_size(1, 20) * TW_TABLE_COUNT; i++) {
        size_t offset = 0;
        tw_str row = find_row(&self, &survey, i % TW_TABLE_COUNT, &offset);
        if (row.len) flip(&self, offset + tw_test_ledger_draw(&self.ledger, row.len));
        cases += row.len != 0;
    }
    cr_assert_geq(cases, TW_TABLE_COUNT / 2);
    tw_survey_fini(&survey);
    conclude(&self, cases);
}

/* In a meta page, a page's header, the offsets of its nodes, or the start of a node. */
static size_t pick_structure(victim *self, const tw_survey *survey)
{
    tw_test_ledger *ledger = &self->ledger;
    size_t page_bytes = survey->pages.page_bytes, number;
    if (!tw_test_ledger_draw(ledger, 5))
        return tw_test_ledger_draw(ledger, TW_META_PAGES) * page_bytes
               + tw_test_ledger_draw(ledger, sizeof(tw_meta));
    do number = tw_test_ledger_draw(ledger, survey->pages.count);
    while (survey->uses[number] != TW_USE_LEAF);
    tw_str page = {self->sound.ptr + number * page_bytes, page_bytes};
    size_t node = tw_page_node_offset(page, tw_test_ledger_draw(ledger, tw_page_node_count(page)));
    size_t offset = tw_test_ledger_draw(ledger, 2)
                        ? tw_test_ledger_draw(ledger, sizeof(tw_page_header) + 4)
                        : node + tw_test_ledger_draw(ledger, 8);
    return number * page_bytes + offset;
}

Test(damage, a_flipped_bit_in_the_trees_costs_at_most_one_trace)
{
    victim self = prepare();
    tw_survey survey = survey_of(&self);
    size_t cases = tw_size(15, 500);
    for (size_t i = 0; i < cases; i++) flip(&self, pick_structure(&self, &survey));
    cr_assert_gt(self.salvages, 0);
    tw_survey_fini(&survey);
    conclude(&self, cases);
}

Test(damage, a_short_file_gives_up_what_is_left_of_it)
{
    victim self = prepare();
    size_t cases = tw_size(3, 50), half = self.sound.len / 2, saved = 0;
    for (size_t i = 0; i < cases; i++) {
        tw_str rest =
            tw_str_head(self.sound, half + (i ? tw_test_ledger_draw(&self.ledger, half) : 0));
        saved += self.ledger.acknowledged - recover(&self, rest, "recovery from a short file");
    }
    cr_assert(saved && self.salvages);
    conclude(&self, cases);
}

/* The shim cannot make a mapped read fail, so the test sends the signal that one would raise. */
Test(damage, an_unreadable_sector_crashes_the_engine_only_once)
{
    tw_rig *rig = tw_rig_open("otlp: {idle_timeout: 1m}", TW_RIG_SCRIPTED_JUDGE);
    tw_faults *faults = tw_faults_attach(rig);
    rig->limits[RLIMIT_CORE] = 1;
    tw_rig_launch(rig);
    const char *output = tw_str_format(&rig->arena, "%20000s", "doomed").ptr;
    tw_rig_send_span(rig, (tw_test_span){1, 1, .output = output});
    tw_rig_send_run(rig, 2, TW_RUN_CALLS, TW_BAD_ANSWER);
    TW_ASSERT(kill(rig->pid, SIGBUS) == 0 && waitpid(rig->pid, NULL, 0) == rig->pid);
    rig->pid = 0;
    tw_str contents = tw_store_contents(rig);
    faults->unreadable_offset = tw_str_find(contents, TW_STR("doomed")) - contents.ptr;
    tw_rig_configure(rig, NULL);
    tw_rig_launch(rig);
    cr_assert_eq(tw_rig_count_lines(rig, TW_NAMES("msg", "salvage the store")), 1);
    tw_back_end_await(rig->back_end, tw_test_trace_id(2), TW_RUN_SPANS);
    tw_rig_await(rig, "an idle engine", tw_rig_is_idle, NULL);
    tw_rig_stop(rig);
}

static void expect_refusal(tw_rig *rig, const char *words)
{
    tw_rig_result result = tw_rig_run(rig, TW_NAMES("-config", rig->config_path));
    cr_assert(result.status == 1 && strstr(result.err.ptr, words), "%s", result.err.ptr);
}

Test(damage, a_store_that_cannot_be_used_is_refused_untouched)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    tw_faults *faults = tw_faults_attach(rig);
    tw_rig_launch(rig);
    tw_rig_send_run(rig, 1, TW_RUN_CALLS, TW_BAD_ANSWER);
    tw_rig_shut_down(rig);
    tw_str sound = tw_store_contents(rig);
    /* Without this, permissions would not bind an engine that root starts. */
    bool is_bound = prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) == 0 || geteuid();
    for (mode_t mode = 0; is_bound && mode <= S_IRUSR; mode += S_IRUSR) {
        TW_ASSERT(chmod(tw_store_file(rig), mode) == 0);
        expect_refusal(rig, "Permission denied");
        TW_ASSERT(chmod(tw_store_file(rig), S_IRUSR | S_IWUSR) == 0);
        cr_assert(tw_str_eq(tw_store_contents(rig), sound));
    }
    tw_str useless[] = {TW_STR(""), TW_STR("not a store"), tw_str_head(sound, 5000)};
    for (size_t i = 0; i < TW_COUNT(useless); i++) {
        tw_rig_write(rig, "store/data.mdb", useless[i]);
        expect_refusal(rig, "move the file away");
        cr_assert(tw_str_eq(tw_store_contents(rig), useless[i]));
    }

    tw_str damaged = tw_str_copy(&rig->arena, sound);
    memset((char *)damaged.ptr, 0, sizeof(tw_meta));
    tw_rig_write(rig, "store/data.mdb", damaged);
    faults->reserved_bytes = 0;
    faults->is_full = true;
    expect_refusal(rig, "No space left");
    cr_assert(tw_str_eq(tw_store_contents(rig), damaged));
    tw_rig_stop(rig);
}
