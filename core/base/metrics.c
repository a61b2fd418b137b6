#include "core/base/metrics.h"

#include <pthread.h>
#include <stdio.h>
#include <uthash.h>

#include "core/base/utf8.h"

enum { MAX_LABEL_BYTES = 128 };

static const tw_instrument instruments[] = {
#define X(id, kind, name, unit, description, ...) \
    {TW_##kind, name, unit, description, {__VA_ARGS__}},
    TW_METRICS(X)
#undef X
};

const double tw_metric_bounds[] = {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                   0.1,    0.25,  0.5,    1,     2.5,  5,     10,
                                   30,     60,    120,    300,   600,  3600};

typedef struct {
    UT_hash_handle hh;
    tw_metric_series data; /* its labels point into `key` */
    char key[];            /* each label value, followed by a NUL */
} series;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static series *all_series[TW_METRIC_COUNT];

/* Values that print alike must be one series, or a scraper would see it twice. */
static tw_str label_value(tw_arena *arena, const char *value)
{
    tw_str text = tw_str_of(value);
    size_t plain = 0;
    while (plain < text.len && value[plain] >= ' ' && value[plain] <= '~') plain++;
    return tw_utf8_clip(plain == text.len ? text : tw_utf8_printable(arena, text), MAX_LABEL_BYTES);
}

static series *find_series(tw_metric metric, const tw_labels *labels, bool bounded)
{
    char key[TW_METRIC_MAX_LABELS * (MAX_LABEL_BYTES + 1)];
    unsigned len = 0;
    tw_arena arena = {0};
    for (size_t i = 0; i < TW_METRIC_MAX_LABELS; i++) {
        tw_str value = label_value(&arena, labels->values[i]);
        if (value.len) memcpy(key + len, value.ptr, value.len);
        len += (unsigned)value.len;
        key[len++] = '\0';
    }
    tw_arena_fini(&arena);
    unsigned hash = (unsigned)tw_str_hash((tw_str){key, len}, 0);
    series *found;
    HASH_FIND_BYHASHVALUE(hh, all_series[metric], key, len, hash, found);
    if (found) return found;
    if (bounded && HASH_COUNT(all_series[metric]) >= TW_METRIC_MAX_SERIES)
        return find_series(metric, &(tw_labels){{"other", "other", "other", "other", "other"}},
                           false);
    found = tw_alloc(1, sizeof *found + len);
    const char *label = memcpy(found->key, key, len);
    for (size_t i = 0; i < TW_METRIC_MAX_LABELS; i++, label += strlen(label) + 1)
        found->data.labels.values[i] = instruments[metric].labels[i] ? label : "";
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, all_series[metric], found->key, len, hash, found);
    return found;
}

static void record(tw_metric_series *one, tw_metric_kind kind, double value)
{
    one->value = kind == TW_GAUGE ? value : one->value + value;
    if (kind != TW_HISTOGRAM) return;
    size_t bucket = 0;
    while (bucket < TW_METRIC_BOUNDS && value > tw_metric_bounds[bucket]) bucket++;
    one->buckets[bucket]++;
}

void tw_metric_observe_all(tw_metric metric, const double *values, size_t count, tw_labels labels)
{
    pthread_mutex_lock(&lock);
    tw_metric_series *one = &find_series(metric, &labels, true)->data;
    for (size_t i = 0; i < count; i++) record(one, instruments[metric].kind, values[i]);
    pthread_mutex_unlock(&lock);
}

void tw_metric_record(tw_metric metric, double value, tw_labels labels)
{
    tw_metric_observe_all(metric, &value, 1, labels);
}

/* A series is never freed and its labels never change, so the copy may point to them. */
tw_metric_reading tw_metric_read(tw_arena *arena, tw_metric metric)
{
    tw_metric_reading reading = {.instrument = &instruments[metric]};
    pthread_mutex_lock(&lock);
    reading.series = TW_NEW(arena, tw_metric_series, HASH_COUNT(all_series[metric]));
    for (const series *one = all_series[metric]; one; one = one->hh.next)
        reading.series[reading.count++] = one->data;
    pthread_mutex_unlock(&lock);
    return reading;
}

static void print_name(tw_buf *out, const char *name)
{
    for (; *name; name++) tw_buf_byte(out, (char)(*name == '.' ? '_' : *name));
}

void tw_metric_print_name(tw_buf *out, const tw_instrument *instrument)
{
    print_name(out, instrument->name);
    /* That processor's dashboards know its metrics without suffixes. */
    if (tw_str_starts(tw_str_of(instrument->name), TW_STR("jevtraces."))) return;
    if (strcmp(instrument->unit, "s") == 0) tw_buf_add(out, TW_STR("_seconds"));
    if (strcmp(instrument->unit, "By") == 0) tw_buf_add(out, TW_STR("_bytes"));
    if (instrument->kind == TW_COUNTER) tw_buf_add(out, TW_STR("_total"));
}

static void print_label(tw_buf *out, bool *first, const char *name, const char *value)
{
    if (!value[0]) return;
    tw_buf_byte(out, *first ? '{' : ',');
    *first = false;
    print_name(out, name);
    tw_buf_add(out, TW_STR("=\""));
    for (const char *at = value; *at; at++) {
        if (*at == '"' || *at == '\\') tw_buf_byte(out, '\\');
        tw_buf_byte(out, *at);
    }
    tw_buf_byte(out, '"');
}

static void print_sample(tw_buf *out, const tw_instrument *instrument, const tw_metric_series *one,
                         const char *suffix, const char *bound, double value)
{
    tw_metric_print_name(out, instrument);
    tw_buf_add(out, tw_str_of(suffix));
    bool first = true;
    for (size_t i = 0; i < TW_METRIC_MAX_LABELS; i++)
        print_label(out, &first, instrument->labels[i], one->labels.values[i]);
    print_label(out, &first, "le", bound);
    tw_buf_format(out, "%s %.15g\n", first ? "" : "}", value);
}

static void print_histogram(tw_buf *out, const tw_instrument *instrument,
                            const tw_metric_series *one)
{
    uint64_t count = 0;
    for (size_t i = 0; i < TW_METRIC_BUCKETS; i++) {
        char bound[16] = "+Inf";
        if (i < TW_METRIC_BOUNDS) snprintf(bound, sizeof bound, "%g", tw_metric_bounds[i]);
        count += one->buckets[i];
        print_sample(out, instrument, one, "_bucket", bound, (double)count);
    }
    print_sample(out, instrument, one, "_sum", "", one->value);
    print_sample(out, instrument, one, "_count", "", (double)count);
}

static void print_reading(tw_buf *out, tw_metric_reading reading)
{
    static const char *const kind_names[] = {"counter", "gauge", "histogram"};
    const tw_instrument *instrument = reading.instrument;
    if (!reading.count) return;
    tw_buf_add(out, TW_STR("# HELP "));
    tw_metric_print_name(out, instrument);
    tw_buf_format(out, " %s\n# TYPE ", instrument->description);
    tw_metric_print_name(out, instrument);
    tw_buf_format(out, " %s\n", kind_names[instrument->kind]);
    for (const tw_metric_series *one = reading.series; one < reading.series + reading.count;
         one++) {
        if (instrument->kind == TW_HISTOGRAM)
            print_histogram(out, instrument, one);
        else
            print_sample(out, instrument, one, "", "", one->value);
    }
}

void tw_metrics_print(tw_buf *out)
{
    tw_arena arena = {0};
    for (tw_metric metric = 0; metric < TW_METRIC_COUNT; metric++, tw_arena_fini(&arena))
        print_reading(out, tw_metric_read(&arena, metric));
}
