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
        # The config is read once, so a change must replace the pods.
        checksum/config: {{ .Values.config | toString | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      terminationGracePeriodSeconds: {{ add (atoi $delay) 35 }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "icefront.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: icefront
          image: "{{ required "image.repository is required: no image is published, so build deploy/Dockerfile and push it" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          env:
            - name: ICEFRONT__SERVER__LISTEN
              value: 0.0.0.0:8181
            - name: ICEFRONT__SERVER__OPERATOR_LISTEN
              value: 0.0.0.0:9181
            - name: ICEFRONT__SERVER__SHUTDOWN_DELAY
              value: {{ $delay }}s
            - name: ICEFRONT__LOG__FORMAT
              value: {{ quote .Values.logFormat }}
          ports:
            - name: catalog
              containerPort: 8181
            - name: operator
              containerPort: 9181
          # Nothing listens until the Index is migrated and read.
          startupProbe:
            httpGet: { path: /healthz, port: operator }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /readyz, port: operator }
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: operator }
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: config, mountPath: /etc/icefront, readOnly: true }
            - { name: secrets, mountPath: /run/secrets/icefront, readOnly: true }
      volumes:
        - name: config
          configMap:
            name: {{ include "icefront.name" . }}
        - name: secrets
          secret:
            secretName: {{ required "existingSecret is required: the Secret that holds the files which config names" .Values.existingSecret | quote }}
            defaultMode: 288 # 0440
