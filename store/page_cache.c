/* Decided spans stay on disk for their late window, but are seldom read again. Handing their pages
 * back keeps the engine from filling the machine's memory with them, and lets the kernel use the
 * same warm pages for the next spans. */
#include <sys/mman.h>
#include <unistd.h>

#include "store/internal.h"
#include "store/span_record.h"

enum { MAX_RECORDS_PER_STEP = 2000, SMALLEST_PIECE_BYTES = 16384, LOOK_AGAIN_MS = 1000 };

typedef struct {
    const char *start, *end;
} page_run;

static void hand_back(page_run run)
{
    if (run.start) madvise((void *)run.start, (size_t)(run.end - run.start), MADV_PAGEOUT);
}

/* Pieces are mostly neighbours in the file, so few calls cover them. */
static void add_record(tw_txn *txn, uint64_t record, page_run *run)
{
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    tw_row row;
    for (tw_key key = {record, 0};
         tw_row_get(txn, TW_TABLE_SPAN_DATA, key, &row) && row.value.len >= page_bytes;
         key.minor++) {
        const char *start = row.value.ptr - (uintptr_t)row.value.ptr % page_bytes;
        if (!run->start || start < run->start || start >= run->end + page_bytes) {
            hand_back(*run);
            run->start = start;
        }
        run->end = row.value.ptr + row.value.len;
    }
}

static bool is_decided(const tw_trace_index *index, const tw_directory *directory)
{
    for (size_t i = directory->entry_count; i--;) {
        const tw_record_entry *entry = &directory->entries[i];
        if (i >= 8) tw_index_prefetch(index, &entry[-4].id, &entry[-8].id);
        const tw_indexed_trace *trace = tw_index_find(index, &entry->id);
        if (trace && directory->header.origin > trace->verdict.covers) return false;
    }
    return true;
}

int64_t tw_page_cache_trim(tw_store *store)
{
    const tw_trace_timing *timing = &store->index.timing;
    int64_t wait_ms = TW_NEVER, now_ms = tw_running_ms(store);
    tw_txn txn = tw_txn_begin(&store->disk, false);
    tw_arena arena = {0};
    tw_directory directory = {.number = store->last_record_handed_back};
    page_run run = {0};
    for (size_t count = 0; tw_directory_next(&txn, &arena, &directory); tw_arena_fini(&arena)) {
        const tw_record_entry *last = directory.entries + directory.entry_count;
        bool is_large =
            directory.entry_count && last[-1].offset + last[-1].bytes >= SMALLEST_PIECE_BYTES;
        if (is_large && is_decided(&store->index, &directory)) {
            add_record(&txn, directory.number, &run);
        } else if (is_large
                   && now_ms < directory.header.written_ms + timing->max_wait_ms
                                   + timing->idle_timeout_ms) {
            break; /* its verdicts will bring another look */
        }
        store->last_record_handed_back = directory.number;
        if (++count < MAX_RECORDS_PER_STEP) continue;
        wait_ms = LOOK_AGAIN_MS;
        break;
    }
    hand_back(run);
    tw_arena_fini(&arena);
    tw_error reported_by_the_next_write;
    (void)!tw_txn_end(&txn, &reported_by_the_next_write);
    return wait_ms;
}
