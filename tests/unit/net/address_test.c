#include <arpa/inet.h>
#include <criterion/criterion.h>

#include "net/address.h"
#include "net/origin.h"

Test(net_address, splits_host_and_port)
{
    tw_address address;
    cr_expect(tw_address_parse(":8080", &address) && !address.host.len && address.port == 8080);
    cr_expect(tw_address_parse("[::1]:0", &address) && tw_str_is(address.host, "::1"));
    cr_expect(tw_address_parse("a-b.c:65535", &address) && tw_str_is(address.host, "a-b.c"));
    const char *bad[] = {"", "8080", "a:", "a:65536", "a:+1", "::1:80", "http://a:80", "[:80"};
    for (size_t i = 0; i < TW_COUNT(bad); i++)
        cr_expect_not(tw_address_parse(bad[i], &address), "%s", bad[i]);
}

Test(net_origin, only_our_own_pages_are_not_foreign)
{
    const struct {
        const char *origin, *host, *peer;
        bool foreign;
    } cases[] = {
        {NULL, "anything", "::1", false},
        {"http://localhost:8080", "localhost:8080", "::1", false},
        {"http://127.0.0.1:8080", "127.0.0.1:8080", "::ffff:127.0.0.1", false},
        {"http://[::1]:8080", "[::1]:8080", "::1", false},
        {"https://Tailwise.example", "tailwise.example", "2001:db8::1", false},
        {"http://localhost:3000", "localhost:8080", "::1", true},
        {"https://site.example", "localhost:8080", "::1", true},
        {"http://site.example:8080", "site.example:8080", "::1", true},
        {"http://127.0.0.1.site.example", "127.0.0.1.site.example", "::ffff:127.0.0.2", true},
        {"http://laptop:8080", "laptop:8080", "::1", false},
        {"null", "null", "::1", true},
        {"", NULL, "::1", true},
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        struct sockaddr_in6 peer = {.sin6_family = AF_INET6};
        cr_assert_eq(inet_pton(AF_INET6, cases[i].peer, &peer.sin6_addr), 1);
        cr_expect_eq(
            tw_origin_is_foreign(cases[i].origin, cases[i].host, "laptop:8080", (void *)&peer),
            cases[i].foreign, "case %zu", i);
    }
}
