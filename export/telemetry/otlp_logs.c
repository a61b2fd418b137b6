#include "export/telemetry/otlp_logs.h"

#include <time.h>

#include "core/base/json.h"
#include "core/trace/span.h"
#include "export/telemetry/peer.h"

enum { TIME = 1, SEVERITY, SEVERITY_TEXT, BODY = 5, ATTRIBUTE };
enum { SEVERITY_WARN = 13, SEVERITY_ERROR = 17 };

/* From what tw_wall_format wrote. */
static uint64_t unix_nanoseconds(const char *text)
{
    struct tm parts = {0};
    uint64_t ms = 0;
    const char *fraction = strptime(text, "%Y-%m-%dT%H:%M:%S.", &parts);
    tw_str_to_u64(tw_str_head(tw_str_of(fraction), 3), &ms);
    return ((uint64_t)timegm(&parts) * 1000 + ms) * 1000000;
}

static void put_field(tw_buf *out, tw_arena *arena, const cJSON *field)
{
    tw_str key = tw_json_key(arena, field), text = tw_json_text(arena, field);
    int64_t number;
    if (tw_str_is(key, "time")) {
        tw_wire_put_number(out, TIME, TW_WIRE_FIXED64, unix_nanoseconds(field->valuestring));
    } else if (tw_str_is(key, "level")) {
        tw_wire_put_number(out, SEVERITY, TW_WIRE_VARINT,
                           tw_str_is(text, "ERROR") ? SEVERITY_ERROR : SEVERITY_WARN);
        tw_wire_put_bytes(out, SEVERITY_TEXT, text);
    } else if (tw_str_is(key, "msg")) {
        size_t body = tw_wire_open(out, BODY);
        tw_wire_put_bytes(out, TW_VALUE_STRING, text);
        tw_wire_close(out, body);
    } else {
        tw_attribute_put(out, ATTRIBUTE, key,
                         tw_json_int(field, &number) ? TW_INT_VALUE(number)
                                                     : TW_STRING_VALUE(text));
    }
}

void tw_log_lines_encode(tw_buf *out, tw_pairs resource_attributes, tw_str lines)
{
    tw_buf records = {0};
    for (tw_arena arena = {0}; lines.len; tw_arena_fini(&arena)) {
        const cJSON *line = tw_json_parse(&arena, tw_str_split(&lines, TW_STR("\n")), NULL), *field;
        size_t record = tw_wire_open(&records, TW_FIELD_SCOPE_ITEM);
        cJSON_ArrayForEach (field, line) put_field(&records, &arena, field);
        tw_wire_close(&records, record);
    }
    tw_own_export_encode(out, resource_attributes, tw_buf_str(&records));
    tw_buf_fini(&records);
}
