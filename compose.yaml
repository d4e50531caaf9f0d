# Untested: these services have never been started.
# Put POSTGRES_PASSWORD and the three secrets in .env, then: docker compose up
# Any other setting goes there too. One that is left out arrives empty, which counts as unset.
services:
  weekboard:
    build: .
    ports: ["127.0.0.1:8080:8080"]
    environment:
      DATABASE_URL: postgres://weekboard@postgres/weekboard
      PGPASSWORD: ${POSTGRES_PASSWORD:?}
      REDIS_URL: redis://redis
      WEEKBOARD_LISTEN: 0.0.0.0:8080
      WEEKBOARD_ADMIN_KEY: ${WEEKBOARD_ADMIN_KEY:?}
      WEEKBOARD_SERVER_KEY: ${WEEKBOARD_SERVER_KEY:?}
      WEEKBOARD_JWT_SECRET: ${WEEKBOARD_JWT_SECRET:?}
      WEEKBOARD_SUPPORT_KEY: ${WEEKBOARD_SUPPORT_KEY:-}
      WEEKBOARD_METRICS_KEY: ${WEEKBOARD_METRICS_KEY:-}
      WEEKBOARD_JWKS_URL: ${WEEKBOARD_JWKS_URL:-}
      WEEKBOARD_JWT_ISSUER: ${WEEKBOARD_JWT_ISSUER:-}
      WEEKBOARD_JWT_AUDIENCE: ${WEEKBOARD_JWT_AUDIENCE:-}
      WEEKBOARD_JWT_AUDIENCE_CLAIM: ${WEEKBOARD_JWT_AUDIENCE_CLAIM:-}
      WEEKBOARD_CORS_ORIGINS: ${WEEKBOARD_CORS_ORIGINS:-}
      WEEKBOARD_CACHE_MIB: ${WEEKBOARD_CACHE_MIB:-}
      WEEKBOARD_PLAYER_RATE: ${WEEKBOARD_PLAYER_RATE:-}
      WEEKBOARD_MAX_STREAMS: ${WEEKBOARD_MAX_STREAMS:-}
      WEEKBOARD_IDLE_TIMEOUT: ${WEEKBOARD_IDLE_TIMEOUT:-}
      WEEKBOARD_MAX_CLOCK_SKEW: ${WEEKBOARD_MAX_CLOCK_SKEW:-}
      WEEKBOARD_DATABASE_CONNECTIONS: ${WEEKBOARD_DATABASE_CONNECTIONS:-}
      WEEKBOARD_DATA_DIR: ${WEEKBOARD_DATA_DIR:-}
      WEEKBOARD_WEBHOOK_URL: ${WEEKBOARD_WEBHOOK_URL:-}
      WEEKBOARD_WEBHOOK_SECRET: ${WEEKBOARD_WEBHOOK_SECRET:-}
      WEEKBOARD_KAFKA_BROKERS: ${WEEKBOARD_KAFKA_BROKERS:-}
      WEEKBOARD_KAFKA_TOPIC: ${WEEKBOARD_KAFKA_TOPIC:-}
      WEEKBOARD_KAFKA_GROUP: ${WEEKBOARD_KAFKA_GROUP:-}
      WEEKBOARD_KAFKA_MAP: ${WEEKBOARD_KAFKA_MAP:-}
      WEEKBOARD_KAFKA_TIME_FORMAT: ${WEEKBOARD_KAFKA_TIME_FORMAT:-}
      WEEKBOARD_KAFKA_CONFIG: ${WEEKBOARD_KAFKA_CONFIG:-}
      WEEKBOARD_LOG: ${WEEKBOARD_LOG:-}
      WEEKBOARD_LOG_FORMAT: ${WEEKBOARD_LOG_FORMAT:-json}
    depends_on:
      postgres: { condition: service_healthy }
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:18
    # Parallel queries share memory through /dev/shm, and Docker's 64 MB is too little for a large one.
    shm_size: 1gb
    environment:
      POSTGRES_USER: weekboard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "weekboard"]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: valkey/valkey:8
    command: ["valkey-server", "--save", "", "--maxmemory", "512mb", "--maxmemory-policy", "allkeys-lru"]
    restart: unless-stopped

volumes:
  postgres:
