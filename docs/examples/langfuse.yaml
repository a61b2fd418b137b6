# Kept traces go to Langfuse, and to a local Phoenix too.
#
#   export LANGFUSE_OTLP_HEADERS="Authorization=Basic%20$(printf %s "$PUBLIC_KEY:$SECRET_KEY" | base64 -w0)"
exporters:
  - name: phoenix
    endpoint: http://localhost:6006/v1/traces
    resource_attributes:
      openinference.project.name: tailwise

  - name: langfuse
    endpoint: https://cloud.langfuse.com/api/public/otel/v1/traces
    headers_env: LANGFUSE_OTLP_HEADERS
