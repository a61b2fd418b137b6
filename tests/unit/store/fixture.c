#include "tests/unit/store/fixture.h"

#include <criterion/criterion.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/log.h"
#include "tests/support/span_builder.h"

store_fixture the;
static _Atomic int64_t clock_ms;
static uint64_t last_span_id;

static tw_mono read_clock(void)
{
    return (tw_mono){clock_ms};
}

void store_prepare(void)
{
    tw_log_configure(TW_LOG_ERROR, stderr);
    clock_ms = tw_mono_now().ms;
    the.options = (tw_store_options){
        mkdtemp((char *)tw_str_copy(&the.arena, TW_STR("/tmp/tailwise-store-XXXXXX")).ptr),
        (int64_t)(256 * TW_MIB), TW_COMPRESS_AUTO, .kept_max_age_ms = 24LL * HOUR_MS};
    cr_assert(the.options.dir);
    the.timing = (tw_trace_timing){10 * SECOND_MS, 2 * MINUTE_MS, 10 * MINUTE_MS, 10 * MINUTE_MS,
                                   .span_max_age_ms = HOUR_MS};
}

void store_open(void)
{
    tw_error err = {0};
    the.store = tw_store_open(&the.options, &the.timing, read_clock, &err);
    cr_assert(the.store, "%s", err.message);
    the.write = (tw_write){.store = the.store};
}

void store_restart(void)
{
    tw_store_close(the.store);
    store_open();
}

static const char *file_named(const char *name)
{
    return tw_str_format(&the.arena, "%s/%s", the.options.dir, name).ptr;
}

void store_remove(void)
{
    tw_store_close(the.store);
    unlink(file_named("data.mdb"));
    unlink(file_named("lock.mdb"));
    rmdir(the.options.dir);
    tw_arena_fini(&the.arena);
    the = (store_fixture){0};
}

tw_error_kind store_try_commit(void)
{
    tw_error err;
    bool ok = tw_write_commit(&the.write, &err);
    tw_write_fini(&the.write);
    the.write.is_input = false;
    return ok ? TW_OK : err.kind;
}

void store_commit(void)
{
    cr_assert_eq(store_try_commit(), TW_OK);
}

int64_t store_now_ms(void)
{
    return clock_ms;
}

void store_advance(int64_t ms)
{
    clock_ms += ms;
}

/* The writer tidies before a commit, a step at a time, once a second has passed. */
void store_age(int64_t ms)
{
    store_advance(ms);
    for (int i = 0; i < 4; i++) {
        store_advance(SECOND_MS);
        tw_write_state(&the.write, TW_STR("none"), (tw_str){0});
        store_commit();
    }
}

uint64_t store_random_below(uint64_t bound)
{
    the.random++;
    return tw_str_hash((tw_str){(const char *)&the.random, sizeof the.random}, 0) % bound;
}

tw_str store_random_text(tw_arena *arena, size_t len)
{
    size_t count = len / 16 + 1;
    uint64_t *words = tw_arena_bytes(arena, count * sizeof *words);
    for (size_t i = 0; i < count; i++) words[i] = store_random_below(UINT64_MAX);
    tw_str hex = tw_str_hex(arena, words, count * sizeof *words);
    ((char *)hex.ptr)[len] = '\0';
    return tw_str_head(hex, len);
}

void store_add_spans(const uint64_t *traces, size_t count, tw_str text, bool roots)
{
    tw_buf body = {0};
    for (size_t i = 0; i < count; i++)
        tw_test_span_add(&body, (tw_test_span){traces[i], ++last_span_id, roots ? 0 : UINT64_MAX,
                                               .output = text.ptr});
    tw_otlp_request request;
    tw_error err;
    cr_assert(tw_otlp_scan(&the.write.arena, TW_SIGNAL_SPANS,
                           tw_buf_finish(&body, &the.write.arena), &request, &err));
    the.write.is_input = true;
    tw_write_spans(&the.write, &request);
}

void store_damage(tw_str text)
{
    tw_store_close(the.store);
    tw_buf contents = {0};
    tw_error err;
    cr_assert(tw_file_read(file_named("data.mdb"), &contents, &err));
    cr_assert(tw_str_find(tw_buf_str(&contents), text), "the text is not stored as it is");
    for (char *at; (at = (char *)tw_str_find(tw_buf_str(&contents), text));) *at = (char)~*at;
    FILE *file = fopen(file_named("data.mdb"), "wb");
    cr_assert(file && fwrite(contents.ptr, contents.len, 1, file) == 1 && fclose(file) == 0);
    tw_buf_fini(&contents);
    store_open();
}
