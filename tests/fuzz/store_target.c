/* Whatever has happened to its file, a store opens and can be read and changed, or is refused. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/file.h"
#include "core/base/log.h"
#include "store/disk.h"
#include "store/kept.h"
#include "store/maintenance.h"
#include "store/queue.h"
#include "store/spans.h"
#include "tests/fuzz/targets.h"
#include "tests/support/span_builder.h"

enum { TRACES = 60, LARGE_ONE_IN = 20, PAGE_BYTES = 4096, HOUR_MS = 3600000 };

static tw_mono stopped_clock(void)
{
    return (tw_mono){0};
}

static void add_trace(tw_write *write, tw_queue *queue, uint64_t trace)
{
    tw_buf spans = {0};
    tw_otlp_request *request = TW_NEW(&write->arena, tw_otlp_request, 1);
    tw_test_run_add(&spans, trace, trace % LARGE_ONE_IN ? 0 : LARGE_ONE_IN, "an answer");
    tw_str bytes = tw_buf_finish(&spans, &write->arena);
    TW_ASSERT(tw_otlp_scan(&write->arena, TW_SIGNAL_SPANS, bytes, request, &(tw_error){0}));
    tw_write_spans(write, request);
    tw_verdict verdict = {tw_test_trace_id(trace), .kind = TW_VERDICT_JUDGING + trace % 3};
    if (verdict.kind == TW_VERDICT_KEEP) verdict.value = tw_write_kept(write, bytes, bytes, 1);
    tw_write_verdict(write, &verdict);
    tw_write_publish(write, queue,
                     verdict.value ? &(tw_publication){.kept = verdict.value}
                                   : &(tw_publication){.payload = bytes, .id = bytes});
}

/* Takes the oldest messages off its queue, and adds traces. */
static bool use_store(const char *dir, size_t traces)
{
    tw_store_options options = {dir, 16 * TW_MIB, .kept_max_age_ms = HOUR_MS};
    tw_trace_timing timing = {HOUR_MS, HOUR_MS, HOUR_MS, HOUR_MS, HOUR_MS, 0};
    tw_error err;
    tw_store *store = tw_store_open(&options, &timing, stopped_clock, &err);
    if (!store) return false;
    tw_queue *queue = tw_queue_open(store, &(tw_queue_options){.stream = "Q"});
    tw_write write = {.store = store};
    tw_fetch fetch = {0};
    tw_write_fetch(&write, queue, TRACES / 2, SIZE_MAX, &fetch);
    TW_ASSERT(tw_write_commit(&write, &err));
    tw_write_fini(&write);
    for (size_t i = 0; i < fetch.count; i++) tw_write_ack(&write, &fetch.messages[i]);
    while (traces) add_trace(&write, queue, traces--);
    TW_ASSERT(tw_write_commit(&write, &err));
    tw_write_fini(&write);
    tw_arena_fini(&fetch.arena);
    tw_store_close(store);
    return true;
}

static void ignore_table(void *context, const char *name, size_t rows)
{
    (void)context, (void)name, (void)rows;
}

static void ignore_damage(void *context, const char *description)
{
    (void)context, (void)description;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

/* Half of the edits are near the start of a page, where its header and offsets are. */
static void apply_edits(tw_str file, tw_str edits)
{
    struct {
        uint8_t page, mask;
        uint16_t offset;
    } edit;
    while (TW_TAKE(&edits, edit)) {
        size_t offset = edit.offset / 2 % (edit.offset % 2 ? PAGE_BYTES : 160);
        ((uint8_t *)file.ptr)[((size_t)edit.page * PAGE_BYTES + offset) % file.len] ^= edit.mask;
    }
}

void tw_fuzz_store(tw_arena *arena, tw_str input)
{
    static tw_buf sound;
    const char *temporary = getenv("TMPDIR");
    char *dir = mkdtemp(
        (char *)tw_str_format(arena, "%s/tailwise-fuzz-XXXXXX", temporary ? temporary : "/tmp")
            .ptr);
    TW_ASSERT(dir);
    const char *path = tw_str_format(arena, "%s/data.mdb", dir).ptr;
    if (!sound.len) {
        tw_log_configure(TW_LOG_ERROR, fopen("/dev/null", "we"));
        TW_ASSERT(use_store(dir, TRACES) && use_store(dir, 1));
        TW_ASSERT(tw_file_read(path, &sound, &(tw_error){0}));
    }
    tw_str damaged = tw_str_copy(arena, tw_buf_str(&sound));
    apply_edits(damaged, input);
    FILE *file = fopen(path, "we");
    TW_ASSERT(file && fwrite(damaged.ptr, damaged.len, 1, file) == 1 && fclose(file) == 0);
    tw_verify_listener listener = {ignore_table, ignore_damage, NULL};
    if (use_store(dir, 2)) TW_ASSERT(tw_store_verify(dir, &listener, &(tw_error){0}));
    nftw(dir, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}
