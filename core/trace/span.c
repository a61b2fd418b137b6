#include "core/trace/span.h"

enum { FLAG_REMOTE_PARENT = 0x200 };

static uint64_t read_id(tw_str bytes)
{
    uint64_t id = 0;
    if (bytes.len == sizeof id) memcpy(&id, bytes.ptr, sizeof id);
    return id;
}

static void read_status(tw_span *span, tw_str status)
{
    for (tw_field field; tw_wire_next(&status, &field);) {
        if (field.number == 2) span->status_message = field.bytes;
        if (field.number == 3 && field.value <= TW_STATUS_ERROR)
            span->status = (tw_status)field.value;
    }
}

bool tw_span_next(const tw_group *group, tw_str *rest, tw_span *span)
{
    tw_field field;
    if (!tw_wire_next(rest, &field)) return false;
    *span = (tw_span){.group = group, .bytes = field.bytes};
    for (tw_str fields = span->bytes, pair; tw_wire_next(&fields, &field);) {
        switch (field.number) {
        case TW_FIELD_SPAN_ATTRIBUTES:
            while (tw_wire_take(&fields, TW_FIELD_SPAN_ATTRIBUTES, &pair)) continue;
            if (!span->attributes.ptr) span->attributes.ptr = field.whole.ptr;
            span->attributes.len = (size_t)(fields.ptr - span->attributes.ptr);
            break;
        case 2: span->id = read_id(field.bytes); break;
        case 3: span->trace_state = field.bytes; break;
        case 4: span->parent_id = read_id(field.bytes); break;
        case 5: span->name = field.bytes; break;
        case 6: span->kind = (uint32_t)field.value; break;
        case 7: span->start_ns = field.value; break;
        case 8: span->end_ns = field.value; break;
        case 10: span->dropped_attributes = (uint32_t)field.value; break;
        case 15: read_status(span, field.bytes); break;
        case 16: span->flags = (uint32_t)field.value; break;
        default: break;
        }
    }
    return true;
}

bool tw_span_has_remote_parent(const tw_span *span)
{
    return span->flags & FLAG_REMOTE_PARENT;
}

tw_value tw_value_read(tw_str any_value)
{
    tw_value value = {0};
    for (tw_field field; tw_wire_next(&any_value, &field);) {
        if (field.number > TW_VALUE_BYTES) continue;
        value = (tw_value){.kind = field.number, .text = field.bytes};
        if (value.kind == TW_VALUE_INT) value.integer = (int64_t)field.value;
        if (value.kind == TW_VALUE_BOOL) value.integer = field.value != 0;
        if (value.kind == TW_VALUE_DOUBLE) memcpy(&value.real, &field.value, sizeof value.real);
    }
    return value;
}

tw_attributes tw_resource_attributes(const tw_group *group)
{
    return (tw_attributes){tw_wire_find(group->resource, TW_FIELD_ENVELOPE).bytes,
                           TW_FIELD_RESOURCE_ATTRIBUTES};
}

tw_value tw_attributes_get(tw_attributes attributes, tw_str key)
{
    for (tw_str name, any_value; tw_attributes_next(&attributes, &name, &any_value);)
        if (tw_str_eq(name, key)) return tw_value_read(any_value);
    return (tw_value){0};
}

void tw_attribute_put(tw_buf *out, uint32_t field, tw_str key, tw_value value)
{
    size_t attribute = tw_wire_open(out, field);
    tw_wire_put_bytes(out, 1, key);
    size_t any_value = tw_wire_open(out, 2);
    uint64_t bits;
    switch (value.kind) {
    case TW_VALUE_NONE: break;
    case TW_VALUE_BOOL:
    case TW_VALUE_INT:
        tw_wire_put_number(out, value.kind, TW_WIRE_VARINT, (uint64_t)value.integer);
        break;
    case TW_VALUE_DOUBLE:
        memcpy(&bits, &value.real, sizeof bits);
        tw_wire_put_number(out, value.kind, TW_WIRE_FIXED64, bits);
        break;
    case TW_VALUE_STRING:
    case TW_VALUE_ARRAY:
    case TW_VALUE_KVLIST:
    case TW_VALUE_BYTES: tw_wire_put_bytes(out, value.kind, value.text); break;
    }
    tw_wire_close(out, any_value);
    tw_wire_close(out, attribute);
}
