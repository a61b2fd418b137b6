#include "score/local/history.h"

#include <math.h>

_Static_assert(TW_SIGN_COUNT <= 32, "tw_standing.evident has a bit for each sign");

enum { PROBED_SLOTS = 16, WINDOW_RUNS = 1000 };

/* All agents' figures count as this many runs of an agent's own. */
#define BORROWED_RUNS 3.0
/* Before any run, an event is taken to be this common, as if seen over ASSUMED_RUNS. */
#define ASSUMED_RATE 0.05
#define ASSUMED_RUNS 4.0
#define ASSUMED_VARIANCE 0.5
/* These bound what any one sign can add. */
#define RAREST_RATE 0.03
#define SMALLEST_DEVIATION 0.15
#define MAX_STRENGTH 4.0
/* These put the kinds on one scale. Sizes rise and fall together, so each counts for less. */
#define SIZE_SCALE 0.6F
#define CONTRAST_SCALE 3.0
/* An event is no habit until it has happened more than this often. */
#define HABIT_TIMES 3.5
/* Effort this many times the usual, and off the scale, is evident: the run ran away. */
#define RUNAWAY_TIMES 4.0
#define RUNAWAY_HISTORY_RUNS 10

/* The agent's slot, or else the one to give it. */
static tw_habits *slot_for(tw_history *history, uint64_t agent)
{
    tw_habits *stalest = NULL;
    for (size_t i = 0; i < PROBED_SLOTS; i++) {
        tw_habits *slot = &history->habits[(agent + i) % TW_HISTORY_AGENTS];
        if (slot->agent == agent) return slot;
        if (!stalest || slot->last_seen < stalest->last_seen) stalest = slot;
    }
    return stalest;
}

static double blend(double own, double own_runs, double other, double other_runs)
{
    return (own * own_runs + other * other_runs) / (own_runs + other_runs);
}

static void compare_event(tw_standing *out, tw_sign sign, double value, tw_moments own,
                          tw_moments all)
{
    double common = blend(all.mean, all.runs, ASSUMED_RATE, ASSUMED_RUNS);
    double rate = blend(own.mean, own.runs, common, BORROWED_RUNS);
    out->strengths[sign] = (float)(-value * log(fmax(rate, RAREST_RATE)));
    double habit_rate = tw_signs[sign].habit_rate;
    bool habit = own.mean * own.runs > HABIT_TIMES && own.mean > habit_rate;
    if (habit_rate > 0 && value == 1 && !habit) out->evident |= 1U << sign;
}

static void compare_amount(tw_standing *out, tw_sign sign, double value, tw_moments own,
                           tw_moments all)
{
    /* The more an agent proves unlike the rest, the less it borrows from them. */
    double apart = own.mean - all.mean;
    double borrowed =
        BORROWED_RUNS / (1 + own.runs * apart * apart / (2 * own.variance + ASSUMED_VARIANCE));
    double mean = blend(own.mean, own.runs, all.mean, borrowed);
    /* The first few runs say little about what is usual. */
    double gap = (value - mean) * all.runs / (all.runs + ASSUMED_RUNS);
    out->usual[sign] = own.runs > 0 ? own.mean : all.mean;
    if (tw_signs[sign].kind == TW_CONTRAST) {
        out->strengths[sign] = (float)(CONTRAST_SCALE * gap);
        return;
    }
    double common = blend(all.variance, all.runs, ASSUMED_VARIANCE, 1);
    double variance = blend(own.variance, own.runs, common, borrowed);
    double deviations = gap / sqrt(variance + SMALLEST_DEVIATION * SMALLEST_DEVIATION);
    out->deviations[sign] = (float)fmax(fmin(deviations, MAX_STRENGTH), -MAX_STRENGTH);
    out->strengths[sign] = SIZE_SCALE * fmaxf(out->deviations[sign], 0);
    bool is_effort = sign == TW_SIGN_CALLS || sign == TW_SIGN_TOKENS;
    if (is_effort && own.runs >= RUNAWAY_HISTORY_RUNS && deviations >= MAX_STRENGTH
        && gap >= log(RUNAWAY_TIMES))
        out->evident |= 1U << sign;
}

static void observe(tw_history *history, tw_habits *habits, const double *values, uint64_t now)
{
    habits->last_seen = now;
    history->changed[habits - history->habits] = true;
    for (size_t i = 0; i < TW_SIGN_COUNT; i++) {
        if (isnan(values[i])) continue;
        tw_moments *sign = &habits->signs[i];
        if (sign->runs < WINDOW_RUNS) sign->runs++;
        float gap = (float)values[i] - sign->mean, share = 1 / sign->runs;
        /* Fading on into denormal numbers would slow every later run. */
        if (fabsf(gap) < 1e-6F && sign->variance < 1e-6F) continue;
        sign->mean += share * gap;
        sign->variance = (1 - share) * (sign->variance + share * gap * gap);
    }
}

tw_standing tw_history_compare(tw_history *history, const tw_reading *reading, bool then_observe)
{
    double values[TW_SIGN_COUNT];
    memcpy(values, reading->values, sizeof values);
    bool held = tw_peers_contrast(&history->peers, &reading->outline, values);
    tw_habits *all = &history->habits[TW_HISTORY_AGENTS], *slot = slot_for(history, reading->agent);
    tw_habits own = slot->agent == reading->agent ? *slot : (tw_habits){.agent = reading->agent};

    tw_standing standing = {0};
    for (tw_sign sign = 0; sign < TW_SIGN_COUNT; sign++) {
        if (tw_signs[sign].kind == TW_EVENT && values[sign] > 0)
            compare_event(&standing, sign, values[sign], own.signs[sign], all->signs[sign]);
        else if (tw_signs[sign].kind != TW_EVENT && !isnan(values[sign]))
            compare_amount(&standing, sign, values[sign], own.signs[sign], all->signs[sign]);
        if (tw_signs[sign].kind == TW_SIZE)
            standing.strengths[sign] *= (float)reading->size_emphasis;
    }
    if (then_observe && !held) {
        *slot = own;
        observe(history, all, values, all->last_seen + 1);
        observe(history, slot, values, all->last_seen);
        tw_peers_add(&history->peers, &reading->outline);
    }
    return standing;
}
