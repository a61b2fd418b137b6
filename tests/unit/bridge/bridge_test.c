/* The bridge's pure parts. tests/interop/nats runs the rest against real servers. */
#ifdef TW_NATS
#include <criterion/criterion.h>

#include "net/bridge/login.h"
#include "net/bridge/verdicts.h"

static tw_arena arena;

static void release(void)
{
    tw_arena_fini(&arena);
}

TestSuite(bridge, .fini = release);

static tw_shared_verdict merged(const tw_verdict *first, const tw_verdict *second)
{
    return tw_shared_merge(tw_shared_merge((tw_shared_verdict){0}, first, NULL), second, NULL);
}

Test(bridge, verdicts_merge_the_same_in_either_order_and_a_keep_wins)
{
    for (unsigned i = 0; i < 81; i++) {
        tw_verdict a = {.kind = (uint8_t)(1 + i % 3), .covers = i / 3 % 3};
        tw_verdict b = {.kind = (uint8_t)(1 + i / 9 % 3), .covers = i / 27};
        tw_shared_verdict one = merged(&a, &b), other = merged(&b, &a);
        cr_expect(one.verdict.kind == other.verdict.kind);
        cr_expect(one.verdict.covers == other.verdict.covers);
        cr_expect(one.looked == TW_MAX(a.covers, b.covers));
        bool either_keeps = a.kind == TW_VERDICT_KEEP || b.kind == TW_VERDICT_KEEP;
        cr_expect((one.verdict.kind == TW_VERDICT_KEEP) == either_keeps);
    }
}

Test(bridge, both_forms_of_an_ack_subject_are_read)
{
    static const char *const subjects[] = {"$JS.ACK.S.c.2.17.40.5000000.0",
                                           "$JS.ACK.hub.ACC.S.c.2.17.40.5000000.0.x"};
    for (size_t i = 0; i < TW_COUNT(subjects); i++) {
        tw_js_origin origin = tw_js_origin_of(&arena, subjects[i]);
        cr_expect_str_eq(origin.stream, "S");
        cr_expect(origin.deliveries == 2 && origin.sequence == 17 && origin.at_ms == 5);
    }
}

Test(bridge, servers_are_shown_without_credentials)
{
    cr_expect_str_eq(tw_login_servers(&arena, "nats://u:p@ss@a:1, tls://token@b,nats://c").ptr,
                     "nats://a:1,tls://b,nats://c");
}

Test(bridge, text_that_is_no_seed_gives_no_key)
{
    cr_expect_null(tw_nkey_public(&arena, TW_STR("")).ptr);
    cr_expect_null(tw_nkey_public(&arena, tw_str_format(&arena, "SU%056d\n", 2)).ptr);
}
#endif
