#include "tests/e2e/access.h"

const char *tw_console_token(tw_rig *rig)
{
    tw_rig_result result = tw_rig_run(rig, TW_NAMES("console", "-config", rig->config_path));
    tw_str_split(&result.out, TW_STR("#token="));
    cr_assert_gt(result.out.len, 0, "%s", result.err.ptr);
    return tw_str_copy(&rig->arena, tw_str_split(&result.out, TW_STR("\n"))).ptr;
}

const char *tw_bearer(tw_rig *rig, const char *token)
{
    return tw_str_format(&rig->arena, "Authorization: Bearer %s\r\n", token).ptr;
}

const char *tw_request_line(tw_rig *rig, const char *method, const char *pattern)
{
    tw_buf line = {0};
    tw_buf_format(&line, "%s ", method);
    for (tw_str rest = tw_str_of(pattern); rest.len;) {
        tw_buf_add(&line, tw_str_split(&rest, TW_STR("{")));
        if (tw_str_split(&rest, TW_STR("}")).len) tw_buf_byte(&line, '1');
    }
    return tw_buf_finish(&line, &rig->arena).ptr;
}

const char *tw_service_address(const tw_rig *rig, tw_service service)
{
    return service == TW_SERVICE_OTLP ? rig->otlp_http_addr : rig->api_addr;
}
