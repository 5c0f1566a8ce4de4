# Prefect on Postgres, a worker and an S3 server, on one machine. Only loopback reaches them.
# Every variable marked `:?` must be set; docs/operations.md lists them.
name: barehand

x-service: &service
  restart: unless-stopped

x-barehand: &barehand
  <<: *service
  init: true
  build:
    context: ..
    dockerfile: infra/Dockerfile
    args: {USER_ID: "${USER_ID:?the id of the user who owns the workspace}"}

x-health: &health
  interval: 5s
  start_period: 2m

services:
  postgres:
    <<: *service
    image: postgres:17
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one}
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host=127.0.0.1, --username=prefect]

  prefect:
    <<: *barehand
    command: [prefect, server, start, --host, 0.0.0.0]
    environment:
      PREFECT_SERVER_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?choose one}
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: postgres
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: ${POSTGRES_PASSWORD:?choose one}
      PREFECT_SERVER_UI_API_URL: /api
    ports: [127.0.0.1:4200:4200]
    networks: [default, database]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, --quiet, --output-document=-, "http://127.0.0.1:4200/api/health"]

  seaweedfs:
    <<: *service
    image: chrislusf/seaweedfs:4.18
    # The filer, master and volume ask for no key, so they listen only inside the container.
    command: [server, -s3, -ip=127.0.0.1, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0, -master.telemetry=false]
    environment: &keys
      AWS_ACCESS_KEY_ID: barehand
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?choose one}
    ports: [127.0.0.1:8333:8333]
    volumes: [seaweedfs:/data]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, "-", "http://127.0.0.1:8333/healthz"]

  worker:
    <<: *barehand
    environment:
      <<: *keys
      AWS_ENDPOINT_URL: http://seaweedfs:8333
      AWS_DEFAULT_REGION: us-east-1
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?choose one}
      PREFECT_UI_URL: http://127.0.0.1:4200
    volumes:
      - {type: bind, source: "${WORKSPACE:?the absolute path of a folder for the workspace}", target: /workspace}
      - {type: bind, source: "${PHOTOS:?the absolute path of your photos}", target: /photos, read_only: true}
      - models:/home/barehand/.cache
    shm_size: 2gb  # processes hand each other batches through it
    stop_grace_period: 30s
    depends_on:
      prefect: {condition: service_healthy}
      seaweedfs: {condition: service_healthy}

networks:
  database: {internal: true}

volumes:
  models:
  postgres:
  seaweedfs:
