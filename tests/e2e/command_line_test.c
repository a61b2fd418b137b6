/* Arguments and files, as people give them. */
#include "core/base/compress.h"
#include "tests/e2e/rig.h"

#define RUN "{\"trace_id\":\"only\",\"question\":\"Why?\",\"final_answer\":\"So.\"}\n"

static void expect_result(tw_rig_result result, int status, const char *out, const char *err)
{
    cr_expect(result.status == status && strstr(result.out.ptr, out) && strstr(result.err.ptr, err),
              "%d: %s%s", result.status, result.out.ptr, result.err.ptr);
}

static tw_rig_result inspect(tw_rig *rig, tw_str contents)
{
    return tw_rig_run(rig, TW_NAMES("inspect", tw_rig_write(rig, "file", contents)));
}

static tw_str compressed(tw_rig *rig, tw_str plain)
{
    tw_buf packed = {0};
    tw_compress(&packed, TW_ENCODING_ZSTD, plain);
    return tw_buf_finish(&packed, &rig->arena);
}

Test(command_line, common_flags_may_come_first_and_help_is_a_word_too)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    tw_rig_write(rig, "run.json", TW_STR(RUN));
    tw_rig_write(rig, "score", TW_STR("policy: {random_floor: 1}"));
    expect_result(
        tw_rig_run(rig, TW_NAMES("--log-level=warn", "-config", "score", "score", "run.json")), 0,
        "random_floor", "");
    expect_result(tw_rig_run(rig, TW_NAMES("-config", "score", "-check")), 0, "is valid", "");
    expect_result(tw_rig_run(rig, TW_NAMES("-config")), 2, "", "Usage");
    expect_result(tw_rig_run(rig, TW_NAMES("help")), 0, "Commands", "");
    expect_result(tw_rig_run(rig, TW_NAMES("help", "kept", "ls")), 0, "Usage: tailwise kept ls",
                  "");
    expect_result(tw_rig_run(rig, TW_NAMES("version")), 0, "tailwise 0.", "");
    tw_rig_stop(rig);
}

Test(command_line, a_file_is_read_or_its_trouble_is_named)
{
    tw_rig *rig = tw_rig_open(NULL, TW_RIG_LOCAL_JUDGE);
    expect_result(inspect(rig, compressed(rig, compressed(rig, TW_STR(RUN)))), 0, "only", "");
    expect_result(inspect(rig, TW_STR("{\"resourceMetrics\":[{}]}\n" RUN)), 0, "only",
                  "metrics requests left out: 1");
    expect_result(inspect(rig, TW_STR("\r\n")), 0, "", "is empty");
    expect_result(inspect(rig, TW_STR("\3757zXZ\0")), 1, "", "xz format; unpack it");
    expect_result(inspect(rig, TW_STR("PK\3\4")), 1, "", "zip format");
    char tar[512] = "runs.jsonl";
    memcpy(tar + 257, "ustar", sizeof "ustar");
    expect_result(inspect(rig, compressed(rig, (tw_str){tar, sizeof tar})), 1, "", "tar format");
    tw_rig_stop(rig);
}

Test(command_line, eval_sees_operations_in_a_compressed_file)
{
    tw_rig *rig = tw_rig_open("jevtraces: {base_url: '$JUDGE'}", TW_RIG_SCRIPTED_JUDGE);
    tw_str row = TW_STR("{\"name\":\"GET /cart\",\"expected\":[false,false,false]}");
    const char *file = tw_rig_write(rig, "operations.zst", compressed(rig, row));
    expect_result(tw_rig_run(rig, TW_NAMES("eval", "-config", rig->config_path, file)), 0,
                  "GET /cart", "");
    tw_rig_stop(rig);
}
