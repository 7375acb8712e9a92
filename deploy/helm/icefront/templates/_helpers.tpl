{{- define "icefront.name" -}}
{{- ternary .Release.Name (printf "%s-icefront" .Release.Name) (contains "icefront" .Release.Name) -}}
{{- end }}

{{- define "icefront.selector" -}}
app.kubernetes.io/name: icefront
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "icefront.metadata" -}}
name: {{ include "icefront.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "icefront.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}
