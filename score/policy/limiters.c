/* The policies that ration keeps over time. They alone change when asked, so each has a lock.
 * Threads may ask with slightly older times than one already seen; time never runs back here. */
#include <inttypes.h>
#include <pthread.h>

#include "score/policy/policy.h"

enum { MS_PER_SECOND = 1000, RECEIPTS = 16384 };
/* Leaves room to count in thousandths, which makes refills exact. */
#define MAX_RATE (INT64_MAX / 4 / MS_PER_SECOND)

/* What a recent trace has paid, in case it is revised. A newer trace may take its place. */
typedef struct {
    uint64_t trace_hash, paid;
} receipt;

typedef struct {
    receipt *slot, next;
    uint64_t owed;
} bill;

static bill bill_for(receipt *receipts, const tw_tally *tally, uint64_t cost)
{
    uint64_t hash = tw_str_hash((tw_str){(const char *)&tally->id, sizeof tally->id}, 0);
    receipt *slot = &receipts[hash % RECEIPTS];
    uint64_t paid = tally->occasion.may_have_paid && slot->trace_hash == hash ? slot->paid : 0;
    return (bill){slot, {hash, TW_MAX(cost, paid)}, cost - TW_MIN(cost, paid)};
}

typedef struct {
    pthread_mutex_t lock;
    receipt receipts[RECEIPTS];
    int64_t per_second, burst;
    int64_t spent_thousandths, refilled_ms;
} bucket;

static void read_bucket(bucket *self, const tw_policy_block *block, const char *rate_key)
{
    pthread_mutex_init(&self->lock, NULL);
    if (tw_policy_require(block, rate_key))
        tw_setting_int(TW_BLOCK_KEY(block, rate_key), 0, MAX_RATE, &self->per_second);
    tw_setting_int(TW_BLOCK_KEY(block, "burst_capacity"), 0, MAX_RATE, &self->burst);
    if (self->burst == 0) self->burst = 2 * self->per_second;
}

static void refill(bucket *self, tw_mono now)
{
    if (now.ms <= self->refilled_ms) return;
    int64_t earned;
    if (__builtin_mul_overflow(now.ms - self->refilled_ms, self->per_second, &earned))
        earned = INT64_MAX;
    self->spent_thousandths -= TW_MIN(earned, self->spent_thousandths);
    self->refilled_ms = now.ms;
}

static tw_match spend(bucket *self, uint64_t cost, const char *unit, const tw_ballot *ballot)
{
    TW_SAW(ballot, "needs room for %" PRIu64 " %s, at %" PRId64 " a second and %" PRId64 " at once",
           cost, unit, self->per_second, self->burst);
    if (cost > (uint64_t)self->burst) return TW_MATCH_NO;
    pthread_mutex_lock(&self->lock);
    refill(self, ballot->now);
    bill due = bill_for(self->receipts, ballot->tally, cost);
    int64_t after = self->spent_thousandths + (int64_t)due.owed * MS_PER_SECOND;
    bool fits = after <= self->burst * MS_PER_SECOND;
    if (fits && !ballot->is_trial) {
        self->spent_thousandths = after;
        *due.slot = due.next;
    }
    pthread_mutex_unlock(&self->lock);
    return tw_match_of(fits);
}

static void read_span_rate(void *settings, const tw_policy_block *block)
{
    read_bucket(settings, block, "spans_per_second");
}

static tw_match spend_spans(void *settings, const tw_ballot *ballot)
{
    return spend(settings, ballot->tally->spans, "spans", ballot);
}

const tw_policy_type tw_policy_rate_limiting = {"rate_limiting",
                                                TW_NAMES("spans_per_second", "burst_capacity"),
                                                sizeof(bucket), read_span_rate, spend_spans};

static void read_byte_rate(void *settings, const tw_policy_block *block)
{
    read_bucket(settings, block, "bytes_per_second");
}

static tw_match spend_bytes(void *settings, const tw_ballot *ballot)
{
    return spend(settings, ballot->tally->bytes, "bytes", ballot);
}

const tw_policy_type tw_policy_bytes_limiting = {"bytes_limiting",
                                                 TW_NAMES("bytes_per_second", "burst_capacity"),
                                                 sizeof(bucket), read_byte_rate, spend_bytes};

/* The spans that one child of a composite may keep in each second of the clock. */
typedef struct {
    int64_t allowed, spent, second;
} share;

typedef struct {
    pthread_mutex_t lock;
    receipt receipts[RECEIPTS];
    int64_t total;
    tw_policy_list children;
    share *shares;
} composite;

