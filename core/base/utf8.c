#include "core/base/utf8.h"

#include <unictype.h>
#include <unistr.h>

#include "core/base/buf.h"

static bool is_continuation(char byte)
{
    return (byte & 0xC0) == 0x80;
}

/* Reads one character, U+FFFD for a bad sequence, and moves past it. */
static ucs4_t next_character(tw_str *text)
{
    ucs4_t character;
    int len = u8_mbtouc(&character, (const uint8_t *)text->ptr, text->len);
    *text = tw_str_skip(*text, (size_t)len);
    return character;
}

static void add_character(tw_buf *out, ucs4_t character)
{
    out->len += (size_t)u8_uctomb((uint8_t *)tw_buf_reserve(out, 4), character, 4);
}

bool tw_utf8_valid(tw_str text)
{
    /* Trace text is nearly all ASCII, which passes a word at a time; u8_check takes the rest. */
    enum { STRETCH = 64 };
    while (text.len) {
        uint64_t words[4];
        if (text.len >= sizeof words) {
            memcpy(words, text.ptr, sizeof words);
            if (!((words[0] | words[1] | words[2] | words[3]) & 0x8080808080808080U)) {
                text = tw_str_skip(text, sizeof words);
                continue;
            }
        }
        tw_str stretch = tw_utf8_clip(text, STRETCH);
        if (!stretch.len || u8_check((const uint8_t *)stretch.ptr, stretch.len)) return false;
        text = tw_str_skip(text, stretch.len);
    }
    return true;
}

tw_str tw_utf8_repair(tw_arena *arena, tw_str text)
{
    if (tw_utf8_valid(text)) return text;
    tw_buf repaired = {0};
    while (text.len) add_character(&repaired, next_character(&text));
    return tw_buf_finish(&repaired, arena);
}

size_t tw_utf8_length(tw_str text)
{
    return text.len ? u8_mbsnlen((const uint8_t *)text.ptr, text.len) : 0;
}

tw_str tw_utf8_clip(tw_str text, size_t max_bytes)
{
    if (text.len <= max_bytes) return text;
    while (max_bytes && is_continuation(text.ptr[max_bytes])) max_bytes--;
    return tw_str_head(text, max_bytes);
}

tw_str tw_utf8_clip_end(tw_str text, size_t max_bytes)
{
    if (text.len <= max_bytes) return text;
    text = tw_str_skip(text, text.len - max_bytes);
    while (text.len && is_continuation(text.ptr[0])) text = tw_str_skip(text, 1);
    return text;
}

tw_str tw_utf8_first(tw_str text, size_t count)
{
    if (text.len <= count) return text;
    tw_str rest = text;
    for (; count && rest.len; count--) next_character(&rest);
    return tw_str_head(text, text.len - rest.len);
}

tw_str tw_utf8_printable(tw_arena *arena, tw_str text)
{
    tw_buf shown = {0};
    while (text.len) {
        ucs4_t character = next_character(&text);
        if (uc_is_cntrl(character) || uc_is_property_bidi_control(character))
            tw_buf_format(&shown, "\\u%04x", character);
        else
            add_character(&shown, character);
    }
    return tw_buf_finish(&shown, arena);
}

tw_str tw_utf8_skip_bom(tw_str text)
{
    return tw_str_starts(text, TW_STR("\xEF\xBB\xBF")) ? tw_str_skip(text, 3) : text;
}
