#include <criterion/criterion.h>

#include "core/base/file.h"
#include "store/disk.h"
#include "store/kept.h"
#include "tests/support/span_builder.h"
#include "tests/unit/store/fixture.h"

TestSuite(store, .init = store_prepare, .fini = store_remove);

Test(store, a_second_opening_is_refused)
{
    store_open();
    tw_error err;
    cr_assert_not(tw_store_open(&the.options, &the.timing, tw_mono_now, &err));
    cr_assert(strstr(err.message, "already in use") && strstr(err.message, the.options.dir));
}

static tw_str read_file(void)
{
    tw_buf contents = {0};
    tw_error err;
    cr_assert(tw_file_read(tw_str_format(&the.arena, "%s/data.mdb", the.options.dir).ptr, &contents,
                           &err));
    return tw_buf_finish(&contents, &the.arena);
}

Test(store, a_newer_format_is_refused_untouched)
{
    tw_disk disk;
    tw_error err;
    cr_assert(tw_disk_open(&disk, the.options.dir, TW_MIB, false, &err));
    tw_txn txn = tw_txn_begin(&disk, true);
    tw_counter_put(&txn, TW_COUNTER_FORMAT, TW_FORMAT_VERSION + 1);
    cr_assert(tw_txn_end(&txn, &err));
    tw_disk_close(&disk);
    tw_str before = read_file();
    cr_assert_not(tw_store_open(&the.options, &the.timing, tw_mono_now, &err));
    cr_assert(strstr(err.message, "format version 2"), "%s", err.message);
    cr_assert(tw_str_eq(read_file(), before));
}

static void collect(void *all, tw_str key, tw_str value)
{
    tw_buf_format(all, "%.*s=%.*s;", TW_FMT(key), TW_FMT(value));
}

Test(store, state_is_replaced_deleted_and_remembered)
{
    store_open();
    tw_write_state(&the.write, TW_STR("a"), store_random_text(&the.arena, 300000));
    tw_write_state(&the.write, TW_STR("b"), TW_STR("gone"));
    store_commit();
    tw_write_state(&the.write, TW_STR("a"), TW_STR("short"));
    tw_write_state(&the.write, TW_STR("b"), (tw_str){0});
    store_commit();
    store_restart();
    tw_buf all = {0};
    tw_error err;
    cr_assert(tw_store_read_state(the.store, collect, &all, &err));
    cr_assert_str_eq(tw_buf_finish(&all, &the.arena).ptr, "a=short;");
}

static bool is_kept(uint64_t number)
{
    tw_str body;
    tw_error err;
    return tw_kept_read(the.store, number, TW_KEPT_BODY, &the.arena, &body, &err);
}

static tw_queue *open_exports(void)
{
    return tw_queue_open(the.store, &(tw_queue_options){"EXPORTS", .ack_wait_ms = MINUTE_MS});
}

static uint64_t keep(tw_queue *exports, size_t bytes)
{
    tw_str body = store_random_text(&the.write.arena, bytes);
    uint64_t number = tw_write_kept(&the.write, TW_STR("summary"), body, exports != NULL);
    if (exports)
        tw_write_publish(&the.write, exports,
                         &(tw_publication){.kept = number, .kept_bytes = bytes});
    store_commit();
    return number;
}

Test(store, a_kept_trace_expires_only_once_it_is_delivered)
{
    store_open();
    uint64_t held = keep(open_exports(), 1000), delivered = keep(NULL, 1000);
    store_age(the.options.kept_max_age_ms - MINUTE_MS);
    cr_assert(is_kept(held) && is_kept(delivered));
    store_restart();
    store_age(MINUTE_MS);
    cr_assert(is_kept(held) && !is_kept(delivered));
    tw_write_ack(&the.write, &(tw_message){open_exports(), .sequence = 1});
    store_commit();
    store_age(0);
    cr_assert_not(is_kept(held));
    store_restart();
    cr_assert_gt(keep(NULL, 1), delivered, "a number was used twice");
}

Test(store, messages_past_their_max_age_go)
{
    store_open();
    tw_queue *dead = tw_queue_open(the.store, &(tw_queue_options){"DEAD", .max_age_ms = HOUR_MS});
    for (int i = 0; i < 2; i++) {
        tw_write_publish(&the.write, dead, &(tw_publication){.payload = TW_STR("letter")});
        store_commit();
        store_age(HOUR_MS / 2);
        cr_assert_eq(tw_queue_depth(dead), 1);
    }
}

enum { CHUNK_BYTES = 200000 };

/* Sends new traces until the store refuses one, or `most` have gone in. */
static size_t fill(uint64_t *last_trace, size_t most)
{
    for (size_t sent = 0; sent < most; sent++) {
        ++*last_trace;
        store_add_spans(last_trace, 1, store_random_text(&the.write.arena, CHUNK_BYTES), true);
        tw_error_kind result = store_try_commit();
        if (result == TW_FULL) return sent;
        cr_assert_eq(result, TW_OK);
    }
    return most;
}

