/* Copying and checking a store from outside. Both work on one snapshot, whether or not an engine
 * has the store open, and change nothing in it. */
#pragma once

#include "core/base/error.h"
#include "core/base/str.h"

/* Fails with TW_NOT_FOUND, or with TW_UNAVAILABLE when it may not be read. */
TW_MUST_USE bool tw_store_exists(const char *dir, tw_error *err);

/* Makes `to`, which must be new or empty, a store with the same contents. Sets its size. */
TW_MUST_USE bool tw_store_back_up(const char *dir, const char *to, size_t *bytes, tw_error *err);

typedef struct {
    void (*on_table)(void *context, const char *name, size_t rows); /* before it is checked */
    void (*on_damage)(void *context, const char *description);
    void *context;
} tw_verify_listener;

/* Checks every checksum, and that what each row refers to is there. Fails only when the check
 * cannot be made. LMDB trusts its own pages, so damage to those may end the process. */
TW_MUST_USE bool tw_store_verify(const char *dir, const tw_verify_listener *listener,
                                 tw_error *err);
