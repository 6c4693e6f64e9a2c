description: Endpoints go down for three seconds, answering 503 or refusing connections; all catch up.
load:
  - {rate: 200/s, for: 6s}
endpoints:
  - {name: healthy, count: 6}
  - name: unavailable
    count: 2
    rules:
      - {during: 1s..4s, status: 503}
  - name: unreachable
    count: 2
    rules:
      - {during: 1s..4s, fault: refuse}
service: {max_attempts: 8}
expect:
  - delivered == 100%
  - healthy.redeliveries == 0
needs: [retrying >= 4s]
