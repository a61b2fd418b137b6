/* Card numbers, IBANs and email addresses. */
#include <stdlib.h>

#include "core/trace/redact/shapes.h"

enum { MAX_CARD_DIGITS = 19, MAX_LOCAL_BYTES = 128, MAX_DOMAIN_BYTES = 255 };

/* Ranges of the first four digits. */
static const struct {
    unsigned low, high;
    size_t min_digits, max_digits;
} issuers[] = {
    {2200, 2720, 16, 16}, {3000, 3059, 14, 14}, {3400, 3499, 15, 15}, {3528, 3589, 16, 16},
    {3600, 3699, 14, 14}, {3700, 3799, 15, 15}, {3800, 3999, 14, 14}, {4000, 4999, 16, 16},
    {4000, 4999, 19, 19}, {5100, 5599, 16, 16}, {6011, 6011, 16, 16}, {6200, 6299, 16, 19},
    {6440, 6599, 16, 16},
};

static bool is_card_number(const char *digits, size_t count)
{
    unsigned prefix = 0, sum = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned digit = (unsigned)(digits[i] - '0');
        if (i < 4) prefix = prefix * 10 + digit;
        sum += (count - i) % 2 ? digit : digit * 2 % 10 + digit / 5;
    }
    for (size_t i = 0; sum % 10 == 0 && i < TW_COUNT(issuers); i++)
        if (prefix >= issuers[i].low && prefix <= issuers[i].high && count >= issuers[i].min_digits
            && count <= issuers[i].max_digits)
            return true;
    return false;
}

/* Of what may stand between two groups of a number. Copied text often has no-break spaces. */
static size_t gap_length(tw_str text)
{
    if (text.len && (text.ptr[0] == ' ' || text.ptr[0] == '-')) return 1;
    if (tw_str_starts(text, TW_STR("\xC2\xA0"))) return 2;
    return tw_str_starts(text, TW_STR("\xE2\x80\xAF")) ? 3 : 0;
}

static tw_str card_at(tw_str text)
{
    char digits[MAX_CARD_DIGITS];
    size_t count = 0;
    for (tw_str rest = text;; rest = tw_str_skip(rest, gap_length(rest))) {
        tw_str group = tw_run_of(tw_str_head(rest, MAX_CARD_DIGITS + 1), "");
        if (group.len < 3 || count + group.len > MAX_CARD_DIGITS
            || tw_count_of(group, isdigit) != group.len)
            break;
        memcpy(digits + count, group.ptr, group.len);
        count += group.len;
        rest = tw_str_skip(rest, group.len);
        if (is_card_number(digits, count)) return tw_str_head(text, text.len - rest.len);
        if (group.len > 6 || count < 4 || !gap_length(rest)) break;
    }
    return (tw_str){0};
}

/* After a decimal point, or in the middle of a UUID, digits are no number of their own. */
static bool continues_a_number(tw_str text, size_t at)
{
    if (at >= 2 && text.ptr[at - 1] == '.') return isdigit((uint8_t)text.ptr[at - 2]);
    return at >= 5 && text.ptr[at - 1] == '-'
           && tw_count_of((tw_str){text.ptr + at - 5, 4}, isxdigit) == 4;
}

tw_str tw_match_card(tw_str text, size_t at)
{
    /* Most anchors are years, or other short numbers. */
    if (text.len - at < 14 || !isdigit((uint8_t)text.ptr[at + 7]) || tw_follows_word(text, at)
        || continues_a_number(text, at))
        return (tw_str){0};
    return card_at(tw_str_skip(text, at));
}

/* Each country's code and the length of its IBANs, in order. */
static const char countries[] =
    "AD24AE23AL28AT20AZ28BA20BE16BG22BH22BI27BR29BY28CH21CR22CY28CZ24DE22DJ27DK18DO28EE20EG29ES24"
    "FI18FK18FO18FR27GB22GE22GI23GL18GR27GT28HN28HR21HU28IE22IL23IQ23IS26IT27JO30KW30KZ20LB28LC32"
    "LI21LT20LU20LV21LY25MC27MD24ME22MK19MN20MR27MT31MU30NI28NL18NO15OM23PK24PL28PS29PT25QA29RO24"
    "RS22RU33SA24SC31SD18SE24SI19SK24SM27SO23ST25SV28TL23TN24TR26UA29VA22VG24XK20YE30";

static int compare_countries(const void *a, const void *b)
{
    return memcmp(a, b, 2);
}

