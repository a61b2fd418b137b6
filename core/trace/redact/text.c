/* Patterns and built-ins over one text: as it is written, and with its escapes decoded. */
#include <ctype.h>

#include "core/trace/redact/hits.h"

/* Past this, the text is hidden whole. */
enum { MAX_HITS = 200000 };

typedef struct {
    const tw_redactor *redactor;
    tw_arena scratch;
    size_t hit_count;
    bool gave_up;
} search;

/* One decoding of the text. */
typedef struct {
    search *owner;
    tw_str text;
    tw_hits hits;
    const tw_redact_rule *pattern_rule; /* that is being searched for */
} view;

static bool add_hit(view *self, const tw_redact_rule *rule, tw_str match)
{
    size_t start = (size_t)(match.ptr - self->text.ptr);
    *TW_PUSH(&self->owner->scratch, self->hits.items, self->hits.count) =
        (tw_hit){start, start + match.len, rule, .value = match};
    self->owner->gave_up |= ++self->owner->hit_count > MAX_HITS;
    return !self->owner->gave_up;
}

static bool add_secret(void *context, const tw_secret *secret)
{
    view *self = context;
    const tw_redact_rule *rule = self->owner->redactor->builtins.items;
    while (rule->builtin != secret->kind) rule++;
    return add_hit(self, rule, secret->text);
}

static bool add_match(void *context, tw_str match)
{
    view *self = context;
    return add_hit(self, self->pattern_rule, match);
}

static void find_hits(view *self, unsigned level)
{
    search *owner = self->owner;
    const tw_redactor *redactor = owner->redactor;
    bool may_hide_more =
        redactor->kinds && tw_secret_each(self->text, redactor->kinds, add_secret, self);
    for (size_t i = 0; i < redactor->patterns.count && !owner->gave_up; i++) {
        self->pattern_rule = &redactor->patterns.items[i];
        if (!tw_regex_each(self->pattern_rule->pattern, self->text, add_match, self))
            owner->gave_up = true;
    }
    if (redactor->patterns.count) may_hide_more = memchr(self->text.ptr, '\\', self->text.len);
    if (may_hide_more && !owner->gave_up && level < TW_HITS_MAX_LEVELS) {
        view inner = {owner, .text = tw_hits_decode(&owner->scratch, self->text)};
        if (inner.text.len < self->text.len) find_hits(&inner, level + 1);
        tw_hits_encode(inner.hits, self->text);
        for (size_t i = 0; i < inner.hits.count; i++)
            *TW_PUSH(&owner->scratch, self->hits.items, self->hits.count) = inner.hits.items[i];
    }
    if (self->hits.count) tw_hits_merge(&self->hits);
}

/* In JSON, a word that is no number can only be within a string, and then any stand-in fits. */
static bool could_break_json(const view *self)
{
    for (size_t i = 0; i < self->hits.count; i++) {
        const tw_hit *hit = &self->hits.items[i];
        const char *text = self->text.ptr;
        bool is_number = true;
        if (hit->rule->pattern || (hit->start && text[hit->start - 1] == '\\')) return true;
        for (size_t at = hit->start; at < hit->end; at++) {
            if (text[at] == '"' || text[at] == '\\') return true;
            is_number = is_number && (isdigit((uint8_t)text[at]) || strchr("+-.eE", text[at]));
        }
        if (is_number) return true;
    }
    return false;
}

static void put_quote(tw_buf *out, unsigned quote_level)
{
    if (!quote_level) return;
    for (unsigned i = 1; i < 1U << (quote_level - 1); i++) tw_buf_byte(out, '\\');
    tw_buf_byte(out, '"');
}

static tw_str replace_hits(tw_redaction *redaction, const view *self)
{
    tw_hits hits = self->hits;
    if (could_break_json(self)) hits = tw_hits_fit_json(&self->owner->scratch, hits, self->text);
    tw_buf out = {0};
    tw_buf_reserve(&out, self->text.len);
    size_t copied = 0;
    for (const tw_hit *hit = hits.items; hit && hit < hits.items + hits.count; hit++) {
        if (hit->start > copied) tw_buf_put(&out, self->text.ptr + copied, hit->start - copied);
        put_quote(&out, hit->quote_level);
        if (hit->rule) tw_buf_add(&out, tw_redact_stand_in(redaction, hit->rule, hit->value));
        put_quote(&out, hit->quote_level);
        copied = hit->end;
    }
    tw_buf_add(&out, tw_str_skip(self->text, copied));
    return tw_buf_finish(&out, redaction->arena);
}

bool tw_redact_search(tw_redaction *redaction, tw_str name, tw_str source, tw_str *text)
{
    search owner = {.redactor = redaction->redactor};
    view whole = {&owner, .text = source};
    tw_str named = name.len ? tw_secret_under(name, source) : name;
    if (named.len) add_secret(&whole, &(tw_secret){TW_SECRET_CREDENTIAL, named});
    find_hits(&whole, 0);
    if (owner.gave_up)
        *text = TW_STR("[redacted]");
    else if (whole.hits.count)
        *text = replace_hits(redaction, &whole);
    redaction->given_up += owner.gave_up;
    if (owner.scratch.bytes) tw_arena_fini(&owner.scratch);
    return owner.gave_up || whole.hits.count;
}
