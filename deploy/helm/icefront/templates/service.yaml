apiVersion: v1
kind: Service
metadata:
  {{- include "icefront.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "icefront.selector" . | nindent 4 }}
  # The operator port takes no token, so it is left out.
  ports:
    - name: catalog
      port: {{ .Values.service.port }}
      targetPort: catalog
