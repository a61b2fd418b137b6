#include "score/local/reason.h"

#include <ctype.h>
#include <math.h>

#include "core/base/utf8.h"

enum { MAX_CLAUSES = 3, MAX_SUBJECT_BYTES = 64, MAX_NUMBER_BYTES = 8 };

/* Labels are cited like one more sign. */
enum { LABELS = TW_SIGN_COUNT, CANDIDATES };

/* In log-odds: what a sign must add to be named, unless it is the strongest of a suspect run. */
#define WORTH_NAMING 0.4

static void add_subject(tw_buf *text, tw_arena *arena, tw_str subject)
{
    /* A long number may be a card's or an account's, and reasons are logged. */
    bool is_number = subject.len && isdigit((unsigned char)subject.ptr[0]);
    tw_str shown = tw_utf8_clip(subject, is_number ? MAX_NUMBER_BYTES : MAX_SUBJECT_BYTES);
    tw_buf_add(text, tw_utf8_printable(arena, shown));
    if (shown.len < subject.len) tw_buf_add(text, TW_STR("..."));
}

static void add_clause(tw_buf *text, tw_arena *arena, size_t sign, const tw_reading *reading,
                       const tw_standing *standing)
{
    if (sign == LABELS) {
        tw_buf_add(text, TW_STR("the run resembles others that were labelled as failed"));
        return;
    }
    const tw_sign_info *info = &tw_signs[sign];
    tw_buf_add(text, tw_str_of(info->before));
    if (info->kind == TW_SIZE) {
        tw_buf_format(text, "%ld%s where %ld is usual", lround(expm1(reading->values[sign])),
                      info->after, lroundf(expm1f(standing->usual[sign])));
    } else if (info->after) {
        add_subject(text, arena, reading->subjects[sign]);
        tw_buf_add(text, tw_str_of(info->after));
    }
}

static const char *cause_of(size_t sign)
{
    return sign == LABELS ? "like_labelled_failures" : tw_signs[sign].cause;
}

static size_t strongest(const double *parts)
{
    size_t best = 0;
    for (size_t i = 1; i < CANDIDATES; i++)
        if (parts[i] > parts[best]) best = i;
    return best;
}

/* Signs of one cause mostly say the same thing twice; sizes do not. */
static void strike(double *parts, size_t named)
{
    parts[named] = 0;
    for (size_t i = 0; i < TW_SIGN_COUNT; i++)
        if (tw_signs[i].kind != TW_SIZE && strcmp(cause_of(i), cause_of(named)) == 0) parts[i] = 0;
}

tw_local_score tw_reason_give(tw_arena *arena, const tw_weights *weights, const tw_reading *reading,
                              const tw_standing *standing, double learnt)
{
    double parts[CANDIDATES] = {[LABELS] = learnt};
    /* Evident signs come first, in the table's order. */
    for (size_t i = 0; i < TW_SIGN_COUNT; i++)
        parts[i] = standing->evident >> i & 1 ? (double)(100 - i)
                                              : weights->signs[i] * standing->strengths[i];
    double p_failed =
        tw_sigmoid(tw_weights_log_odds(weights, standing) + learnt - weights->threshold);
    bool suspect = p_failed >= 0.5;
    size_t sign = strongest(parts);
    tw_local_score score = {p_failed, suspect ? cause_of(sign) : "correct",
                            TW_STR("Nothing in the run stands out.")};
    if (!suspect && parts[sign] < WORTH_NAMING) return score;

    tw_buf text = {0};
    if (!suspect) tw_buf_add(&text, TW_STR("little stands out, except that "));
    for (size_t named = 0; named < (suspect ? MAX_CLAUSES : 1); named++) {
        if (named) tw_buf_add(&text, TW_STR("; "));
        add_clause(&text, arena, sign, reading, standing);
        strike(parts, sign);
        sign = strongest(parts);
        if (parts[sign] < WORTH_NAMING) break;
    }
    tw_buf_byte(&text, '.');
    text.ptr[0] = (char)toupper(text.ptr[0]);
    score.reason = tw_buf_finish(&text, arena);
    return score;
}
