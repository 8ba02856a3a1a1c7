# See docs/operations.md. FLEET_DIR is the folder that holds the agents' workspaces and transcripts.
name: countersign

x-image: &image
  build: .
  image: countersign-fleet:0.1.0
  user: "${FLEET_UID:-1000}:${FLEET_GID:-1000}"
  init: true
  restart: unless-stopped

x-home: &home
  type: bind
  source: ${COUNTERSIGN_HOME:-~/.countersign}
  target: /state

x-part: &part
  <<: *image
  environment:
    HOME: ${HOME:-/tmp}  # so that ~ in fleet.yaml means what it means outside
    TZ: ${TZ:-UTC}
    HF_HOME: /state/huggingface
    COUNTERSIGN_HOME: /state
    COUNTERSIGN_REDIS_URL: redis://redis:6379/0
    COUNTERSIGN_CHROMA_URL: http://chroma:8000
    COUNTERSIGN_API_HOST: 0.0.0.0
    COUNTERSIGN_API_PORT: "8377"
  volumes:
    - *home
    # At the same path as outside, since transcripts and worktrees record absolute paths.
    - type: bind
      source: ${FLEET_DIR:-/srv/agents}
      target: ${FLEET_DIR:-/srv/agents}
  depends_on:
    redis: {condition: service_healthy}
    chroma: {condition: service_started}

services:
  redis:
    image: valkey/valkey:9.0-alpine
    user: valkey
    command: [valkey-server, --save, "", --appendonly, "no"]
    restart: unless-stopped
    healthcheck: {test: [CMD, valkey-cli, ping], interval: 10s}

  chroma:
    <<: *image
    command: [chroma, run, --path, /chroma, --host, 0.0.0.0, --port, "8000"]
    environment: {ANONYMIZED_TELEMETRY: "False"}
    volumes: ["chroma:/chroma"]

  scheduler:
    <<: *part
    command: [python, -m, workers.scheduler]

  worker-local:
    <<: *part
    command: [python, -m, workers, local]

  worker-model:
    <<: *part
    command: [python, -m, workers, model]

  bot:
    <<: *part
    command: [python, -m, bot]
    restart: on-failure  # without a token it has nothing to do, and ends

  api:
    <<: *part
    command: [python, -m, governance.api]
    ports: ["127.0.0.1:8377:8377"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8377/readyz')"]
      interval: 30s
      start_period: 60s

volumes:
  chroma:
