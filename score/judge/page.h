/* Text for a judge, laid out piece by piece and then cut to fit its window. Pure. */
#pragma once

#include "core/trace/run.h"

/* What a judge reads. */
typedef struct {
    tw_str text;
    bool trimmed;
} tw_state;

typedef enum {
    TW_PIECE_FIXED,  /* never cut */
    TW_PIECE_TEXT,   /* may lose its middle */
    TW_PIECE_ARGS,   /* JSON, which becomes a JSON string when it is cut */
    TW_PIECE_RESULT, /* follows a colon: on the same line if short, else indented below */
} tw_piece_kind;

typedef struct {
    tw_arena *arena;
    size_t limit;
    struct tw_piece *pieces;
    size_t count, bytes;
    bool trimmed;
} tw_page;

void tw_page_add(tw_page *page, tw_piece_kind kind, tw_str text);
/* What `result` would take up as a TW_PIECE_RESULT. */
size_t tw_page_result_bytes(const tw_page *page, tw_str result);
/* A blank line unless the page is empty, then `heading` on a line of its own. */
void tw_page_section(tw_page *page, const char *heading);
/* name(args) -> status */
void tw_page_add_call(tw_page *page, const tw_tool_call *call);

/* The calls that a list leaves out, from the middle, because there are too many to name. */
typedef struct {
    size_t first, count;
} tw_gap;

/* No gap if the list fits beside `other_bytes` or in half the page. Otherwise the list gets what
 * they leave, and at least a third. */
tw_gap tw_page_choose_gap(const tw_page *page, const tw_tool_call *calls, size_t count,
                          size_t other_bytes);
/* One line a call, numbered from 1 or else after a dash; "(none)" without any. `results`, if not
 * NULL, has an entry for each call, which is shown unless it is empty. */
void tw_page_add_calls(tw_page *page, const tw_tool_call *calls, size_t count, tw_gap gap,
                       const tw_str *results, bool numbered);

/* Cuts the middle out of the longest pieces until the text is at most `limit` bytes. */
tw_state tw_page_finish(tw_page *page);