static void read_allocation(composite *self, const tw_policy_block *entry)
{
    const char *name = "";
    double percent = 0;
    if (!tw_setting_map(entry->problems, entry->node, entry->path, TW_NAMES("policy", "percent"))
        || !tw_policy_require(entry, "policy"))
        return;
    tw_setting_text(TW_BLOCK_KEY(entry, "policy"), &name);
    tw_setting_real(TW_BLOCK_KEY(entry, "percent"), 0, 100, &percent);
    bool found = false;
    for (size_t i = 0; i < self->children.count; i++) {
        if (strcmp(self->children.items[i].name, name) != 0) continue;
        found = true;
        if (percent > 0) self->shares[i].allowed = (int64_t)(percent / 100 * (double)self->total);
    }
    if (!found)
        tw_problems_note(entry->problems, entry->node,
                         "%s is ignored: no sub-policy is named \"%s\"", entry->path, name);
}

static void read_composite(void *settings, const tw_policy_block *block)
{
    composite *self = settings;
    tw_problems *problems = block->problems;
    pthread_mutex_init(&self->lock, NULL);
    if (tw_policy_require(block, "max_total_spans_per_second"))
        tw_setting_int(TW_BLOCK_KEY(block, "max_total_spans_per_second"), 0, MAX_RATE,
                       &self->total);
    self->children = tw_policy_read_list(block, "composite_sub_policy");
    self->shares = TW_NEW(problems->arena, share, self->children.count);
    for (size_t i = 0; i < self->children.count; i++)
        self->shares[i].allowed = self->total / (int64_t)self->children.count;

    if (!tw_setting_list(TW_BLOCK_KEY(block, "rate_allocation"))) return;
    const char *path = tw_setting_path(problems, block->path, "rate_allocation");
    tw_policy_block entry = *block;
    size_t index = 0;
    cJSON_ArrayForEach (entry.node, tw_json_get(block->node, "rate_allocation")) {
        entry.path = tw_setting_index(problems, path, index++);
        read_allocation(self, &entry);
    }
}

static tw_match spend_share(composite *self, share *one, const tw_ballot *ballot)
{
    int64_t second = ballot->now.ms / MS_PER_SECOND;
    TW_SAW(ballot, "; needs room for %" PRIu64 " spans, at %" PRId64 " a second",
           ballot->tally->spans, one->allowed);
    pthread_mutex_lock(&self->lock);
    if (second > one->second) *one = (share){one->allowed, 0, second};
    bill due = bill_for(self->receipts, ballot->tally, ballot->tally->spans);
    bool fits = one->spent + (int64_t)due.owed <= one->allowed;
    if (fits && !ballot->is_trial) {
        one->spent += (int64_t)due.owed;
        *due.slot = due.next;
    }
    pthread_mutex_unlock(&self->lock);
    return tw_match_of(fits);
}

static tw_match match_composite(void *settings, const tw_ballot *ballot)
{
    composite *self = settings;
    for (size_t i = 0; i < self->children.count; i++) {
        tw_match match = tw_policy_match_child(&self->children, i, ballot);
        if (match == TW_MATCH_YES) return spend_share(self, &self->shares[i], ballot);
        if (match == TW_MATCH_ERROR) return match;
    }
    return TW_MATCH_NO;
}

const tw_policy_type tw_policy_composite = {"composite",
                                            TW_NAMES("max_total_spans_per_second", "policy_order",
                                                     "composite_sub_policy", "rate_allocation"),
                                            sizeof(composite), read_composite, match_composite};

static void inherit_bucket(bucket *self, bucket *old)
{
    pthread_mutex_lock(&old->lock);
    memcpy(self->receipts, old->receipts, sizeof self->receipts);
    self->spent_thousandths = TW_MIN(old->spent_thousandths, self->burst * MS_PER_SECOND);
    self->refilled_ms = old->refilled_ms;
    pthread_mutex_unlock(&old->lock);
}

static void inherit_composite(composite *self, composite *old)
{
    tw_policy_list_inherit(&self->children, &old->children);
    pthread_mutex_lock(&old->lock);
    memcpy(self->receipts, old->receipts, sizeof self->receipts);
    for (size_t i = 0; i < self->children.count; i++) {
        const tw_policy *before = tw_policy_counterpart(&self->children, i, &old->children);
        if (!before) continue;
        const share *used = &old->shares[before - old->children.items];
        self->shares[i] = (share){self->shares[i].allowed, used->spent, used->second};
    }
    pthread_mutex_unlock(&old->lock);
}

void tw_limiter_inherit(const tw_policy *fresh, const tw_policy *old)
{
    if (fresh->type == &tw_policy_composite) inherit_composite(fresh->settings, old->settings);
    if (fresh->type == &tw_policy_rate_limiting || fresh->type == &tw_policy_bytes_limiting)
        inherit_bucket(fresh->settings, old->settings);
}
