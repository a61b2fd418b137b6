# The review page renders this with page/yaml.js, which names the YAML that it may use.
openapi: 3.1.0
info:
  title: tailwise API
  version: 0.1.0
  description: >-
    Send agent runs, read the ones that were kept, and run the queue. Times are RFC 3339, in UTC.
    Every route refuses a request from another site with 403.
servers:
  - {url: "/", description: "The API port, server.addr"}
security:
  - adminToken: []
tags:
  - name: Ingest
    description: "Open, unless `server.ingest_token_env` names a bearer token."
  - name: Review
    description: "Kept runs and their marks. These need `Authorization: Bearer` with the admin token."
  - name: Operate
    description: "The engine, its streams and dead letters. These need the admin token too."
  - name: Service
    description: "Health, metrics and pages. These need no token."
paths:
  /v1/traces:
    post:
      tags: [Ingest]
      summary: Queue a run for a decision
      description: >-
        On the OTLP/HTTP port, `otlp.http_addr`, this same path takes an OTLP trace export instead,
        as protobuf or JSON, and answers 200. A body may be compressed with gzip or zstd.
      security: [{}, {ingestToken: []}]
      requestBody:
        description: "One run, up to 8 MiB."
        content:
          application/json: {schema: {$ref: "#/components/schemas/Run"}}
      responses:
        "202":
          description: "The run is on disk."
          content:
            application/json:
              schema:
                type: object
                properties:
                  trace_id: {type: string}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/traces:score:
    post:
      tags: [Ingest]
      summary: Decide a run at once
      security: [{}, {ingestToken: []}]
      requestBody:
        description: "One run, up to 8 MiB."
        content:
          application/json: {schema: {$ref: "#/components/schemas/Run"}}
      responses:
        "200":
          description: "The decision. A kept run is queued for export."
          content:
            application/json: {schema: {$ref: "#/components/schemas/Decision"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/otlp/traces:score:
    post:
      tags: [Ingest]
      summary: Decide one trace of OTLP spans at once
      security: [{}, {ingestToken: []}]
      requestBody:
        description: "An export request with all the spans of one trace."
        content:
          application/x-protobuf: {}
          application/json: {}
      responses:
        "200":
          description: "The decision."
          content:
            application/json: {schema: {$ref: "#/components/schemas/Decision"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "422": {$ref: "#/components/responses/NotARun"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/logs:
    post:
      tags: [Ingest]
      summary: Send GenAI log records
      description: >-
        Records that hold the messages of a model call join their trace. Others are dropped.
      security: [{}, {ingestToken: []}]
      servers: [{url: "http://localhost:4318", description: otlp.http_addr}]
      requestBody:
        description: "An OTLP logs export."
        content:
          application/x-protobuf: {}
          application/json: {}
      responses:
        "200":
          description: "An OTLP export response."
          content:
            application/x-protobuf: {}
            application/json: {}
        "400": {$ref: "#/components/responses/OtlpError"}
        "401": {$ref: "#/components/responses/OtlpError"}
        "413": {$ref: "#/components/responses/OtlpError"}
        "415": {$ref: "#/components/responses/OtlpError"}
        "503": {$ref: "#/components/responses/OtlpError"}
  /v1/metrics:
    post:
      tags: [Ingest]
      summary: Pass metrics through
      description: >-
        The export is handed to `otlp.metrics_passthrough`. Without that setting the answer is 404.
      security: [{}, {ingestToken: []}]
      servers: [{url: "http://localhost:4318", description: otlp.http_addr}]
      requestBody:
        description: "An OTLP metrics export."
        content:
          application/x-protobuf: {}
          application/json: {}
      responses:
        "200":
          description: "An OTLP export response."
          content:
            application/x-protobuf: {}
            application/json: {}
        "400": {$ref: "#/components/responses/OtlpError"}
        "401": {$ref: "#/components/responses/OtlpError"}
        "404": {$ref: "#/components/responses/OtlpError"}
        "413": {$ref: "#/components/responses/OtlpError"}
        "415": {$ref: "#/components/responses/OtlpError"}
        "503": {$ref: "#/components/responses/OtlpError"}
  /v1/kept:
    get:
      tags: [Review]
      summary: List kept runs
      parameters:
        - {name: agent, in: query, schema: {type: string}, description: "The agent's name"}
        - {name: cause, in: query, schema: {type: string}, description: "The decision's cause"}
        - {name: flag, in: query, schema: {type: string}, description: "A question that reached its threshold"}
        - {name: policy, in: query, schema: {type: string}, description: "A tail policy that voted to keep"}
        - {name: rule, in: query, schema: {type: string}, description: "The step that decided"}
        - {name: mark, in: query, schema: {enum: [failed, fine, none, any]}, description: "The reviewer's mark"}
        - {name: since, in: query, schema: {type: string}, description: "A time, a date, or an age such as 24h or 7d"}
        - {name: until, in: query, schema: {type: string}, description: "The same"}
        - {name: q, in: query, schema: {type: string}, description: "Words that all occur in the run's summary"}
        - {name: trace_id, in: query, schema: {type: string}, description: "One trace"}
        - {name: sort, in: query, schema: {enum: [severity, newest]}, description: "Severity is the default"}
        - {name: limit, in: query, schema: {type: integer}, description: "Up to 1000; 50 is the default"}
        - {name: offset, in: query, schema: {type: integer}, description: "Runs to skip"}
        - {name: before, in: query, schema: {type: integer}, description: "Only runs whose id is lower"}
        - {name: with, in: query, schema: {type: string, enum: [export]}, description: "Gives each agent run an `export`: what `/v1/kept/{id}/run` answers, as text. The page then ends early, after 16 MiB"}
      responses:
        "200":
          description: "One page of the list."
          content:
            application/json:
              schema:
                type: object
                properties:
                  total: {type: integer, description: "Runs that pass the filter"}
                  stored: {type: integer, description: "Runs in all"}
                  offset: {type: integer}
                  limit: {type: integer}
                  runs: {type: array, items: {$ref: "#/components/schemas/KeptRow"}}
                  facets: {type: object, description: "For each of agent, cause, flag, policy, rule and mark: values with their counts under the other filters"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
  /v1/kept/{id}:
    get:
      tags: [Review]
      summary: Read a kept run
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200":
          description: "The run, its spans and how it was judged."
          content:
            application/json:
              schema:
                type: object
                properties:
                  id: {type: integer}
                  trace_id: {type: string}
                  kept_at: {type: string, format: date-time}
                  mark: {$ref: "#/components/schemas/Mark"}
                  decision: {$ref: "#/components/schemas/Decision"}
                  checks: {type: array, items: {$ref: "#/components/schemas/Check"}}
                  run: {$ref: "#/components/schemas/Run", description: "With tokens, model and cost where the spans state them; null if it is not an agent run"}
                  slice: {type: [string, "null"], description: "What the judge saw"}
                  rebuilt: {type: boolean, description: "It came as JSON, so its span times are made up"}
                  cut: {type: boolean, description: "It is too large to read whole, so some spans are left out"}
                  started_at: {type: string, format: date-time}
                  duration_ms: {type: number}
                  span_count: {type: integer}
                  spans: {type: array, items: {$ref: "#/components/schemas/Span"}, description: "The first 5000, in tree order"}
                  deliveries: {type: array, items: {$ref: "#/components/schemas/Delivery"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/kept/{id}/run:
    get:
      tags: [Review]
      summary: Export a kept run
      parameters:
        - {$ref: "#/components/parameters/id"}
      responses:
        "200":
          description: "The run, with a `label` if it is marked."
          content:
            application/json: {schema: {$ref: "#/components/schemas/Run"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/NotARun"}
  /v1/kept/{id}/mark:
    post:
      tags: [Review]
      summary: Mark a run as failed or fine
      parameters:
        - {$ref: "#/components/parameters/id"}
      requestBody:
        description: "Null removes the mark."
        content:
          application/json:
            schema:
              type: object
              properties:
                mark: {$ref: "#/components/schemas/Mark"}
      responses:
        "200":
          description: "The mark is on disk."
          content:
            application/json:
              schema:
                type: object
                properties:
                  id: {type: integer}
                  mark: {$ref: "#/components/schemas/Mark"}
                  learned: {type: boolean, description: "The local judge learned from it"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/marks:
    get:
      tags: [Review]
      summary: Export marked runs
      responses:
        "200":
          description: "Labelled runs, one a line, for `tailwise eval`."
          content:
            application/x-ndjson: {}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
  /v1/labels:
    post:
      tags: [Review]
      summary: Teach the local judge
      requestBody:
        description: "Labelled runs, one a line, up to 16 MiB."
        content:
          application/x-ndjson: {}
      responses:
        "200":
          description: "What was learned."
          content:
            application/json:
              schema:
                type: object
                properties:
                  learned: {type: integer, description: "Runs"}
                  failed: {type: integer, description: "Those labelled failed"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "413": {$ref: "#/components/responses/TooLarge"}
  /v1/why:
    get:
      tags: [Review]
      summary: Explain what became of a trace
      parameters:
        - {name: trace_id, in: query, required: true, schema: {type: string}, description: "The trace"}
      responses:
        "200":
          description: "For a trace that is kept, in progress or recently dropped."
          content:
            application/json:
              schema:
                type: object
                properties:
                  trace_id: {type: string}
                  state: {enum: [kept, dropped, waiting, queued, dead_letter, purged]}
                  summary: {type: string}
                  kept_id: {type: integer}
                  decided_at: {type: string, format: date-time}
                  decision: {$ref: "#/components/schemas/Decision", description: "Null until there is one"}
                  checks: {type: array, items: {$ref: "#/components/schemas/Check"}}
                  policies: {type: array, items: {type: object}, description: "Each policy's name, vote and what it saw; may be null"}
                  deliveries: {type: array, items: {$ref: "#/components/schemas/Delivery"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/status:
    get:
      tags: [Operate]
      summary: Read the engine's state
      responses:
        "200":
          description: "The state."
          content:
            application/json:
              schema:
                type: object
                properties:
                  running: {type: boolean}
                  version: {type: string}
                  started_at: {type: string, format: date-time}
                  store: {type: object, description: "Its dir, used_bytes, max_bytes, open_traces and problem"}
                  nats: {type: object, description: "With queue.url: connected, problem, lag_seconds, and the span_requests and messages not yet replicated"}
                  kept: {type: integer, description: "Runs in the review list"}
                  totals: {type: object, description: "Spans, decided, kept and judge_tokens since the start"}
                  judges: {type: array, items: {$ref: "#/components/schemas/Peer"}, description: "Each also has agent, kind and model"}
                  exporters: {type: array, items: {$ref: "#/components/schemas/Peer"}, description: "Each also has name, endpoint and built_in"}
                  dead_letters: {type: object, description: "The numbers awaiting_replay and dead"}
                  precision: {type: array, items: {type: object}, description: "For each agent, its marks: failed, fine and precision"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
  /v1/history:
    get:
      tags: [Operate]
      summary: Read recent traffic and levels
      parameters:
        - {name: range, in: query, schema: {enum: [1h, 24h]}, description: "How far back"}
      responses:
        "200":
          description: "Points since the engine started, oldest first."
          content:
            application/json:
              schema:
                type: object
                properties:
                  step_seconds: {type: integer}
                  points: {type: array, items: {$ref: "#/components/schemas/Point"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
  /v1/listeners:
    get:
      tags: [Operate]
      summary: Read the listen addresses
      responses:
        "200":
          description: "As bound; empty for one that is off."
          content:
            application/json:
              schema:
                type: object
                properties:
                  api: {type: string}
                  otlp_http: {type: string}
                  otlp_grpc: {type: string}
                  ingest_token_env: {type: string, description: "The name of the variable, never its value"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
  /v1/streams:
    get:
      tags: [Operate]
      summary: List the streams
      responses:
        "200":
          description: "Every stream."
          content:
            application/json:
              schema:
                type: object
                properties:
                  streams: {type: array, items: {$ref: "#/components/schemas/Stream"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
  /v1/streams/{stream}:
    get:
      tags: [Operate]
      summary: Read one stream
      parameters:
        - {$ref: "#/components/parameters/stream"}
      responses:
        "200":
          description: "The stream, with its lanes and limits."
          content:
            application/json: {schema: {$ref: "#/components/schemas/Stream"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/streams/{stream}/messages:
    get:
      tags: [Operate]
      summary: List a stream's messages
      parameters:
        - {$ref: "#/components/parameters/stream"}
        - {name: after, in: query, schema: {type: integer}, description: "Start after this sequence number"}
        - {name: limit, in: query, schema: {type: integer}, description: "The most to list"}
      responses:
        "200":
          description: "Oldest first."
          content:
            application/json:
              schema:
                type: object
                properties:
                  total: {type: integer}
                  messages: {type: array, items: {$ref: "#/components/schemas/Message"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/streams/{stream}/messages/{sequence}:
    get:
      tags: [Operate]
      summary: Read one message
      parameters:
        - {$ref: "#/components/parameters/stream"}
        - {$ref: "#/components/parameters/sequence"}
      responses:
        "200":
          description: "The message, with its `headers` and `payload`."
          content:
            application/json: {schema: {$ref: "#/components/schemas/Message"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/streams/{stream}/purge:
    post:
      tags: [Operate]
      summary: Delete a stream's messages
      parameters:
        - {$ref: "#/components/parameters/stream"}
      requestBody:
        description: "Empty for every message."
        content:
          application/json:
            schema:
              type: object
              properties:
                sequence: {type: integer, description: "Only this one"}
      responses:
        "200":
          description: "They are gone for good."
          content:
            application/json:
              schema:
                type: object
                properties:
                  purged: {type: integer}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/dlq:
    get:
      tags: [Operate]
      summary: List dead letters
      parameters:
        - {name: stream, in: query, schema: {type: string}, description: "The stream that holds it"}
        - {name: sequence, in: query, schema: {type: integer}, description: "Its number there"}
        - {name: reason, in: query, schema: {type: string}, description: "Why it was set aside"}
        - {name: exporter, in: query, schema: {type: string}, description: "The exporter that it was for"}
        - {name: trace_id, in: query, schema: {type: string}, description: "Its trace"}
        - {name: limit, in: query, schema: {type: integer}, description: "The most to list; 100 is the default"}
      responses:
        "200":
          description: "Oldest first."
          content:
            application/json:
              schema:
                type: object
                properties:
                  total: {type: integer}
                  letters: {type: array, items: {$ref: "#/components/schemas/Message"}, description: "Each also has reason, error, exporter and replays_itself"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
  /v1/dlq/replay:
    post:
      tags: [Operate]
      summary: Queue dead letters again
      requestBody:
        description: "Empty for all of them."
        content:
          application/json: {schema: {$ref: "#/components/schemas/LetterFilter"}}
      responses:
        "200":
          description: "They are queued."
          content:
            application/json:
              schema:
                type: object
                properties:
                  replayed: {type: integer}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
  /v1/dlq/purge:
    post:
      tags: [Operate]
      summary: Delete dead letters
      requestBody:
        description: "Empty for all of them."
        content:
          application/json: {schema: {$ref: "#/components/schemas/LetterFilter"}}
      responses:
        "200":
          description: "They are gone for good."
          content:
            application/json:
              schema:
                type: object
                properties:
                  purged: {type: integer}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
  /healthz:
    get:
      tags: [Service]
      summary: Check that the process is up
      security: []
      responses:
        "200":
          description: "It is."
          content:
            application/json:
              schema:
                type: object
                properties:
                  status: {type: string, description: "Always ok"}
  /readyz:
    get:
      tags: [Service]
      summary: Check that traces can be stored and judged
      security: []
      responses:
        "200":
          description: "They can."
          content:
            application/json:
              schema:
                type: object
                properties:
                  status: {type: string, description: "Always ready"}
        "503":
          description: "The store takes no writes, or the default judge does not answer."
          content:
            application/json:
              schema:
                type: object
                properties:
                  status: {type: string}
                  error: {type: string}
  /metrics:
    get:
      tags: [Service]
      summary: Read metrics
      description: >-
        `observability.prometheus_addr` serves this on a port of its own too.
      security: []
      responses:
        "200":
          description: "The Prometheus text format."
          content:
            text/plain: {}
  /:
    get:
      tags: [Service]
      summary: The review page
      security: []
      responses:
        "200":
          description: "It holds no data, and signs in with the admin token."
          content:
            text/html: {}
  /page/{file}:
    get:
      tags: [Service]
      summary: A part of the review page
      security: []
      parameters:
        - {$ref: "#/components/parameters/file"}
      responses:
        "200":
          description: "The file."
          content:
            text/javascript: {}
            text/css: {}
            image/svg+xml: {}
        "404": {$ref: "#/components/responses/NotFound"}
  /docs:
    get:
      tags: [Service]
      summary: This reference
      security: []
      responses:
        "200":
          description: "It needs no network."
          content:
            text/html: {}
  /openapi.yaml:
    get:
      tags: [Service]
      summary: This reference, for tools
      security: []
      responses:
        "200":
          description: "OpenAPI 3.1."
          content:
            application/yaml: {}
components:
  securitySchemes:
    adminToken: {type: http, scheme: bearer, description: "Kept in store_dir"}
    ingestToken: {type: http, scheme: bearer, description: "From server.ingest_token_env"}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: integer}, description: "The run's number in the list"}
    stream: {name: stream, in: path, required: true, schema: {type: string}, description: "A name from `/v1/streams`"}
    sequence: {name: sequence, in: path, required: true, schema: {type: integer}, description: "The message's number in its stream"}
    file: {name: file, in: path, required: true, schema: {type: string}, description: "A script, style sheet or image"}
  responses:
    Invalid:
      description: "The request is malformed. `error` names the field."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unauthorized:
      description: "The bearer token is missing or wrong."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NotFound:
      description: "There is no such thing, or it has expired."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TooLarge:
      description: "The body is over the limit, before or after decompression."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unsupported:
      description: "The route does not take this content type or encoding."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NotARun:
      description: "The trace is not an agent run."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unavailable:
      description: "Full, busy or stopping. Send it again after `Retry-After`."
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    OtlpError:
      description: "A google.rpc.Status, in the encoding of the request."
  schemas:
    Mark: {enum: [failed, fine, null]}
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
    Run:
      type: object
      required: [question, final_answer]
      properties:
        question: {type: string, description: "What the user asked; not blank"}
        final_answer: {type: string, description: "Empty if the agent gave no answer"}
        trace_id: {type: string, description: "Any text; the engine makes one if it is absent"}
        agent: {type: string, description: "Up to 128 bytes; it picks the judge"}
        system_prompt: {type: string}
        conversation: {type: array, items: {$ref: "#/components/schemas/Turn"}, description: "Earlier turns"}
        tool_calls: {type: array, items: {$ref: "#/components/schemas/ToolCall"}}
        evidence: {type: array, items: {type: string}, description: "Texts that the agent retrieved"}
    Turn:
      type: object
      required: [role, content]
      properties:
        role: {enum: [user, assistant]}
        content: {type: string}
    ToolCall:
      type: object
      required: [name]
      properties:
        name: {type: string}
        args: {description: "Any JSON"}
        status: {type: string, description: "The default is ok"}
        output: {type: string}
    Decision:
      type: object
      properties:
        trace_id: {type: string}
        agent: {type: string}
        decision: {enum: [keep, drop]}
        rule: {type: string, description: "The step that decided, such as keep_rule or above_threshold"}
        reason: {type: string, description: "Why, as a sentence"}
        cause: {type: string, description: "Why, as a short name"}
        p_keep: {type: [number, "null"], description: "The judge's probability that the run is worth keeping"}
        severity: {type: number, description: "From 0 to 1, for ordering a review"}
        model: {type: string, description: "The judge"}
        latency_ms: {type: number}
        input_tokens: {type: integer, description: "What the judge read"}
        answers: {type: object, description: "The judge's answer to each question"}
        flags: {type: array, items: {type: string}, description: "The questions that reached their threshold"}
        policies: {type: array, items: {type: string}, description: "The tail policies that decided"}
        rules: {type: array, items: {type: object}, description: "The rules that fired, each with name, on_fail and reason"}
        trimmed: {type: boolean, description: "The run was shortened to fit the judge"}
        exported: {type: boolean, description: "It was queued for at least one exporter"}
    KeptRow:
      type: object
      properties:
        id: {type: integer}
        trace_id: {type: string}
        kept_at: {type: string, format: date-time}
        agent: {type: string}
        severity: {type: [number, "null"]}
        p_keep: {type: [number, "null"]}
        rule: {type: string}
        cause: {type: string}
        reason: {type: string}
        flags: {type: array, items: {type: string}}
        policies: {type: array, items: {type: string}}
        question: {type: string, description: "Cut short"}
        answer: {type: string, description: "Cut short"}
        spans: {type: integer}
        mark: {$ref: "#/components/schemas/Mark"}
    Check:
      type: object
      properties:
        name: {type: string}
        value: {type: number}
        threshold: {type: [number, "null"]}
        flagged: {type: boolean}
    Span:
      type: object
      properties:
        span_id: {type: string}
        parent_id: {type: [string, "null"]}
        name: {type: string}
        kind: {type: [string, "null"], description: "Such as agent, chain, model or tool"}
        service: {type: string}
        depth: {type: integer}
        start_ms: {type: number, description: "From the start of the trace"}
        duration_ms: {type: number}
        status: {enum: [unset, ok, error]}
        attributes: {type: object}
        events: {type: array, items: {type: object}}
    Delivery:
      type: object
      properties:
        exporter: {type: string}
        state: {enum: [delivered, queued, awaiting_replay, dead, shared, not_delivered]}
        at: {type: string, format: date-time}
        error: {type: string}
    Peer:
      type: object
      properties:
        state: {enum: [idle, ok, failing, stopped]}
        queued: {type: integer}
        awaiting_replay: {type: integer}
        last_ok_at: {type: [string, "null"], format: date-time}
        last_error: {type: [string, "null"]}
        last_error_at: {type: [string, "null"], format: date-time}
    Point:
      type: object
      properties:
        at: {type: string, format: date-time}
        spans: {type: integer, description: "In this step"}
        decided: {type: integer, description: "In this step"}
        kept: {type: integer, description: "In this step"}
        judge_tokens: {type: integer, description: "In this step"}
        open_traces: {type: integer}
        queued_traces: {type: integer}
        queued_exports: {type: integer}
        dead_letters: {type: integer}
        disk_bytes: {type: integer}
    Stream:
      type: object
      properties:
        name: {type: string}
        messages: {type: integer}
        bytes: {type: integer}
        first_sequence: {type: integer}
        last_sequence: {type: integer}
        oldest_at: {type: [string, "null"], format: date-time}
    Message:
      type: object
      properties:
        stream: {type: string}
        sequence: {type: integer}
        trace_id: {type: string}
        stored_at: {type: string, format: date-time}
        bytes: {type: integer}
        deliveries: {type: integer, description: "Attempts so far"}
    LetterFilter:
      type: object
      properties:
        stream: {type: string}
        sequence: {type: integer}
        reason: {type: string}
        exporter: {type: string}
        trace_id: {type: string}