static size_t drop_all(void)
{
    size_t dropped = 0;
    store_advance(the.timing.idle_timeout_ms);
    for (tw_claims claims; tw_spans_claim(the.store, false, &claims);) {
        for (const tw_claim *one = claims.items; one < claims.items + claims.count; one++) {
            tw_groups groups;
            tw_error err;
            cr_assert(tw_claims_read(&claims, &claims.arena, one->fragments, &groups, &err));
            tw_write_verdict(&the.write, &(tw_verdict){one->verdict.id, one->fragments->origin,
                                                       .kind = TW_VERDICT_DROP});
        }
        dropped += claims.count;
        tw_claims_end_reading(&claims);
        store_commit();
        tw_claims_release(&claims, true);
    }
    return dropped;
}

Test(store, pressure_sheds_in_order_and_never_what_is_owed)
{
    the.options.max_bytes = 16 * TW_MIB;
    store_open();
    tw_queue *exports = open_exports();
    uint64_t owed = keep(exports, CHUNK_BYTES), delivered = keep(NULL, CHUNK_BYTES), last = 0;
    for (int round = 0; round < 20; round++) {
        cr_assert_eq(fill(&last, 20), 20);
        cr_assert_eq(drop_all(), 20);
    }
    cr_assert(is_kept(delivered), "dropped spans go first");
    cr_assert_eq(tw_verdict_find(the.store, tw_test_trace_id(1)).kind, TW_VERDICT_DROP);

    size_t open = fill(&last, 1000);
    cr_assert(open * CHUNK_BYTES > 14 * TW_MIB && open < 1000, "it held %zu", open);
    cr_assert(is_kept(owed) && !is_kept(delivered));
    cr_assert_not(tw_store_check(the.store, &(tw_error){0}));
    cr_assert_leq(read_file().len, (size_t)the.options.max_bytes);
    cr_assert_eq(drop_all(), open);
    cr_assert_eq(fill(&last, 20), 20);
    cr_assert(tw_store_check(the.store, &(tw_error){0}));
}

Test(store, a_sheddable_backlog_gives_way_to_input)
{
    the.options.max_bytes = 16 * TW_MIB;
    store_open();
    tw_write_sheddable(&the.write, open_exports(), true);
    store_commit();
    store_restart();
    tw_queue *exports = open_exports();
    uint64_t newest = 0, last = 0;
    for (int i = 0; i < 300; i++) newest = keep(exports, CHUNK_BYTES);
    cr_assert_eq(fill(&last, 10), 10);
    cr_assert(is_kept(newest) && !is_kept(1) && tw_queue_depth(exports) < 300);
}

Test(store, one_slow_trace_does_not_pin_its_record)
{
    store_open();
    uint64_t traces[40];
    for (size_t i = 0; i < TW_COUNT(traces); i++) traces[i] = i + 1;
    store_add_spans(traces, TW_COUNT(traces), store_random_text(&the.arena, CHUNK_BYTES), true);
    store_commit();
    for (size_t i = 1; i < TW_COUNT(traces); i++)
        tw_write_verdict(&the.write,
                         &(tw_verdict){tw_test_trace_id(traces[i]), 1, .kind = TW_VERDICT_DROP});
    store_commit();
    store_age(2 * the.timing.late_window_ms);
    cr_assert_lt(tw_store_measure(the.store).used_bytes, 2 * CHUNK_BYTES);
    store_restart();
    cr_assert_eq(drop_all(), 1);
}

Test(store, damage_costs_only_the_bytes_it_hit)
{
    store_open();
    tw_queue *queue = open_exports();
    tw_write_publish(&the.write, queue, &(tw_publication){.payload = TW_STR("doomed message")});
    tw_write_publish(&the.write, queue, &(tw_publication){.payload = TW_STR("sound message")});
    store_add_spans(&(uint64_t){1}, 1, TW_STR("doomed span"), true);
    store_add_spans(&(uint64_t){2}, 1, TW_STR("sound span"), true);
    store_commit();
    store_damage(TW_STR("doomed"));

    tw_fetch fetched = {0};
    tw_write_fetch(&the.write, open_exports(), 2, SIZE_MAX, &fetched);
    store_commit();
    tw_str payload;
    tw_error err;
    cr_assert_eq(fetched.count, 2);
    cr_assert(!tw_message_payload(&fetched.messages[0], &the.arena, &payload, &err)
              && err.kind == TW_CORRUPT);
    cr_assert(tw_message_payload(&fetched.messages[1], &the.arena, &payload, &err));
    tw_arena_fini(&fetched.arena);

    tw_claims claims;
    store_advance(the.timing.idle_timeout_ms);
    cr_assert(tw_spans_claim(the.store, false, &claims) && claims.count == 2);
    for (const tw_claim *one = claims.items; one < claims.items + claims.count; one++) {
        tw_groups groups;
        cr_assert_eq(tw_claims_read(&claims, &claims.arena, one->fragments, &groups, &err),
                     one->fragments->origin == 2);
    }
    tw_claims_release(&claims, true);
}
