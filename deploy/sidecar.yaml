# icefront beside a PyIceberg job, as one more replica on the shared Index. See docs/operating/deploying.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: icefront-sidecar
data:
  icefront.toml: |
    env = "prod"

    [server]
    listen = "127.0.0.1:8181"          # only this pod
    operator_listen = "0.0.0.0:9181"   # the kubelet probes the pod's address

    [index]
    url = { file = "/run/secrets/icefront/index-url" }
    connections = 2

    [upstream]
    uri = "https://lakekeeper.example.com/catalog"
    client_id = "icefront"
    client_secret = { file = "/run/secrets/icefront/upstream-secret" }
    token_uri = "https://login.example.com/oauth/token"

    [storage]
    readers = "sts"
    sts.role_arn = "arn:aws:iam::123456789012:role/lake-readers"
    sts.region = "eu-west-1"

    [cache]
    size = "32 MiB"
    freshness = "index"

    [worker]
    threads = 0                        # jobs are for the other replicas

    [log]
    format = "json"
---
apiVersion: batch/v1
kind: Job
metadata:
  name: nightly-load
spec:
  template:
    spec:
      restartPolicy: Never
      # The engine's 30 s, and then icefront's 35 s.
      terminationGracePeriodSeconds: 65
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: icefront
          image: registry.example.com/icefront:0.2.0
          # This makes it a sidecar: ready before the engine starts, and stopped after the engine ends.
          restartPolicy: Always
          ports:
            - name: operator
              containerPort: 9181
          startupProbe:
            httpGet: { path: /readyz, port: operator }
            periodSeconds: 1
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /healthz, port: operator }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          # Never mount these secrets in the engine: they go around every grant.
          volumeMounts:
            - { name: config, mountPath: /etc/icefront, readOnly: true }
            - { name: secrets, mountPath: /run/secrets/icefront, readOnly: true }
      containers:
        - name: engine
          image: registry.example.com/nightly-load:1.0.0 # yours
          # For the job to pass to load_catalog, as in the settings that `icefront dev` prints.
          env:
            - name: CATALOG_URI
              value: http://127.0.0.1:8181
            - name: CATALOG_WAREHOUSE
              value: acme/main
            - name: CLIENT_ID
              valueFrom:
                secretKeyRef: { name: nightly-load, key: client-id }
            - name: CLIENT_SECRET
              valueFrom:
                secretKeyRef: { name: nightly-load, key: client-secret }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
      volumes:
        - name: config
          configMap:
            name: icefront-sidecar
        - name: secrets
          secret:
            secretName: icefront
            defaultMode: 288 # 0440
