#include <criterion/criterion.h>

#include "core/base/clock.h"
#include "core/base/compress.h"
#include "core/base/utf8.h"

static tw_arena arena;

static void release(void)
{
    tw_arena_fini(&arena);
}

TestSuite(text, .fini = release);

Test(text, hex_and_base64_round_trip)
{
    uint8_t bytes[2];
    cr_assert(tw_str_unhex(TW_STR("aBf0"), bytes, 2));
    cr_assert_str_eq(tw_str_hex(&arena, bytes, 2).ptr, "abf0");
    cr_assert_not(tw_str_unhex(TW_STR("abg0"), bytes, 2));
    tw_str decoded;
    cr_assert(tw_str_unbase64(&arena, TW_STR("-_8"), &decoded));
    cr_assert(tw_str_is(tw_str_base64(&arena, decoded), "+/8="));
    cr_assert(tw_str_unbase64(&arena, TW_STR(""), &decoded) && decoded.len == 0);
    cr_assert_not(tw_str_unbase64(&arena, TW_STR("a b!"), &decoded));
}

Test(text, cuts_never_split_a_character)
{
    cr_assert(tw_str_is(tw_utf8_clip(TW_STR("aé€"), 5), "aé"));
    cr_assert(tw_str_is(tw_utf8_clip_end(TW_STR("aé€"), 4), "€"));
    cr_assert(tw_str_is(tw_utf8_first(TW_STR("é€a"), 2), "é€"));
    cr_assert_eq(tw_utf8_length(TW_STR("aé€")), 3);
}

Test(text, a_bad_byte_is_found_wherever_it_is)
{
    for (int pad = 0; pad < 140; pad++) {
        cr_assert(tw_utf8_valid(tw_str_format(&arena, "%*s€%70s", pad, "", "")));
        cr_assert_not(tw_utf8_valid(tw_str_format(&arena, "%*s\xE2\x82%70s", pad, "", "")));
    }
}

Test(text, terminal_controls_become_text)
{
    // NOLINTNEXTLINE(misc-misleading-bidirectional): the override is what is being tested
    cr_assert_str_eq(tw_utf8_printable(&arena, TW_STR("a\x1b[2J\n\xE2\x80\xAE"
                                                      "é"))
                         .ptr,
                     "a\\u001b[2J\\u000a\\u202eé");
}

Test(text, durations_read_as_in_go)
{
    int64_t ms;
    cr_assert(tw_duration_parse(TW_STR("1h30m0.5s"), &ms));
    cr_assert_str_eq(tw_duration_format(&arena, ms).ptr, "1h30m500ms");
    cr_assert(tw_duration_parse(TW_STR("10µs"), &ms) && ms == 1);
    cr_assert_not(tw_duration_parse(TW_STR("10"), &ms));
    cr_assert_not(tw_duration_parse(TW_STR("-1s"), &ms));
}

Test(text, decompression_joins_frames_and_stops_at_the_limit)
{
    tw_str megabyte = {tw_arena_array(&arena, TW_MIB, 1), TW_MIB};
    for (tw_encoding encoding = TW_ENCODING_GZIP; encoding <= TW_ENCODING_ZSTD; encoding++) {
        tw_buf packed = {0}, plain = {0};
        tw_error err;
        tw_compress(&packed, encoding, megabyte);
        tw_compress(&packed, encoding, TW_STR("end"));
        cr_assert(tw_decompress(&plain, encoding, tw_buf_str(&packed), TW_MIB + 3, &err));
        cr_assert(plain.len == TW_MIB + 3 && tw_str_ends(tw_buf_str(&plain), TW_STR("end")));
        cr_assert_not(tw_decompress(&plain, encoding, tw_buf_str(&packed), TW_MIB + 2, &err));
        cr_assert_eq(err.kind, TW_TOO_LARGE);
        packed.len--;
        cr_assert_not(tw_decompress(&plain, encoding, tw_buf_str(&packed), 2 * TW_MIB, &err));
        cr_assert_eq(err.kind, TW_INVALID);
        tw_buf_fini(&packed);
        tw_buf_fini(&plain);
    }
}
