/* The list of kept runs: one pass over their cards filters, counts facets and picks the page. */
#include <math.h>
#include <stdlib.h>

#include "core/base/utf8.h"
#include "core/pipeline/admin/facets.h"
#include "core/pipeline/admin/kept_run.h"
#include "store/review.h"

enum { DEFAULT_LIMIT = 50, MAX_LIMIT = 1000, MAX_WORDS = 16, SPARE_RANKS = 1024 };
#define EXPORT_PAGE_BYTES (16 * TW_MIB)

static const struct {
    const char *name;
    tw_card_field field;
} facets[] = {{"agent", TW_CARD_AGENT}, {"cause", TW_CARD_CAUSE},
              {"flag", TW_CARD_FLAGS},  {"policy", TW_CARD_POLICIES},
              {"rule", TW_CARD_RULE},   {"mark", TW_CARD_FIELD_COUNT}};
enum { FACET_COUNT = TW_COUNT(facets), MARK_FACET = FACET_COUNT - 1 };

typedef struct {
    double severity;
    uint64_t number;
} rank;

typedef struct {
    tw_arena *arena;
    tw_str wanted[FACET_COUNT], trace_id, words[MAX_WORDS];
    size_t word_count;
    bool wants_any_mark, by_severity, with_exports;
    tw_wall since, until;
    uint64_t before, offset, limit;

    size_t stored, total;
    tw_facet counts[FACET_COUNT];
    rank *best;
    size_t best_count, best_capacity;
    rank cutoff; /* what ranks after this cannot reach the page */
} listing;

/* Ignores ASCII case. It looks for the word's first and last letters sixteen places at a time,
 * which keeps a search of every card well inside the list's time. */
static bool contains(tw_str text, tw_str word)
{
    typedef char block __attribute__((vector_size(16)));
    if (text.len < word.len) return false;
    size_t places = text.len - word.len + 1;
    char first = (char)(word.ptr[0] | ' '), last = (char)(word.ptr[word.len - 1] | ' ');
    for (size_t at = 0; at < places; at += sizeof(block)) {
        size_t end = TW_MIN(at + sizeof(block), places);
        if (end - at == sizeof(block)) {
            block starts, ends;
            uint64_t hits[2];
            memcpy(&starts, text.ptr + at, sizeof starts);
            memcpy(&ends, text.ptr + at + word.len - 1, sizeof ends);
            block both = (block)(((starts | ' ') == first) & ((ends | ' ') == last));
            memcpy(hits, &both, sizeof hits);
            if (!hits[0] && !hits[1]) continue;
        }
        for (size_t i = at; i < end; i++)
            if ((text.ptr[i] | ' ') == first && (text.ptr[i + word.len - 1] | ' ') == last
                && tw_str_eq_nocase((tw_str){text.ptr + i, word.len}, word))
                return true;
    }
    return false;
}

static bool passes_plain_filters(const listing *self, uint64_t number, const tw_card *card)
{
    int64_t kept_ms = card->head.kept_at.unix_ms;
    if (number >= self->before || kept_ms < self->since.unix_ms || kept_ms >= self->until.unix_ms
        || (self->trace_id.len && !tw_str_eq(card->fields[TW_CARD_TRACE_ID], self->trace_id)))
        return false;
    for (size_t i = 0; i < self->word_count; i++)
        if (!contains(card->text, self->words[i])) return false;
    return true;
}

static tw_str next_name(tw_str *names)
{
    tw_str name = {names->ptr, strnlen(names->ptr, names->len)};
    *names = tw_str_skip(*names, name.len + 1);
    return name;
}

static bool has_name(tw_str names, tw_str wanted)
{
    while (names.len)
        if (tw_str_eq(next_name(&names), wanted)) return true;
    return false;
}

static int best_first(const void *left, const void *right)
{
    const rank *a = left, *b = right;
    if (a->severity != b->severity) return a->severity > b->severity ? -1 : 1;
    return (a->number < b->number) - (a->number > b->number);
}

static void keep_the_best(listing *self)
{
    size_t needed = self->offset + self->limit;
    if (self->best_count) qsort(self->best, self->best_count, sizeof(rank), best_first);
    if (self->best_count <= needed) return;
    self->cutoff = self->best[needed];
    self->best_count = needed;
}

static void offer(listing *self, uint64_t number, const tw_card *card)
{
    bool is_ranked = self->by_severity && !isnan(card->head.severity);
    rank offered = {is_ranked ? card->head.severity : -1, number};
    self->total++;
    if (best_first(&offered, &self->cutoff) > 0) return;
    if (self->best_count == self->best_capacity) {
        self->best_capacity = 2 * self->best_capacity + SPARE_RANKS;
        self->best = tw_realloc(self->best, self->best_capacity, sizeof(rank));
    }
    self->best[self->best_count++] = offered;
    if (self->best_count >= 2 * (self->offset + self->limit) + SPARE_RANKS) keep_the_best(self);
}

static void consider(void *context, uint64_t number, tw_str bytes, tw_str mark)
{
    listing *self = context;
    tw_card card;
    self->stored++;
    if (!tw_card_decode(bytes, &card) || !passes_plain_filters(self, number, &card)) return;

    tw_str values[FACET_COUNT];
    for (size_t i = 0; i < MARK_FACET; i++) values[i] = card.fields[facets[i].field];
    values[MARK_FACET] = mark.len ? tw_str_of(tw_mark_name(mark)) : TW_STR("none");
    unsigned misses = self->wants_any_mark && !mark.len ? 1U << MARK_FACET : 0;
    for (size_t i = 0; i < FACET_COUNT; i++)
        if (self->wanted[i].len && !has_name(values[i], self->wanted[i])) misses |= 1U << i;

    /* A facet is counted under the other filters, so that it shows what else could be chosen. */
    for (size_t i = 0; i < FACET_COUNT; i++)
        while (!(misses & ~(1U << i)) && values[i].len)
            tw_facet_count(&self->counts[i], self->arena, next_name(&values[i]));
    if (!misses) offer(self, number, &card);
}

