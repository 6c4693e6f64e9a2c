description: The queue comes back empty while retries are waiting in it; the sender finds them again.
load:
  - {rate: 100/s, for: 5s}
endpoints:
  - name: flaky
    count: 100
    rules:
      - {attempts: 1, status: 500}
service: {backoff: [2s]}
chaos:
  - {at: 3s, queue: wipe}
expect:
  - delivered == 100%
needs: [attempts >= 3]
