# The example sender, in the container that compose.yaml starts.
url: http://127.0.0.1:8000
ready: GET /healthz
# The container reaches the receiver through the host, so loopback is not enough.
receiver: {listen: 0.0.0.0, host: host.docker.internal}
control:
  kill: {run: [docker, compose, kill, sender], undo: [docker, compose, start, sender]}
  stop: {run: [docker, compose, stop, sender], undo: [docker, compose, start, sender]}
  pause: {run: [docker, compose, pause, sender], undo: [docker, compose, unpause, sender]}
  logs: [docker, compose, logs, --no-color, sender]
endpoint:
  - request: POST /endpoints
    body: {topic: $topic, url: $url, secret: $secret}
publish:
  request: POST /events
  body: {topic: $topic, data: $payload}
  capture: {event_id: id}
delivery: {id_header: X-Event-Id, signature: stripe}
# A running container cannot follow each scenario's settings: these are the ones in compose.yaml.
promises:
  max_attempts: 4
  permanent: [4xx, "!408", "!429"]
  backoff: [1s]
  timeout: 2s
  follows_redirects: false
  retry_within: 8s