static size_t iban_length(tw_str iban)
{
    const char code[] = {(char)toupper(iban.ptr[0]), (char)toupper(iban.ptr[1])};
    const char *country = bsearch(code, countries, sizeof countries / 4, 4, compare_countries);
    return country ? (size_t)(10 * (country[2] - '0') + country[3] - '0') : 0;
}

static int add_to_remainder(int remainder, char symbol)
{
    if (isdigit(symbol)) return (10 * remainder + symbol - '0') % 97;
    return (100 * remainder + toupper(symbol) - 'A' + 10) % 97;
}

tw_str tw_match_iban(tw_str text, size_t at)
{
    tw_str iban = tw_str_skip(text, at), rest = tw_str_skip(iban, 4);
    size_t length = tw_follows_word(text, at) ? 0 : iban_length(iban);
    if (!length) return (tw_str){0};
    int remainder = 0;
    for (size_t count = 4; count < length; count++) {
        rest = tw_str_skip(rest, gap_length(rest));
        if (!rest.len || !isalnum((uint8_t)rest.ptr[0])) return (tw_str){0};
        remainder = add_to_remainder(remainder, rest.ptr[0]);
        rest = tw_str_skip(rest, 1);
    }
    for (size_t i = 0; i < 4; i++) remainder = add_to_remainder(remainder, iban.ptr[i]);
    bool ends = !rest.len || !isalnum((uint8_t)rest.ptr[0]);
    return tw_str_head(iban, ends && remainder == 1 ? iban.len - rest.len : 0);
}

/* The alphabets that take two bytes. Scripts that take more have no spaces to end an address. */
static bool is_wide_letter(const char *bytes)
{
    return (uint8_t)bytes[0] >= 0xC3 && (uint8_t)bytes[0] <= 0xDF && (bytes[1] & 0xC0) == 0x80;
}

static bool is_ascii_letter(char byte)
{
    return (unsigned)((byte | 0x20) - 'a') < 26;
}

static bool is_ascii_word(char byte)
{
    return is_ascii_letter(byte) || (unsigned)(byte - '0') < 10 || byte == '.' || byte == '_';
}

static size_t local_part_start(tw_str text, size_t at)
{
    size_t start = at;
    /* Only the first five bytes after a \ or a % can be part of an escape. */
    while (start && at - start < MAX_LOCAL_BYTES && is_ascii_word(text.ptr[start - 1])) start--;
    if (start && (text.ptr[start - 1] == '\\' || text.ptr[start - 1] == '%'))
        start = TW_MIN(start + 5, at);
    while (start && at - start < MAX_LOCAL_BYTES) {
        char last = text.ptr[start - 1];
        if (tw_follows_word(text, start) || tw_is_one_of(last, "._+-")
            || (last == '\'' && start < at && tw_follows_word(text, start - 1)))
            start--;
        else if (start >= 2 && is_wide_letter(text.ptr + start - 2))
            start -= 2;
        else if (start >= 3 && tw_str_eq_nocase((tw_str){text.ptr + start - 3, 3}, TW_STR("%2B")))
            start -= 3;
        else
            break;
    }
    while (start < at && tw_is_one_of(text.ptr[start], ".+-'")) start++;
    return start;
}

/* Up to the last label that could be a top-level domain; 0 if there is none. */
static size_t domain_length(tw_str text)
{
    size_t length = 0;
    for (size_t at = 0, label = 0, letters = 0;;) {
        for (; at < text.len && is_ascii_letter(text.ptr[at]); at++) letters++;
        if (at + 2 <= text.len && is_wide_letter(text.ptr + at)) {
            letters += 2;
            at += 2;
            continue;
        }
        bool is_top_level =
            letters == at - label || tw_str_starts(tw_str_skip(text, label), TW_STR("xn--"));
        if (label && is_top_level && at - label >= 2) length = at;
        if (at == text.len || !tw_is_one_of(text.ptr[at], TW_DIGITS "-.")) return length;
        if (text.ptr[at++] != '.') continue;
        if (at - 1 == label) return length;
        label = at;
        letters = 0;
    }
}

tw_str tw_match_email(tw_str text, size_t at)
{
    size_t domain_at = at + (text.ptr[at] == '@' ? 1 : 3);
    size_t length = domain_length(tw_str_head(tw_str_skip(text, domain_at), MAX_DOMAIN_BYTES));
    size_t start = length ? local_part_start(text, at) : at;
    return (tw_str){text.ptr + start, start < at ? domain_at + length - start : 0};
}
