#include "score/operations/annotator.h"

#include <stdlib.h>

#include "core/base/metrics.h"
#include "score/operations/assessor.h"

#define MAX_ANNOTATED_BYTES (3 * TW_OTLP_MAX_BODY_BYTES)
/* A span's header may grow with it, and tw_buf wants room for the longest varint. */
enum { HEADER_ROOM = 16 };
enum { REMEMBERED = 64, CACHE_LINE_BYTES = 64, PREFETCHED_BYTES = 4096 };

/* The annotations are runs of span attribute fields, encoded once. */
struct tw_annotator {
    const tw_operations_options *options;
    tw_assessor *assessor;
    tw_arena arena;
    tw_str protections[TW_UNPROTECTED], pending, skipped, scored;
    size_t score_offsets[TW_OPERATION_SCORES]; /* of each double in `scored` */
};

static void put_text(tw_buf *out, const char *key, const char *text)
{
    tw_attribute_put(out, TW_FIELD_SPAN_ATTRIBUTES, tw_str_of(key),
                     TW_STRING_VALUE(tw_str_of(text)));
}

static tw_str encode_state(tw_arena *arena, const char *state, const char *reason)
{
    tw_buf out = {0};
    put_text(&out, TW_OPERATION_STATE_KEY, state);
    if (reason) put_text(&out, TW_OPERATION_PREFIX "protection.reason", reason);
    return tw_buf_finish(&out, arena);
}

static void encode_annotations(tw_annotator *self)
{
    static const char *const reasons[TW_UNPROTECTED] = {"error", "protected_operation",
                                                        "invalid_timing", "slow"};
    for (size_t i = 0; i < TW_UNPROTECTED; i++)
        self->protections[i] = encode_state(&self->arena, "protected", reasons[i]);
    self->pending = encode_state(&self->arena, "pending", NULL);
    self->skipped = encode_state(&self->arena, "skipped", NULL);

    tw_buf out = {0};
    put_text(&out, TW_OPERATION_STATE_KEY, "scored");
    put_text(&out, TW_OPERATION_PREFIX "model", self->options->model);
    for (size_t i = 0; i < TW_OPERATION_SCORES; i++) {
        tw_attribute_put(&out, TW_FIELD_SPAN_ATTRIBUTES,
                         tw_str_of(tw_operation_scores[i].attribute), TW_DOUBLE_VALUE(0));
        self->score_offsets[i] = out.len - sizeof(double);
    }
    self->scored = tw_buf_finish(&out, &self->arena);
}

tw_annotator *tw_annotator_open(const tw_operations_options *options)
{
    if (!options) return NULL;
    tw_annotator *self = tw_alloc(1, sizeof *self);
    self->options = options;
    self->assessor = tw_assessor_open(options);
    encode_annotations(self);
    return self;
}

void tw_annotator_close(tw_annotator *self)
{
    if (!self) return;
    tw_assessor_close(self->assessor);
    tw_arena_fini(&self->arena);
    free(self);
}

/* What one request has learnt of an operation, so that its other spans take no lock. */
typedef struct {
    uint64_t key;
    bool is_set, fits;
    tw_lookup found;
} memory;

typedef struct {
    const tw_annotator *annotator;
    tw_mono now;
    tw_buf out, cleaned;
    memory memories[REMEMBERED];
    size_t protections, skips, hits, misses, enqueued, rejected;
} pass;

/* NULL for an operation that is skipped. */
static const tw_lookup *look_up(pass *self, const tw_descriptor *descriptor)
{
    if (descriptor->sum.is_unfit) return NULL;
    memory *known = &self->memories[descriptor->sum.key % REMEMBERED];
    if (!known->is_set || known->key != descriptor->sum.key) {
        *known = (memory){descriptor->sum.key, true, .fits = tw_descriptor_fits(descriptor)};
        if (known->fits)
            known->found = tw_assessor_look_up(self->annotator->assessor, descriptor, self->now);
        self->enqueued += known->found.need == TW_JOB_WANTED;
    }
    self->rejected += known->found.need == TW_JOB_REJECTED;
    return known->fits ? &known->found : NULL;
}

static tw_str without_reserved(pass *self, tw_str span)
{
    self->cleaned.len = 0;
    for (tw_field field; tw_wire_next(&span, &field);)
        if (field.number != TW_FIELD_SPAN_ATTRIBUTES
            || !tw_str_starts(tw_wire_find(field.bytes, 1).bytes, TW_STR(TW_OPERATION_PREFIX)))
            tw_buf_add(&self->cleaned, field.whole);
    return tw_buf_str(&self->cleaned);
}

static void put_span(pass *self, tw_str span, tw_str annotation)
{
    tw_wire_put_header(&self->out, TW_FIELD_CHILDREN, span.len + annotation.len);
    tw_buf_add(&self->out, span);
    tw_buf_add(&self->out, annotation);
}

