#include "score/operations/descriptor.h"

#include <math.h>

#include "core/base/id_map.h"
#include "score/judge/mask.h"

enum { NS_PER_MS = 1000000 };
/* What a state's JSON takes at most: for its fixed words, around a value, for a byte of text. */
enum { FRAME_BYTES = 200, VALUE_BYTES = 32, ESCAPED_BYTES = 6 };

const char *const tw_descriptor_kinds[] = {"Unspecified", "Internal", "Server", "Client",
                                           "Producer",    "Consumer", NULL};
const char *const tw_descriptor_statuses[] = {"Unset", "Ok", "Error", NULL};

tw_protection tw_operation_protection(const tw_operations_options *options, const tw_span *span)
{
    if (span->status == TW_STATUS_ERROR) return TW_PROTECTED_ERROR;
    if (options->protected_count && tw_operations_protects(options, span->name))
        return TW_PROTECTED_NAME;
    if (!span->start_ns || span->end_ns < span->start_ns) return TW_PROTECTED_TIMING;
    bool is_slow = span->end_ns - span->start_ns >= (uint64_t)options->slow_span_ms * NS_PER_MS;
    return is_slow ? TW_PROTECTED_SLOW : TW_UNPROTECTED;
}

static size_t lowest_bit(uint64_t bits)
{
    return (size_t)__builtin_ctzll(bits);
}

/* `values` has room for every key, and the first value under one wins. Returns whether some key has
 * the reserved prefix. */
static bool pick(const tw_allow_list *list, tw_attributes attributes, tw_allowed_values *values)
{
    bool has_reserved = false;
    uint64_t present = 0;
    for (tw_str key, any_value; tw_attributes_next(&attributes, &key, &any_value);) {
        if (!key.len) continue;
        has_reserved |=
            key.ptr[0] == TW_OPERATION_PREFIX[0] && tw_str_starts(key, TW_STR(TW_OPERATION_PREFIX));
        uint64_t candidates = list->by_length[key.len % TW_COUNT(list->by_length)] & ~present;
        for (; candidates; candidates &= candidates - 1) {
            size_t i = lowest_bit(candidates);
            if (key.ptr[0] != list->keys[i].ptr[0] || !tw_str_eq(key, list->keys[i])) continue;
            present |= UINT64_C(1) << i;
            values->any_values[i] = any_value;
        }
    }
    values->present = present;
    for (tw_str *packed = values->any_values; present; present &= present - 1)
        *packed++ = values->any_values[lowest_bit(present)];
    return has_reserved;
}

/* `role` tells apart the same bytes in another place, or of another type. */
static void add_part(tw_descriptor_sum *sum, tw_str bytes, uint64_t role)
{
    sum->is_unfit |= bytes.len > TW_OPERATION_MAX_TEXT_BYTES;
    if (sum->is_unfit) return;
    sum->most_json_bytes += VALUE_BYTES + ESCAPED_BYTES * bytes.len;
    sum->key = tw_str_hash(bytes, sum->key + role * UINT64_C(0x9E3779B97F4A7C15));
}

static void add_values(tw_descriptor_sum *sum, const tw_allow_list *list,
                       const tw_allowed_values *values)
{
    const tw_str *any_value = values->any_values;
    for (uint64_t rest = values->present; rest; rest &= rest - 1) {
        size_t i = lowest_bit(rest);
        tw_value value = tw_value_read(*any_value++);
        if (value.kind == TW_VALUE_BOOL || value.kind == TW_VALUE_INT)
            value.text = (tw_str){(const char *)&value.integer, sizeof value.integer};
        else if (value.kind == TW_VALUE_DOUBLE && isfinite(value.real))
            value.text = (tw_str){(const char *)&value.real, sizeof value.real};
        else if (value.kind != TW_VALUE_STRING)
            sum->is_unfit = true;
        sum->most_json_bytes += ESCAPED_BYTES * list->keys[i].len;
        add_part(sum, value.text, (i + 1) << 8 | value.kind);
    }
}

tw_descriptor_context
tw_descriptor_of_resource(tw_arena *arena, const tw_operations_options *options, tw_str resource)
{
    tw_str room[TW_OPERATION_MAX_KEYS];
    tw_descriptor_context context = {options, .resource.any_values = room,
                                     .sum = {tw_keyed_hash("", 0), .most_json_bytes = FRAME_BYTES}};
    pick(&options->resource_keys, tw_resource_attributes(&(tw_group){.resource = resource}),
         &context.resource);
    add_values(&context.sum, &options->resource_keys, &context.resource);
    size_t bytes = (size_t)__builtin_popcountll(context.resource.present) * sizeof *room;
    context.resource.any_values = memcpy(tw_arena_bytes(arena, bytes), room, bytes);
    return context;
}

