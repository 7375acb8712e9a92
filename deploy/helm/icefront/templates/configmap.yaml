apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "icefront.metadata" . | nindent 2 }}
data:
  icefront.toml: {{ required "config is required: the text of icefront.toml, as in --set-file config=icefront.toml" .Values.config | toJson }}
