#include <criterion/criterion.h>
#include <stdlib.h>

#include "net/body.h"

#define BUDGET (24 * TW_MIB)

static struct event_base *base;
static tw_bodies bodies;
static char source[12 * TW_MIB];

static void set_up(void)
{
    base = event_base_new();
    tw_bodies_init(&bodies, base, BUDGET);
}

static void tear_down(void)
{
    tw_bodies_fini(&bodies);
    event_base_free(base);
}

TestSuite(net_body, .init = set_up, .fini = tear_down);

static tw_body receive(size_t len, size_t most_bytes)
{
    tw_body body = {0};
    for (tw_str rest = {source, len}; rest.len; rest = tw_str_skip(rest, 30000))
        cr_assert(tw_body_append(&bodies, &body, tw_str_head(rest, 30000), most_bytes));
    return body;
}

Test(net_body, a_mapping_serves_the_next_request_and_goes_when_idle)
{
    tw_body body = receive(1500000, 1500000);
    const char *first = body.ptr;
    tw_body_release(&bodies, &body);
    body = receive(1400000, 1400000);
    cr_expect_eq(body.ptr, first);
    cr_expect_eq(bodies.spare_bytes, 0);
    tw_body_release(&bodies, &body);
    cr_expect_gt(bodies.spare_bytes, 0);
    cr_expect_eq(event_base_dispatch(base), 1, "the loop ends only when no timer is left");
    cr_expect_eq(bodies.spare_bytes, 0);
}

Test(net_body, a_small_body_does_not_sit_on_a_large_mapping)
{
    tw_body body = receive(6 * TW_MIB, 6 * TW_MIB);
    tw_body_release(&bodies, &body);
    body = receive(100 * TW_KIB, 100 * TW_KIB);
    cr_expect_leq(bodies.held_bytes, 256 * TW_KIB);
    tw_body_release(&bodies, &body);
}

Test(net_body, interleaved_bodies_keep_their_bytes_within_the_budget)
{
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; i < sizeof source; i += 61) source[i] = (char)nrand48(seed);
    struct {
        tw_body body;
        tw_str whole;
    } slots[12] = {0};
    size_t finished = 0, refused = 0;
    for (int step = 0; step < 6000; step++) {
        size_t index = (size_t)nrand48(seed) % TW_COUNT(slots);
        tw_body *body = &slots[index].body;
        tw_str *whole = &slots[index].whole;
        if (!body->len)
            *whole = (tw_str){source + step, (11 * TW_MIB >> nrand48(seed) % 14) + (size_t)step};
        tw_str piece = tw_str_head(tw_str_skip(*whole, body->len), 1U << nrand48(seed) % 22);
        bool taken = tw_body_append(&bodies, body, piece, index % 2 ? whole->len : 64 * TW_MIB);
        TW_ASSERT(bodies.held_bytes + bodies.spare_bytes <= BUDGET);
        if (taken && body->len < whole->len) continue;
        cr_assert(tw_str_starts(*whole, (tw_str){body->ptr, body->len}), "step %d", step);
        finished += taken;
        refused += !taken;
        tw_body_release(&bodies, body);
    }
    for (size_t i = 0; i < TW_COUNT(slots); i++) tw_body_release(&bodies, &slots[i].body);
    cr_expect(finished > 100 && refused > 0, "%zu finished, %zu refused", finished, refused);
}
