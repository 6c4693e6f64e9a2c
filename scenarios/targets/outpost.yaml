# Hookdeck Outpost, started anew for each run on your own PostgreSQL, Redis and RabbitMQ.
#
# Tested with v1.2.0-10-gf67ae011. It needs outpost and outpost-server on PATH, and the variables
# below. Use servers that you can throw away: each run
# leaves its rows, keys and queues. Outpost itself listens on every interface.
command: [sh, -c, "outpost migrate apply --yes && exec outpost-server"]
links:
  postgres: $OUTPOST_POSTGRES_URL
  rabbitmq: $OUTPOST_RABBITMQ_URL
  redis: $REDIS_HOST:$REDIS_PORT
env:
  API_PORT: $port
  API_KEY: $OUTPOST_API_KEY
  API_JWT_SECRET: $OUTPOST_API_KEY
  AES_ENCRYPTION_SECRET: $OUTPOST_API_KEY
  POSTGRES_URL: ${link_url:postgres}
  RABBITMQ_SERVER_URL: ${link_url:rabbitmq}
  REDIS_HOST: ${link_host:redis}
  REDIS_PORT: ${link_port:redis}
  DISABLE_TELEMETRY: "true"
  LOG_LEVEL: warn
  # No run takes over another's work.
  DEPLOYMENT_ID: $run
  RABBITMQ_EXCHANGE: outpost-$run
  RABBITMQ_DELIVERY_QUEUE: outpost-$run-delivery
  RABBITMQ_LOG_QUEUE: outpost-$run-log
  # The schedule's length is its limit on retries. Both take whole seconds only.
  RETRY_SCHEDULE: $backoff_seconds
  DELIVERY_TIMEOUT_SECONDS: $timeout_seconds
  # Its defaults are one delivery at a time, and a log that is ten seconds behind.
  DELIVERY_MAX_CONCURRENCY: "64"
  LOG_MAX_CONCURRENCY: "64"
  LOG_BATCH_THRESHOLD_SECONDS: "1"
  # A retry that falls due before its attempt is logged is put off for this long: 30 by default.
  RETRY_VISIBILITY_TIMEOUT_SECONDS: "3"
  MAX_DESTINATIONS_PER_TENANT: "1000"
url: http://127.0.0.1:$port/api/v1
headers: {Authorization: Bearer $OUTPOST_API_KEY}
ready: GET /healthz
ready_within: 1m
topic:
  - {request: PUT /tenants/$topic, body: {}}
endpoint:
  - request: POST /tenants/$topic/destinations
    body: {type: webhook, topics: ["*"], config: {url: $url}, credentials: {secret: $secret}}
    capture: {endpoint_id: id}
publish:
  request: POST /publish
  body: {tenant_id: $topic, topic: load, eligible_for_retry: true, data: $payload}
  capture: {event_id: id}
delivery:
  id_header: X-Outpost-Event-Id
  signature: {header: X-Outpost-Signature, prefix: v0=}
status:
  request: GET /attempts?event_id=$event_id&destination_id=$endpoint_id&status=success
  path: models.0.status
  delivered: [success]
promises:
  max_attempts: $max_attempts
  backoff: $backoff_seconds
  timeout: $timeout_seconds
  retry_within: 15s
known_failures:
  # It follows a 302 with a GET that has no body, and records a success.
  - redirect/no-loss
  - redirect/status-agrees
  # Hanging endpoints take all its delivery slots.
  - noisy-neighbour/expect
  # Now and then, a retry that it scheduled after a failed retry is never made.
  - flaky-5xx/no-loss
  - flaky-5xx/expect
  # Its consumers never subscribe again once their connection to RabbitMQ has ended.
  - link-cut/no-loss
  - link-cut/expect
  - link-hang/no-loss
  - link-hang/expect
  - link-lost-replies/no-loss
  - link-lost-replies/expect
  # A retry takes its number from the attempt log, so it makes too many when that lags: after a kill, or under load.
  - "*/attempt-limit"
  - kill-while-retrying/no-loss
