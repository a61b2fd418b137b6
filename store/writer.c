/* The one thread that writes: group commit, with tidying in between. */
#include <malloc.h>
#include <semaphore.h>
#include <stdlib.h>

#include "core/base/log.h"
#include "core/base/metrics.h"
#include "store/internal.h"

/* A transaction's pages stay in memory until it commits. */
#define MAX_GROUP_BYTES (32 * TW_MIB)
#define MAX_WAITING_INPUT_BYTES (128 * TW_MIB)
enum { TIDY_AFTER_MS = 1000, TROUBLE_LASTS_MS = 5000 };

typedef struct tw_writer {
    tw_store *store;
    pthread_t thread;
    int64_t tidy_at_ms, wrote_at_ms;
    tw_log_limit trouble_lines;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    tw_write *first, *last;
    size_t waiting_input_bytes;
    bool stopping;
    tw_error trouble;
    int64_t trouble_at_ms;
} tw_writer;

void *tw_write_add(tw_write *write, const tw_change_type *type, size_t size)
{
    tw_change *change = tw_arena_array(&write->arena, 1, size);
    change->type = type;
    *(write->last ? &write->last->next : &write->first) = change;
    return write->last = change;
}

void tw_write_fini(tw_write *write)
{
    tw_arena_fini(&write->arena);
    *write = (tw_write){.store = write->store, .is_input = write->is_input};
}

static void fail_write(tw_write *write, const tw_error *failure)
{
    tw_store *store = write->store;
    if (write->is_input) store->index.refused_at_ms = tw_running_ms(store);
    /* A copy, since `done` may release the write. */
    tw_error copy = *failure;
    write->done(write, &copy);
}

void tw_write_submit(tw_write *write, tw_written_fn *done)
{
    tw_writer *writer = write->store->writer;
    write->done = done;
    write->next = NULL;
    if (!write->first) {
        done(write, NULL);
        return;
    }
    size_t input_bytes = write->is_input ? write->bytes : 0;
    pthread_mutex_lock(&writer->lock);
    bool taken = !input_bytes || !writer->waiting_input_bytes
                 || writer->waiting_input_bytes + input_bytes <= MAX_WAITING_INPUT_BYTES;
    if (taken) {
        writer->waiting_input_bytes += input_bytes;
        *(writer->first ? &writer->last->next : &writer->first) = write;
        writer->last = write;
    }
    pthread_mutex_unlock(&writer->lock);
    if (taken)
        pthread_cond_signal(&writer->changed);
    else
        fail_write(write, &(tw_error){TW_FULL, "input is arriving faster than the disk takes it"});
}

typedef struct {
    tw_write write;
    sem_t ended;
} awaited_write;

static void end_wait(tw_write *write, const tw_error *failure)
{
    if (failure) write->failure = *failure;
    sem_post(&((awaited_write *)write)->ended);
}

bool tw_write_commit(tw_write *write, tw_error *err)
{
    awaited_write awaited = {.write = *write};
    sem_init(&awaited.ended, 0, 0);
    tw_write_submit(&awaited.write, end_wait);
    while (sem_wait(&awaited.ended) != 0) continue;
    sem_destroy(&awaited.ended);
    if (awaited.write.failure.kind) *err = awaited.write.failure;
    return !awaited.write.failure.kind;
}

static void note_trouble(tw_writer *writer, const char *operation, const tw_error *trouble)
{
    pthread_mutex_lock(&writer->lock);
    writer->trouble = *trouble;
    writer->trouble_at_ms = tw_running_ms(writer->store);
    pthread_mutex_unlock(&writer->lock);
    uint64_t times = tw_log_limit_pass(&writer->trouble_lines, tw_mono_now());
    if (times) TW_REPORT(TW_LOG_WARN, "queue", operation, trouble, TW_INT("times", times));
}

/* Trouble is forgotten soon: a load balancer that heeds it sends nothing that would clear it. */
bool tw_store_check(tw_store *store, tw_error *err)
{
    tw_writer *writer = store->writer;
    pthread_mutex_lock(&writer->lock);
    bool ok =
        !writer->trouble.kind || tw_running_ms(store) >= writer->trouble_at_ms + TROUBLE_LASTS_MS;
    if (!ok) *err = writer->trouble;
    pthread_mutex_unlock(&writer->lock);
    return ok;
}

static bool admit(tw_writer *writer, tw_write *write, tw_txn *txn, size_t *room_bytes)
{
    if (write->is_input && write->bytes > *room_bytes) {
        tw_error_set(&write->failure, TW_FULL,
                     "the store is full of traces that are not yet decided or delivered; "
                     "queue.max_bytes or the free disk space is the limit");
        note_trouble(writer, "accept input", &write->failure);
        return false;
    }
    if (write->can_wait && tw_budget_is_overrun(writer->store, txn)) {
        tw_error_set(&write->failure, TW_FULL,
                     "the store is past queue.max_bytes, so decisions wait for deliveries");
        note_trouble(writer, "store decisions", &write->failure);
        return false;
    }
    for (tw_change *change = write->first; change; change = change->next)
        if (change->type->admit
            && !change->type->admit(change, writer->store, txn, &write->failure))
            return false;
    if (write->is_input) *room_bytes -= write->bytes;
    return true;
}