static void annotate_span(pass *self, const tw_descriptor_context *context, const tw_span *span)
{
    const tw_annotator *annotator = self->annotator;
    tw_descriptor descriptor;
    tw_descriptor_read(&descriptor, context, span);
    tw_str bytes =
        descriptor.has_reserved_attributes ? without_reserved(self, span->bytes) : span->bytes;
    tw_protection protection = tw_operation_protection(annotator->options, span);
    if (protection != TW_UNPROTECTED) {
        self->protections++;
        put_span(self, bytes, annotator->protections[protection]);
        return;
    }
    const tw_lookup *found = look_up(self, &descriptor);
    if (!found || !found->is_scored) {
        ++*(found ? &self->misses : &self->skips);
        put_span(self, bytes, found ? annotator->pending : annotator->skipped);
        return;
    }
    self->hits++;
    put_span(self, bytes, annotator->scored);
    char *annotation = self->out.ptr + self->out.len - annotator->scored.len;
    for (size_t i = 0; i < TW_OPERATION_SCORES; i++)
        memcpy(annotation + annotator->score_offsets[i], &found->scores.of[i], sizeof(double));
}

/* Hopping from field to field would wait for each cache line in turn, so the next span is fetched
 * while this one is looked up. */
static void prefetch_span(tw_str spans)
{
    tw_str span = {0};
    tw_wire_take(&spans, TW_FIELD_CHILDREN, &span);
    for (size_t at = 0; at < TW_MIN(span.len, PREFETCHED_BYTES); at += CACHE_LINE_BYTES)
        __builtin_prefetch(span.ptr + at);
}

static void annotate_stretch(pass *self, const tw_descriptor_context *context,
                             tw_otlp_stretch *stretch, tw_str following)
{
    size_t start = self->out.len;
    tw_group group = {TW_SIGNAL_SPANS, stretch->scope->resource, stretch->scope->scope,
                      stretch->items};
    tw_str rest = group.items;
    for (tw_span span; tw_span_next(&group, &rest, &span);) {
        prefetch_span(rest.len ? rest : following);
        annotate_span(self, context, &span);
    }
    stretch->items = tw_str_skip(tw_buf_str(&self->out), start);
}

/* One for each scope. The scopes of a resource are neighbours. */
static const tw_descriptor_context *
read_contexts(tw_arena *arena, const tw_operations_options *options, const tw_otlp_request *request)
{
    tw_descriptor_context *contexts = TW_NEW(arena, tw_descriptor_context, request->scope_count);
    tw_descriptor_context of_resource;
    for (size_t i = 0; i < request->scope_count; i++) {
        const tw_otlp_scope *scope = request->scopes[i];
        if (i == 0 || scope->resource_index != request->scopes[i - 1]->resource_index)
            of_resource = tw_descriptor_of_resource(arena, options, scope->resource);
        contexts[i] = tw_descriptor_of_scope(&of_resource, scope->scope);
    }
    return contexts;
}

static void count(const pass *self, size_t spans)
{
    const struct {
        tw_metric metric;
        size_t value;
    } counts[] = {
        {TW_METRIC_JEV_PROCESSED, spans},
        {TW_METRIC_JEV_ANNOTATED, self->hits},
        {TW_METRIC_JEV_PROTECTED, self->protections},
        {TW_METRIC_JEV_SKIPPED, self->skips},
        {TW_METRIC_JEV_HITS, self->hits},
        {TW_METRIC_JEV_MISSES, self->misses},
        {TW_METRIC_JEV_ENQUEUED, self->enqueued},
        {TW_METRIC_JEV_REJECTED, self->rejected},
    };
    for (size_t i = 0; i < TW_COUNT(counts); i++)
        if (counts[i].value) TW_METRIC_ADD(counts[i].metric, counts[i].value, NULL);
}

bool tw_annotator_apply(tw_annotator *annotator, tw_arena *arena, tw_otlp_request *request,
                        tw_error *err)
{
    if (!annotator || request->signal != TW_SIGNAL_SPANS || !request->accepted) return true;
    size_t most_bytes =
        request->accepted_bytes + request->accepted * (annotator->scored.len + HEADER_ROOM);
    if (most_bytes > MAX_ANNOTATED_BYTES)
        return tw_fail(err, TW_TOO_LARGE, "%zu spans would pass %zu MiB once annotated",
                       request->accepted, MAX_ANNOTATED_BYTES / TW_MIB);
    pass self = {annotator, .now = tw_mono_now()};
    /* It never grows, so the stretches can point into it at once. */
    tw_buf_reserve(&self.out, most_bytes);
    tw_arena_own(arena, self.out.ptr, free);

    tw_arena scratch = {0};
    const tw_descriptor_context *contexts = read_contexts(&scratch, annotator->options, request);
    for (size_t i = 0; i < request->fragment_count; i++) {
        const tw_otlp_stretch *after = request->fragments[(i + 1) % request->fragment_count].first;
        for (tw_otlp_stretch *one = request->fragments[i].first; one; one = one->next)
            annotate_stretch(&self, &contexts[one->scope->index], one,
                             (one->next ? one->next : after)->items);
    }
    TW_ASSERT(self.out.len <= most_bytes);
    request->accepted_bytes = self.out.len;
    count(&self, request->accepted);
    tw_arena_fini(&scratch);
    tw_buf_fini(&self.cleaned);
    return true;
}
