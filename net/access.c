#include "net/access.h"

bool tw_bearer_is(tw_str authorization, const char *token)
{
    tw_str scheme = tw_str_split(&authorization, TW_STR(" "));
    tw_str given = tw_str_trim(authorization), wanted = tw_str_of(token);
    if (!wanted.len || !tw_str_eq_nocase(scheme, TW_STR("Bearer"))) return false;
    volatile unsigned difference = given.len != wanted.len;
    for (size_t i = 0; i < given.len; i++)
        difference |= (uint8_t)(given.ptr[i] ^ wanted.ptr[i % wanted.len]);
    return !difference;
}
