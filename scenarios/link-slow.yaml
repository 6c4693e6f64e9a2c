description: All that the sender depends on is slow to answer for a while; nothing is lost.
load:
  - {rate: 50/s, for: 6s}
  - {rate: 10/s, for: 4s}
endpoints:
  - name: flaky
    count: 20
    rules:
      - {attempts: 1, events: 20%, status: 500}
      - {delay: 100ms}
service: {max_attempts: 8}
chaos:
  - {at: 2s, link: all, fault: slow, delay: 500ms, for: 3s}
expect:
  - delivered == 100%
needs: [attempts >= 4]
