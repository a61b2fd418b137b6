#include "net/origin.h"

#include <netinet/in.h>

bool tw_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24
               == IN_LOOPBACKNET;
    const struct in6_addr *v6 = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(v6)
           || (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

static tw_str name_in(const char *authority)
{
    tw_str rest = tw_str_of(authority);
    return tw_str_split(&rest, TW_STR(":"));
}

static bool is_under(tw_str name, tw_str domain)
{
    return name.len > domain.len
           && tw_str_eq_nocase(tw_str_skip(name, name.len - domain.len), domain);
}

bool tw_host_is_foreign(const char *host, const char *own_address)
{
    tw_str name = name_in(host);
    bool is_address = !name.len || name.ptr[0] == '[' || strspn(host, "0123456789.") == name.len;
    /* No public DNS has a say in these. A container knows its host as host.docker.internal. */
    bool is_reserved = tw_str_eq_nocase(name, TW_STR("localhost"))
                       || is_under(name, TW_STR(".localhost"))
                       || is_under(name, TW_STR(".internal"));
    return !is_address && !is_reserved && !tw_str_eq_nocase(name, name_in(own_address));
}

bool tw_origin_is_foreign(const char *origin, const char *host, const char *own_address,
                          const struct sockaddr *peer)
{
    if (!origin) return false;
    tw_str authority = tw_str_of(origin);
    tw_str_split(&authority, TW_STR("://"));
    if (!authority.len || !tw_str_eq_nocase(authority, tw_str_of(host))) return true;
    /* Any site can point its own name at 127.0.0.1, and its Origin then matches its Host. */
    return tw_is_loopback(peer) && tw_host_is_foreign(host, own_address);
}
