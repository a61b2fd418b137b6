/* The export streams' consumers: kept traces go to each back end, several to a request. */
#include "core/pipeline/consumer.h"
#include "export/delivery.h"
#include "export/files.h"

enum { JOB_MESSAGES = 1024, ACK_WAIT_MS = 60000 };

typedef struct {
    tw_job *job;
    tw_parcel *parcels;
    const tw_message **messages;
    size_t count;
} shipment;

static void mark_sheddable(tw_write *write, const tw_consumer *consumer, bool sheddable)
{
    tw_write_sheddable(write, tw_consumer_queues(consumer)->work, sheddable);
    tw_write_sheddable(write, tw_consumer_queues(consumer)->waiting, sheddable);
}

static void on_delivered(void *context, const tw_delivery_result *result)
{
    const shipment *self = context;
    tw_job *job = self->job;
    if (result->answered && tw_queue_is_sheddable(tw_consumer_queues(job->consumer)->work))
        mark_sheddable(&job->settlement->write, job->consumer, false);
    for (size_t i = 0; i < self->count; i++) {
        if (self->parcels[i].error.kind)
            tw_job_fail(job, self->messages[i], &self->parcels[i].error, result->retry_after_ms);
        else
            tw_job_succeed(job, self->messages[i], true);
    }
}

static void start_job(const void *exporter, tw_job *job)
{
    tw_arena *arena = &job->fetch.arena;
    shipment *self = TW_NEW(arena, shipment, 1);
    *self = (shipment){job, TW_NEW(arena, tw_parcel, job->fetch.count),
                       TW_NEW(arena, const tw_message *, job->fetch.count), 0};
    for (size_t i = 0; i < job->fetch.count; i++) {
        const tw_message *message = &job->fetch.messages[i];
        tw_error err;
        if (tw_message_payload(message, arena, &self->parcels[self->count].bundle, &err))
            self->messages[self->count++] = message;
        else
            tw_job_fail(job, message, &err, 0);
    }
    if (self->count)
        tw_delivery_start(job->http, exporter, self->parcels, self->count, on_delivered, self);
}

size_t tw_exporters_count(const tw_pipeline *pipeline, tw_send send)
{
    size_t count = 0;
    for (size_t i = 0; i < pipeline->options->exporter_count; i++)
        count += pipeline->options->exporters[i].send == (int)send;
    return count;
}

void tw_exporters_publish(tw_pipeline *pipeline, tw_write *write, tw_send send, tw_str trace_id,
                          tw_publication message)
{
    tw_pair header = tw_trace_id_header(&write->arena, trace_id);
    for (size_t i = 0; i < pipeline->options->exporter_count; i++) {
        if (pipeline->options->exporters[i].send != (int)send) continue;
        const tw_queues *queues = tw_consumer_queues(pipeline->exporters[i]);
        tw_pair overflow[] = {{"Tailwise-Dead-Reason", "overflow"},
                              {"Tailwise-Dead-Error", "the exporter's queue_size was reached"},
                              {"Tailwise-Deliveries", "0"},
                              {"Tailwise-Exporter", pipeline->options->exporters[i].name}};
        message.queue_label = tw_consumer_name(pipeline->exporters[i]);
        message.headers = (tw_pairs){&header, 1};
        message.overflow = queues->waiting;
        message.overflow_headers = (tw_pairs){overflow, TW_COUNT(overflow)};
        message.past_limit = pipeline->sharing; /* it overflows in JetStream */
        tw_write_publish(write, queues->entry, &message);
    }
}

bool tw_exporters_open(tw_pipeline *pipeline, tw_error *err)
{
    tw_arena *arena = &pipeline->arena;
    tw_write write = {.store = pipeline->store};
    for (size_t i = 0; i < pipeline->options->exporter_count; i++) {
        tw_exporter_options *exporter = &pipeline->options->exporters[i];
        if (!exporter->path[0]) continue;
        exporter->files = tw_files_open(arena, exporter, err);
        if (!exporter->files) return false;
    }
    pipeline->exporters = TW_NEW(arena, tw_consumer *, pipeline->options->exporter_count);
    for (size_t i = 0; i < pipeline->options->exporter_count; i++) {
        const tw_exporter_options *exporter = &pipeline->options->exporters[i];
        const char *stream = tw_str_format(arena, "exports_%s", exporter->name).ptr;
        tw_consumer *consumer = pipeline->exporters[i] = tw_consumer_open(
            pipeline,
            &(tw_consumer_options){
                .name = tw_str_format(arena, "export:%s", exporter->name).ptr,
                .exporter = exporter->name,
                .queue = {tw_stream_name(pipeline, stream), NULL, exporter->queue_size,
                          .ack_wait_ms = ACK_WAIT_MS,
                          .duplicate_window_ms = pipeline->options->timing.span_max_age_ms},
                .dead_stream = tw_stream_name(pipeline, "exports_dlq"),
                .max_jobs = (size_t)exporter->concurrency,
                .job_messages = JOB_MESSAGES,
                .job_bytes = TW_DELIVERY_MAX_BYTES,
                .max_deliver = exporter->max_deliver,
                .backoff = exporter->backoff,
                .start = start_job,
                .context = exporter,
            });
        /* The built-in Phoenix may not exist, so it is owed nothing until it has answered. */
        const tw_queue *work = tw_consumer_queues(consumer)->work;
        if (exporter->built_in ? !tw_queue_is_stored(work) : tw_queue_is_sheddable(work))
            mark_sheddable(&write, consumer, exporter->built_in);
    }
    bool ok = tw_write_commit(&write, err);
    tw_write_fini(&write);
    return ok;
}
