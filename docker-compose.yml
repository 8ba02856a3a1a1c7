# See docs/how-to/run-in-compose.md. FLEET_DIR is the folder that holds the agents' workspaces and transcripts.
name: countersign

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}  # which rotates

x-image: &image
  <<: *confined
  image: countersign-fleet:0.1.0
  pull_policy: never  # the api service builds it; whatever a registry has under this name is not ours
  user: "${FLEET_UID:-1000}:${FLEET_GID:-1000}"
  init: true

x-part: &part
  <<: *image
  environment:
    HOME: ${HOME}  # so that ~ in fleet.yaml means what it means outside
    TZ: ${TZ:-UTC}
    HF_HOME: /cache/huggingface
    COUNTERSIGN_HOME: &home ${COUNTERSIGN_HOME:-${HOME}/.countersign}
    COUNTERSIGN_REDIS_URL: redis://redis:6379/0
    COUNTERSIGN_CHROMA_URL: http://chroma:8000
    COUNTERSIGN_API_HOST: 0.0.0.0
    COUNTERSIGN_API_PORT: ${COUNTERSIGN_API_PORT:-8377}
  volumes:
    # Both at the same path as outside, since hooks, transcripts and worktrees record absolute paths.
    - {type: bind, source: *home, target: *home}
    - {type: bind, source: &fleet "${FLEET_DIR:-/srv/agents}", target: *fleet}
    - cache:/cache
  depends_on:
    redis: {condition: service_healthy}
    chroma: {condition: service_healthy}
    postgres: {condition: service_healthy, required: false}

x-check: &check
  interval: 60s
  timeout: 20s
  start_period: 90s
  start_interval: 3s

services:
  redis:
    <<: *confined
    image: valkey/valkey:9.0.0-alpine
    user: valkey
    # Nothing is saved: the ledger sends again whatever Redis forgets.
    command: [valkey-server, --port, "6379", --save, "", --appendonly, "no"]
    healthcheck: {<<: *check, test: [CMD, valkey-cli, -p, "6379", ping]}

  chroma:
    <<: *image
    command: [chroma, run, --path, /chroma, --host, 0.0.0.0, --port, "8000"]
    environment: {ANONYMIZED_TELEMETRY: "False"}
    volumes: ["chroma:/chroma"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/api/v2/heartbeat')"]

  postgres:
    <<: *confined
    profiles: [postgres]
    image: postgres:17.6-bookworm
    user: postgres
    environment:
      POSTGRES_USER: countersign
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}  # read at the first start, which fails without one
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C
    volumes: ["postgres:/var/lib/postgresql/data"]
    # Over TCP, which the image opens only once it has made the database.
    healthcheck: {<<: *check, test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, countersign]}

  scheduler:
    <<: *part
    command: [python, -m, workers.scheduler]
    healthcheck: {<<: *check, test: [CMD, python, -m, governance.stack.probe, scheduler]}

  worker-local:
    <<: *part
    command: [python, -m, workers, local]
    healthcheck: {<<: *check, test: [CMD, python, -m, governance.stack.probe, worker-local]}

  worker-model:
    <<: *part
    command: [python, -m, workers, model]
    healthcheck: {<<: *check, test: [CMD, python, -m, governance.stack.probe, worker-model]}

  bot:
    <<: *part
    command: [python, -m, bot]  # without a token it ends at once: start with `--scale bot=0`
    healthcheck: {<<: *check, test: [CMD, python, -m, governance.stack.probe, bot]}

  api:
    <<: *part
    build: .
    command: [python, -m, governance.api]
    ports: ["127.0.0.1:${COUNTERSIGN_API_PORT:-8377}:${COUNTERSIGN_API_PORT:-8377}"]
    healthcheck:
      <<: *check
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen('http://127.0.0.1:${COUNTERSIGN_API_PORT:-8377}/healthz')

volumes:
  cache:
  chroma:
  postgres:
