#include "core/pipeline/archive.h"

#include <stdlib.h>

#include "export/rebuild.h"

/* Small enough that a span which a back end refuses holds up few others. */
#define MESSAGE_BYTES TW_MIB
/* A set is one cache line of keys, newest first. */
enum { SET_COUNT = 1 << 16, SET_SIZE = 8 };

struct tw_archive {
    _Atomic uint64_t recent[SET_COUNT][SET_SIZE];
};

void tw_archive_open(tw_pipeline *pipeline)
{
    if (tw_exporters_count(pipeline, TW_SEND_ALL) == 0) return;
    pipeline->archive = tw_alloc(1, sizeof *pipeline->archive);
    tw_arena_own(&pipeline->arena, pipeline->archive, free);
}

static bool is_recent(struct tw_archive *archive, uint64_t key)
{
    for (size_t i = 0; i < SET_SIZE; i++)
        if (atomic_load_explicit(&archive->recent[key % SET_COUNT][i], memory_order_relaxed) == key)
            return true;
    return false;
}

/* A race can only lose a key, which at worst lets a resent span through. */
void tw_archive_remember(tw_pipeline *pipeline, tw_archived archived)
{
    for (size_t i = 0; i < archived.count; i++) {
        uint64_t key = archived.keys[i];
        _Atomic uint64_t *set = pipeline->archive->recent[key % SET_COUNT];
        for (size_t j = SET_SIZE - 1; j; j--)
            atomic_store_explicit(&set[j], atomic_load_explicit(&set[j - 1], memory_order_relaxed),
                                  memory_order_relaxed);
        atomic_store_explicit(&set[0], key, memory_order_relaxed);
    }
}

typedef struct {
    tw_trace_id trace;
    uint64_t span;
} span_name;

typedef struct {
    span_name name;
    tw_span span;
} offer;

typedef struct {
    tw_pipeline *pipeline;
    tw_write *write;
    tw_arena scratch;
    offer *fresh;
    size_t fresh_count;
    tw_id_map offered;
    uint64_t id[3]; /* of the next message: two hashes of every span offered, and its number */
    tw_archived archived;
} packer;

static void add_span(packer *self, tw_trace_id trace, const tw_span *span)
{
    span_name name = {trace, span->id};
    for (uint64_t i = 0; i < 2; i++)
        self->id[i] = tw_str_hash((tw_str){(const char *)&name, sizeof name}, self->id[i] + i);
    uint64_t key = tw_keyed_hash(&name, sizeof name);
    if (is_recent(self->pipeline->archive, key)
        || !tw_id_map_mark(&self->offered, &self->scratch, key))
        return;
    *TW_PUSH(&self->write->arena, self->archived.keys, self->archived.count) = key;
    *TW_PUSH(&self->scratch, self->fresh, self->fresh_count) = (offer){name, *span};
}

static void publish(tw_pipeline *pipeline, tw_write *write, tw_str trace_id, tw_buf *bundle,
                    tw_str id)
{
    tw_exporters_publish(pipeline, write, TW_SEND_ALL, trace_id,
                         (tw_publication){.payload = tw_buf_str(bundle), .id = id});
    tw_buf_fini(bundle);
}

/* It holds no less than the resource and scope that it repeats, so those cannot multiply. */
static size_t publish_message(packer *self, const offer *offers, size_t count)
{
    tw_arena arena = {0};
    tw_trace spans = {0};
    const tw_group *first = offers->span.group;
    size_t bytes = 0, limit = TW_MAX(MESSAGE_BYTES, first->resource.len + first->scope.len);
    while (spans.span_count < count && bytes < limit) {
        const tw_span *span = &offers[spans.span_count].span;
        *TW_PUSH(&arena, spans.spans, spans.span_count) = *span;
        bytes += span->bytes.len;
    }
    tw_buf bundle = {0};
    tw_buf_reserve(&bundle, bytes + bytes / 8);
    tw_bundle_encode(&bundle, &spans, NULL, (tw_str){0});
    publish(self->pipeline, self->write,
            tw_str_hex(&arena, &offers->name.trace, sizeof(tw_trace_id)), &bundle,
            (tw_str){(const char *)self->id, sizeof self->id});
    self->id[2]++;
    tw_arena_fini(&arena);
    return spans.span_count;
}

static int compare_offers(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const offer *)left)->span.bytes.ptr;
    uintptr_t b = (uintptr_t)((const offer *)right)->span.bytes.ptr;
    return (a > b) - (a < b);
}

/* In the request's own order, so that no resource is written more often than it was sent. */
static tw_archived publish_all(packer *self)
{
    if (self->fresh_count)
        qsort(self->fresh, self->fresh_count, sizeof *self->fresh, compare_offers);
    for (size_t done = 0; done < self->fresh_count;)
        done += publish_message(self, self->fresh + done, self->fresh_count - done);
    tw_arena_fini(&self->scratch);
    return self->archived;
}

tw_archived tw_archive_request(tw_pipeline *pipeline, tw_write *write,
                               const tw_otlp_request *request)
{
    if (!pipeline->archive || request->signal != TW_SIGNAL_SPANS) return (tw_archived){0};
    packer self = {pipeline, .write = write};
    for (size_t i = 0; i < request->fragment_count; i++) {
        for (const tw_otlp_stretch *one = request->fragments[i].first; one; one = one->next) {
            tw_group *group = TW_NEW(&self.scratch, tw_group, 1);
            *group =
                (tw_group){TW_SIGNAL_SPANS, one->scope->resource, one->scope->scope, one->items};
            tw_str rest = group->items;
            for (tw_span span; tw_span_next(group, &rest, &span);)
                add_span(&self, request->fragments[i].id, &span);
        }
    }
    return publish_all(&self);
}

tw_archived tw_archive_trace(tw_pipeline *pipeline, tw_write *write, const tw_trace *trace)
{
    if (!pipeline->archive) return (tw_archived){0};
    packer self = {pipeline, .write = write};
    for (size_t i = 0; i < trace->span_count; i++) add_span(&self, trace->id, &trace->spans[i]);
    return publish_all(&self);
}

void tw_archive_run(tw_pipeline *pipeline, tw_write *write, const tw_run *run)
{
    if (!pipeline->archive) return;
    tw_trace_id id = tw_rebuilt_trace_id(run);
    tw_buf bundle = {0};
    tw_rebuild_spans(&bundle, run, id, tw_wall_now(), (tw_str){0});
    publish(pipeline, write, run->trace_id, &bundle, (tw_str){(const char *)&id, sizeof id});
}
