/* What is stored for people to look at. The contents are the caller's own.
 *
 *   - A card describes a kept trace in a few hundred bytes, and goes when that trace does.
 *   - A mark on a card stays after that, with the run it is about, until newer marks need its room.
 *   - A memo about a trace that was not kept stays for `span_max_age_ms`, within a bound. */
#pragma once

#include "store/write.h"

/* Stores a copy of `card` for the kept trace of that number, unless that has gone. */
void tw_write_card(tw_write *write, uint64_t number, tw_str card);

/* The slices last for the call. `mark` is empty if there is none. */
typedef void tw_card_fn(void *context, uint64_t number, tw_str card, tw_str mark);
/* Newest first, from one snapshot. */
TW_MUST_USE bool tw_cards_each(tw_store *store, tw_card_fn *each, void *context, tw_error *err);
/* Fails with TW_NOT_FOUND or TW_CORRUPT. */
TW_MUST_USE bool tw_card_read(tw_store *store, uint64_t number, tw_arena *arena, tw_str *card,
                              tw_str *mark, tw_error *err);
size_t tw_cards_count(tw_store *store);

/* Copies both. An empty `mark` removes the one that was there. */
void tw_write_mark(tw_write *write, uint64_t number, tw_str mark, tw_str run);

typedef void tw_mark_fn(void *context, tw_str mark, tw_str run);
/* Oldest card first. `run` is empty unless `with_runs`. */
TW_MUST_USE bool tw_marks_each(tw_store *store, bool with_runs, tw_mark_fn *each, void *context,
                               tw_error *err);

typedef struct {
    tw_str text; /* empty if there is none */
    tw_wall at;
} tw_memo;

/* Copies `text`, unless it is too long to be worth its room. */
void tw_write_memo(tw_write *write, tw_str trace_id, tw_str text);
/* The latest about that trace. */
TW_MUST_USE bool tw_memo_find(tw_store *store, tw_str trace_id, tw_arena *arena, tw_memo *memo,
                              tw_error *err);
