{{- define "icefront.name" -}}
{{- ternary .Release.Name (printf "%s-icefront" .Release.Name) (contains "icefront" .Release.Name) -}}
{{- end }}

{{- define "icefront.selector" -}}
app.kubernetes.io/name: icefront
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "icefront.origin" -}}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{- define "icefront.metadata" -}}
name: {{ include "icefront.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "icefront.selector" . | nindent 2 }}
  {{- include "icefront.origin" . | nindent 2 }}
{{- end }}

{{- define "icefront.workerSelector" -}}
app.kubernetes.io/name: icefront-worker
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* What follows is the same for replicas and workers. */}}
{{- define "icefront.podAnnotations" -}}
# The config is read once, so a change must replace the pods.
checksum/config: {{ .Values.config | toString | sha256sum | quote }}
{{- with .Values.podAnnotations }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "icefront.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- with .Values.serviceAccountName }}
serviceAccountName: {{ quote . }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
volumes:
  - name: config
    configMap:
      name: {{ include "icefront.name" . }}
  - name: secrets
    secret:
      secretName: {{ required "existingSecret is required: the Secret that holds the files which config names" .Values.existingSecret | quote }}
      defaultMode: 288 # 0440
  # Sorting a table spills here.
  - name: scratch
    emptyDir: {}
{{- end }}

{{- define "icefront.container" -}}
image: "{{ required "image.repository is required: no image is published, so build deploy/Dockerfile and push it" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
# Nothing listens until the Index is migrated and read.
startupProbe:
  httpGet: { path: /healthz, port: operator }
  periodSeconds: 2
  failureThreshold: 150
livenessProbe:
  httpGet: { path: /healthz, port: operator }
  timeoutSeconds: 5
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]
volumeMounts:
  - { name: config, mountPath: /etc/icefront, readOnly: true }
  - { name: secrets, mountPath: /run/secrets/icefront, readOnly: true }
  - { name: scratch, mountPath: /tmp }
{{- end }}
