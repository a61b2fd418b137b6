#include "net/bridge/shuttle.h"

#include <inttypes.h>

enum { EXPORT_ACK_WAIT_MS = 60000, EXPORTS_PER_SEND = 128, MOVED_PER_WRITE = 10000, TOP_UP_MS = 5 };

static void connect(tw_worker *worker)
{
    const tw_shuttle *self = (tw_shuttle *)worker;
    tw_worker_ensure(worker, &self->stream);
    tw_worker_ensure(worker, self->letters);
    tw_worker_ensure(worker, &worker->bridge->parts);
    tw_js_ensure_consumer(&worker->link, self->stream.name, self->durable, self->subject,
                          self->ack_wait_ms);
    tw_js_ensure_consumer(&worker->link, self->letters->name, self->replay_durable,
                          self->letters->subjects[0], self->ack_wait_ms);
}

/* Taking comes first, so that a server too full to be given more can still be emptied. */
static tw_pace step(tw_worker *worker)
{
    tw_shuttle *self = (tw_shuttle *)worker;
    tw_bridge_phase phase = worker->bridge->phase;
    tw_pace taken = phase == TW_SHARING   ? tw_shuttle_borrow(self)
                    : phase == TW_CLOSING ? tw_shuttle_give_back(self)
                                          : TW_IDLE;
    tw_pace shipped = tw_link_ok(&worker->link) ? tw_shuttle_ship(self) : TW_IDLE;
    return TW_MAX(taken, shipped);
}

/* Only as much as the workers can take, so that the rest is shared when the link returns. A queue
 * that may be shed takes everything, since an outbox never is. */
static tw_pace step_alone(tw_worker *worker)
{
    tw_shuttle *self = (tw_shuttle *)worker;
    if (tw_queue_wait_ms(self->queues->entry) != 0) return TW_IDLE;
    size_t room =
        tw_queue_is_sheddable(self->queues->work) ? MOVED_PER_WRITE : tw_shuttle_room(self);
    tw_write write = {.store = worker->pipeline->store};
    size_t moved;
    if (room) tw_write_replay(&write, self->queues->entry, self->queues->work, room, &moved);
    return tw_bridge_commit(&write) ? TW_WORKED : TW_IDLE;
}

static tw_shuttle *add(tw_bridge *bridge, tw_consumer *consumer, bool is_first, const char *suffix)
{
    static const tw_worker_type type = {"nats-queue", connect, step, .step_alone = step_alone};
    const tw_consumer_options *settings = tw_consumer_settings(consumer);
    tw_shuttle *self = tw_bridge_add(bridge, &type, sizeof *self);
    self->consumer = consumer;
    self->queues = tw_consumer_queues(consumer);
    self->is_export = settings->exporter;
    self->ships_dead = is_first;
    self->stream = (tw_js_stream){settings->queue.stream, .is_work_queue = true,
                                  .max_messages = settings->queue.max_messages};
    self->letters = &bridge->letters[self->is_export];
    self->letter_parts =
        (tw_js_parts){self->letters->name,
                      tw_str_format(&bridge->arena, "%s.parts", self->letters->subjects[0]).ptr};
    self->durable = TW_SUBJECT(bridge, "-workers%s", suffix);
    self->replay_durable = TW_SUBJECT(bridge, "-workers%s-replay", suffix);
    self->ack_wait_ms = bridge->pipeline->options->ack_wait_ms;
    size_t at_once =
        settings->max_jobs * (self->is_export ? (size_t)EXPORTS_PER_SEND : settings->job_messages);
    self->window = at_once + (at_once + 1) / 2;
    return self;
}

/* An agent with a judge of its own has a subject of its own, so that no judge waits for another. */
static void add_judge(tw_bridge *bridge, size_t index)
{
    tw_consumer *consumer = bridge->pipeline->judges[index];
    tw_str agent = tw_str_of(tw_consumer_settings(consumer)->queue.lane);
    const char *name = tw_str_format(&bridge->arena, "-%016" PRIx64, tw_str_hash(agent, 0)).ptr;
    tw_shuttle *self = add(bridge, consumer, !index, index ? name : "");
    /* A remote judge holds few traces at a time, so it is topped up often. */
    if (tw_scorer_judge_is_remote(bridge->pipeline->scorer, index))
        self->worker.pause_ms = TOP_UP_MS;
    self->stream.subjects[0] = TW_SUBJECT(bridge, ".traces");
    self->stream.subjects[1] = TW_SUBJECT(bridge, ".traces.agent.*");
    self->subject =
        index ? TW_SUBJECT(bridge, ".traces.agent.%s", name + 1) : self->stream.subjects[0];
}

static void add_exporter(tw_bridge *bridge, size_t index)
{
    const char *name = bridge->pipeline->options->exporters[index].name;
    tw_shuttle *self = add(bridge, bridge->pipeline->exporters[index], !index,
                           tw_str_format(&bridge->arena, "-export-%s", name).ptr);
    self->subject = self->stream.subjects[0] = TW_SUBJECT(bridge, ".exports.%s", name);
    self->ack_wait_ms = TW_MIN(self->ack_wait_ms, EXPORT_ACK_WAIT_MS);
}

void tw_shuttles_add(tw_bridge *bridge)
{
    const tw_pipeline *pipeline = bridge->pipeline;
    for (size_t i = 0; i < tw_scorer_judge_count(pipeline->scorer); i++) add_judge(bridge, i);
    for (size_t i = 0; i < pipeline->options->exporter_count; i++) add_exporter(bridge, i);
}
