#include "score/local/claims.h"

#include "score/local/words.h"

enum {
    MAX_CLAIMS = 24,
    MIN_NAME_BYTES = 3,
    MIN_NUMBER_BYTES = 2,
    SMALL_NUMBER_BYTES = 5,
    MARKUP_BYTES = 5
};

typedef struct {
    tw_word words[MAX_CLAIMS];
    size_t count;
    tw_sketch filter;
} open_claims;

static size_t position_of(const open_claims *open, uint64_t hash)
{
    size_t i = 0;
    while (i < open->count && open->words[i].hash != hash) i++;
    return i;
}

/* Where any word would have a capital: after a full stop, or first in a line, cell or label. */
static bool opens_phrase(tw_str text, const char *word)
{
    const char *at = word;
    while (at > text.ptr && strchr(" *_\"'-#>(", at[-1])) at--;
    if (tw_str_ends((tw_str){text.ptr, (size_t)(at - text.ptr)}, TW_STR("\\n"))) return true;
    return at == text.ptr || strchr(".!?:|\n", at[-1]) || (unsigned char)at[-1] >= 0x80;
}

/* Capitalised and plain ASCII: a tool may spell other letters as escapes. */
static bool looks_like_name(const tw_word *word)
{
    tw_str text = word->text;
    if (text.len < MIN_NAME_BYTES || text.ptr[0] < 'A' || text.ptr[0] > 'Z') return false;
    for (size_t i = 1; i < text.len; i++)
        if (text.ptr[i] < 'a' || text.ptr[i] > 'z') return false;
    return !(tw_phrase_read(&(tw_phrase_reader){0}, word) & TW_PHRASE_NOT_A_NAME);
}

static bool is_claim(tw_str answer, const tw_word *word)
{
    const char *start = word->text.ptr;
    if (!word->is_number)
        return looks_like_name(word)
               && (!opens_phrase(answer, start) || word->text.len + MARKUP_BYTES >= answer.len);
    /* Decimals and minutes are rounded and reformatted too freely. */
    bool is_fraction = start > answer.ptr && (start[-1] == '.' || start[-1] == ':');
    return word->text.len >= MIN_NUMBER_BYTES && start[0] != '0' && !is_fraction;
}

static void strike_out(open_claims *open, tw_str source)
{
    for (tw_word word; open->count && tw_word_next(&source, &word);) {
        if (!tw_sketch_may_hold(&open->filter, word.hash)) continue;
        size_t i = position_of(open, word.hash);
        if (i < open->count)
            memmove(&open->words[i], &open->words[i + 1], (--open->count - i) * sizeof word);
    }
}

/* Small numbers in a report on a job, rather than in a reply to a question, tend to be the agent's
 * own arithmetic. */
static bool may_be_own_work(const tw_run *run, const open_claims *open)
{
    for (size_t i = 0; i < open->count; i++)
        if (!open->words[i].is_number || open->words[i].text.len > SMALL_NUMBER_BYTES) return false;
    return !tw_str_find(run->question, TW_STR("?"));
}

tw_claims tw_claims_check(const tw_run *run, tw_str answer)
{
    if (!run->call_count && !run->evidence_count) return (tw_claims){0};
    open_claims open = {0};
    tw_str rest = answer;
    for (tw_word word; open.count < MAX_CLAIMS && tw_word_next(&rest, &word);) {
        if (!is_claim(answer, &word) || position_of(&open, word.hash) < open.count) continue;
        open.words[open.count++] = word;
        tw_sketch_add(&open.filter, word.hash);
    }
    strike_out(&open, run->question);
    for (size_t i = 0; i < run->turn_count; i++)
        if (run->turns[i].role == TW_ROLE_USER) strike_out(&open, run->turns[i].content);
    size_t count = open.count;

    /* An answer mostly draws on the latest results, and the search ends once all are found. */
    for (size_t i = run->call_count; i-- > 0;) strike_out(&open, run->calls[i].output);
    for (size_t i = 0; i < run->evidence_count; i++) strike_out(&open, run->evidence[i]);
    strike_out(&open, run->system_prompt);
    if (!open.count) return (tw_claims){0};
    double share = (double)open.count / (double)count;
    return (tw_claims){may_be_own_work(run, &open) ? share / 2 : share, open.words[0].text};
}
