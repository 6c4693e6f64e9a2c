description: Server errors are retried, on a growing schedule, until they clear.
load:
  - {rate: 100/s, for: 4s}
endpoints:
  - name: once
    count: 20
    rules:
      - {attempts: 1, status: 500}
  - name: twice
    count: 20
    rules:
      - {attempts: 1, status: 502}
      - {attempts: 2, status: 503}
  - name: random
    count: 40
    rules:
      - {attempts: 1..3, chance: 30%, status: 504}
service: {backoff: [1s, 2s]}
expect:
  - delivered == 100%
  - once.attempts == 200%
  - twice.attempts == 300%
needs: [attempts >= 4]
