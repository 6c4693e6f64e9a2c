# The BullMQ example, with its production schedule of over two hours. Run npm ci here first, and set REDIS_URL.
command: [node, sender.js]
links: {redis: $REDIS_URL}
env: {PORT: $port, REDIS_URL: "${link_url:redis}", PREFIX: $run, NODE_EXTRA_CA_CERTS: $ca}
url: http://127.0.0.1:$port
ready: GET /healthz
endpoint:
  - request: POST /endpoints
    body: {topic: $topic, url: $url, secret: $secret}
    capture: {endpoint_id: id}
changes:
  rotate: [{request: PATCH /endpoints/$endpoint_id, body: {secret: $secret}}]
  move: [{request: PATCH /endpoints/$endpoint_id, body: {url: $url}}]
  delete: [{request: DELETE /endpoints/$endpoint_id}]
publish:
  request: POST /events/$topic
  capture: {event_id: id}
delivery: {id_header: webhook-id, signature: standard-webhooks}
hurry: [{request: POST /retry-now}]
dead: {request: GET /failed, event_id: eventId, endpoint_id: endpointId}
status:
  request: GET /deliveries/$event_id.$endpoint_id
  path: state
  delivered: [completed]
  dead: [failed]
  waiting: [delayed]
after:
  - run: [redis-cli, -e, -u, $REDIS_URL, eval, "for _, key in ipairs(redis.call('keys', ARGV[1])) do redis.call('del', key) end", 0, "$run:*"]
promises:
  max_attempts: 8
  permanent: [4xx, "!408", "!429"]
  backoff: [1m, 2m, 4m, 8m, 16m, 32m, 64m]
  timeout: 10s
  follows_redirects: false
  verifies_tls: true
  # A hurried retry is made at once. After a kill, a job waits for its lock to run out and for two checks: 12s.
  retry_within: 15s
known_failures:
  # All endpoints share one queue, so those that hang take all 200 places.
  - noisy-neighbour/expect
