/* The scanner, held against protobuf-c's reading of the same bytes. */
#include <criterion/criterion.h>
#include <otlp.pb-c.h>

#include "core/trace/otlp_scan.h"
#include "tests/support/span_builder.h"
#include "tests/unit/trace/generator.h"

static tw_arena arena;
static tw_error err;
static tw_generator generator;
static tw_otlp_request request;

static void release(void)
{
    tw_generator_fini(&generator);
    tw_arena_fini(&arena);
}

TestSuite(otlp_scan, .fini = release);

static void *allocate(void *context, size_t size)
{
    return tw_arena_bytes(context, size);
}

static void keep(void *context, void *memory)
{
    (void)context, (void)memory;
}

static void *unpack(const ProtobufCMessageDescriptor *type, tw_str bytes)
{
    return protobuf_c_message_unpack(type, &(ProtobufCAllocator){allocate, keep, &arena}, bytes.len,
                                     (const uint8_t *)bytes.ptr);
}

static tw_str text_of(ProtobufCBinaryData bytes)
{
    return (tw_str){(const char *)bytes.data, bytes.len};
}

static tw_str packed(const void *message)
{
    uint8_t *bytes = TW_NEW(&arena, uint8_t, protobuf_c_message_get_packed_size(message) + 1);
    return (tw_str){(const char *)bytes, protobuf_c_message_pack(message, bytes)};
}

static bool is_id(ProtobufCBinaryData id, size_t len)
{
    return id.len == len && memcmp(id.data, (char[16]){0}, len) != 0;
}

/* Walks a fragment's spans in order. */
typedef struct {
    const tw_otlp_stretch *stretch;
    tw_str rest;
} cursor;

static void expect_next(cursor *at, Otlp__ResourceSpans resource, Otlp__ScopeSpans scope,
                        const Otlp__Span *want)
{
    if (!at->rest.len) *at = (cursor){at->stretch->next, at->stretch->next->items};
    tw_span span;
    TW_ASSERT(tw_span_next(NULL, &at->rest, &span));
    resource.n_scope_spans = scope.n_spans = 0;
    const tw_otlp_scope *envelopes = at->stretch->scope;
    cr_assert(tw_str_eq(packed(unpack(&otlp__span__descriptor, span.bytes)), packed(want))
              && tw_str_eq(packed(unpack(&otlp__resource_spans__descriptor, envelopes->resource)),
                           packed(&resource))
              && tw_str_eq(packed(unpack(&otlp__scope_spans__descriptor, envelopes->scope)),
                           packed(&scope)));
    cr_assert(memcmp(&span.id, want->span_id.data, 8) == 0
              && (span.parent_id != 0) == is_id(want->parent_span_id, 8)
              && span.start_ns == want->start_time_unix_nano
              && span.end_ns == want->end_time_unix_nano && span.flags == want->flags
              && span.dropped_attributes == want->dropped_attributes_count
              && tw_str_eq(span.name, text_of(want->name))
              && (int)span.status == (want->status ? (int)want->status->code : 0));
}

/* Returns 1 for a span that the scan must have accepted, after finding it there. */
static size_t check_span(cursor *cursors, const Otlp__ResourceSpans *resource,
                         const Otlp__ScopeSpans *scope, const Otlp__Span *span)
{
    if (!is_id(span->trace_id, 16) || !is_id(span->span_id, 8)
        || (span->parent_span_id.len && span->parent_span_id.len != 8))
        return 0;
    size_t i = 0;
    while (i < request.fragment_count
           && memcmp(&request.fragments[i].id, span->trace_id.data, 16) != 0)
        i++;
    cr_assert_lt(i, request.fragment_count);
    const tw_otlp_stretch *first = request.fragments[i].first;
    if (!cursors[i].stretch) cursors[i] = (cursor){first, first->items};
    expect_next(&cursors[i], *resource, *scope, span);
    return 1;
}

