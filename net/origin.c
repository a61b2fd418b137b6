#include "net/origin.h"

#include <netinet/in.h>

static bool is_loopback(const struct sockaddr *peer)
{
    if (peer->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)peer)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    const struct in6_addr *address = &((const struct sockaddr_in6 *)peer)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(address)
           || (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == IN_LOOPBACKNET);
}

/* True for a name that no DNS server has a say in. */
static bool is_fixed_name(tw_str authority)
{
    tw_str name = tw_str_split(&authority, TW_STR(":"));
    return tw_str_starts(name, TW_STR("[")) || strspn(name.ptr, "0123456789.") == name.len
           || tw_str_eq_nocase(name, TW_STR("localhost"));
}

bool tw_origin_is_foreign(const char *origin, const char *host, const struct sockaddr *peer)
{
    if (!origin) return false;
    tw_str authority = tw_str_of(origin);
    tw_str_split(&authority, TW_STR("://"));
    if (!authority.len || !tw_str_eq_nocase(authority, tw_str_of(host))) return true;
    /* Any site can point its own name at 127.0.0.1, and its Origin then matches its Host. */
    return is_loopback(peer) && !is_fixed_name(authority);
}
