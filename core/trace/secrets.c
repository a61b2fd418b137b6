#include "core/trace/secrets.h"

#include "core/trace/redact/shapes.h"

#define GAP_STARTS " -\xC2\xE2"

static tw_anchors anchors;

__attribute__((constructor)) static void build_anchors(void)
{
    static const char *const shapes[][TW_ANCHOR_BYTES] = {
        [TW_ANCHOR_CARD] = {"23456", TW_DIGITS, TW_DIGITS, TW_DIGITS, (TW_DIGITS GAP_STARTS)},
        [TW_ANCHOR_IBAN] = {TW_LETTERS, TW_LETTERS, TW_DIGITS, TW_DIGITS,
                            (TW_LETTERS TW_DIGITS GAP_STARTS)},
        [TW_ANCHOR_AT_SIGN] = {"@"},
        [TW_ANCHOR_URL_AT_SIGN] = {"%", "4", "0"},
        [TW_ANCHOR_ESCAPE] = {"\\", "u/"},
    };
    tw_anchors_init(&anchors);
    for (unsigned anchor = 0; anchor < TW_COUNT(shapes); anchor++)
        for (size_t i = 0; i < TW_ANCHOR_BYTES; i++)
            tw_anchors_allow(&anchors, anchor, i, shapes[anchor][i]);
    tw_credential_anchors_add(&anchors);
}

typedef struct {
    tw_str text;
    unsigned kinds;
    tw_secret_fn *each;
    void *context;
    size_t credential_end; /* no credential is looked for inside another, which keeps it linear */
    bool has_escapes;
} search;

static tw_secret match(search *self, unsigned anchor, size_t at)
{
    tw_str text = self->text;
    switch (anchor) {
    case TW_ANCHOR_CARD: return (tw_secret){TW_SECRET_CARD, tw_match_card(text, at)};
    case TW_ANCHOR_IBAN: return (tw_secret){TW_SECRET_IBAN, tw_match_iban(text, at)};
    case TW_ANCHOR_AT_SIGN:
    case TW_ANCHOR_URL_AT_SIGN: return (tw_secret){TW_SECRET_EMAIL, tw_match_email(text, at)};
    case TW_ANCHOR_ESCAPE:
        /* Past U+0FFF, only the narrow no-break space is part of any shape. */
        self->has_escapes |= text.ptr[at + 1] == '/'
                             || tw_str_starts(tw_str_skip(text, at), TW_STR("\\u0"))
                             || tw_str_starts(tw_str_skip(text, at), TW_STR("\\u202"));
        return (tw_secret){0};
    default:
        if (at < self->credential_end) return (tw_secret){0};
        tw_str found = tw_match_credential(text, at, anchor);
        if (found.len) self->credential_end = (size_t)(found.ptr - text.ptr) + found.len;
        return (tw_secret){TW_SECRET_CREDENTIAL, found};
    }
}

static bool on_anchor(void *context, unsigned anchor, size_t at)
{
    search *self = context;
    tw_secret secret = match(self, anchor, at);
    return !secret.text.len || !(secret.kind & self->kinds) || self->each(self->context, &secret);
}

bool tw_secret_each(tw_str text, unsigned kinds, tw_secret_fn *each, void *context)
{
    search self = {text, kinds, each, .context = context};
    tw_anchors_search(&anchors, text, on_anchor, &self);
    return self.has_escapes;
}

static bool take_first(void *found, const tw_secret *secret)
{
    *(tw_secret *)found = *secret;
    return false;
}

bool tw_secret_find(tw_str text, unsigned kinds, tw_secret *found)
{
    *found = (tw_secret){0};
    tw_secret_each(text, kinds, take_first, found);
    return found->text.len != 0;
}

tw_str tw_secret_identity(tw_arena *arena, const tw_secret *secret)
{
    tw_str text = secret->text;
    bool is_credential = secret->kind == TW_SECRET_CREDENTIAL;
    if (is_credential && !tw_str_starts(text, TW_STR("-----"))) return text;
    char *kept = tw_arena_bytes(arena, text.len);
    size_t len = 0;
    while (text.len) {
        uint8_t byte = (uint8_t)text.ptr[0];
        size_t escape = tw_escape_length(text);
        if (escape == 3) tw_str_unhex((tw_str){text.ptr + 1, 2}, &byte, 1);
        if (secret->kind == TW_SECRET_EMAIL || isalnum(byte))
            kept[len++] = (char)(is_credential ? byte : tolower(byte));
        text = tw_str_skip(text, TW_MAX(escape, 1));
    }
    return (tw_str){kept, len};
}
