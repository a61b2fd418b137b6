# Adaptive sampling of service traces. A trace is kept unless the model finds all its operations
# routine; 10% of those are kept too. For `mode: annotate`, which keeps everything, see
# docs/jevtraces.md.
#
#   JEV_API_KEY=... tailwise -config docs/examples/jevtraces.yaml
#   JEV_API_KEY=... tailwise eval -config docs/examples/jevtraces.yaml docs/examples/operations.jsonl
scorer:
  kind: none

jevtraces:
  api_key: ${env:JEV_API_KEY}
  mode: adaptive
  protected_operations: [POST /checkout]

otlp:
  idle_timeout: 10s

exporters:
  - name: sampled
    endpoint: http://localhost:6006/v1/traces
