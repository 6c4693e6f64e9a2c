# The example sender, started by the harness.
command: [python3, sender.py]
env: {PORT: $port, DATABASE: $dir/sender.db, TIMEOUT: $timeout_seconds, BACKOFF: $backoff_seconds}
url: http://127.0.0.1:$port
ready: GET /healthz
endpoint:
  - request: POST /endpoints
    body: {topic: $topic, url: $url, secret: $secret}
publish:
  request: POST /events
  body: {topic: $topic, data: $payload}
  capture: {event_id: id}
delivery: {id_header: X-Event-Id, signature: stripe}
promises:
  max_attempts: $max_attempts
  permanent: [4xx, "!408", "!429"]
  backoff: $backoff_seconds
  timeout: $timeout_seconds
  follows_redirects: false
  verifies_tls: true
  retry_within: 8s
