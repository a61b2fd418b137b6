#include "score/policy/baselines.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUCKETS = 512, SLOTS = 4096, SLOTS_PER_KEY = 8, MS_PER_DAY = 86400000 };
/* Weights halve on reaching the first, and on a new day while they are above the second. So a busy
 * operation remembers its last ten thousand or so, and a quiet one keeps enough for a quantile. */
enum { FULL_WEIGHT = 10000, DAILY_HALVING_WEIGHT = 1000 };
#define BUCKET_RATIO 1.05
#define STATE_PREFIX "baseline1/"

/* Saved as it is, up to `used`. Bucket i ends at BUCKET_RATIO to the power of i. */
typedef struct {
    uint64_t key, samples;
    int32_t day; /* of the last sample */
    float total, weights[BUCKETS];
} sketch;

typedef struct {
    sketch *sketch;
    uint32_t used; /* weights from here on are 0 */
    bool changed;
} slot;

struct tw_baselines {
    pthread_mutex_t lock;
    slot slots[SLOTS];
};

static void release(void *baselines)
{
    tw_baselines *self = baselines;
    for (size_t i = 0; i < SLOTS; i++) free(self->slots[i].sketch);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

tw_baselines *tw_baselines_new(tw_arena *arena)
{
    tw_baselines *self = tw_alloc(1, sizeof *self);
    pthread_mutex_init(&self->lock, NULL);
    tw_arena_own(arena, self, release);
    return self;
}

static slot *slot_at(tw_baselines *self, uint64_t key, size_t attempt)
{
    return &self->slots[(key + attempt) % SLOTS];
}

static slot *find(tw_baselines *self, uint64_t key)
{
    for (size_t i = 0; i < SLOTS_PER_KEY; i++) {
        slot *one = slot_at(self, key, i);
        if (one->sketch && one->sketch->key == key) return one;
    }
    return NULL;
}

static double worth(const slot *one, int32_t today)
{
    return one->sketch ? one->sketch->total * exp2((double)one->sketch->day - today) : -1;
}

static void clear(slot *one)
{
    free(one->sketch);
    *one = (slot){.sketch = tw_alloc(1, sizeof(sketch))};
}

static slot *make_room(tw_baselines *self, uint64_t key, int32_t today)
{
    slot *least = slot_at(self, key, 0);
    for (size_t i = 1; i < SLOTS_PER_KEY; i++)
        if (worth(slot_at(self, key, i), today) < worth(least, today))
            least = slot_at(self, key, i);
    clear(least);
    least->sketch->key = key;
    return least;
}

static void age(sketch *self, int32_t today)
{
    bool is_due = self->total >= (float)(today > self->day ? DAILY_HALVING_WEIGHT : FULL_WEIGHT);
    self->day = today;
    if (!is_due) return;
    self->total /= 2;
    for (size_t i = 0; i < BUCKETS; i++) self->weights[i] /= 2;
}

void tw_baselines_add(tw_baselines *self, uint64_t key, double value, tw_wall now)
{
    uint32_t bucket = (uint32_t)fmin(ceil(log(fmax(value, 1)) / log(BUCKET_RATIO)), BUCKETS - 1);
    int32_t today = (int32_t)(now.unix_ms / MS_PER_DAY);
    pthread_mutex_lock(&self->lock);
    slot *one = find(self, key);
    if (!one) one = make_room(self, key, today);
    age(one->sketch, today);
    one->sketch->weights[bucket]++;
    one->sketch->total++;
    /* Names that never repeat are not worth a write. */
    one->changed = one->sketch->samples++ > 0;
    one->used = TW_MAX(one->used, bucket + 1);
    pthread_mutex_unlock(&self->lock);
}

/* The next value takes one of total + 1 ranks, so no more than the share past the quantile ends up
 * above the bucket returned, unless it is above every sample. */
static size_t bucket_of_quantile(const slot *one, double quantile)
{
    double room = (1 - quantile) * (one->sketch->total + 1.0) - 1;
    size_t bucket = one->used - 1;
    for (double above = 0; bucket > 0; bucket--) {
        above += one->sketch->weights[bucket];
        if (above > fmax(room, 0) + 1e-3) break;
    }
    return bucket;
}

tw_baseline tw_baselines_quantile(tw_baselines *self, uint64_t key, double quantile)
{
    pthread_mutex_lock(&self->lock);
    const slot *one = find(self, key);
    uint64_t samples = one ? one->sketch->samples : 0;
    size_t bucket = one ? bucket_of_quantile(one, quantile) : 0;
    pthread_mutex_unlock(&self->lock);
    if (bucket == BUCKETS - 1) return (tw_baseline){samples, INFINITY};
    return (tw_baseline){samples, samples ? pow(BUCKET_RATIO, (double)bucket) : 0};
}

void tw_baselines_save(tw_baselines *self, tw_state_sink *sink, void *context)
{
    for (size_t i = 0; i < SLOTS; i++) {
        slot *one = &self->slots[i];
        sketch copy;
        pthread_mutex_lock(&self->lock);
        size_t len = one->changed ? offsetof(sketch, weights) + one->used * sizeof(float) : 0;
        if (len) copy = *one->sketch;
        one->changed = false;
        pthread_mutex_unlock(&self->lock);
        if (!len) continue;
        char key[32];
        snprintf(key, sizeof key, STATE_PREFIX "%zu", i);
        sink(context, tw_str_of(key), (tw_str){(const char *)&copy, len});
    }
}

void tw_baselines_load(tw_baselines *self, tw_str key, tw_str value)
{
    uint64_t index;
    if (!tw_str_starts(key, TW_STR(STATE_PREFIX))
        || !tw_str_to_u64(tw_str_skip(key, strlen(STATE_PREFIX)), &index) || index >= SLOTS
        || value.len < offsetof(sketch, weights) + sizeof(float) || value.len > sizeof(sketch))
        return;
    pthread_mutex_lock(&self->lock);
    slot *one = &self->slots[index];
    clear(one);
    memcpy(one->sketch, value.ptr, value.len);
    one->used = (uint32_t)((value.len - offsetof(sketch, weights)) / sizeof(float));
    pthread_mutex_unlock(&self->lock);
}
