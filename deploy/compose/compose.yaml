# A whole lakehouse for trying icefront. Its passwords are public. See docs/operating/deploying.md.
#
# Lakekeeper gives engines the S3 address that it uses itself, so one address must work on the host and in the
# containers. They all share one network namespace, as in a pod, and 127.0.0.1:8333 is S3 on both sides.
name: icefront

x-icefront: &icefront
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  network_mode: service:network
  volumes:
    - ./icefront.toml:/etc/icefront/icefront.toml:ro
  read_only: true
  cap_drop: [ALL]
  stop_grace_period: 35s
  depends_on:
    setup:
      condition: service_completed_successfully

x-lakekeeper: &lakekeeper
  image: quay.io/lakekeeper/catalog:v0.13.3
  network_mode: service:network
  environment:
    LAKEKEEPER__PG_DATABASE_URL_READ: postgres://postgres:trial@127.0.0.1:5432/postgres
    LAKEKEEPER__PG_DATABASE_URL_WRITE: postgres://postgres:trial@127.0.0.1:5432/postgres
    LAKEKEEPER__PG_ENCRYPTION_KEY: trial
    # It asks for no token, so nothing outside these containers may reach it.
    LAKEKEEPER__BIND_IP: 127.0.0.1
    LAKEKEEPER__LISTEN_PORT: "8282"
    RUST_LOG: warn

services:
  # Holds the namespace, so that any other service can restart.
  network:
    image: registry.k8s.io/pause:3.10
    ports:
      - 127.0.0.1:8181:8181 # icefront
      - 127.0.0.1:8333:8333 # S3

  icefront:
    <<: *icefront
    environment:
      ICEFRONT__WORKER__THREADS: "0"

  # Runs maintenance, so that the gateway's memory and CPU stay its own.
  worker:
    <<: *icefront
    command: [worker]
    volumes:
      - ./icefront.toml:/etc/icefront/icefront.toml:ro
      - /tmp # Sorting a table spills here.

  # The database `icefront` is the Index, and `postgres` is Lakekeeper's.
  postgres:
    image: postgres:17
    network_mode: service:network
    command: [postgres, -c, listen_addresses=127.0.0.1]
    environment:
      POSTGRES_DB: icefront
      POSTGRES_PASSWORD: trial
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 2s
      start_period: 1m

  s3:
    # Not 4.18, which denies multipart uploads to the keys that Lakekeeper vends.
    image: chrislusf/seaweedfs:4.36
    network_mode: service:network
    entrypoint: [weed]
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=100
      - -volume.preStopSeconds=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0 # Its own catalog would take icefront's port.
      - -s3.config=/etc/seaweedfs/iam.json
      - -s3.iam.config=/etc/seaweedfs/iam.json
    volumes:
      - ./iam.json:/etc/seaweedfs/iam.json:ro
      - s3:/data

  lakekeeper-migrate:
    <<: *lakekeeper
    command: [migrate]
    depends_on:
      postgres:
        condition: service_healthy

  lakekeeper:
    <<: *lakekeeper
    command: [serve]
    depends_on:
      lakekeeper-migrate:
        condition: service_completed_successfully

  setup:
    image: curlimages/curl:8.14.1
    network_mode: service:network
    entrypoint: [sh, /setup.sh]
    volumes:
      - ./setup.sh:/setup.sh:ro
    depends_on: [lakekeeper, s3]

volumes:
  postgres:
  s3:
