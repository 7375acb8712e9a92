apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "icefront.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.maxUnavailable }}
  # With the Index down no replica is ready, and that must not block a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "icefront.selector" . | nindent 6 }}
