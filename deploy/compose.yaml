# NATS and the four services on one machine. docs/deployment.md has the steps.
name: pibus

x-settings: &settings
  NATS_URL: nats://${NATS_TOKEN:?put a random NATS_TOKEN in deploy/.env}@nats:4222
  PIBUS_SITE: ${PIBUS_SITE:-server}

x-service: &service
  image: pibus
  pull_policy: never
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  environment: *settings
  depends_on:
    nats: { condition: service_healthy }
  healthcheck: &check
    test: [CMD, curl, -fsS, "http://127.0.0.1:9100/readyz"]
    interval: 10s
    timeout: 3s
    start_period: 30s

x-disk: &disk
  - home:/home/pibus
  - ${PIBUS_PROJECTS:-projects}:/projects

services:
  nats:
    image: nats:2.11-alpine
    command: [nats-server, --config, /etc/nats/pibus.conf]
    restart: unless-stopped
    environment:
      # The server parses a variable's value, and would take a token such as 12e4… for a number.
      QUOTED_TOKEN: '"${NATS_TOKEN:?put a random NATS_TOKEN in deploy/.env}"'
    volumes:
      - ./nats.conf:/etc/nats/pibus.conf:ro
      - nats:/data
    healthcheck:
      <<: *check
      test: [CMD, wget, -qO-, "http://127.0.0.1:8222/healthz"]
      interval: 2s

  gateway:
    <<: *service
    command: [gateway]
    environment:
      <<: *settings
      AUTH_TOKEN: ${AUTH_TOKEN:?put a random AUTH_TOKEN in deploy/.env}
      PIBUS_URL: ${PIBUS_URL:-}
      ALLOWED_HOSTS: ${ALLOWED_HOSTS:-}
      PIBUS_TRUSTED_PROXIES: ${PIBUS_TRUSTED_PROXIES:-}
    ports: ["127.0.0.1:${PORT:-3000}:3000"]
    healthcheck:
      <<: *check
      test: [CMD, curl, -fsS, "http://127.0.0.1:3000/readyz"]

  runner:
    <<: *service
    command: [runner]
    environment:
      <<: *settings
      PIBUS_DRAIN_TIMEOUT_MS: "60000"
      PIBUS_NOTIFY_URLS: ${PIBUS_NOTIFY_URLS:-}
    env_file: [{ path: providers.env, required: false }]
    stop_grace_period: 75s
    volumes: *disk
    # So that it stops first, and tabs see its runs to their end.
    depends_on:
      nats: { condition: service_healthy }
      gateway: { condition: service_started }
      indexer: { condition: service_started }
      compactor: { condition: service_started }

  indexer:
    <<: *service
    command: [indexer]
    volumes: *disk

  compactor:
    <<: *service
    command: [compactor]
    volumes: [home:/home/pibus]

volumes:
  home:
  nats:
  projects:
