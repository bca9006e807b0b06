# A team's server. docs/deployment.md shows how to write the .env file that goes beside this one.
name: propaganda

x-app: &app
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: .env
  environment: # these win over .env
    PROPAGANDA_DATA: /data
    DATABASE_URL: postgresql://propaganda@postgres/propaganda
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in docker/.env}
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in docker/.env}@redis/0
    PROPAGANDA_URL: ${PROPAGANDA_URL:-http://localhost:${PORT:-8000}}
    PROPAGANDA_PROXY: "*" # the port is published on loopback only, and Docker hides the proxy's address
  volumes: ["data:/data"]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  logging: &logging
    driver: local # which rotates

x-health: &health
  interval: 30s
  timeout: 20s
  start_period: 5m # a backup and a migration may come first

services:
  web:
    <<: *app
    command: [web, --host=0.0.0.0, "--processes=${WEB_PROCESSES:-2}"]
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/healthz')"]

  suggest:
    <<: *app
    command: [worker, suggest]
    healthcheck:
      <<: *health
      test: [CMD, propaganda, alive, suggest]

  background:
    <<: *app
    command: [worker, background]
    cpu_shares: 128 # people wait for pages and suggestions, not for this
    healthcheck:
      <<: *health
      test: [CMD, propaganda, alive, background]

  sweeper:
    <<: *app
    command: [sweeper]
    healthcheck:
      <<: *health
      test: [CMD, propaganda, alive, sweeper]

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    shm_size: 256mb
    environment:
      POSTGRES_USER: propaganda
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in docker/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=propaganda, --dbname=postgres]
      interval: 5s
      start_period: 1m
    logging: *logging

  redis:
    image: valkey/valkey:9
    restart: unless-stopped
    # It stores nothing: the database knows every job, and the sweeper sends lost messages again.
    command: [valkey-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in docker/.env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in docker/.env}
    healthcheck:
      test: [CMD, valkey-cli, -e, ping]
      interval: 5s
    logging: *logging

volumes:
  data:
  postgres:
