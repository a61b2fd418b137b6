# A shared server: reachable from other machines, with its own directory and a larger disk budget.
# Ingest has no authentication, so keep these ports inside your network.
server:
  addr: ":8080"
  workers: 32

otlp:
  http_addr: ":4318"
  grpc_addr: ":4317"
  idle_timeout: 30s # longer than the agent's slowest tool call
  max_wait: 10m

queue:
  store_dir: /var/lib/tailwise
  max_bytes: 50GiB

review:
  max_age: 720h

exporters:
  - name: phoenix
    endpoint: http://phoenix.example.com:6006/v1/traces
    resource_attributes:
      openinference.project.name: needs-review
