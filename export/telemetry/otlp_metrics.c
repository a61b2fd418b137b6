#include "export/telemetry/otlp_metrics.h"

#include "core/base/metrics.h"
#include "core/trace/span.h"
#include "export/telemetry/peer.h"

enum { METRIC_NAME = 1, METRIC_DESCRIPTION, METRIC_UNIT };
enum { DATA_POINT = 1, DATA_TEMPORALITY, DATA_IS_MONOTONIC, CUMULATIVE = 2 };
enum { POINT_START = 2, POINT_TIME };
enum { NUMBER_AS_DOUBLE = 4, NUMBER_ATTRIBUTE = 7 };
enum { HISTOGRAM_COUNT = 4, HISTOGRAM_SUM, HISTOGRAM_BUCKETS, HISTOGRAM_BOUNDS };
enum { HISTOGRAM_ATTRIBUTE = 9 };

static const uint32_t data_fields[] = {[TW_GAUGE] = 5, [TW_COUNTER] = 7, [TW_HISTOGRAM] = 9};

static void put_double(tw_buf *out, uint32_t field, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    tw_wire_put_number(out, field, TW_WIRE_FIXED64, bits);
}

/* The semantic conventions make status codes integers. */
static void put_label(tw_buf *out, uint32_t field, tw_str name, tw_str value)
{
    int64_t code;
    bool is_code = tw_str_ends(name, TW_STR(".status_code")) && tw_str_to_i64(value, &code);
    if (value.len)
        tw_attribute_put(out, field, name, is_code ? TW_INT_VALUE(code) : TW_STRING_VALUE(value));
}

static void put_histogram(tw_buf *out, const tw_metric_series *series)
{
    uint64_t count = 0;
    for (size_t i = 0; i < TW_METRIC_BUCKETS; i++) count += series->buckets[i];
    tw_wire_put_number(out, HISTOGRAM_COUNT, TW_WIRE_FIXED64, count);
    put_double(out, HISTOGRAM_SUM, series->value);
    tw_wire_put_bytes(out, HISTOGRAM_BUCKETS,
                      (tw_str){(const char *)series->buckets, sizeof series->buckets});
    tw_wire_put_bytes(out, HISTOGRAM_BOUNDS,
                      (tw_str){(const char *)tw_metric_bounds, sizeof tw_metric_bounds});
}

static void put_point(tw_buf *out, const tw_instrument *instrument, const tw_metric_series *series,
                      tw_wall start, tw_wall now)
{
    bool is_histogram = instrument->kind == TW_HISTOGRAM;
    size_t point = tw_wire_open(out, DATA_POINT);
    tw_wire_put_number(out, POINT_START, TW_WIRE_FIXED64, (uint64_t)start.unix_ms * 1000000);
    tw_wire_put_number(out, POINT_TIME, TW_WIRE_FIXED64, (uint64_t)now.unix_ms * 1000000);
    if (is_histogram)
        put_histogram(out, series);
    else
        put_double(out, NUMBER_AS_DOUBLE, series->value);
    for (size_t i = 0; i < TW_METRIC_MAX_LABELS; i++)
        put_label(out, is_histogram ? HISTOGRAM_ATTRIBUTE : NUMBER_ATTRIBUTE,
                  tw_str_of(instrument->labels[i]), tw_str_of(series->labels.values[i]));
    tw_wire_close(out, point);
}

static void put_metric(tw_buf *out, tw_metric_reading reading, tw_wall start, tw_wall now)
{
    const tw_instrument *instrument = reading.instrument;
    if (!reading.count) return;
    size_t metric = tw_wire_open(out, TW_FIELD_SCOPE_ITEM);
    tw_wire_put_bytes(out, METRIC_NAME, tw_str_of(instrument->name));
    tw_wire_put_bytes(out, METRIC_DESCRIPTION, tw_str_of(instrument->description));
    tw_wire_put_bytes(out, METRIC_UNIT, tw_str_of(instrument->unit));
    size_t data = tw_wire_open(out, data_fields[instrument->kind]);
    for (size_t i = 0; i < reading.count; i++)
        put_point(out, instrument, &reading.series[i], start, now);
    if (instrument->kind != TW_GAUGE)
        tw_wire_put_number(out, DATA_TEMPORALITY, TW_WIRE_VARINT, CUMULATIVE);
    if (instrument->kind == TW_COUNTER)
        tw_wire_put_number(out, DATA_IS_MONOTONIC, TW_WIRE_VARINT, true);
    tw_wire_close(out, data);
    tw_wire_close(out, metric);
}

void tw_metrics_encode(tw_buf *out, tw_pairs resource_attributes, tw_wall start, tw_wall now)
{
    tw_buf metrics = {0};
    tw_arena arena = {0};
    for (tw_metric metric = 0; metric < TW_METRIC_COUNT; metric++, tw_arena_fini(&arena))
        put_metric(&metrics, tw_metric_read(&arena, metric), start, now);
    tw_own_export_encode(out, resource_attributes, tw_buf_str(&metrics));
    tw_buf_fini(&metrics);
}
