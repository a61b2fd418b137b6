# tailwise test docs/examples/agent-runs.cases.yaml
config: agent-runs.yaml

cases:
  - name: ordinary successful requests
    repeat: 100
    spans:
      - &reply {name: support.reply, duration: 900ms, attributes: {gen_ai.operation.name: invoke_agent}}
      - &small_call
        name: chat
        attributes:
          gen_ai.operation.name: chat
          gen_ai.request.model: gpt-4.1
          gen_ai.usage.input_tokens: 1200
          gen_ai.usage.output_tokens: 150
    expect: {verdict: drop}

  - name: expensive fast request
    spans:
      - *reply
      - name: chat
        attributes:
          gen_ai.operation.name: chat
          gen_ai.request.model: gpt-4.1
          gen_ai.usage.input_tokens: 18640
          gen_ai.usage.output_tokens: 2176
    expect: {verdict: keep, policies: [expensive-request]}

  - name: the same request, mostly cached
    spans:
      - *reply
      - name: chat
        attributes:
          gen_ai.operation.name: chat
          gen_ai.request.model: gpt-4.1
          gen_ai.usage.input_tokens: 18640
          gen_ai.usage.cache_read.input_tokens: 18000
          gen_ai.usage.output_tokens: 2176
    expect: {verdict: drop}

  - name: contract checks are slow as a rule
    repeat: 101
    spans:
      - {name: contract.check, duration: 8s, attributes: {gen_ai.operation.name: invoke_agent}}
      - *small_call
    expect: {verdict: drop}

  - name: a reply is not
    spans:
      - {name: support.reply, duration: 4s, attributes: {gen_ai.operation.name: invoke_agent}}
      - *small_call
    expect: {verdict: keep, policies: [slow-for-its-kind]}

  - name: root operation failed
    spans:
      - {name: support.reply, status: error, attributes: {gen_ai.operation.name: invoke_agent}}
    expect: {verdict: keep, policies: [workflow-errors]}

  - name: tool call failed behind HTTP 200
    spans:
      - *reply
      - *small_call
      - &failed_lookup
        name: lookup
        start: 100ms
        status: error
        attributes: &lookup {gen_ai.operation.name: execute_tool, gen_ai.tool.name: customer_lookup}
    expect: {verdict: keep, policies: [tool-never-recovered]}

  - name: error fixed by a retry
    spans:
      - *reply
      - *small_call
      - *failed_lookup
      - {name: lookup, start: 400ms, attributes: *lookup}
    expect: {verdict: drop}
