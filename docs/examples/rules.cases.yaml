# tailwise test docs/examples/rules.cases.yaml
config: rules.yaml

cases:
  - name: well-formed answer
    run:
      question: Where is order W12?
      tool_calls:
        - &lookup {name: get_order, args: {id: W12}, output: shipped}
      final_answer: &shipped '{"order_id": "W12", "status": "shipped"}'
    expect: {rules: []}

  - name: answer in prose
    run:
      question: Where is order W12?
      final_answer: It has shipped.
    expect: {verdict: keep, rule: keep_rule, rules: [answer_shape]}

  - name: large refund
    run:
      question: Refund order W12.
      tool_calls:
        - {name: issue_refund, args: {id: W12, amount: 1200}}
      final_answer: '{"order_id": "W12", "status": "refunded"}'
    expect: {verdict: keep, rules: [large_refund]}

  - name: one lookup three times, failing once
    run:
      question: Where is order W12?
      tool_calls: [{<<: *lookup, status: error}, *lookup, *lookup]
      final_answer: *shipped
    expect: {rules: [tool_failed, looping]}
