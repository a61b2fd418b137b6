/* The store is a library, so this load runs in the benchmark's own process, with no network.
 * Like the engine's connections and the JetStream
 * client's goroutines, publishers share one thread for each core. */
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/queue.h"
#include "tests/bench/process.h"
#include "tests/bench/queue_load.h"

#define FETCH_BYTES (8 * TW_MIB)

typedef struct {
    const queue_load *load;
    tw_store *store;
    tw_queue *queue;
    tw_mono until;
    sem_t idle_publishers, room, news;
    atomic_size_t threads, published;
    atomic_size_t publishing; /* threads that may yet submit, and writes in flight */
    size_t delivered;
} queue_run;

static void wake_consumer(void *context)
{
    sem_post(&((queue_run *)context)->news);
}

typedef struct {
    tw_write write;
    tw_publication message;
    queue_run *run;
} in_flight;

static void end_publishing(queue_run *self)
{
    if (--self->publishing == 0) wake_consumer(self);
}

static void on_published(tw_write *write, const tw_error *failure)
{
    queue_run *self = ((in_flight *)write)->run;
    bench_require(!failure, failure);
    tw_write_fini(write);
    free(write);
    self->published++;
    sem_post(&self->idle_publishers);
    end_publishing(self);
}

static void publish(queue_run *self, uint64_t random)
{
    const queue_load *load = self->load;
    while (tw_mono_now().ms < self->until.ms) {
        sem_wait(&self->idle_publishers);
        sem_wait(&self->room);
        size_t offset = bench_below(&random, load->text.len - load->message_bytes);
        in_flight *one = tw_alloc(1, sizeof *one);
        *one = (in_flight){{.store = self->store, .is_input = true},
                           {.payload = {load->text.ptr + offset, load->message_bytes}},
                           self};
        tw_write_publish(&one->write, self->queue, &one->message);
        self->publishing++;
        tw_write_submit(&one->write, on_published);
    }
    end_publishing(self);
}

static void read_message(queue_run *self, const tw_message *message)
{
    tw_arena arena = {0};
    tw_str payload;
    tw_error err;
    bench_require(tw_message_payload(message, &arena, &payload, &err), &err);
    if (payload.len != self->load->message_bytes)
        bench_fail("a message came back with %zu bytes", payload.len);
    tw_arena_fini(&arena);
    self->delivered++;
    sem_post(&self->room);
}

/* One write acknowledges a batch and fetches the next. */
static void consume(queue_run *self)
{
    tw_fetch batch = {0};
    while (self->publishing || tw_queue_depth(self->queue)) {
        if (batch.count == 0 && tw_queue_wait_ms(self->queue) > 0) {
            sem_wait(&self->news);
            continue;
        }
        tw_fetch next = {0};
        tw_write write = {.store = self->store};
        for (size_t i = 0; i < batch.count; i++) {
            read_message(self, &batch.messages[i]);
            tw_write_ack(&write, &batch.messages[i]);
        }
        tw_write_fetch(&write, self->queue, QUEUE_BACKLOG, FETCH_BYTES, &next);
        tw_error err;
        bench_require(tw_write_commit(&write, &err), &err);
        tw_write_fini(&write);
        tw_arena_fini(&batch.arena);
        batch = next;
    }
    tw_arena_fini(&batch.arena);
}

static void *take_part(void *context)
{
    queue_run *self = context;
    size_t number = self->threads++;
    if (number == 0)
        consume(self);
    else
        publish(self, (uint64_t)number << 32);
    return NULL;
}

double queue_on_store(const queue_load *load)
{
    enum { MINUTE_MS = 60000 };
    tw_store_options options = {.dir = BENCH_STORE_DIR, .max_bytes = 4096 * TW_MIB};
    tw_trace_timing timing = {0}; /* no spans are stored */
    size_t cores = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    queue_run self = {.load = load, .publishing = cores};
    tw_error err;
    sem_init(&self.idle_publishers, 0, load->no_wait ? QUEUE_BACKLOG : QUEUE_PUBLISHERS);
    sem_init(&self.room, 0, QUEUE_BACKLOG);
    sem_init(&self.news, 0, 0);
    bench_clear_store();
    self.store = tw_store_open(&options, &timing, tw_mono_now, &err);
    bench_require(self.store, &err);
    self.queue =
        tw_queue_open(self.store, &(tw_queue_options){"BENCH", "all", .ack_wait_ms = MINUTE_MS,
                                                      .wake = wake_consumer, .context = &self});
    process_profile_begin(getpid());
    self.until.ms = tw_mono_now().ms + load->publish_ms;
    double seconds = bench_in_parallel(cores + 1, take_part, &self);
    process_profile_end();
    tw_store_close(self.store);
    if (self.delivered != self.published)
        bench_fail("%zu messages were published and %zu delivered", (size_t)self.published,
                   self.delivered);
    return (double)self.delivered / seconds;
}
