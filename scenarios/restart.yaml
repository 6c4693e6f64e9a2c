description: The sender is restarted with SIGTERM, with attempts under way; nothing is lost, and nothing is sent twice.
load:
  - {rate: 100/s, for: 5s}
endpoints:
  - name: flaky
    count: 25
    rules:
      - {attempts: 1, events: 20%, status: 500}
      - {delay: 300ms}
chaos:
  - {at: 2s, when: request-open, service: stop, for: 500ms}
expect:
  - delivered == 100%
  - duplicates == 0
needs: [attempts >= 2]
