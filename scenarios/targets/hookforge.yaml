# The reference service, started anew for each run.
# The harness adds the flags, the store and the promises that the scenario's service block implies.
reference: true
command: [$hookforge, serve, "--listen=127.0.0.1:$port", --queue=$queue, --dlq=$forwarded]
env: {HOOKFORGE_API_KEY: $api_key, SSL_CERT_FILE: $ca}
url: http://127.0.0.1:$port
headers: {Authorization: Bearer $api_key}
ready: GET /readyz
ready_within: 1m
endpoint:
  - request: POST /v1/endpoints
    body: {url: $url, eventTypes: [$topic]}
    capture: {endpoint_id: id, secret: secret}
changes:
  rotate: [{request: POST /v1/endpoints/$endpoint_id/rotate-secret, capture: {secret: secret}}]
  delete: [{request: DELETE /v1/endpoints/$endpoint_id}]
  move: [{request: PATCH /v1/endpoints/$endpoint_id, body: {url: $url}}]
publish:
  request: POST /v1/events
  body: {type: $topic, payload: $payload}
  capture: {event_id: id}
delivery:
  id_header: X-HookForge-Event-Id
  signature: hookforge
# The harness sees each dead letter first, and passes it on for the service to reconcile.
dead: {queue: $dlq, event_id: eventId, endpoint_id: endpointId, forward_to: $forwarded}
status:
  request: GET /v1/events/$event_id
  path: deliveries.#(endpointId=="$endpoint_id").status
  delivered: [DELIVERED]
  dead: [DEAD]
