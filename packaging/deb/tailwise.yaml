# yaml-language-server: $schema=/usr/share/doc/tailwise/docs/tailwise.schema.json
#
# The tailwise service's configuration. /usr/share/doc/tailwise/docs/configuration.md lists every key.
# Secrets go in /etc/tailwise/environment. After a change:
#
#   tailwise -check -config /etc/tailwise/tailwise.yaml
#   systemctl restart tailwise

queue:
  store_dir: /var/lib/tailwise
  # The store's disk budget.
  #max_bytes: 4GiB

# The listeners are on loopback. These take traces from other machines, with a bearer token.
#server:
#  addr: ":8080"
#  ingest_token_env: INGEST_TOKEN
#otlp:
#  http_addr: ":4318"
#  grpc_addr: ":4317"

# How long kept runs stay on the review page.
#review:
#  max_age: 168h

# Kept runs go nowhere else until you replace this line with a list of back ends.
exporters: []
#exporters:
#  - name: phoenix
#    endpoint: https://phoenix.example.com/v1/traces
#    ca_file: /etc/tailwise/ca.pem
