image:
  # Required. No image is published: build packaging/container/Dockerfile and push it.
  repository: ""
  tag: "" # the chart's appVersion if empty
  pullPolicy: IfNotPresent
  pullSecrets: []

# Each has its own volume. More than one needs config.queue.url.
replicas: 1

# tailwise.yaml. The listeners' addresses and the store's directory are fixed by the image.
config:
  queue:
    max_bytes: 4GiB # keep it below storage.size
    # url: nats://nats:4222
  exporters: []

# A Secret whose keys become variables, for `api_key_env`, `headers_env` and `ingest_token_env`.
envSecret: ""

# A Secret whose keys become files in /etc/tailwise-files, for `ca_file`, `manifest` and NATS credentials.
filesSecret: ""

storage:
  size: 8Gi
  className: "" # the cluster's default if empty. It must not be a network file system.

resources:
  requests: {cpu: 100m, memory: 128Mi}

podAnnotations: {}
nodeSelector: {}
tolerations: []
