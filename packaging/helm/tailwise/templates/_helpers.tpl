{{- define "tailwise.name" -}}
{{ ternary .Release.Name (printf "%s-tailwise" .Release.Name) (contains "tailwise" .Release.Name) | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "tailwise.labels" -}}
app.kubernetes.io/name: tailwise
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}
