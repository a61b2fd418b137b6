/* Kept traces, each stored once and compressed. Export messages hold them by number; one that
 * nothing holds stays for `kept_max_age_ms`, unless its room is needed. */
#pragma once

#include "store/write.h"

typedef enum { TW_KEPT_SUMMARY, TW_KEPT_BODY } tw_kept_part;

/* Copies both parts. The write must publish exactly `holds` messages that name the result. Numbers
 * are never 0 and never used twice. */
uint64_t tw_write_kept(tw_write *write, tw_str summary, tw_str body, size_t holds);

/* Fails with TW_NOT_FOUND once it has been removed, or with TW_CORRUPT. */
TW_MUST_USE bool tw_kept_read(tw_store *store, uint64_t number, tw_kept_part part, tw_arena *arena,
                              tw_str *bytes, tw_error *err);
