# All of Taskcore on one machine: `docker compose up --build --wait`. See docs/deploy.md.
name: taskcore

# What is applied, and what the runner loads. Add your own.
x-sources: &sources
  - tasks/tasks.py
  - examples/holiday_sms/sms.py
  - examples/orders/orders.py
  - examples/warehouse/warehouse.yaml

x-mounts:
  - &scripts ./scripts:/scripts:ro
  - &log-in ./scripts/taskcore:/opt/taskcore/bin/taskcore:ro
  - &tasks ./tasks:/app/tasks:ro
  - &examples ../../examples:/app/examples:ro

x-lasting: &lasting
  restart: unless-stopped
  logging: {driver: local} # which rotates

x-timing: &timing {interval: 5s, timeout: 5s, start_period: 2m}

x-taskcore: &taskcore
  build: ../..
  read_only: true
  cap_drop: [ALL]
  tmpfs: ["/tmp:mode=1777,exec"]

x-service: &service
  <<: [*taskcore, *lasting]
  volumes: [*scripts, *log-in, master-login:/login:ro]
  depends_on:
    setup: {condition: service_completed_successfully}
    rabbitmq: {condition: service_healthy}
  healthcheck:
    <<: *timing
    test: [CMD, bash, /scripts/ready.sh]

services:
  master:
    <<: *service
    command: [master, --host=0.0.0.0, --port=8000]
    environment:
      TASKCORE_PUBLIC_URL: http://localhost:${CONSOLE_PORT:-8000}
    ports: ["127.0.0.1:${CONSOLE_PORT:-8000}:8000"]

  scanner:
    <<: *service
    command: [scanner, --host=0.0.0.0, --port=8000]

  runner:
    <<: *service
    entrypoint: [tini, --, taskcore, runner, --host=0.0.0.0, --port=8000, --ephemeral,
                 "--max-memory=${MAX_MEMORY:-none}"]
    command: *sources
    # It waits up to 12 hours for work that is unsafe to redo, and ends as soon as none is left.
    stop_grace_period: 12h1m
    environment:
      SMS_GATEWAY_URL: http://gateway:8025
    volumes: [*scripts, *log-in, *tasks, *examples, runner-login:/login:ro, runner:/var/lib/taskcore]

  # These three run at each start, and end. They are root, as new volumes are root's.
  logins:
    <<: *taskcore
    user: "0:0"
    entrypoint: [sh, /scripts/make-logins.sh]
    volumes:
      - *scripts
      - roles:/roles
      - postgres-login:/logins/postgres
      - rabbitmq-login:/logins/rabbitmq
      - owner-login:/logins/owner
      - master-login:/logins/master
      - runner-login:/logins/runner
      - caller-login:/logins/caller

  # Imports your code, with no login. `setup` stores what it defines.
  compile:
    <<: *taskcore
    user: "0:0"
    entrypoint: [tini, --, taskcore, compile, --output=/compiled/tasks.json, --keep-faults]
    command: *sources
    volumes: [*tasks, *examples, compiled:/compiled]

  setup:
    <<: *taskcore
    user: "0:0"
    entrypoint: [tini, --, sh, /scripts/set-up.sh]
    command: [/compiled/tasks.json]
    volumes: [*scripts, *log-in, compiled:/compiled:ro, owner-login:/login:ro, roles:/roles]
    depends_on:
      compile: {condition: service_completed_successfully}
      postgres: {condition: service_healthy}

  # Stands in for the SMS example's provider, and sends nothing.
  gateway:
    <<: [*taskcore, *lasting]
    entrypoint: [tini, --, python, examples/holiday_sms/gateway.py]
    command: ["8025", 0.0.0.0]
    volumes: [*examples]
    healthcheck:
      <<: *timing
      test: [CMD, bash, -c, ": </dev/tcp/gateway/8025"]

  postgres:
    <<: *lasting
    image: postgres:18
    command: [postgres, -c, max_connections=200, -c, shared_buffers=512MB, -c, max_wal_size=4GB]
    shm_size: 256m
    environment:
      POSTGRES_PASSWORD_FILE: /docker-entrypoint-initdb.d/.password
    volumes: [postgres:/var/lib/postgresql, postgres-login:/docker-entrypoint-initdb.d:ro]
    depends_on:
      logins: {condition: service_completed_successfully}
    healthcheck:
      <<: *timing
      # Over TCP, since the server that runs the first start's scripts has only a socket.
      test: [CMD, pg_isready, --host=postgres, --username=postgres]

  rabbitmq:
    <<: *lasting
    image: rabbitmq:4.2
    hostname: rabbitmq # its data is kept under this name
    volumes:
      - rabbitmq:/var/lib/rabbitmq
      - rabbitmq-login:/login:ro
      - ./rabbitmq.conf:/etc/rabbitmq/conf.d/50-taskcore.conf:ro
    depends_on:
      logins: {condition: service_completed_successfully}
    healthcheck:
      <<: *timing
      # rabbitmq-diagnostics would run as root, and may make a cookie that the server cannot read.
      test: [CMD, bash, -c, ": </dev/tcp/rabbitmq/5672"]

  prometheus:
    <<: *lasting
    image: prom/prometheus:v3.13.2
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - prometheus:/prometheus
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/taskcore/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
    healthcheck:
      <<: *timing
      test: [CMD, wget, -q, -O, /dev/null, "http://prometheus:9090/-/ready"]

  grafana:
    <<: *lasting
    image: grafana/grafana:12.3.3
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    environment:
      # No account and so no password. It shows what Prometheus does, and nothing can be changed.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fleet.json
    volumes:
      - grafana:/var/lib/grafana
      - ./grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../helm/taskcore/files/dashboards:/etc/grafana/dashboards:ro
    healthcheck:
      <<: *timing
      test: [CMD, curl, --fail, --silent, "http://grafana:3000/api/health"]

volumes:
  postgres:
  rabbitmq:
  runner:
  compiled:
  prometheus:
  grafana:
  # A volume for each login, so that a container can read only its own.
  roles:
  postgres-login:
  rabbitmq-login:
  owner-login:
  master-login:
  runner-login:
  caller-login:
