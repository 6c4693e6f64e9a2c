# Convoy without a licence, started anew for each run on your own PostgreSQL and Redis.
#
# Tested with v26.6.8. It needs convoy, createdb, dropdb and redis-cli on PATH, PGHOST, PGPORT, and REDIS_URL
# without a database number; PGUSER and PGPASSWORD are passed on. Convoy listens on every
# interface, with a well-known password, so run it where nobody else can reach it.
links:
  postgres: $PGHOST:$PGPORT
  redis: $REDIS_URL
before:
  - run: [createdb, hookforge_$run]
  # Convoy's queues have fixed names, so each run claims a Redis database that is empty.
  - run:
      - redis-cli
      - -e
      - -u
      - $REDIS_URL
      - eval
      - |
        local n = 1
        while not redis.pcall('select', n).err do
          if redis.call('dbsize') == 0 then
            redis.call('set', 'hookforge', ARGV[1])
            return n
          end
          n = n + 1
        end
        return redis.error_reply('no Redis database is empty')
      - 0
      - $run
    capture: {redis_db: .}
  - run: [convoy, migrate, up]
processes:
  server: [convoy, server, --port, $port, --redis-addresses, "${link_url:redis}/$redis_db"]
  agent: [convoy, agent, --port, "${port:agent}", --redis-addresses, "${link_url:redis}/$redis_db"]
after:
  - run: [dropdb, --force, hookforge_$run]
  - run: [redis-cli, -e, -u, $REDIS_URL/$redis_db, flushdb]
stop_signal: INT # it has no handler for TERM
env:
  CONVOY_DB_DSN: postgres://${link:postgres}/hookforge_$run
  CONVOY_DB_MAX_OPEN_CONN: "20" # so that two runs fit in PostgreSQL's default of 100
  SSL_CERT_FILE: $ca
  CONVOY_JWT_SECRET: $id
  CONVOY_JWT_REFRESH_SECRET: $id
  # No telemetry, and no key to check with the licence server.
  CONVOY_ANALYTICS_ENABLED: "false"
  CONVOY_LICENSE_KEY: ""
  # It would refuse to register an endpoint with a bad certificate, and deliveries to one would go untested.
  CONVOY_DISPATCHER_SKIP_PING_VALIDATION: "true"
url: http://127.0.0.1:$port
ready: GET /healthz
ready_within: 1m
headers: {Authorization: Bearer $token}
setup:
  - request: POST /ui/auth/login
    body: {username: superuser@default.com, password: default}
    capture: {token: data.token.access_token}
  - request: POST /ui/organisations
    body: {name: hookforge}
    capture: {organisation: data.uid}
  - request: POST /ui/organisations/$organisation/projects
    body:
      name: hookforge
      type: outgoing
      config:
        strategy: {type: linear, duration: 2, retry_count: $max_attempts}
        signature: {header: X-Convoy-Signature, versions: [{hash: SHA256, encoding: hex}]}
        ssl: {enforce_secure_endpoints: false}
    capture: {project: data.project.uid, token: data.api_key.key}
endpoint:
  - request: POST /api/v1/projects/$project/endpoints
    body: {name: $id, owner_id: $topic, url: $url, secret: $secret, advanced_signatures: true}
    capture: {endpoint_id: data.uid}
  - request: POST /api/v1/projects/$project/subscriptions
    body: {name: $id, endpoint_id: $endpoint_id}
changes:
  rotate:
    - request: PUT /api/v1/projects/$project/endpoints/$endpoint_id/expire_secret
      body: {secret: $secret, expiration: 1}
  move:
    - request: PUT /api/v1/projects/$project/endpoints/$endpoint_id
      body: {name: $id, owner_id: $topic, url: $url, advanced_signatures: true}
  delete:
    - request: DELETE /api/v1/projects/$project/endpoints/$endpoint_id
publish:
  request: POST /api/v1/projects/$project/events/fanout
  body: {owner_id: $topic, event_type: load, idempotency_key: $id, data: $payload}
delivery:
  id_header: X-Convoy-Idempotency-Key
  signature: {header: X-Convoy-Signature, prefix: v1=, signed: "$timestamp,$body", timestamp: {prefix: t=}}
dead:
  request: GET /api/v1/projects/$project/eventdeliveries?status=Failure&perPage=1000
  each: data.content
  event_id: idempotency_key
  endpoint_id: endpoint_id
status:
  request: GET /api/v1/projects/$project/eventdeliveries?idempotencyKey=$event_id&endpointId=$endpoint_id
  path: data.content.0.status
  delivered: [Success]
  dead: [Failure, Discarded]
promises:
  max_attempts: $max_attempts
  backoff: [1s] # of the 2s above, since due times are cut to whole seconds
  timeout: 10s # fixed without a licence
  verifies_tls: true
  retry_within: 15s # it looks for due retries every 5s
  recovers_within: 130s # a dead worker's lease of 30s, 30s of grace, and a search once a minute
known_failures:
  # It signs the payload without its white space, but sends it as it was published.
  - awkward-payloads/signature-valid
  # It accepts a payload with \u0000, which PostgreSQL then refuses to store.
  - awkward-payloads/no-loss
  - awkward-payloads/expect
  # It follows a 302 with a GET that has no body, and records a success.
  - redirect/no-loss
  - redirect/status-agrees
  # An attempt that is cut off stays in Processing, which no worker takes up. A stop does not wait for attempts.
  - kill/no-loss
  - kill/status-agrees
  - kill/expect
  - restart/no-loss
  - restart/status-agrees
  - restart/expect
  - deep-restart/no-loss
  # The agent keeps an endpoint for two minutes, in a cache that the server does not clear.
  - rotation/follows-changes
  - move/follows-changes
  - deletion/follows-changes
  # Hanging endpoints take all its 100 workers.
  - noisy-neighbour/expect
  # Under overload, it answers a timeout of its own database with a 400, as if the event were at fault.
  - burst/accepts
  # A delivery whose result cannot be stored stays in Processing too.
  - link-cut/no-loss
  - link-cut/status-agrees
  - link-cut/expect
  - link-hang/no-loss
  - link-hang/status-agrees
  - link-hang/expect
  - link-lost-replies/no-loss
  - link-lost-replies/expect
  # When Redis takes an event but its reply is lost, it answers 400, and then delivers the event.
  - link-cut/no-phantom
  - link-lost-replies/no-phantom
