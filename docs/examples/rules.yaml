# Rules for an order-handling agent, beside the built-in local judge.
#
#   tailwise test docs/examples/rules.cases.yaml
scorer:
  kind: local

rules:
  - name: answer_shape
    on_fail: keep
    final_answer:
      json_schema:
        type: object
        required: [order_id, status]
        properties:
          order_id: {type: string, pattern: '^W\d+$'}
          status: {enum: [shipped, cancelled, refunded]}

  - name: large_refund
    on_fail: keep
    reason: The agent issued a refund above 500, or one with no amount.
    tool_args:
      tool: issue_refund
      json_schema:
        type: object
        required: [amount]
        properties:
          amount: {type: number, maximum: 500}

  - name: tool_failed
    tool_output: {ok_status: true}

  - name: looping
    run: {max_repeated_calls: 2}
