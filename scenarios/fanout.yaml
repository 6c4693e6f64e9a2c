description: Each event goes to 25 endpoints, and is retried at each on its own.
load:
  - {rate: 10/s, for: 4s}
endpoints:
  - name: all-fail-once
    count: 25
    fanout: true
    rules:
      - {attempts: 1, status: 500}
  - name: some-fail
    count: 25
    fanout: true
    rules:
      - {attempts: 1..2, chance: 30%, status: 503}
expect:
  - delivered == 100%
  - all-fail-once.attempts == 200%
  - duplicates == 0
needs: [attempts >= 3]
