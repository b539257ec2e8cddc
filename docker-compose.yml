# Put NOVUM_API_KEY and POSTGRES_PASSWORD in .env first. See docs/deployment.md.
name: novum

x-novum: &novum
  build: .
  init: true
  env_file:
    - { path: .env, required: false } # For any other NOVUM_ setting, and the AWS_ ones of S3.
  environment: &environment
    NOVUM_DATABASE_URL: postgresql://novum@postgres/novum
    NOVUM_BROKER_URL: redis://redis:6379/0
    # Apart from the URL, so that it may hold any character.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
  volumes:
    - data:/data
    - cache:/cache

x-service: &service
  <<: *novum
  restart: unless-stopped
  stop_grace_period: 30s # Open requests get 10 seconds, and a running job is handed back.
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-worker: &worker
  <<: *service
  command: novum worker
  healthcheck:
    # The worker touches this file each time it has reached the database.
    test: ["CMD-SHELL", "find /tmp/novum-alive -mmin -1 | grep -q ."]
    interval: 30s
    start_period: 30s
  environment:
    <<: *environment
    NOVUM_ALIVE_FILE: /tmp/novum-alive

services:
  api:
    <<: *service
    environment:
      <<: *environment
      NOVUM_API_KEY: ${NOVUM_API_KEY:?Set NOVUM_API_KEY in .env}
      # The port is open to this machine alone, whose TLS proxy comes from an address of Docker's choosing.
      FORWARDED_ALLOW_IPS: "*"
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/ready')"]
      interval: 10s
      start_period: 10s

  worker: *worker

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }

  migrate:
    <<: *novum
    command: novum migrate
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: novum
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "novum"]
      interval: 5s

  redis:
    image: redis:8
    restart: unless-stopped
    volumes:
      - redis:/data
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 5s

volumes:
  cache:
  data:
  postgres:
  redis:
