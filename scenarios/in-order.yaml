description: At each endpoint, events are taken in the order of their publishing, past slow answers and retries.
load:
  - {rate: 50/s, for: 4s}
endpoints:
  - name: flaky
    count: 5
    rules:
      - {attempts: 1, events: 10%, status: 503}
      - {delay: {p50: 10ms, p99: 200ms}}
expect:
  - delivered == 100%
needs: [order, attempts >= 2]
