/* Finding credentials and personal identifiers in text. Pure, and linear in the text's length.
 *
 * The text may be prose, code, a URL or JSON as written: an escape such as \n or %20 separates
 * words. */
#pragma once

#include "core/base/str.h"

enum { TW_SECRET_MIN_BYTES = 6 }; /* of a text that holds one */

typedef enum {
    /* API keys of well-known shapes, JWTs, bearer tokens, private keys, passwords in URLs, and
     * values assigned to names such as `password` or `api_key`. */
    TW_SECRET_CREDENTIAL = 1,
    /* A number with an issuer's prefix, its length and a valid check digit, plain or in groups. */
    TW_SECRET_CARD = 2,
    TW_SECRET_EMAIL = 4,
    /* With its country's length and valid check digits, plain or in groups. */
    TW_SECRET_IBAN = 8,
} tw_secret_kind;

typedef struct {
    tw_secret_kind kind;
    tw_str text; /* within the text that was searched; never empty */
} tw_secret;

/* Returns whether to go on. */
typedef bool tw_secret_fn(void *context, const tw_secret *secret);

/* Calls `each` with every secret of `kinds`, a set of tw_secret_kind. They may overlap. Returns
 * true when the text has JSON escapes that could hide more, so that it is worth decoding. */
bool tw_secret_each(tw_str text, unsigned kinds, tw_secret_fn *each, void *context);
/* The first of those. To find the next, search what follows this one. */
bool tw_secret_find(tw_str text, unsigned kinds, tw_secret *found);

/* Whether a field of this name, such as db.password, is one that holds a credential. */
bool tw_secret_is_named(tw_str name);
/* The credential in the value of such a field; empty if there is none. */
tw_str tw_secret_under(tw_str name, tw_str value);

/* The same for one secret however it is grouped, wrapped or escaped. */
tw_str tw_secret_identity(tw_arena *arena, const tw_secret *secret);
