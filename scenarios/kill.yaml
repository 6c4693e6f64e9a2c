description: The sender is killed twice, with attempts under way and retries waiting; no accepted event is lost.
load:
  - {rate: 200/s, for: 7s}
endpoints:
  - name: flaky
    count: 50
    rules:
      - {attempts: 1, events: 20%, status: 500}
      - {delay: 300ms}
service: {max_attempts: 6}
chaos:
  - {at: 3s, when: request-open, service: kill, for: 500ms}
  - {at: 6s, when: request-open, service: kill, for: 500ms}
expect:
  - delivered == 100%
needs: [attempts >= 4]
