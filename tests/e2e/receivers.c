#include "tests/e2e/receivers.h"

tw_str tw_run_request(tw_rig *rig, uint64_t trace)
{
    tw_buf request = {0};
    tw_test_run_add(&request, trace, TW_RUN_CALLS, TW_BAD_ANSWER);
    return tw_buf_finish(&request, &rig->arena);
}

tw_str tw_padded_request(tw_rig *rig, uint64_t trace, size_t bytes)
{
    enum { UNKNOWN_FIELD = 14, HEADER_BYTES = 5 };
    tw_buf start = {0};
    tw_buf_add(&start, tw_run_request(rig, trace));
    size_t padding = bytes - start.len - HEADER_BYTES;
    tw_wire_put_header(&start, UNKNOWN_FIELD, padding);
    TW_ASSERT(start.len + padding == bytes);
    tw_str request = {memcpy(TW_NEW(&rig->arena, char, bytes), start.ptr, start.len), bytes};
    tw_buf_fini(&start);
    return request;
}

tw_str tw_partly_bad_request(tw_rig *rig, uint64_t trace)
{
    tw_buf request = {0};
    tw_buf_add(&request, tw_run_request(rig, trace));
    for (int i = 0; i < 2; i++) tw_test_span_add(&request, (tw_test_span){trace, .id = 0});
    return tw_buf_finish(&request, &rig->arena);
}

tw_str tw_logs_request(tw_rig *rig, uint64_t trace)
{
    const char *events[] = {"gen_ai.user.message", "login"};
    tw_trace_id id = tw_test_trace_id(trace);
    tw_buf request = {0};
    size_t resource = tw_wire_open(&request, TW_FIELD_RESOURCES);
    size_t scope = tw_wire_open(&request, TW_FIELD_CHILDREN);
    for (size_t i = 0; i < TW_COUNT(events); i++) {
        size_t record = tw_wire_open(&request, TW_FIELD_CHILDREN);
        tw_wire_put_bytes(&request, 9, (tw_str){(const char *)&id, sizeof id});
        tw_wire_put_bytes(&request, 12, tw_str_of(events[i]));
        tw_wire_close(&request, record);
    }
    tw_wire_close(&request, scope);
    tw_wire_close(&request, resource);
    return tw_buf_finish(&request, &rig->arena);
}

tw_str tw_compressed(tw_rig *rig, tw_encoding encoding, tw_str bytes)
{
    tw_buf out = {0};
    tw_compress(&out, encoding, bytes);
    return tw_buf_finish(&out, &rig->arena);
}

void tw_expect_rejected(tw_str response, uint64_t spans)
{
    tw_str partial_success = tw_wire_find(response, 1).bytes;
    cr_expect_eq(tw_wire_find(partial_success, 1).value, spans);
    cr_expect(tw_str_find(tw_wire_find(partial_success, 2).bytes, TW_STR("span id")));
}
