description: The sender freezes for longer than its leases and its timeout, then carries on where it was.
load:
  - {rate: 100/s, for: 8s}
endpoints:
  - name: flaky
    count: 25
    rules:
      - {attempts: 1, events: 20%, status: 500}
      - {delay: 100ms}
chaos:
  - {at: 3s, service: pause, for: 4s}
expect:
  - delivered == 100%
needs: [attempts >= 3]
