#include "score/judge/mask.h"

#include "core/base/id_map.h"
#include "core/trace/secrets.h"
#include "score/judge/needles.h"

#define ALL_KINDS (TW_SECRET_CREDENTIAL | TW_SECRET_CARD)

typedef struct {
    tw_arena *arena;
    tw_id_map credentials, cards; /* each value's number */
    tw_needles echoes;
} masker;

typedef void text_fn(masker *self, tw_str *text);

static void each_text(masker *self, tw_run *run, text_fn *visit)
{
    visit(self, &run->question);
    for (size_t i = 0; i < run->call_count; i++) {
        visit(self, &run->calls[i].name);
        visit(self, &run->calls[i].args);
        visit(self, &run->calls[i].status);
        visit(self, &run->calls[i].output);
    }
    for (size_t i = 0; i < run->evidence_count; i++) visit(self, &run->evidence[i]);
    visit(self, &run->final_answer);
    visit(self, &run->system_prompt);
    for (size_t i = 0; i < run->turn_count; i++) visit(self, &run->turns[i].content);
}

static size_t number_of(masker *self, const tw_secret *secret)
{
    tw_id_map *numbers = secret->kind == TW_SECRET_CARD ? &self->cards : &self->credentials;
    tw_str identity = tw_secret_identity(self->arena, secret);
    return tw_id_map_add(numbers, self->arena, tw_keyed_hash(identity.ptr, identity.len),
                         numbers->count + 1);
}

static tw_str before(tw_str text, tw_str part)
{
    return tw_str_head(text, (size_t)(part.ptr - text.ptr));
}

static tw_str after(tw_str text, tw_str part)
{
    return tw_str_skip(text, before(text, part).len + part.len);
}

/* A password such as "postgres" is a word too, and hiding every use of it would garble the run. */
static bool could_be_a_word(tw_str text)
{
    size_t letters = 0;
    while (letters < text.len && text.ptr[letters] >= 'a' && text.ptr[letters] <= 'z') letters++;
    return text.len < 6 || (letters == text.len && text.len < 16);
}

static void collect(masker *self, tw_str *text)
{
    tw_secret secret;
    for (tw_str rest = *text; tw_secret_find(rest, ALL_KINDS, &secret);
         rest = after(rest, secret.text)) {
        number_of(self, &secret);
        if (secret.kind == TW_SECRET_CREDENTIAL && !could_be_a_word(secret.text))
            tw_needles_add(&self->echoes, self->arena, secret.text, (uint32_t)secret.text.len);
    }
}

typedef struct {
    tw_buf text;
    tw_str source;
    bool is_json, in_string, escaped;
} output;

static void copy_plain(output *out, tw_str plain)
{
    tw_buf_add(&out->text, plain);
    for (size_t i = 0; i < plain.len; i++) {
        if (plain.ptr[i] == '"' && !out->escaped) out->in_string = !out->in_string;
        out->escaped = plain.ptr[i] == '\\' && !out->escaped;
    }
}

/* Copies `rest` up to the secret, then its stand-in, and returns what follows. */
static tw_str put_masked(masker *self, output *out, tw_str rest, const tw_secret *secret)
{
    if (!out->text.len) out->is_json = tw_json_valid(out->source);
    copy_plain(out, before(rest, secret->text));
    bool is_json_number = out->is_json && !out->in_string && secret->text.len < out->source.len;
    const char *quote = is_json_number ? "\"" : "";
    tw_buf_format(&out->text, "%s[%s-%zu]%s", quote,
                  secret->kind == TW_SECRET_CARD ? "card" : "secret", number_of(self, secret),
                  quote);
    return after(rest, secret->text);
}

static tw_str put_echoes(masker *self, output *out, tw_str rest)
{
    tw_secret echo = {.kind = TW_SECRET_CREDENTIAL};
    while ((echo.text = tw_needles_find(&self->echoes, rest, 0)).len)
        rest = put_masked(self, out, rest, &echo);
    return rest;
}

static void replace(masker *self, tw_str *text)
{
    output out = {.source = *text};
    tw_str rest = *text;
    for (tw_secret secret; tw_secret_find(rest, ALL_KINDS, &secret);) {
        tw_str gap = before(rest, secret.text);
        rest = tw_str_skip(rest, gap.len - put_echoes(self, &out, gap).len);
        rest = put_masked(self, &out, rest, &secret);
    }
    rest = put_echoes(self, &out, rest);
    if (!out.text.len) return;
    tw_buf_add(&out.text, rest);
    *text = tw_buf_finish(&out.text, self->arena);
}

static void *copy_of(tw_arena *arena, const void *items, size_t bytes)
{
    return bytes ? memcpy(tw_arena_bytes(arena, bytes), items, bytes) : NULL;
}

const tw_run *tw_mask_run(tw_arena *arena, const tw_run *run)
{
    masker self = {.arena = arena};
    tw_run *masked = copy_of(arena, run, sizeof *run);
    each_text(&self, masked, collect);
    if (!self.credentials.count && !self.cards.count) return run;
    tw_needles_seal(&self.echoes, arena);
    masked->calls = copy_of(arena, run->calls, run->call_count * sizeof *run->calls);
    masked->turns = copy_of(arena, run->turns, run->turn_count * sizeof *run->turns);
    masked->evidence = copy_of(arena, run->evidence, run->evidence_count * sizeof *run->evidence);
    each_text(&self, masked, replace);
    return masked;
}
