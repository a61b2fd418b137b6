# tailwise test docs/examples/tail-sampling.cases.yaml
config: tail-sampling.yaml

cases:
  - name: ordinary successful request
    spans:
      - name: support.reply
        duration: 900ms
        attributes: {llm.operation: support.reply, llm.observed_cost_usd: 0.004}
      - {name: llm.generate, duration: 850ms}
    expect: {verdict: drop, policies: []}

  - name: expensive fast request
    spans:
      - name: support.reply
        duration: 700ms
        attributes:
          llm.operation: support.reply
          llm.usage.input_tokens: 18640
          llm.observed_cost_usd: 0.1374
    expect: {verdict: keep, policies: [expensive-request]}

  - name: slow workflow with no error
    spans:
      - name: contract.check
        duration: 8427ms
        attributes: {llm.operation: contract.check, llm.observed_cost_usd: 0.03}
      - {name: llm.generate, start: 100ms, duration: 8s}
    expect: {verdict: keep, policies: [slow-contract-check]}

  - name: root operation failed
    spans:
      - name: support.reply
        status: error
        attributes: {llm.workflow.outcome: failed}
    expect: {verdict: keep, policies: [workflow-errors]}

  - name: tool call failed behind HTTP 200
    spans:
      - name: support.reply
        duration: 2s
        status: ok
        attributes: {http.response.status_code: 200}
      - name: tool.execute
        attributes: {llm.tool.name: customer_lookup, llm.tool_call.failed: true}
    expect: {verdict: keep, policies: [failed-tool-call]}

  # These policies look at each span alone, so the retry does not cancel the failure.
  - name: error fixed by a retry
    spans:
      - name: support.reply
        duration: 3s
        status: ok
        attributes: {llm.retry_count: 1}
      - name: tool.execute
        status: error
        attributes: {llm.tool.name: customer_lookup, llm.tool_call.failed: true}
      - name: tool.execute
        start: 1s
        attributes: {llm.tool.name: customer_lookup, llm.tool_call.failed: false}
    expect: {verdict: keep, policies: [workflow-errors, failed-tool-call]}
