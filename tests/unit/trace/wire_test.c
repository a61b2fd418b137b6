#include <criterion/criterion.h>

#include "core/trace/span.h"

static tw_buf out;

static void release(void)
{
    tw_buf_fini(&out);
}

TestSuite(wire, .fini = release);

Test(wire, writes_the_bytes_of_the_protobuf_manual)
{
    tw_wire_put_number(&out, 1, TW_WIRE_VARINT, 150);
    tw_wire_put_bytes(&out, 2, TW_STR("hi"));
    tw_wire_put_number(&out, 16, TW_WIRE_FIXED32, 0x01020304);
    cr_expect(tw_str_eq(tw_buf_str(&out), TW_STR("\x08\x96\x01\x12\x02hi\x85\x01\4\3\2\1")));
}

Test(wire, numbers_of_every_width_come_back_and_no_prefix_does)
{
    for (unsigned i = 0; i < 4 * 64; i++) {
        uint64_t value = (UINT64_MAX >> i / 4) + i % 2;
        tw_wire_type type = i & 2 ? TW_WIRE_VARINT : TW_WIRE_FIXED64;
        uint32_t number = 0x1FFFFFFFU >> i % 29;
        out.len = 0;
        tw_wire_put_number(&out, number, type, value);
        tw_field field;
        tw_str rest = tw_buf_str(&out);
        cr_assert(tw_wire_next(&rest, &field) && !rest.len && field.whole.len == out.len);
        cr_assert(field.number == number && field.type == type && field.value == value);
        for (size_t len = 0; len < out.len; len++) {
            rest = (tw_str){out.ptr, len};
            TW_ASSERT(!tw_wire_next(&rest, &field) && rest.len == len);
        }
    }
}

Test(wire, a_bracketed_field_has_the_shortest_length_prefix)
{
    const size_t lens[] = {0, 1, 127, 128, 16383, 16384, 2097151, 2097152};
    for (size_t i = 0; i < TW_COUNT(lens); i++) {
        out.len = 0;
        size_t opened = tw_wire_open(&out, 3);
        for (size_t j = 0; j < lens[i]; j++) tw_buf_byte(&out, (char)j);
        tw_wire_close(&out, opened);
        cr_expect_eq(out.len, tw_wire_field_size(lens[i]));
        tw_str bytes = tw_wire_find(tw_buf_str(&out), 3).bytes;
        cr_assert_eq(bytes.len, lens[i]);
        for (size_t j = 0; j < bytes.len; j++) TW_ASSERT(bytes.ptr[j] == (char)j);
    }
}

Test(wire, malformed_fields_are_left_unread)
{
    const tw_str cases[] = {
        TW_STR("\0\0"),                                             /* field 0 */
        TW_STR("\x0B\x0C"),                                         /* a group */
        TW_STR("\x0F\0"),                                           /* no such type */
        TW_STR("\x0A\x03xy"),                                       /* a length past the end */
        TW_STR("\x0A\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01"),     /* one that would wrap */
        TW_STR("\x08\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01"), /* eleven bytes */
        TW_STR("\x80\x80\x80\x80\x10\0"),                           /* a 33-bit tag */
    };
    for (size_t i = 0; i < TW_COUNT(cases); i++) {
        tw_str rest = cases[i];
        cr_expect(!tw_wire_next(&rest, &(tw_field){0}) && rest.len == cases[i].len, "case %zu", i);
    }
}

Test(wire, the_last_of_a_repeated_field_wins)
{
    cr_expect_eq(tw_wire_find(TW_STR("\x08\1\x10\2\x08\3"), 1).value, 3);
    cr_expect_eq(tw_wire_find(TW_STR("\x08\1"), 2).number, 0);
}

Test(wire, attributes_of_each_kind_come_back)
{
    const tw_value values[] = {{0},
                               TW_STRING_VALUE(TW_STR("a\0b")),
                               TW_STRING_VALUE(TW_STR("")),
                               TW_BOOL_VALUE(false),
                               TW_INT_VALUE(INT64_MIN),
                               TW_DOUBLE_VALUE(-0.25),
                               {TW_VALUE_BYTES, .text = TW_STR("\xFF")}};
    const char keys[] = "abcdefg";
    tw_attribute_put(&out, 3, TW_STR("a"), TW_INT_VALUE(1));
    for (size_t i = 0; i < TW_COUNT(values); i++)
        tw_attribute_put(&out, 9, (tw_str){keys + i, 1}, values[i]);
    for (size_t i = 0; i < TW_COUNT(values); i++) {
        tw_value got =
            tw_attributes_get((tw_attributes){tw_buf_str(&out), 9}, (tw_str){keys + i, 1});
        cr_expect(got.kind == values[i].kind && tw_str_eq(got.text, values[i].text)
                      && got.integer == values[i].integer && got.real == values[i].real,
                  "value %zu", i);
    }
}