Test(otlp_scan, each_span_is_filed_under_its_trace_resource_and_scope)
{
    size_t all_accepted = 0;
    for (int round = 0; round < 150; round++, tw_arena_fini(&arena)) {
        tw_generator_request(&generator, TW_SIGNAL_SPANS);
        tw_str bytes = tw_buf_str(&generator.protobuf);
        cr_assert(tw_otlp_scan(&arena, TW_SIGNAL_SPANS, bytes, &request, &err), "%s", err.message);
        const Otlp__TracesData *data = unpack(&otlp__traces_data__descriptor, bytes);
        cursor *cursors = TW_NEW(&arena, cursor, request.fragment_count + 1);
        size_t total = 0, accepted = 0;
        for (size_t r = 0; r < data->n_resource_spans; r++) {
            const Otlp__ResourceSpans *resource = data->resource_spans[r];
            for (size_t s = 0; s < resource->n_scope_spans; s++) {
                const Otlp__ScopeSpans *scope = resource->scope_spans[s];
                for (size_t i = 0; i < scope->n_spans; i++, total++)
                    accepted += check_span(cursors, resource, scope, scope->spans[i]);
            }
        }
        cr_assert(request.accepted == accepted && request.skipped == total - accepted);
        all_accepted += accepted;
    }
    cr_expect_gt(all_accepted, 300);
}

Test(otlp_scan, whatever_passes_after_damage_can_be_unpacked)
{
    size_t passed = 0, refused = 0;
    for (int round = 0; round < 4000; round++, tw_arena_fini(&arena)) {
        tw_signal signal = round / 40 % 2;
        if (round % 40 == 0) tw_generator_request(&generator, signal);
        size_t len = generator.protobuf.len;
        if (!len) continue;
        char *bytes = memcpy(tw_arena_bytes(&arena, len), generator.protobuf.ptr, len);
        for (int i = 0; i <= round % 3; i++)
            bytes[tw_generator_below(&generator, len)] = (char)tw_generator_below(&generator, 256);
        bool ok = tw_otlp_scan(&arena, signal, (tw_str){bytes, len}, &request, &err);
        passed += ok;
        refused += !ok;
        if (ok && !unpack(tw_schema_of(signal)->descriptor, (tw_str){bytes, len}))
            cr_assert_fail("round %d", round);
    }
    cr_expect(passed > 300 && refused > 300, "%zu passed, %zu refused", passed, refused);
}

/* A request whose one item has these fields, `copies` times. */
static tw_str request_of(tw_str item, size_t copies)
{
    tw_buf out = {0};
    size_t resource = tw_wire_open(&out, TW_FIELD_RESOURCES);
    size_t scope = tw_wire_open(&out, TW_FIELD_CHILDREN);
    while (copies--) tw_wire_put_bytes(&out, TW_FIELD_CHILDREN, item);
    tw_wire_close(&out, scope);
    tw_wire_close(&out, resource);
    return tw_buf_finish(&out, &arena);
}

static bool scans_with_nesting(size_t arrays)
{
    tw_buf span = {0};
    size_t count = 2 + 2 * arrays, *opened = TW_NEW(&arena, size_t, count);
    for (size_t i = 0; i < count; i++)
        opened[i] = tw_wire_open(&span, i == 0   ? TW_FIELD_SPAN_ATTRIBUTES
                                        : i == 1 ? 2
                                        : i % 2  ? 1
                                                 : TW_VALUE_ARRAY);
    while (count) tw_wire_close(&span, opened[--count]);
    return tw_otlp_scan(&arena, TW_SIGNAL_SPANS, request_of(tw_buf_finish(&span, &arena), 1),
                        &request, &err);
}

Test(otlp_scan, nesting_is_limited)
{
    cr_expect(scans_with_nesting(45));
    cr_expect_not(scans_with_nesting(46));
    cr_expect_not(scans_with_nesting(5000));
    cr_expect(err.kind == TW_INVALID && strstr(err.message, "nested"), "%s", err.message);
}

