{{- $delay := toString .Values.shutdownDelaySeconds }}
{{- if not (regexMatch "^[0-9]+$" $delay) }}
{{- fail "shutdownDelaySeconds must be a whole number, such as 5" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "icefront.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      {{- include "icefront.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "icefront.selector" . | nindent 8 }}
      annotations:
        {{- include "icefront.podAnnotations" . | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: {{ add (atoi $delay) 35 }}
      {{- include "icefront.pod" . | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "icefront.selector" . | nindent 14 }}
      containers:
        - name: icefront
          {{- include "icefront.container" . | nindent 10 }}
          env:
            - name: ICEFRONT__SERVER__LISTEN
              value: 0.0.0.0:8181
            - name: ICEFRONT__SERVER__OPERATOR_LISTEN
              value: 0.0.0.0:9181
            - name: ICEFRONT__SERVER__SHUTDOWN_DELAY
              value: {{ $delay }}s
            - name: ICEFRONT__LOG__FORMAT
              value: {{ quote .Values.logFormat }}
            {{- if .Values.worker.replicas }}
            - name: ICEFRONT__WORKER__THREADS
              value: "0"
            {{- end }}
          ports:
            - name: catalog
              containerPort: 8181
            - name: operator
              containerPort: 9181
          readinessProbe:
            httpGet: { path: /readyz, port: operator }
            periodSeconds: 2
            timeoutSeconds: 2
          resources: {{- toYaml .Values.resources | nindent 12 }}
