description: Three replicas are restarted in turn with SIGTERM; nothing is lost, and nothing is sent twice.
load:
  - {rate: 200/s, for: 7s}
endpoints:
  - name: flaky
    count: 10
    rules:
      - {attempts: 1, events: 20%, status: 500}
      - {delay: 300ms}
service: {replicas: 3}
chaos:
  - {at: 1s, when: request-open, service: stop, replica: 1, for: 500ms}
  - {at: 3s, when: request-open, service: stop, replica: 2, for: 500ms}
  - {at: 5s, when: request-open, service: stop, replica: 3, for: 500ms}
expect:
  - delivered == 100%
  - duplicates == 0
