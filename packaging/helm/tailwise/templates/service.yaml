apiVersion: v1
kind: Service
metadata:
  name: {{ include "tailwise.name" . }}
  labels: {{- include "tailwise.labels" . | nindent 4 }}
spec:
  selector: {{- include "tailwise.labels" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
    - {name: otlp-grpc, port: 4317, targetPort: otlp-grpc, appProtocol: grpc}
    - {name: otlp-http, port: 4318, targetPort: otlp-http}