static void commit_group(tw_writer *writer, tw_write *group, size_t input_bytes)
{
    tw_store *store = writer->store;
    size_t room_bytes = tw_budget_make_room(store, input_bytes);
    double start = tw_clock_seconds();
    tw_txn txn = tw_store_begin(store);
    for (tw_write *write = group; write; write = write->next) {
        if (!admit(writer, write, &txn, &room_bytes)) continue;
        for (tw_change *change = write->first; change; change = change->next)
            change->type->apply(change, store, &txn);
    }
    tw_error err = {0};
    bool committed = tw_store_commit(store, &txn, &err);
    TW_METRIC_OBSERVE(TW_METRIC_COMMIT_DURATION, tw_clock_seconds() - start,
                      committed ? NULL : tw_error_kind_name(err.kind));
    if (!committed) note_trouble(writer, "commit", &err);

    for (tw_write *write = group, *next; write; write = next) {
        next = write->next;
        bool applied = !write->failure.kind;
        for (tw_change *change = write->first; applied && change; change = change->next)
            if (change->type->finish) change->type->finish(change, store, committed);
        if (applied && committed)
            write->done(write, NULL);
        else
            fail_write(write, applied ? &err : &write->failure);
    }
}

/* With the lock held. */
static tw_write *take_group(tw_writer *writer, size_t *input_bytes)
{
    tw_write *group = writer->first, *last = NULL;
    for (size_t bytes = 0; writer->first && bytes < MAX_GROUP_BYTES; writer->first = last->next) {
        last = writer->first;
        bytes += last->bytes;
        if (last->is_input) *input_bytes += last->bytes;
    }
    if (last) last->next = NULL;
    writer->waiting_input_bytes -= *input_bytes;
    return group;
}

static void tidy(tw_writer *writer)
{
    int64_t wait_ms = tw_budget_tidy(writer->store), now_ms = tw_running_ms(writer->store);
    writer->tidy_at_ms = wait_ms == TW_NEVER ? TW_NEVER : now_ms + wait_ms;
    if (writer->wrote_at_ms == TW_NEVER) return;
    if (now_ms < writer->wrote_at_ms + TIDY_AFTER_MS) {
        writer->tidy_at_ms = TW_MIN(writer->tidy_at_ms, writer->wrote_at_ms + TIDY_AFTER_MS);
        return;
    }
    /* The burst is over, so the buffers that it left in the heap go back to the system. */
    malloc_trim(0);
    writer->wrote_at_ms = TW_NEVER;
}

static void *run(void *argument)
{
    tw_writer *writer = argument;
    tw_store *store = writer->store;
    for (bool stopping = false; !stopping;) {
        pthread_mutex_lock(&writer->lock);
        int64_t wait_ms = tw_wait_until(writer->tidy_at_ms, tw_running_ms(store));
        if (!writer->first && !writer->stopping && wait_ms)
            tw_thread_wait(&writer->changed, &writer->lock, wait_ms);
        size_t input_bytes = 0;
        tw_write *group = take_group(writer, &input_bytes);
        stopping = writer->stopping && !writer->first;
        pthread_mutex_unlock(&writer->lock);

        int64_t now_ms = tw_running_ms(store);
        if (group) writer->wrote_at_ms = now_ms;
        if (!stopping && now_ms >= writer->tidy_at_ms) tidy(writer);
        if (!group) continue;
        commit_group(writer, group, input_bytes);
        writer->tidy_at_ms = TW_MIN(writer->tidy_at_ms, now_ms + TIDY_AFTER_MS);
    }
    return NULL;
}

void tw_writer_start(tw_store *store)
{
    /* LMDB takes each dirty page from the heap. Left alone, glibc would unmap them after every
     * commit and fault them in again for the next. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 8 * TW_MIB);
    mallopt(M_TRIM_THRESHOLD, 2 * MAX_GROUP_BYTES);

    tw_writer *writer = store->writer = tw_alloc(1, sizeof *writer);
    writer->store = store;
    writer->wrote_at_ms = tw_running_ms(store);
    writer->tidy_at_ms = writer->wrote_at_ms + TIDY_AFTER_MS;
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->changed, NULL);
    writer->thread = tw_thread_start("store", run, writer);
}

void tw_writer_stop(tw_store *store)
{
    tw_writer *writer = store->writer;
    if (!writer) return;
    pthread_mutex_lock(&writer->lock);
    writer->stopping = true;
    pthread_cond_signal(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    pthread_cond_destroy(&writer->changed);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}
