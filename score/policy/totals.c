/* The policies that answer from a trace's id and totals. */
#include <float.h>
#include <inttypes.h>

#include "score/policy/policy.h"

enum { NS_PER_MS = 1000000, FLAG_SAMPLED = 1 };

static const char *const no_keys[] = {NULL};

static tw_match always(void *settings, const tw_ballot *ballot)
{
    (void)settings;
    TW_SAW(ballot, "matches every trace");
    return TW_MATCH_YES;
}

const tw_policy_type tw_policy_always_sample = {"always_sample", no_keys, .match = always};

static tw_match has_sampled_flag(void *settings, const tw_ballot *ballot)
{
    (void)settings;
    bool is_sampled = ballot->tally->flags & FLAG_SAMPLED;
    TW_SAW(ballot, "%s span has the sampled flag", is_sampled ? "a" : "no");
    return tw_match_of(is_sampled);
}

const tw_policy_type tw_policy_trace_flags = {"trace_flags", no_keys, .match = has_sampled_flag};

typedef struct {
    int64_t low, high;
} range;

/* A high end of 0 is no limit. */
static void read_range(range *self, const tw_policy_block *block, const char *low, const char *high)
{
    tw_setting_int(TW_BLOCK_KEY(block, low), 0, INT64_MAX, &self->low);
    tw_setting_int(TW_BLOCK_KEY(block, high), 0, INT64_MAX, &self->high);
    if (self->high == 0) self->high = INT64_MAX;
    if (self->high < self->low)
        tw_problems_add(block->problems, block->node, "%s: %s is below %s", block->path, high, low);
}

static void say_high_end(const range *self, const tw_ballot *ballot, const char *unit)
{
    if (self->high != INT64_MAX) TW_SAW(ballot, " and up to %" PRId64 "%s", self->high, unit);
}

static void read_latency(void *settings, const tw_policy_block *block)
{
    read_range(settings, block, "threshold_ms", "upper_threshold_ms");
}

static tw_match match_latency(void *settings, const tw_ballot *ballot)
{
    const range *self = settings;
    const tw_tally *tally = ballot->tally;
    int64_t ms = (int64_t)((tally->end_ns - TW_MIN(tally->start_ns, tally->end_ns)) / NS_PER_MS);
    TW_SAW(ballot, "lasted %" PRId64 "ms, matches above %" PRId64 "ms", ms, self->low);
    say_high_end(self, ballot, "ms");
    return tw_match_of(ms > self->low && ms <= self->high);
}

const tw_policy_type tw_policy_latency = {"latency", TW_NAMES("threshold_ms", "upper_threshold_ms"),
                                          sizeof(range), read_latency, match_latency};

static void read_span_count(void *settings, const tw_policy_block *block)
{
    read_range(settings, block, "min_spans", "max_spans");
}

static tw_match match_span_count(void *settings, const tw_ballot *ballot)
{
    const range *self = settings;
    int64_t spans = (int64_t)ballot->tally->spans;
    TW_SAW(ballot, "span count %" PRId64 ", matches from %" PRId64, spans, self->low);
    say_high_end(self, ballot, "");
    return tw_match_of(spans >= self->low && spans <= self->high);
}

const tw_policy_type tw_policy_span_count = {"span_count", TW_NAMES("min_spans", "max_spans"),
                                             sizeof(range), read_span_count, match_span_count};

static const char *const status_names[] = {
    [TW_STATUS_UNSET] = "UNSET", [TW_STATUS_OK] = "OK", [TW_STATUS_ERROR] = "ERROR", NULL};

static void read_statuses(void *settings, const tw_policy_block *block)
{
    unsigned *statuses = settings;
    if (!tw_policy_require(block, "status_codes")
        || !tw_setting_list(TW_BLOCK_KEY(block, "status_codes")))
        return;
    const char *path = tw_setting_path(block->problems, block->path, "status_codes");
    const cJSON *item;
    cJSON_ArrayForEach (item, tw_json_get(block->node, "status_codes")) {
        int status;
        if (tw_setting_choice(block->problems, item, path, status_names, &status))
            *statuses |= 1U << status;
    }
}

static void say_statuses(const tw_ballot *ballot, const char *opening, unsigned statuses)
{
    TW_SAW(ballot, "%s", opening);
    for (unsigned i = 0; ballot->saw && status_names[i]; i++)
        if (statuses & 1U << i) TW_SAW(ballot, " %s", status_names[i]);
}

static tw_match match_statuses(void *settings, const tw_ballot *ballot)
{
    unsigned wanted = *(const unsigned *)settings;
    say_statuses(ballot, "statuses", ballot->tally->statuses);
    say_statuses(ballot, ", matches", wanted);
    return tw_match_of(ballot->tally->statuses & wanted);
}

const tw_policy_type tw_policy_status_code = {"status_code", TW_NAMES("status_codes"),
                                              sizeof(unsigned), read_statuses, match_statuses};

/* The hash, salt and threshold are the Collector's, so that both pick the same traces. */
typedef struct {
    uint64_t salted, threshold;
} lottery;

static uint64_t fnv1a(uint64_t hash, const void *bytes, size_t len)
{
    for (size_t i = 0; i < len; i++) hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return hash;
}

static void read_lottery(void *settings, const tw_policy_block *block)
{
    lottery *self = settings;
    const char *salt = "";
    double percent = 0;
    tw_setting_text(TW_BLOCK_KEY(block, "hash_salt"), &salt);
    tw_setting_real(TW_BLOCK_KEY(block, "sampling_percentage"), 0, DBL_MAX, &percent);
    if (!salt[0]) salt = "default-hash-seed";
    self->salted = fnv1a(0xcbf29ce484222325, salt, strlen(salt));
    self->threshold =
        percent >= 100 ? UINT64_MAX : (uint64_t)((long double)UINT64_MAX * (percent / 100));
}

static tw_match match_lottery(void *settings, const tw_ballot *ballot)
{
    const lottery *self = settings;
    const tw_trace_id *id = &ballot->tally->id;
    uint64_t draw = fnv1a(self->salted, id->bytes, sizeof id->bytes);
    TW_SAW(ballot, "the trace id draws %.4g%%, matches up to %.4g%%", (double)draw * 0x1p-64 * 100,
           (double)self->threshold * 0x1p-64 * 100);
    return tw_match_of(draw <= self->threshold);
}

const tw_policy_type tw_policy_probabilistic = {"probabilistic",
                                                TW_NAMES("sampling_percentage", "hash_salt"),
                                                sizeof(lottery), read_lottery, match_lottery};
