/* Every instrument: X(id, kind, name, unit, description, label names...). */
#pragma once

#define TW_METRICS(X)                                                                              \
    X(HTTP_DURATION, HISTOGRAM, "http.server.request.duration", "s",                               \
      "JSON API and OTLP/HTTP requests", "tailwise.server", "http.request.method", "http.route",   \
      "http.response.status_code", "error.type")                                                   \
    X(RPC_DURATION, HISTOGRAM, "rpc.server.call.duration", "s", "OTLP/gRPC calls",                 \
      "tailwise.server", "rpc.system", "rpc.method", "rpc.grpc.status_code", "error.type")         \
    X(SPANS_RECEIVED, COUNTER, "tailwise.spans.received", "", "Spans stored and acknowledged",     \
      NULL)                                                                                        \
    X(SPANS_REJECTED, COUNTER, "tailwise.spans.rejected", "",                                      \
      "Spans refused for a missing or malformed id", NULL)                                         \
    X(LOGS_RECEIVED, COUNTER, "tailwise.logs.received", "",                                        \
      "Log records, by whether they were joined to a trace or ignored", "tailwise.outcome")        \
    X(REDACTIONS, COUNTER, "tailwise.redactions", "",                                              \
      "Values redacted, and texts hidden whole as a search gave up", "tailwise.outcome")           \
    X(TRACES_DISCARDED, COUNTER, "tailwise.traces.discarded", "",                                  \
      "Traces with no LLM span that no policy kept", NULL)                                         \
    X(DECISIONS, COUNTER, "tailwise.decisions", "", "Decided traces, each counted once",           \
      "tailwise.agent", "tailwise.model", "tailwise.decision", "tailwise.rule", "tailwise.cause")  \
    X(REVISIONS, COUNTER, "tailwise.revisions", "",                                                \
      "Dropped traces decided again after late spans, by the new decision", "tailwise.decision")   \
    X(OPERATION_REQUESTS, COUNTER, "tailwise.operation.requests", "", "Traces before sampling",    \
      "tailwise.service", "tailwise.operation", "tailwise.model")                                  \
    X(OPERATION_ERRORS, COUNTER, "tailwise.operation.errors", "",                                  \
      "Traces with an error span, before sampling", "tailwise.service", "tailwise.operation",      \
      "tailwise.model")                                                                            \
    X(OPERATION_DURATION, HISTOGRAM, "tailwise.operation.duration", "s",                           \
      "Whole traces, before sampling", "tailwise.service", "tailwise.operation", "tailwise.model") \
    X(OPERATION_TOKENS, COUNTER, "tailwise.operation.tokens", "",                                  \
      "Input and output tokens of runs, before sampling", "tailwise.service",                      \
      "tailwise.operation", "tailwise.model", "tailwise.kind")                                     \
    X(OPERATION_CACHED_TOKENS, COUNTER, "tailwise.operation.cached_tokens", "",                    \
      "The input tokens that were cached", "tailwise.service", "tailwise.operation",               \
      "tailwise.model")                                                                            \
    X(OPERATION_COST, COUNTER, "tailwise.operation.cost_usd", "",                                  \
      "What runs cost, before sampling", "tailwise.service", "tailwise.operation",                 \
      "tailwise.model")                                                                            \
    X(OPERATION_UNPRICED, COUNTER, "tailwise.operation.unpriced", "",                              \
      "Runs that used a model missing from prices", "tailwise.service", "tailwise.operation",      \
      "tailwise.model")                                                                            \
    X(BUDGET_SHED, COUNTER, "tailwise.budget.shed", "", "Keeps that the budget turned into drops", \
      "tailwise.limit", "tailwise.rule")                                                           \
    X(BUDGET_OVERRUNS, COUNTER, "tailwise.budget.overruns", "",                                    \
      "Keeps past the budget that may not be shed", "tailwise.limit")                              \
    X(POLICY_VOTES, COUNTER, "tailwise.policy.votes", "", "Votes of each tail policy",             \
      "tailwise.policy", "tailwise.decision")                                                      \
    X(LATE_SPANS, COUNTER, "tailwise.spans.late", "",                                              \
      "Spans forwarded after their trace was kept", NULL)                                          \
    X(LATE_AGE, HISTOGRAM, "tailwise.spans.late.age", "s",                                         \
      "From a trace's verdict to each request with more of it", "tailwise.decision")               \
    X(SCORER_DURATION, HISTOGRAM, "tailwise.scorer.duration", "s", "Calls to a judge",             \
      "tailwise.agent", "tailwise.model", "error.type")                                            \
    X(SCORER_TOKENS, COUNTER, "tailwise.scorer.tokens", "", "Input tokens a judge reported",       \
      "tailwise.agent", "tailwise.model")                                                          \
    X(JEV_PROCESSED, COUNTER, "jevtraces.spans.processed", "", "Spans that jevtraces looked at",   \
      NULL)                                                                                        \
    X(JEV_ANNOTATED, COUNTER, "jevtraces.spans.annotated", "",                                     \
      "Spans given their operation's scores", NULL)                                                \
    X(JEV_PROTECTED, COUNTER, "jevtraces.spans.protected", "", "Spans protected by a local rule",  \
      NULL)                                                                                        \
    X(JEV_SKIPPED, COUNTER, "jevtraces.spans.skipped", "",                                         \
      "Spans whose operation cannot be described", NULL)                                           \
    X(JEV_HITS, COUNTER, "jevtraces.cache.hits", "", "Spans whose operation had scores", NULL)     \
    X(JEV_MISSES, COUNTER, "jevtraces.cache.misses", "", "Spans whose operation had none", NULL)   \
    X(JEV_ENQUEUED, COUNTER, "jevtraces.queue.enqueued", "", "Operations queued for assessment",   \
      NULL)                                                                                        \
    X(JEV_REJECTED, COUNTER, "jevtraces.queue.rejected", "",                                       \
      "Spans whose operation could not be queued", NULL)                                           \
    X(JEV_REQUESTS, COUNTER, "jevtraces.inference.requests", "", "Assessments attempted", NULL)    \
    X(JEV_FAILURES, COUNTER, "jevtraces.inference.failures", "", "Assessments that failed", NULL)  \
    X(JEV_RATE_LIMITED, COUNTER, "jevtraces.inference.rate_limited", "",                           \
      "Assessments that waited for min_inference_interval", NULL)                                  \
    X(JEV_TOKENS, COUNTER, "jevtraces.inference.input_tokens", "",                                 \
      "Input tokens that assessments reported", NULL)                                              \
    X(JEV_DURATION, HISTOGRAM, "jevtraces.inference.duration", "s", "Assessments", NULL)           \
    X(EXPORT_DURATION, HISTOGRAM, "tailwise.export.duration", "s", "Sends to a back end",          \
      "tailwise.exporter", "error.type")                                                           \
    X(EXPORT_REJECTED, COUNTER, "tailwise.export.rejected_spans", "",                              \
      "Spans a back end refused in a partial success", "tailwise.exporter")                        \
    X(DEAD_LETTERS, COUNTER, "tailwise.dead_letters", "",                                          \
      "Messages moved to a dead-letter stream", "tailwise.queue", "tailwise.reason")               \
    X(LETTERS_EXPIRED, COUNTER, "tailwise.dead_letters.expired", "",                               \
      "Dead letters deleted at queue.dlq_max_age", NULL)                                           \
    X(REPLAYS, COUNTER, "tailwise.replays", "", "Dead letters put back in their queue",            \
      "tailwise.queue")                                                                            \
    X(ERRORS, COUNTER, "tailwise.errors", "", "Errors reported in the log", "tailwise.component",  \
      "error.type")                                                                                \
    X(LOG_DROPPED, COUNTER, "tailwise.log.dropped_lines", "",                                      \
      "Lines that stdout or an error sink could not take", "tailwise.sink")                        \
    X(RELOADS, COUNTER, "tailwise.config.reloads", "", "SIGHUPs, applied or refused",              \
      "tailwise.outcome")                                                                          \
    X(QUEUE_DEPTH, GAUGE, "tailwise.queue.depth", "", "Messages waiting in a queue",               \
      "tailwise.queue")                                                                            \
    X(AWAITING_REPLAY, GAUGE, "tailwise.queue.awaiting_replay", "",                                \
      "Dead letters that will go back to a queue by themselves", "tailwise.queue")                 \
    X(NATS_CONNECTED, GAUGE, "tailwise.nats.connected", "", "1 while JetStream takes our work",    \
      NULL)                                                                                        \
    X(NATS_BACKLOG, GAUGE, "tailwise.nats.backlog", "",                                            \
      "What is stored here and not yet in JetStream", "tailwise.kind")                             \
    X(NATS_LAG, GAUGE, "tailwise.nats.lag", "s",                                                   \
      "How long the oldest spans have waited to be replicated", NULL)                              \
    X(OPEN_TRACES, GAUGE, "tailwise.traces.open", "", "Traces with spans that await a decision",   \
      NULL)                                                                                        \
    X(STORE_BYTES, GAUGE, "tailwise.store.size", "By", "Disk in use, out of queue.max_bytes",      \
      NULL)                                                                                        \
    X(COMMIT_DURATION, HISTOGRAM, "tailwise.store.commit.duration", "s",                           \
      "Group commits, the sync included", "error.type")                                            \
    X(SHED, COUNTER, "tailwise.store.shed", "", "What was removed early to make room",             \
      "tailwise.kind")
