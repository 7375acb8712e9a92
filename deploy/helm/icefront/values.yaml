image:
  # Required, because no image is published. Build deploy/Dockerfile and push it.
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  pullSecrets: []

# Required: the text of icefront.toml, with a PostgreSQL Index. ci/example-values.yaml has one.
# It goes into a ConfigMap, so write each secret as { file = "/run/secrets/icefront/KEY" }.
# The chart sets server.listen, server.operator_listen, server.shutdown_delay and log.format over it.
# If engines reach the Service without TLS, set server.public_url to its address, such as "http://icefront:8181".
config: ""

# Required: a Secret in the release's namespace. Each key becomes a file in /run/secrets/icefront.
existingSecret: ""

replicas: 2
# How many replicas a drain may take at once.
maxUnavailable: 1
# How long a stopping replica goes on serving while load balancers forget it. The grace period is this plus 35 s.
shutdownDelaySeconds: 5
logFormat: json

# The default budgets for the cache, request bodies and answers come to 704 MiB when all are full. Samples, rules that
# read files, search and a large Index take more: see "Memory" in docs/reference/guarantees.md.
resources:
  requests:
    cpu: 250m
    memory: 512Mi
  limits:
    memory: 1Gi

# The pods that run jobs, such as maintenance. With none, each replica runs jobs itself, and needs worker.memory more.
worker:
  replicas: 1
  resources:
    requests:
      cpu: 250m
      memory: 512Mi
    limits:
      memory: 1Gi

service:
  type: ClusterIP
  port: 8181
  annotations: {}

# An existing account, such as one bound to a cloud role.
serviceAccountName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
