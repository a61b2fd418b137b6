{{- if and (gt (int .Values.replicas) 1) (not (.Values.config.queue).url) }}
{{- fail "More than one replica needs config.queue.url, or each would judge a part of each run" }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "tailwise.name" . }}
  labels: {{- include "tailwise.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ include "tailwise.name" . }}
  selector:
    matchLabels: {{- include "tailwise.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tailwise.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ toYaml .Values.config | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tailwise
          image: {{ printf "%s:%s" (required "Set image.repository to where you pushed the image" .Values.image.repository) (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [-config, /etc/tailwise/tailwise.yaml]
          {{- with .Values.envSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
          # Not /readyz: an engine whose judge is down should go on storing traces.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: store, mountPath: /var/lib/tailwise}
            - {name: config, mountPath: /etc/tailwise, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.filesSecret }}
            - {name: files, mountPath: /etc/tailwise-files, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "tailwise.name" . }}}
        - name: tmp
          emptyDir: {}
        {{- with .Values.filesSecret }}
        - name: files
          secret: {secretName: {{ quote . }}}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: store
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.storage.size }}}
