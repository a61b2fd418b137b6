#include "score/policy/measures.h"

/* Cheaper than tw_trace_root, which reads every span's attributes. */
static bool is_further_out(const tw_span *span, const tw_span *than)
{
    if (!span->parent_id != !than->parent_id) return !span->parent_id;
    if (span->start_ns != than->start_ns) return span->start_ns < than->start_ns;
    return span->end_ns != than->end_ns ? span->end_ns > than->end_ns : span->id < than->id;
}

static tw_str text_under(tw_attributes attributes, tw_str key)
{
    tw_value value = tw_attributes_get(attributes, key);
    return value.kind == TW_VALUE_STRING ? value.text : (tw_str){0};
}

static tw_str operation_of(const tw_span *root, tw_str attribute)
{
    tw_str name = attribute.len ? text_under(tw_span_attributes(root), attribute) : attribute;
    return name.len ? name : root->name;
}

tw_measures tw_measure(const tw_measure_options *options, const tw_trace *trace, const tw_run *run)
{
    tw_measures self = {0};
    const tw_span *root = trace->spans;
    uint64_t start_ns = UINT64_MAX, end_ns = 0;
    for (const tw_span *span = trace->spans; span < trace->spans + trace->span_count; span++) {
        if (is_further_out(span, root)) root = span;
        if (span->start_ns) start_ns = TW_MIN(start_ns, span->start_ns);
        end_ns = TW_MAX(end_ns, span->end_ns);
        self.has_error |= span->status == TW_STATUS_ERROR;
    }
    self.seconds = (double)(end_ns - TW_MIN(start_ns, end_ns)) / 1e9;
    self.service = text_under(tw_resource_attributes(root->group), TW_STR("service.name"));
    self.operation = operation_of(root, tw_str_of(options->attribute));
    if (run) {
        self.model = run->model;
        self.input_tokens = run->input_tokens;
        self.output_tokens = run->output_tokens;
        self.cached_input_tokens = run->cached_input_tokens;
        self.cost = tw_run_cost(options->prices, run);
    }
    self.kind = tw_str_hash(self.model, tw_str_hash(self.operation, tw_str_hash(self.service, 0)));
    return self;
}
