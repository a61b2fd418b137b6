# Tail sampling with no judge, and nothing for the application to work out: tailwise prices each
# run, learns what is slow for each operation, and sees whether a retry fixed a failed tool call.
#
#   tailwise test docs/examples/agent-runs.cases.yaml
scorer:
  kind: none

prices:
  gpt-4.1: {input: 2, cached_input: 0.5, output: 8}
  gpt-4.1-mini: {input: 0.4, cached_input: 0.1, output: 1.6}

budget:
  bytes_per_second: 200KiB

tail_sampling:
  decision_wait: 20s
  policies:
    - name: workflow-errors
      type: ottl_condition
      ottl_condition:
        span: ['status.code == STATUS_CODE_ERROR and attributes["gen_ai.operation.name"] == "invoke_agent"']

    - name: tool-never-recovered
      type: tool_failure

    - name: expensive-request
      type: cost
      cost: {min_usd: 0.05}

    - name: slow-for-its-kind
      type: outlier
      outlier: {measure: duration, quantile: 0.99}

    - name: ordinary-control-group
      type: probabilistic
      probabilistic: {sampling_percentage: 1}
