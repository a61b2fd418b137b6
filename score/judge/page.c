#include "score/judge/page.h"

#include <stdlib.h>

#include "core/base/utf8.h"

#define CUT_MARK "\n[... cut to fit ...]\n"

enum {
    CUT_MARK_BYTES = sizeof CUT_MARK - 1,
    USUAL_FLOOR_BYTES = 200, /* what a cut piece keeps, unless even that is too much */
    LOWEST_FLOOR_BYTES = 40,
    INLINE_RESULT_BYTES = 300,
    CALL_PUNCTUATION_BYTES = 16, /* its number too */
    GAP_LINE_BYTES = 40,
};

typedef struct tw_piece {
    tw_piece_kind kind;
    tw_str text;  /* as it was given */
    tw_str shown; /* as it is laid out, after any cut */
} piece;

static tw_str lay_out_result(tw_arena *arena, tw_str result)
{
    tw_buf out = {0};
    tw_buf_byte(&out, ':');
    bool same_line = result.len <= INLINE_RESULT_BYTES && !tw_str_find(result, TW_STR("\n"));
    while (result.len) {
        tw_buf_add(&out, same_line ? TW_STR(" ") : TW_STR("\n   "));
        tw_buf_add(&out, tw_str_split(&result, TW_STR("\n")));
    }
    return tw_buf_finish(&out, arena);
}

void tw_page_add(tw_page *page, tw_piece_kind kind, tw_str text)
{
    tw_str shown = kind == TW_PIECE_RESULT ? lay_out_result(page->arena, text) : text;
    *TW_PUSH(page->arena, page->pieces, page->count) = (piece){kind, text, shown};
    page->bytes += shown.len;
}

size_t tw_page_result_bytes(const tw_page *page, tw_str result)
{
    return result.len ? lay_out_result(page->arena, result).len : 0;
}

void tw_page_section(tw_page *page, const char *heading)
{
    tw_page_add(page, TW_PIECE_FIXED,
                tw_str_format(page->arena, "%s%s\n", page->count ? "\n\n" : "", heading));
}

void tw_page_add_call(tw_page *page, const tw_tool_call *call)
{
    tw_page_add(page, TW_PIECE_TEXT, call->name);
    tw_page_add(page, TW_PIECE_FIXED, TW_STR("("));
    tw_page_add(page, TW_PIECE_ARGS, call->args);
    tw_page_add(page, TW_PIECE_FIXED, TW_STR(") -> "));
    tw_page_add(page, TW_PIECE_TEXT, call->status);
}

/* About the least that a call's line can be cut to. */
static size_t least_line_bytes(const tw_tool_call *call)
{
    const size_t cut = USUAL_FLOOR_BYTES + CUT_MARK_BYTES;
    return CALL_PUNCTUATION_BYTES + TW_MIN(call->name.len, cut) + TW_MIN(call->status.len, cut)
           + TW_MIN(call->args.len, cut + cut / 8);
}

tw_gap tw_page_choose_gap(const tw_page *page, const tw_tool_call *calls, size_t count,
                          size_t other_bytes)
{
    size_t room = page->limit - TW_MIN(other_bytes, page->limit / 2), needed = 0;
    for (size_t i = 0; i < count && needed <= room; i++) needed += least_line_bytes(&calls[i]);
    if (needed <= room) return (tw_gap){0};
    room = page->limit - TW_MIN(other_bytes, page->limit * 2 / 3);
    /* The last call is always named, and two more from the end for each one from the start. */
    tw_gap gap = {0, count - 1};
    size_t used = GAP_LINE_BYTES + least_line_bytes(&calls[count - 1]);
    for (size_t turn = 0; gap.count > 0; turn++) {
        bool from_start = turn % 3 == 0;
        used += least_line_bytes(&calls[from_start ? gap.first : gap.first + gap.count - 1]);
        if (used > room) break;
        gap.first += from_start;
        gap.count--;
    }
    return gap;
}

