apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tailwise.name" . }}
  labels: {{- include "tailwise.labels" . | nindent 4 }}
data:
  tailwise.yaml: | {{- toYaml .Values.config | nindent 4 }}
