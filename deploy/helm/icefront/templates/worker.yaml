{{- if .Values.worker.replicas }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "icefront.name" . }}-worker
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "icefront.workerSelector" . | nindent 4 }}
    {{- include "icefront.origin" . | nindent 4 }}
spec:
  replicas: {{ .Values.worker.replicas }}
  selector:
    matchLabels:
      {{- include "icefront.workerSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "icefront.workerSelector" . | nindent 8 }}
      annotations:
        {{- include "icefront.podAnnotations" . | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: 35
      {{- include "icefront.pod" . | nindent 6 }}
      containers:
        - name: icefront
          {{- include "icefront.container" . | nindent 10 }}
          args: [worker]
          env:
            - name: ICEFRONT__SERVER__OPERATOR_LISTEN
              value: 0.0.0.0:9181
            - name: ICEFRONT__LOG__FORMAT
              value: {{ quote .Values.logFormat }}
          ports:
            - name: operator
              containerPort: 9181
          resources: {{- toYaml .Values.worker.resources | nindent 12 }}
{{- end }}
