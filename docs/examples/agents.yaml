# One judge for each agent. Agents that are not listed get the built-in local judge.
scorer:
  kind: local

agents:
  models:
    support-bot: &hosted # needs JEV_API_KEY
      endpoint: https://api.typesafe.ai/v1/systemone
      model: jev-latest
      max_tokens_per_day: 5_000_000

    research-agent:
      <<: *hosted
      timeout: 45s
      evidence_budget: 24000

    records-agent: # its traces stay on this machine
      kind: kev
      endpoint: http://127.0.0.1:8008/v1/systemone
      model: kev-latest
