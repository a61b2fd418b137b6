#include "core/app/pieces.h"

#include "core/trace/span.h"
#include "core/trace/wire.h"

/* Holds fewer than TW_OTLP_MAX_ITEMS of even the smallest spans. */
#define PIECE_BYTES (8 * TW_MIB)

typedef enum { REQUEST, RESOURCE, SCOPE, ITEM } level;

static void cut(tw_arena *arena, tw_str message, level at, tw_pieces *pieces);

static bool holds_child(const tw_field *field, level at)
{
    return field->type == TW_WIRE_BYTES
           && field->number == (at == REQUEST ? TW_FIELD_RESOURCES : TW_FIELD_CHILDREN);
}

/* Every piece repeats `envelope`, and holds no less than that, so it cannot multiply. */
static void share_children(tw_arena *arena, tw_str message, level at, tw_str envelope,
                           tw_pieces *pieces)
{
    tw_buf piece = {0};
    for (tw_field field; tw_wire_next(&message, &field);) {
        tw_arena scratch = {0};
        tw_pieces parts = {0};
        if (holds_child(&field, at)) cut(&scratch, field.bytes, at + 1, &parts);
        for (size_t i = 0; i < parts.count; i++) {
            if (piece.len > envelope.len && piece.len + parts.items[i].len > PIECE_BYTES) {
                tw_buf_add(&piece, envelope);
                *TW_PUSH(arena, pieces->items, pieces->count) = tw_buf_finish(&piece, arena);
            }
            tw_wire_put_bytes(&piece, field.number, parts.items[i]);
        }
        tw_arena_fini(&scratch);
    }
    tw_buf_add(&piece, envelope);
    *TW_PUSH(arena, pieces->items, pieces->count) = tw_buf_finish(&piece, arena);
}

static void cut(tw_arena *arena, tw_str message, level at, tw_pieces *pieces)
{
    bool is_large = at != ITEM && message.len > PIECE_BYTES;
    tw_buf envelope = {0};
    tw_str rest = message;
    for (tw_field field; is_large && tw_wire_next(&rest, &field);)
        if (!holds_child(&field, at)) tw_buf_add(&envelope, field.whole);
    if (is_large && !rest.len)
        share_children(arena, message, at, tw_buf_str(&envelope), pieces);
    else
        *TW_PUSH(arena, pieces->items, pieces->count) = message;
    tw_buf_fini(&envelope);
}

tw_pieces tw_request_pieces(tw_arena *arena, tw_str request)
{
    tw_pieces pieces = {0};
    cut(arena, request, REQUEST, &pieces);
    return pieces;
}