void tw_page_add_calls(tw_page *page, const tw_tool_call *calls, size_t count, tw_gap gap,
                       const tw_str *results, bool numbered)
{
    tw_arena *arena = page->arena;
    if (count == 0) tw_page_add(page, TW_PIECE_FIXED, TW_STR("(none)"));
    for (size_t i = 0; i < count; i++) {
        if (i) tw_page_add(page, TW_PIECE_FIXED, TW_STR("\n"));
        if (gap.count && i == gap.first) {
            tw_page_add(page, TW_PIECE_FIXED,
                        tw_str_format(arena, "[... %zu call%s left out ...]", gap.count,
                                      gap.count == 1 ? "" : "s"));
            page->trimmed = true;
            i += gap.count - 1;
            continue;
        }
        tw_page_add(page, TW_PIECE_FIXED,
                    numbered ? tw_str_format(arena, "%zu. ", i + 1) : TW_STR("- "));
        tw_page_add_call(page, &calls[i]);
        if (results && results[i].len) tw_page_add(page, TW_PIECE_RESULT, results[i]);
    }
}

static tw_str cut_middle(tw_arena *arena, tw_str text, size_t kept_bytes)
{
    tw_buf out = {0};
    tw_buf_add(&out, tw_utf8_clip(text, kept_bytes / 2));
    tw_buf_add(&out, TW_STR(CUT_MARK));
    tw_buf_add(&out, tw_utf8_clip_end(text, kept_bytes - kept_bytes / 2));
    return tw_buf_finish(&out, arena);
}

static tw_str lay_out_cut(tw_arena *arena, const piece *part, size_t kept_bytes)
{
    tw_str cut = cut_middle(arena, part->text, kept_bytes);
    if (part->kind == TW_PIECE_RESULT) return lay_out_result(arena, cut);
    if (part->kind == TW_PIECE_ARGS)
        return tw_json_print(arena, tw_json_add_text(arena, NULL, NULL, cut));
    return cut;
}

static void cut_piece(tw_page *page, piece *part, size_t floor_bytes)
{
    size_t others = page->bytes - part->shown.len;
    size_t room = page->limit - TW_MIN(others, page->limit);
    size_t kept = TW_MIN(room - TW_MIN(room, CUT_MARK_BYTES), part->text.len);
    tw_str shown = lay_out_cut(page->arena, part, TW_MAX(kept, floor_bytes));
    /* Escapes and indents make it longer than what is kept, so that shrinks in proportion. */
    while (shown.len > room && kept > floor_bytes) {
        kept = TW_MIN(kept * room / shown.len, kept - 1 - kept / 64);
        shown = lay_out_cut(page->arena, part, TW_MAX(kept, floor_bytes));
    }
    if (shown.len >= part->shown.len) return;
    part->shown = shown;
    page->bytes = others + shown.len;
}

static int longest_first(const void *a, const void *b)
{
    const piece *left = *(piece *const *)a, *right = *(piece *const *)b;
    if (left->shown.len != right->shown.len) return left->shown.len > right->shown.len ? -1 : 1;
    return left < right ? -1 : 1;
}

static void cut_pieces(tw_page *page, size_t floor_bytes)
{
    if (page->bytes <= page->limit) return;
    page->trimmed = true;
    piece **order = TW_NEW(page->arena, piece *, page->count);
    size_t count = 0;
    for (piece *part = page->pieces; part < page->pieces + page->count; part++)
        if (part->kind != TW_PIECE_FIXED && part->text.len > floor_bytes) order[count++] = part;
    qsort(order, count, sizeof *order, longest_first);
    for (size_t i = 0; i < count && page->bytes > page->limit; i++)
        cut_piece(page, order[i], floor_bytes);
}

tw_state tw_page_finish(tw_page *page)
{
    cut_pieces(page, USUAL_FLOOR_BYTES);
    cut_pieces(page, LOWEST_FLOOR_BYTES);
    tw_buf out = {0};
    for (size_t i = 0; i < page->count; i++) tw_buf_add(&out, page->pieces[i].shown);
    tw_str text = tw_buf_finish(&out, page->arena);
    if (text.len > page->limit)
        text = cut_middle(page->arena, text, page->limit - TW_MIN(page->limit, CUT_MARK_BYTES));
    return (tw_state){text, page->trimmed};
}
