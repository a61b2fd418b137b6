# Tail sampling with no judge: errors, failed tools, costly and slow traces, and 1% of the rest.
# The tail_sampling block is as the OpenTelemetry Collector takes it.
#
#   tailwise test docs/examples/tail-sampling.cases.yaml
scorer:
  kind: none

tail_sampling:
  decision_wait: 20s
  num_traces: 50000
  expected_new_traces_per_sec: 250
  decision_cache:
    sampled_cache_size: 100000
    non_sampled_cache_size: 100000
  policies:
    - name: workflow-errors
      type: status_code
      status_code: {status_codes: [ERROR]}

    - name: failed-tool-call
      type: boolean_attribute
      boolean_attribute: {key: llm.tool_call.failed, value: true}

    - name: expensive-request
      type: numeric_attribute
      numeric_attribute: {key: llm.observed_cost_usd, min_value: 0.05}

    - name: slow-contract-check
      type: and
      and:
        and_sub_policy:
          - name: contract-check
            type: string_attribute
            string_attribute: {key: llm.operation, values: [contract.check]}
          - name: contract-tail
            type: latency
            latency: {threshold_ms: 8000}

    - name: ordinary-control-group
      type: probabilistic
      probabilistic: {sampling_percentage: 1}
