#include "net/bridge/payloads.h"

#include <nettle/sha2.h>

#include "core/pipeline/kept_parts.h"
#include "core/trace/redact/redact.h"
#include "store/kept.h"

static cJSON *add_spans(tw_arena *arena, cJSON *trace, tw_str bundle)
{
    tw_json_add_raw(arena, trace, "otlp_spans",
                    tw_str_format(arena, "\"%s\"", tw_str_base64(arena, bundle).ptr));
    return trace;
}

static cJSON *add_named_trace(tw_arena *arena, cJSON *parent, const tw_message *message)
{
    cJSON *trace = tw_json_add_object(arena, parent, parent ? "trace" : NULL);
    tw_json_add_text(arena, trace, "trace_id",
                     tw_str_of(tw_message_header(message, TW_HEADER_TRACE_ID)));
    return trace;
}

static cJSON *export_of(tw_store *store, tw_arena *arena, const tw_message *message, tw_str bundle)
{
    tw_kept_summary summary;
    cJSON *decision = NULL;
    if (message->kept
        && tw_kept_summary_read(store, arena, message->kept, &summary, &(tw_error){0}))
        decision = tw_json_parse(arena, summary.decision_json, NULL);
    if (!cJSON_IsObject(decision)) decision = tw_json_add_object(arena, NULL, NULL);
    add_spans(arena, add_named_trace(arena, decision, message), bundle);
    return decision;
}

static cJSON *trace_of(const tw_pipeline *pipeline, tw_arena *arena, const tw_message *message,
                       tw_trace_id id, tw_str bundle)
{
    tw_trace trace = {.id = id};
    tw_run run;
    /* Reading one that was given up on may be what crashes the engine. */
    bool is_safe =
        !tw_str_is(tw_str_of(tw_message_header(message, "Tailwise-Dead-Reason")), "given_up");
    if (is_safe) tw_bundle_decode(&trace, arena, bundle);
    bool has_run =
        is_safe && tw_run_read(arena, &pipeline->options->reader, &trace, &run, &(tw_error){0});
    return add_spans(arena,
                     has_run ? tw_run_to_json(arena, &run) : add_named_trace(arena, NULL, message),
                     bundle);
}

bool tw_payload_write(const tw_pipeline *pipeline, tw_arena *arena, const tw_message *message,
                      bool is_export, tw_str *body, tw_error *err)
{
    if (!tw_message_payload(message, arena, body, err)) return false;
    tw_verdict verdict;
    if (is_export)
        *body = tw_json_print(arena, export_of(pipeline->store, arena, message, *body));
    else if (tw_message_verdict(message, &verdict))
        *body = tw_json_print(arena, trace_of(pipeline, arena, message, verdict.id, *body));
    return true;
}

bool tw_payload_read_spans(tw_arena *arena, tw_str body, bool is_export, tw_str *bundle,
                           tw_error *err)
{
    const cJSON *root = tw_json_parse(arena, body, err);
    if (!root) return false;
    tw_str text = tw_json_text(
        arena, tw_json_get(is_export ? tw_json_get(root, "trace") : root, "otlp_spans"));
    if (!text.len || !tw_str_unbase64(arena, text, bundle))
        return tw_fail(err, TW_INVALID, "the message has no otlp_spans in base64");
    return tw_otlp_scan(arena, TW_SIGNAL_SPANS, *bundle, &(tw_otlp_request){0}, err);
}

tw_str tw_payload_admit(const tw_pipeline *pipeline, tw_arena *arena, tw_str position, tw_str *body)
{
    tw_run run;
    bool is_run = tw_run_from_json(arena, *body, &run, &(tw_error){0});
    if (is_run && pipeline->options->reader.redactor) {
        tw_redact_run(pipeline->options->reader.redactor, arena, &run);
        *body = tw_json_print(arena, tw_run_to_json(arena, &run));
    }
    if (is_run && run.trace_id.len) return run.trace_id;
    struct sha256_ctx hash;
    tw_trace_id id;
    sha256_init(&hash);
    sha256_update(&hash, position.len, (const uint8_t *)position.ptr);
    sha256_digest(&hash, sizeof id, id.bytes);
    return tw_str_hex(arena, &id, sizeof id);
}
