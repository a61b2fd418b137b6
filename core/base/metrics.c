#include "core/base/metrics.h"

#include <pthread.h>
#include <stdio.h>
#include <uthash.h>

#include "core/base/utf8.h"

enum { MAX_LABEL_BYTES = 128 };

typedef enum { COUNTER, GAUGE, HISTOGRAM } metric_kind;

static const struct instrument {
    metric_kind kind;
    const char *name, *unit, *description, *labels[TW_METRIC_MAX_LABELS];
} instruments[] = {
#define X(id, kind, name, unit, description, ...) {kind, name, unit, description, {__VA_ARGS__}},
    TW_METRICS(X)
#undef X
};

static const double bounds[] = {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                0.25,   0.5,   1,      2.5,   5,    10,    30};

typedef struct {
    UT_hash_handle hh;
    double value; /* a histogram's sum */
    uint64_t buckets[TW_COUNT(bounds) + 1];
    char key[]; /* each label value, followed by a NUL */
} series;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static series *all_series[TW_COUNT(instruments)];

static series *find_series(tw_metric metric, const tw_labels *labels, bool bounded)
{
    char key[TW_METRIC_MAX_LABELS * (MAX_LABEL_BYTES + 1)];
    unsigned len = 0;
    for (size_t i = 0; i < TW_METRIC_MAX_LABELS; i++) {
        tw_str value = tw_utf8_clip(tw_str_of(labels->values[i]), MAX_LABEL_BYTES);
        if (value.len) memcpy(key + len, value.ptr, value.len);
        len += (unsigned)value.len;
        key[len++] = '\0';
    }
    unsigned hash = (unsigned)tw_str_hash((tw_str){key, len}, 0);
    series *found;
    HASH_FIND_BYHASHVALUE(hh, all_series[metric], key, len, hash, found);
    if (found) return found;
    if (bounded && HASH_COUNT(all_series[metric]) >= TW_METRIC_MAX_SERIES)
        return find_series(metric, &(tw_labels){{"other", "other", "other", "other", "other"}},
                           false);
    found = tw_alloc(1, sizeof *found + len);
    memcpy(found->key, key, len);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, all_series[metric], found->key, len, hash, found);
    return found;
}

void tw_metric_record(tw_metric metric, double value, tw_labels labels)
{
    pthread_mutex_lock(&lock);
    series *one = find_series(metric, &labels, true);
    one->value = instruments[metric].kind == GAUGE ? value : one->value + value;
    if (instruments[metric].kind == HISTOGRAM) {
        size_t bucket = 0;
        while (bucket < TW_COUNT(bounds) && value > bounds[bucket]) bucket++;
        one->buckets[bucket]++;
    }
    pthread_mutex_unlock(&lock);
}

static void print_name(tw_buf *out, const char *name)
{
    for (; *name; name++) tw_buf_byte(out, (char)(*name == '.' ? '_' : *name));
}

static void print_family(tw_buf *out, const struct instrument *instrument)
{
    print_name(out, instrument->name);
    /* That processor's dashboards know its metrics without suffixes. */
    if (tw_str_starts(tw_str_of(instrument->name), TW_STR("jevtraces."))) return;
    if (strcmp(instrument->unit, "s") == 0) tw_buf_add(out, TW_STR("_seconds"));
    if (strcmp(instrument->unit, "By") == 0) tw_buf_add(out, TW_STR("_bytes"));
    if (instrument->kind == COUNTER) tw_buf_add(out, TW_STR("_total"));
}

static void print_label(tw_buf *out, bool *first, const char *name, const char *value)
{
    if (!name || !value[0]) return;
    tw_buf_byte(out, *first ? '{' : ',');
    *first = false;
    print_name(out, name);
    tw_buf_add(out, TW_STR("=\""));
    tw_arena arena = {0};
    for (const char *at = tw_utf8_printable(&arena, tw_str_of(value)).ptr; *at; at++) {
        if (*at == '"' || *at == '\\') tw_buf_byte(out, '\\');
        tw_buf_byte(out, *at);
    }
    tw_arena_fini(&arena);
    tw_buf_byte(out, '"');
}

static void print_sample(tw_buf *out, const struct instrument *instrument, const series *one,
                         const char *suffix, const char *bound, double value)
{
    print_family(out, instrument);
    tw_buf_add(out, tw_str_of(suffix));
    bool first = true;
    const char *label = one->key;
    for (size_t i = 0; i < TW_METRIC_MAX_LABELS; i++, label += strlen(label) + 1)
        print_label(out, &first, instrument->labels[i], label);
    print_label(out, &first, "le", bound);
    tw_buf_format(out, "%s %.15g\n", first ? "" : "}", value);
}

static void print_histogram(tw_buf *out, const struct instrument *instrument, const series *one)
{
    uint64_t count = 0;
    for (size_t i = 0; i < TW_COUNT(one->buckets); i++) {
        char bound[16] = "+Inf";
        if (i < TW_COUNT(bounds)) snprintf(bound, sizeof bound, "%g", bounds[i]);
        count += one->buckets[i];
        print_sample(out, instrument, one, "_bucket", bound, (double)count);
    }
    print_sample(out, instrument, one, "_sum", "", one->value);
    print_sample(out, instrument, one, "_count", "", (double)count);
}

void tw_metrics_print(tw_buf *out)
{
    static const char *const kind_names[] = {"counter", "gauge", "histogram"};
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < TW_COUNT(instruments); i++) {
        const struct instrument *instrument = &instruments[i];
        if (!all_series[i]) continue;
        tw_buf_add(out, TW_STR("# HELP "));
        print_family(out, instrument);
        tw_buf_format(out, " %s\n# TYPE ", instrument->description);
        print_family(out, instrument);
        tw_buf_format(out, " %s\n", kind_names[instrument->kind]);
        for (const series *one = all_series[i]; one; one = one->hh.next) {
            if (instrument->kind == HISTOGRAM)
                print_histogram(out, instrument, one);
            else
                print_sample(out, instrument, one, "", "", one->value);
        }
    }
    pthread_mutex_unlock(&lock);
}
