/* Cards, marks and memos keep within their bounds. */
#include "store/review.h"

#include <criterion/criterion.h>

#include "store/kept.h"
#include "tests/unit/store/fixture.h"

TestSuite(store_review, .init = store_prepare, .fini = store_remove);

static bool has_memo(int trace)
{
    tw_memo memo;
    tw_error err;
    cr_assert(
        tw_memo_find(the.store, tw_str_format(&the.arena, "%d", trace), &the.arena, &memo, &err));
    return memo.text.len;
}

Test(store_review, memos_go_when_they_are_too_many_or_too_old)
{
    enum { MEMOS = 3000 };
    the.options.max_bytes = 64 << 20;
    store_open();
    for (int i = 0; i < MEMOS; i++)
        tw_write_memo(&the.write, tw_str_format(&the.arena, "%d", i),
                      store_random_text(&the.arena, 900));
    store_commit();
    store_age(MINUTE_MS);
    cr_assert(!has_memo(0) && has_memo(MEMOS - 500) && has_memo(MEMOS - 1));
    store_age(the.timing.span_max_age_ms);
    cr_assert(!has_memo(MEMOS - 1));
}

static void note_range(void *context, tw_str mark, tw_str run)
{
    int64_t *range = context;
    cr_assert(run.len && tw_str_to_i64(mark, &range[range[0] != 0]));
}

Test(store_review, the_oldest_marks_make_room_for_new_ones)
{
    enum { MARKS = 400 };
    the.options.max_bytes = 32 << 20;
    store_open();
    for (int i = 1; i <= MARKS; i++)
        tw_write_mark(&the.write, (uint64_t)i, tw_str_format(&the.arena, "%d", i),
                      store_random_text(&the.arena, 40000));
    store_commit();
    int64_t range[2] = {0};
    tw_error err;
    cr_assert(tw_marks_each(the.store, true, note_range, range, &err));
    cr_assert(range[0] > 1 && range[0] < MARKS - 20 && range[1] == MARKS);
    cr_assert_lt(tw_store_measure(the.store).used_bytes, 3 << 20);
}

Test(store_review, a_card_goes_with_its_trace_and_cannot_come_back)
{
    store_open();
    uint64_t number = tw_write_kept(&the.write, TW_STR("summary"), TW_STR("body"), 0);
    tw_write_card(&the.write, number, TW_STR("card"));
    store_commit();
    cr_assert_eq(tw_cards_count(the.store), 1);
    store_age(the.options.kept_max_age_ms + SECOND_MS);
    tw_write_card(&the.write, number, TW_STR("card, with late spans"));
    store_commit();
    cr_assert_eq(tw_cards_count(the.store), 0);
}