static bool read_words(listing *self, tw_str text, tw_error *err)
{
    while (text.len) {
        tw_str word = tw_str_split(&text, TW_STR(" "));
        if (word.len && self->word_count == MAX_WORDS)
            return tw_fail(err, TW_INVALID, "q may have at most %d words", MAX_WORDS);
        if (word.len) self->words[self->word_count++] = word;
    }
    return true;
}

static bool read_filters(listing *self, const tw_admin_task *task, tw_error *err)
{
    enum { ANY = 3 };
    static const char *const marks[] = {"failed", "fine", "none", "any", NULL};
    static const char *const orders[] = {"severity", "newest", NULL};
    static const char *const extras[] = {"export", NULL};
    size_t mark = SIZE_MAX, order = 0, extra = SIZE_MAX;
    if (!tw_task_choice(task, "mark", marks, &mark, err)
        || !tw_task_choice(task, "sort", orders, &order, err)
        || !tw_task_choice(task, "with", extras, &extra, err))
        return false;
    for (size_t i = 0; i < MARK_FACET; i++) self->wanted[i] = tw_task_text(task, facets[i].name);
    if (mark < ANY) self->wanted[MARK_FACET] = tw_str_of(marks[mark]);
    self->wants_any_mark = mark == ANY;
    self->by_severity = order == 0;
    self->with_exports = extra == 0;
    self->trace_id = tw_utf8_clip(tw_task_text(task, "trace_id"), TW_CARD_ID_BYTES);
    return read_words(self, tw_task_text(task, "q"), err)
           && tw_task_time(task, "since", &self->since, err)
           && tw_task_time(task, "until", &self->until, err)
           && tw_task_number(task, "before", 0, INT64_MAX, &self->before, err)
           && tw_task_number(task, "offset", 0, UINT32_MAX, &self->offset, err)
           && tw_task_number(task, "limit", 0, MAX_LIMIT, &self->limit, err);
}

static void add_names(tw_arena *arena, cJSON *row, const char *key, tw_str names)
{
    cJSON *list = tw_json_add_array(arena, row, key);
    while (names.len) tw_json_add_text(arena, list, NULL, next_name(&names));
}

/* One that has expired since the pass is left out, and gives NULL. */
static cJSON *add_row(tw_admin_task *task, cJSON *rows, uint64_t number)
{
    static const char *const keys[TW_CARD_FIELD_COUNT] = {
        "trace_id", "agent", "rule", "cause", "flags", "policies", "reason", "question", "answer"};
    tw_arena *arena = task->arena;
    tw_str bytes, mark;
    tw_card card;
    tw_error gone;
    if (!tw_card_read(task->store, number, arena, &bytes, &mark, &gone)
        || !tw_card_decode(bytes, &card))
        return NULL;
    cJSON *row = tw_json_add_object(arena, rows, NULL);
    tw_task_add_count(task, row, "id", number);
    tw_task_add_time(task, row, "kept_at", card.head.kept_at);
    tw_json_add_real(arena, row, "severity", card.head.severity);
    tw_json_add_real(arena, row, "p_keep", card.head.p_keep);
    for (size_t i = 0; i < TW_CARD_FIELD_COUNT; i++) {
        if (i == TW_CARD_FLAGS || i == TW_CARD_POLICIES)
            add_names(arena, row, keys[i], card.fields[i]);
        else
            tw_json_add_text(arena, row, keys[i], card.fields[i]);
    }
    tw_task_add_count(task, row, "spans", card.head.span_count);
    tw_task_add_text(task, row, "mark", tw_mark_name(mark));
    return row;
}

bool tw_admin_list_kept(tw_admin_task *task, tw_error *err)
{
    listing self = {task->arena, .until = {TW_NEVER}, .before = UINT64_MAX, .limit = DEFAULT_LIMIT,
                    .cutoff = {-INFINITY, 0}};
    bool ok = read_filters(&self, task, err) && tw_cards_each(task->store, consider, &self, err);
    tw_arena_own(task->arena, self.best, free);
    if (!ok) return false;
    keep_the_best(&self);
    tw_task_add_count(task, task->result, "total", self.total);
    tw_task_add_count(task, task->result, "stored", self.stored);
    tw_task_add_count(task, task->result, "offset", self.offset);
    tw_task_add_count(task, task->result, "limit", self.limit);
    cJSON *rows = tw_json_add_array(task->arena, task->result, "runs");
    for (size_t i = self.offset, bytes = 0; i < self.best_count && bytes < EXPORT_PAGE_BYTES; i++) {
        cJSON *row = add_row(task, rows, self.best[i].number);
        if (row && self.with_exports && !tw_add_export(task, row, self.best[i].number, &bytes, err))
            return false;
    }
    cJSON *counts = tw_json_add_object(task->arena, task->result, "facets");
    for (size_t i = 0; i < FACET_COUNT; i++)
        tw_facet_add_json(&self.counts[i], task->arena, counts, facets[i].name);
    return true;
}
