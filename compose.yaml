# Callwright with PostgreSQL. See docs/deployment.md.
x-callwright: &callwright
  build: .
  init: true

x-store: &store
  CALLWRIGHT_STORE: postgresql://callwright@db/callwright
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set it to a random text}

services:
  callwright:
    <<: *callwright
    command: [serve]
    environment:
      <<: *store
      CALLWRIGHT_UPSTREAM: ${CALLWRIGHT_UPSTREAM:-}
      CALLWRIGHT_UPSTREAM_API_KEY: ${CALLWRIGHT_UPSTREAM_API_KEY:-}
    ports: ["127.0.0.1:8484:8484"]
    volumes: ["models:/data"]
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      first-key: {condition: service_completed_successfully}

  first-key:
    <<: *callwright
    command: [keys, create, first, --tenant, first, --from-env, CALLWRIGHT_KEY]
    environment:
      <<: *store
      CALLWRIGHT_KEY: ${CALLWRIGHT_KEY:?Set it to 32 or more random characters}
    depends_on:
      db: {condition: service_healthy}

  db:
    image: postgres:15
    environment:
      POSTGRES_USER: callwright
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to a random text}
    volumes: ["store:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, callwright]
      interval: 2s
      retries: 30

volumes:
  models:
  store:
