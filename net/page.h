/* The review page, the API's description and its rendering: files built into the binary. */
#pragma once

#include "core/base/str.h"

/* Everything comes from this origin, and no text can become markup or script. */
#define TW_PAGE_POLICY                                                                            \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src "       \
    "'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; trusted-types 'none'; " \
    "require-trusted-types-for 'script'"

/* False if nothing is served at `path`. */
bool tw_page_find(const char *path, const char **content_type, tw_str *contents);
