/* The shapes that secrets.h finds. Each tw_match_* looks at one place in `text`, where its anchor
 * fired, and gives the secret there or an empty slice. A miss costs a bounded look. */
#pragma once

#include <ctype.h>

#include "core/trace/redact/anchors.h"

enum {
    TW_ANCHOR_CARD,
    TW_ANCHOR_IBAN,
    TW_ANCHOR_AT_SIGN,
    TW_ANCHOR_URL_AT_SIGN,
    TW_ANCHOR_ESCAPE,
    TW_ANCHOR_CREDENTIALS, /* this one and all that follow */
};

#define TW_DIGITS "0123456789"
#define TW_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

void tw_credential_anchors_add(tw_anchors *anchors);
tw_str tw_match_credential(tw_str text, size_t at, unsigned anchor);

tw_str tw_match_card(tw_str text, size_t at);
tw_str tw_match_iban(tw_str text, size_t at);
/* `at` is at "@" or "%40". */
tw_str tw_match_email(tw_str text, size_t at);

static inline bool tw_is_one_of(char byte, const char *set)
{
    while (*set && *set != byte) set++;
    return *set;
}

static inline bool tw_starts_with_one_of(tw_str text, const char *set)
{
    return text.len && tw_is_one_of(text.ptr[0], set);
}

/* The start of `text` that holds only letters, digits and `marks`. */
static inline tw_str tw_run_of(tw_str text, const char *marks)
{
    size_t len = 0;
    while (len < text.len
           && (isalnum((uint8_t)text.ptr[len]) || tw_is_one_of(text.ptr[len], marks)))
        len++;
    return (tw_str){text.ptr, len};
}

static inline size_t tw_count_of(tw_str text, int (*is_kind)(int))
{
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++) count += is_kind((uint8_t)text.ptr[i]) != 0;
    return count;
}

/* The length of the escape that `text` starts with, such as \n or %20, or 0. */
static inline size_t tw_escape_length(tw_str text)
{
    if (text.len >= 3 && text.ptr[0] == '%' && tw_count_of(tw_str_head(text, 3), isxdigit) == 2)
        return 3;
    if (text.len < 2 || text.ptr[0] != '\\') return 0;
    if (text.ptr[1] == 'u' && tw_count_of(tw_str_head(text, 6), isxdigit) == 4) return 6;
    return tw_is_one_of(text.ptr[1], "nrt") ? 2 : 0;
}

/* Whether the byte before `at` is a letter or digit that is no part of an escape. */
static inline bool tw_follows_word(tw_str text, size_t at)
{
    if (!at || !isalnum((uint8_t)text.ptr[at - 1])) return false;
    return !(at >= 2 && text.ptr[at - 2] == '\\' && tw_is_one_of(text.ptr[at - 1], "nrtbf"))
           && !(at >= 3 && text.ptr[at - 3] == '%' && tw_escape_length(tw_str_skip(text, at - 3)))
           && !(at >= 6 && text.ptr[at - 6] == '\\'
                && tw_escape_length(tw_str_skip(text, at - 6)) == 6);
}
