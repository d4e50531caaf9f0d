# Untested: these services have never been started.
# Put POSTGRES_PASSWORD and the three secrets in .env, then: docker compose up
services:
  weekboard:
    build: .
    ports: ["127.0.0.1:8080:8080"]
    environment:
      DATABASE_URL: postgres://weekboard@postgres/weekboard
      PGPASSWORD: ${POSTGRES_PASSWORD:?}
      REDIS_URL: redis://redis
      WEEKBOARD_ADMIN_KEY: ${WEEKBOARD_ADMIN_KEY:?}
      WEEKBOARD_SERVER_KEY: ${WEEKBOARD_SERVER_KEY:?}
      WEEKBOARD_JWT_SECRET: ${WEEKBOARD_JWT_SECRET:?}
    depends_on:
      postgres: { condition: service_healthy }
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:18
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
