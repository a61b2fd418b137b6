/* The span log: records are added at one end and removed from the other. */
#include "core/base/log.h"
#include "core/base/metrics.h"
#include "store/internal.h"
#include "store/span_record.h"

/* Removing the oldest record means copying forward what it still holds. That is worth it only when
 * this fraction of the log is no longer open. */
enum { WORTH_EXPIRING = 4, WORTH_SHEDDING = 16, MAX_FRAGMENTS_PER_STEP = 100000 };
#define MAX_COPIED_BYTES (16 * TW_MIB)

static void count_if_late(const tw_indexed_trace *trace, int64_t arrived_ms)
{
    if (trace->verdict.kind >= TW_VERDICT_DROP)
        TW_METRIC_OBSERVE(TW_METRIC_LATE_AGE, ((uint32_t)arrived_ms - trace->decided_ms) / 1e3,
                          trace->verdict.kind == TW_VERDICT_KEEP ? "keep" : "drop");
}

static void index_record(tw_trace_index *index, const tw_directory *directory, bool is_new)
{
    const tw_record_header *header = &directory->header;
    for (size_t i = 0; i < directory->entry_count; i++) {
        const tw_record_entry *entry = &directory->entries[i];
        if (i + 8 < directory->entry_count) tw_index_prefetch(index, &entry[4].id, &entry[8].id);
        tw_indexed_fragment fragment = {
            header->origin, (uint32_t)(directory->number - header->origin), entry->offset,
            .bytes = entry->bytes & INT32_MAX, .completes = entry->completes & 1};
        tw_indexed_trace *trace =
            tw_index_add_fragment(index, &entry->id, fragment, header->arrived_ms);
        if (!is_new) continue;
        tw_index_schedule(index, trace);
        count_if_late(trace, header->arrived_ms);
    }
}

int64_t tw_span_log_load(tw_store *store, tw_txn *txn)
{
    int64_t latest_ms = 0;
    tw_arena arena = {0};
    tw_directory directory = {0};
    for (; tw_directory_next(txn, &arena, &directory); tw_arena_fini(&arena)) {
        index_record(&store->index, &directory, false);
        latest_ms = TW_MAX(latest_ms, directory.header.written_ms);
    }
    uint64_t last_removed = tw_counter_get(txn, TW_COUNTER_SPAN_RECORD);
    store->last_record = TW_MAX(directory.number, last_removed);
    return latest_ms;
}

typedef struct {
    tw_change change;
    tw_record record;
    tw_directory directory;
} append_change;

static bool admit_append(tw_change *change, tw_store *store, tw_txn *txn, tw_error *err)
{
    (void)change, (void)txn;
    return (store->index.open_count < TW_MAX_OPEN_TRACES
            && store->index.fragments.count < TW_MAX_FRAGMENTS)
           || tw_fail(err, TW_FULL, "too many traces are waiting for their decision");
}

static void apply_append(tw_change *change, tw_store *store, tw_txn *txn)
{
    append_change *self = (append_change *)change;
    uint64_t number = ++store->last_record;
    int64_t now_ms = tw_running_ms(store);
    self->directory = (tw_directory){
        number, {number, now_ms, now_ms}, self->record.entries, self->record.entry_count};
    tw_record_put(&self->record, txn, number, self->directory.header);
}

static void finish_append(tw_change *change, tw_store *store, bool committed)
{
    append_change *self = (append_change *)change;
    if (!committed) return;
    /* Silence runs from the acknowledgement, however long the commit took. */
    self->directory.header.arrived_ms = tw_running_ms(store);
    pthread_mutex_lock(&store->index.lock);
    index_record(&store->index, &self->directory, true);
    tw_index_signal(&store->index);
    pthread_mutex_unlock(&store->index.lock);
}

void tw_write_spans(tw_write *write, const tw_otlp_request *request)
{
    static const tw_change_type type = {admit_append, apply_append, finish_append};
    if (!request->fragment_count) return;
    append_change *self = tw_write_add(write, &type, sizeof *self);
    self->record.arena = &write->arena;
    for (size_t i = 0; i < request->fragment_count; i++) {
        tw_record_begin_fragment(&self->record, request->fragments[i].id,
                                 request->fragments[i].completes);
        for (const tw_otlp_stretch *one = request->fragments[i].first; one; one = one->next)
            tw_record_add(&self->record, &(tw_group){request->signal, one->scope->resource,
                                                     one->scope->scope, one->items});
    }
    write->bytes += tw_record_seal(&self->record, write->store->compressing);
}

/* What happens to one trace's first fragment. */
typedef struct {
    tw_indexed_trace *trace;
    uint64_t source;
    uint64_t record; /* of its copy; 0 if it goes */
    uint32_t offset;
} fate;

typedef struct {
    tw_store *store;
    tw_tidy *tidy;
    tw_txn txn;
    int64_t now_ms;
    tw_arena arena;
    fate *fates;
    size_t fate_count, copied_bytes;
} trimmer;

static bool still_needed(trimmer *self, const tw_indexed_trace *trace, uint64_t origin)
{
    if (origin > trace->verdict.covers) return true;
    if (trace->verdict.kind == TW_VERDICT_KEEP) return false;
    if (trace->uncovered) return true;
    bool wanted = trace->verdict.kind == TW_VERDICT_JUDGING
                  || self->now_ms < trace->last_ms + self->store->index.timing.late_window_ms;
    if (self->tidy->reason == TW_TIDY_EXPIRED) return wanted;
    self->tidy->shed += wanted;
    return false;
}

static bool copy_fragment(tw_span_reader *reader, tw_record *copy, uint64_t record,
                          const tw_record_entry *entry)
{
    tw_group *groups = NULL;
    size_t count = 0;
    tw_error err;
    if (!tw_record_read(reader, copy->arena, record, entry->offset, entry->bytes, &groups, &count,
                        &err)) {
        TW_REPORT(TW_LOG_ERROR, "queue", "copy spans forward", &err,
                  TW_SLICE("trace_id", tw_str_hex(copy->arena, &entry->id, sizeof entry->id)));
        return false;
    }
    tw_record_begin_fragment(copy, entry->id, entry->completes);
    for (size_t i = 0; i < count; i++) tw_record_add(copy, &groups[i]);
    return true;
}

/* Verdicts and fragments change only on this thread, so reading them takes no lock. */
static size_t remove_record(trimmer *self, const tw_directory *directory, tw_arena *arena)
{
    tw_store *store = self->store;
    tw_span_reader reader = {.txn = &self->txn};
    tw_record copy = {.arena = arena};
    size_t first_fate = self->fate_count;
    for (size_t i = 0; i < directory->entry_count; i++) {
        const tw_record_entry *entry = &directory->entries[i];
        tw_indexed_trace *trace = tw_index_find(&store->index, &entry->id);
        if (!trace) continue;
        bool copied = still_needed(self, trace, directory->header.origin)
                      && copy_fragment(&reader, &copy, directory->number, entry);
        *TW_PUSH(&self->arena, self->fates, self->fate_count) =
            (fate){trace, directory->number, copied ? store->last_record + 1 : 0, 0};
    }
    size_t written = 0;
    if (copy.entry_count) {
        written = tw_record_seal(&copy, store->options.compression != TW_COMPRESS_NEVER);
        tw_record_header header = directory->header;
        header.written_ms = self->now_ms;
        tw_record_put(&copy, &self->txn, ++store->last_record, header);
        self->copied_bytes += copy.bytes;
        const tw_record_entry *entry = copy.entries;
        for (fate *one = self->fates + first_fate; one < self->fates + self->fate_count; one++)
            if (one->record) one->offset = entry++->offset;
    }
    tw_span_reader_fini(&reader);
    size_t freed = tw_rows_delete(&self->txn, TW_TABLE_SPAN_DIRECTORY, directory->number)
                   + tw_rows_delete(&self->txn, TW_TABLE_SPAN_DATA, directory->number);
    return freed - TW_MIN(written, freed);
}

static void remove_oldest(trimmer *self)
{
    tw_store *store = self->store;
    const tw_trace_timing *timing = &store->index.timing;
    /* The margin lets nearly every trace in a record pass its late window before the record goes.
     */
    int64_t life_ms = timing->idle_timeout_ms + timing->late_window_ms + timing->late_window_ms / 4;
    uint64_t newest = store->options.shared ? store->replicated : store->last_record;
    tw_arena arena = {0};
    tw_directory directory = {0};
    for (size_t freed = 0;
         !tw_tidy_done(self->tidy, freed) && self->copied_bytes < MAX_COPIED_BYTES
         && self->fate_count < MAX_FRAGMENTS_PER_STEP
         && tw_directory_next(&self->txn, &arena, &directory) && directory.number <= newest
         && tw_tidy_takes(self->tidy, directory.header.written_ms + life_ms - self->now_ms);
         tw_arena_fini(&arena)) {
        freed += remove_record(self, &directory, &arena);
        self->tidy->removed++;
    }
    tw_arena_fini(&arena);
    /* Verdicts name records, so their numbers must not start again when the log is empty. */
    if (self->tidy->removed) tw_counter_put(&self->txn, TW_COUNTER_SPAN_RECORD, store->last_record);
}

/* The trace may still list fragments of an earlier record, if that one's directory was damaged. */
static void meet_fate(tw_trace_index *index, const fate *one)
{
    for (const tw_indexed_fragment *first; (first = tw_index_fragment(index, one->trace->first))
                                           && first->origin + first->moved <= one->source;) {
        if (one->record && first->origin + first->moved == one->source)
            tw_index_move_first(index, one->trace, one->record, one->offset);
        else
            tw_index_drop_first(index, one->trace);
    }
}

static bool is_worth_it(const tw_trace_index *index, tw_tidy_reason reason)
{
    size_t closed_bytes = index->log_bytes - index->open_bytes;
    return closed_bytes
           && closed_bytes >= index->log_bytes
                                  / (reason == TW_TIDY_EXPIRED ? WORTH_EXPIRING : WORTH_SHEDDING);
}

bool tw_tidy_span_log(tw_store *store, tw_tidy *tidy, tw_error *err)
{
    tw_trace_index *index = &store->index;
    if (!is_worth_it(index, tidy->reason)) return true;
    trimmer self = {store, tidy, tw_store_begin(store), .now_ms = tw_running_ms(store)};
    remove_oldest(&self);

    pthread_mutex_lock(&index->lock);
    index->moving = true;
    pthread_mutex_unlock(&index->lock);
    bool committed = tw_store_commit(store, &self.txn, err);
    pthread_mutex_lock(&index->lock);
    for (size_t i = 0; committed && i < self.fate_count; i++) meet_fate(index, &self.fates[i]);
    index->moving = false;
    pthread_cond_broadcast(&index->moved);
    pthread_mutex_unlock(&index->lock);
    tw_arena_fini(&self.arena);
    return committed;
}
