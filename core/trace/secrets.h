/* Finding credentials and card numbers in text. Pure, and linear in the text's length.
 *
 * The text may be prose, code, a URL or JSON as written: an escape such as \n or %20 separates
 * words, and a match never ends inside one. */
#pragma once

#include "core/base/str.h"

typedef enum {
    /* API keys of well-known shapes, JWTs, bearer tokens, private keys, passwords in URLs, and
     * values assigned to names such as `password` or `api_key`. */
    TW_SECRET_CREDENTIAL = 1,
    /* A number with an issuer's prefix, its length and a valid check digit, plain or in groups. */
    TW_SECRET_CARD = 2,
} tw_secret_kind;

typedef struct {
    tw_secret_kind kind;
    tw_str text; /* within the text that was searched; never empty */
} tw_secret;

/* The first secret of `kinds`, a set of tw_secret_kind, in `text`. To find the next, search what
 * follows this one. */
bool tw_secret_find(tw_str text, unsigned kinds, tw_secret *found);

/* The same for one secret however it is grouped, wrapped or escaped. */
tw_str tw_secret_identity(tw_arena *arena, const tw_secret *secret);
