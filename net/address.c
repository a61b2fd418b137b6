#include "net/address.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_"

bool tw_address_parse(const char *text, tw_address *address)
{
    const char *colon = strrchr(text, ':');
    uint64_t port;
    if (!colon || colon[1 + strspn(colon + 1, DIGITS)]
        || !tw_str_to_u64(tw_str_of(colon + 1), &port) || port > UINT16_MAX)
        return false;
    tw_str host = {text, (size_t)(colon - text)};
    bool bracketed = tw_str_starts(host, TW_STR("[")) && tw_str_ends(host, TW_STR("]"));
    *address = (tw_address){bracketed ? (tw_str){text + 1, host.len - 2} : host, (uint16_t)port};
    return bracketed || strspn(text, NAME_CHARACTERS) == host.len;
}
