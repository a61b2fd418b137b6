#include "tests/bench/text.h"

#include <glob.h>

#include "core/base/compress.h"
#include "core/base/json.h"
#include "core/base/utf8.h"

static tw_buf pool;
static text_run *runs;
static size_t run_count;

static tw_str member_text(tw_arena *scratch, const cJSON *object, const char *key)
{
    return tw_json_text(scratch, tw_json_get(object, key));
}

/* System prompts are left out: many runs share one, which would flatter compression. */
static void add_labelled_run(tw_arena *scratch, const cJSON *line)
{
    text_run run = {
        .question = tw_str_copy(&bench_arena, member_text(scratch, line, "question")),
        .answer = tw_str_copy(&bench_arena, member_text(scratch, line, "final_answer")),
        .offset = pool.len,
    };
    const cJSON *item;
    cJSON_ArrayForEach (item, tw_json_get(line, "conversation"))
        tw_buf_add(&pool, member_text(scratch, item, "content"));
    cJSON_ArrayForEach (item, tw_json_get(line, "tool_calls")) {
        tw_buf_add(&pool, member_text(scratch, item, "output"));
        text_call call = {tw_str_copy(&bench_arena, member_text(scratch, item, "name")),
                          tw_json_print(&bench_arena, tw_json_get(item, "args"))};
        *TW_PUSH(&bench_arena, run.calls, run.call_count) = call;
    }
    if (run.question.len && tw_str_trim(run.answer).len && run.call_count)
        *TW_PUSH(&bench_arena, runs, run_count) = run;
}

static void add_labelled_file(const char *path)
{
    tw_buf lines = {0};
    tw_error err;
    bench_require(
        tw_decompress(&lines, TW_ENCODING_ZSTD, bench_read_file(path), 1024 * TW_MIB, &err), &err);
    for (tw_str rest = tw_buf_str(&lines); rest.len;) {
        tw_arena scratch = {0};
        const cJSON *line = tw_json_parse(&scratch, tw_str_split(&rest, TW_STR("\n")), &err);
        bench_require(line, &err);
        add_labelled_run(&scratch, line);
        tw_arena_fini(&scratch);
    }
    tw_buf_fini(&lines);
}

static void add_source_file(const char *path)
{
    tw_buf_add(&pool, bench_read_file(path));
}

static void cut_runs_from_pool(void)
{
    enum { QUESTION_BYTES = 200, ANSWER_BYTES = 400, QUERY_BYTES = 60 };
    for (size_t offset = 0; offset + TW_KIB < pool.len;) {
        text_run run = {.calls = TW_NEW(&bench_arena, text_call, 1), .call_count = 1};
        cJSON *arguments = tw_json_add_object(&bench_arena, NULL, NULL);
        tw_json_add_text(&bench_arena, arguments, "query", text_take(&offset, QUERY_BYTES));
        *run.calls = (text_call){TW_STR("search_code"), tw_json_print(&bench_arena, arguments)};
        run.question = text_take(&offset, QUESTION_BYTES);
        run.answer = text_take(&offset, ANSWER_BYTES);
        run.offset = offset;
        *TW_PUSH(&bench_arena, runs, run_count) = run;
    }
}

static bool add_files(const char *pattern, void (*add)(const char *path))
{
    glob_t found;
    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0) return false;
    for (size_t i = 0; i < found.gl_pathc; i++) add(found.gl_pathv[i]);
    globfree(&found);
    return true;
}

const char *text_load(void)
{
    if (add_files(TW_SOURCE_DIR "/../shared/corpus/labelled/*.jsonl.zst", add_labelled_file))
        return BENCH_FORMAT("%zu recorded agent runs", run_count);
    if (!add_files(TW_SOURCE_DIR "/{core,store,net,score,export,cfg,docs}/{,*/}*.{c,h,md}",
                   add_source_file))
        bench_fail("found no text under " TW_SOURCE_DIR);
    cut_runs_from_pool();
    return "this repository's sources";
}

const text_run *text_pick_run(uint64_t *random)
{
    return &runs[bench_below(random, run_count)];
}

tw_str text_take(size_t *offset, size_t len)
{
    if (*offset + len > pool.len) *offset = 0;
    tw_str text = tw_utf8_clip(tw_str_skip(tw_buf_str(&pool), *offset), len);
    *offset += text.len;
    return text;
}