tw_descriptor_context tw_descriptor_of_scope(const tw_descriptor_context *of_resource, tw_str scope)
{
    tw_descriptor_context context = *of_resource;
    scope = tw_wire_find(scope, TW_FIELD_ENVELOPE).bytes;
    context.scope_name = tw_wire_find(scope, TW_FIELD_SCOPE_NAME).bytes;
    context.scope_version = tw_wire_find(scope, TW_FIELD_SCOPE_VERSION).bytes;
    add_part(&context.sum, context.scope_name, TW_FIELD_SCOPE_NAME);
    add_part(&context.sum, context.scope_version, TW_FIELD_SCOPE_VERSION);
    return context;
}

void tw_descriptor_read(tw_descriptor *descriptor, const tw_descriptor_context *context,
                        const tw_span *span)
{
    const tw_operations_options *options = context->options;
    descriptor->context = context;
    descriptor->name = options->include_span_name ? span->name : (tw_str){0};
    descriptor->kind = span->kind < TW_COUNT(tw_descriptor_kinds) - 1 ? (uint8_t)span->kind : 0;
    descriptor->status = (uint8_t)span->status;
    descriptor->attributes.any_values = descriptor->room;
    descriptor->has_reserved_attributes =
        pick(&options->span_keys, tw_span_attributes(span), &descriptor->attributes);
    descriptor->sum = context->sum;
    add_part(&descriptor->sum, descriptor->name, descriptor->kind * 4U + descriptor->status);
    add_values(&descriptor->sum, &options->span_keys, &descriptor->attributes);
}

static void print_text(tw_arena *arena, cJSON *operation, const char *key, tw_str text)
{
    if (text.len) tw_json_add_text(arena, operation, key, text);
}

static void print_values(tw_arena *arena, cJSON *operation, const char *name,
                         const tw_allow_list *list, const tw_allowed_values *values)
{
    if (!values->present) return;
    cJSON *object = tw_json_add_object(arena, operation, name);
    const tw_str *any_value = values->any_values;
    for (uint64_t rest = values->present; rest; rest &= rest - 1) {
        const char *key = list->keys[lowest_bit(rest)].ptr;
        tw_value value = tw_value_read(*any_value++);
        if (value.kind == TW_VALUE_BOOL) tw_json_add_bool(arena, object, key, value.integer);
        if (value.kind == TW_VALUE_INT) tw_json_add_int(arena, object, key, value.integer);
        if (value.kind == TW_VALUE_DOUBLE) tw_json_add_real(arena, object, key, value.real);
        if (value.kind == TW_VALUE_STRING) tw_json_add_text(arena, object, key, value.text);
    }
}

tw_str tw_descriptor_state(tw_arena *arena, const tw_descriptor *descriptor)
{
    const tw_descriptor_context *context = descriptor->context;
    cJSON *state = tw_json_add_object(arena, NULL, NULL);
    tw_json_add_text(arena, state, "kind", TW_STR("otel_operation_metadata_assessment"));
    cJSON *operation = tw_json_add_object(arena, state, "operation");
    print_text(arena, operation, "name", descriptor->name);
    print_text(arena, operation, "kind", tw_str_of(tw_descriptor_kinds[descriptor->kind]));
    print_text(arena, operation, "status", tw_str_of(tw_descriptor_statuses[descriptor->status]));
    print_text(arena, operation, "scope_name", context->scope_name);
    print_text(arena, operation, "scope_version", context->scope_version);
    print_values(arena, operation, "resource", &context->options->resource_keys,
                 &context->resource);
    print_values(arena, operation, "attributes", &context->options->span_keys,
                 &descriptor->attributes);
    /* Masked whole, so that a key such as "password" gives its value away. */
    tw_run carrier = {.question = tw_json_print(arena, state)};
    return tw_mask_run(arena, &carrier)->question;
}

bool tw_descriptor_fits(const tw_descriptor *descriptor)
{
    size_t limit = (size_t)descriptor->context->options->max_state_bytes;
    if (descriptor->sum.is_unfit) return false;
    if (descriptor->sum.most_json_bytes <= limit) return true;
    tw_arena arena = {0};
    bool fits = tw_descriptor_state(&arena, descriptor).len <= limit;
    tw_arena_fini(&arena);
    return fits;
}