Test(otlp_scan, the_number_of_spans_is_limited)
{
    tw_str span = TW_STR("\x0A\x10trace-trace-trac\x12\x08span-spa");
    cr_expect(tw_otlp_scan(&arena, 0, request_of(span, TW_OTLP_MAX_ITEMS), &request, &err));
    cr_expect(request.fragment_count == 1 && !request.fragments->first->next);
    cr_expect_not(tw_otlp_scan(&arena, 0, request_of(span, TW_OTLP_MAX_ITEMS + 1), &request, &err));
    cr_expect_eq(err.kind, TW_TOO_LARGE);
}

Test(otlp_scan, a_wrong_wire_type_names_its_field)
{
    cr_expect_not(tw_otlp_scan(&arena, 0, request_of(TW_STR("\x28\1"), 1), &request, &err));
    cr_expect(strstr(err.message, "Span.name"), "%s", err.message);
}

static size_t accepted_logs(tw_str trace_id, const char *event_name, const char *attribute)
{
    tw_buf record = {0};
    tw_wire_put_bytes(&record, 9, trace_id);
    tw_wire_put_bytes(&record, 12, tw_str_of(event_name));
    tw_attribute_put(&record, TW_FIELD_LOG_ATTRIBUTES, TW_STR("event.name"),
                     TW_STRING_VALUE(tw_str_of(attribute)));
    tw_str bytes = request_of(tw_buf_finish(&record, &arena), 1);
    cr_assert(tw_otlp_scan(&arena, TW_SIGNAL_LOGS, bytes, &request, &err));
    cr_expect_eq(request.accepted + request.skipped, 1);
    return request.accepted;
}

Test(otlp_scan, only_genai_events_of_a_trace_are_taken_from_logs)
{
    tw_str id = TW_STR("trace-trace-trac");
    cr_expect_eq(accepted_logs(id, "gen_ai.choice", ""), 1);
    cr_expect_eq(accepted_logs(id, "", "gen_ai.user.message"), 1);
    cr_expect_eq(accepted_logs(id, "", "login"), 0);
    cr_expect_eq(accepted_logs(TW_STR(""), "gen_ai.choice", ""), 0);
}

Test(otlp_scan, repairing_text_touches_nothing_else)
{
    const tw_schema *schema = tw_schema_of(TW_SIGNAL_SPANS);
    tw_buf bad = {0}, good = {0};
    tw_test_span_add(&bad, (tw_test_span){1, UINT64_MAX, .name = "a\xFF", .input = "\xC3"});
    tw_test_span_add(
        &good, (tw_test_span){1, UINT64_MAX, .name = "a\xEF\xBF\xBD", .input = "\xEF\xBF\xBD"});
    tw_str want = tw_buf_finish(&good, &arena);
    cr_expect(tw_str_eq(tw_schema_repair_text(&arena, schema, tw_buf_finish(&bad, &arena)), want));
    cr_expect_eq(tw_schema_repair_text(&arena, schema, want).ptr, want.ptr);
}

Test(otlp_scan, a_compressed_body_is_limited_after_decompression)
{
    tw_str zeros = {TW_NEW(&arena, char, TW_OTLP_MAX_BODY_BYTES / 8), TW_OTLP_MAX_BODY_BYTES / 8};
    for (tw_encoding encoding = TW_ENCODING_GZIP; encoding <= TW_ENCODING_ZSTD; encoding++) {
        tw_buf frames = {0};
        for (int i = 0; i < 8; i++) tw_compress(&frames, encoding, zeros);
        tw_otlp_body body = {.encoding = encoding, .bytes = tw_buf_str(&frames)};
        tw_str plain;
        cr_expect(tw_otlp_decode(&arena, &body, &plain, &err)
                  && plain.len == TW_OTLP_MAX_BODY_BYTES);
        tw_compress(&frames, encoding, TW_STR("x"));
        body.bytes = tw_buf_finish(&frames, &arena);
        cr_expect(!tw_otlp_decode(&arena, &body, &plain, &err) && err.kind == TW_TOO_LARGE);
        body.bytes.len = 30;
        cr_expect(!tw_otlp_decode(&arena, &body, &plain, &err) && err.kind == TW_INVALID);
    }
}
