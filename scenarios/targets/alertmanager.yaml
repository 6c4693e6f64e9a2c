# Prometheus Alertmanager, started anew for each run, alone and on loopback.
#
# Tested with 0.25.0. It needs jq and prometheus-alertmanager, which is Debian's name for it, on PATH.
before:
  # A route and a receiver for each endpoint, each with a batch a second. JSON is YAML too.
  - run:
      - jq
      - |
        to_entries | {
          route: {
            receiver: "nobody", group_wait: "1s", group_interval: "1s",
            routes: map({receiver: "\(.key)", match: {topic: .value.topic}, continue: true})
          },
          receivers: ([{name: "nobody"}] + map({name: "\(.key)", webhook_configs: [{url: .value.url}]}))
        }
      - $endpoints
    save: $dir/alertmanager.yml
command:
  - prometheus-alertmanager
  - --config.file=$dir/alertmanager.yml
  - --storage.path=$dir/data
  - --web.listen-address=127.0.0.1:$port
  - --cluster.listen-address=
env: {SSL_CERT_FILE: $ca}
url: http://127.0.0.1:$port
ready: GET /-/ready
publish:
  # By design, a firing alert is sent again with every later batch of its group, while a resolved one is
  # dropped once a receiver has taken it. So an event is an alert that has already ended. A group in
  # which nothing fires sends nothing, so each event comes with one, always the same, that does.
  request: POST /api/v2/alerts
  body:
    - labels: {topic: $topic}
    - labels: {topic: $topic, id: $id}
      annotations: {payload: $payload_string}
      endsAt: "2020-01-01T00:00:00Z"
delivery: {id_path: labels.id}
promises:
  # A 4xx is not permanent: the next batch has those alerts again.
  max_attempts: unlimited
  # A batch has this long for all its attempts, and then the next one begins.
  timeout: 10s
  retry_within: 12s
  verifies_tls: true
known_failures:
  # It follows a 302 with a GET that has no body, and takes the 200 for a success.
  - redirect/no-loss
  # Alerts are kept in memory alone, and SIGTERM does not wait for them: it counts on Prometheus to send them again.
  - kill/no-loss
  - kill/expect
  - restart/no-loss
  - restart/expect
  - deep-restart/no-loss
