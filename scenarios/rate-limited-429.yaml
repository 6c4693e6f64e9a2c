description: A 429 is retried, and no sooner than its Retry-After.
load:
  - {rate: 100/s, for: 3s}
endpoints:
  - name: asks-to-wait
    count: 30
    weight: 2
    rules:
      - {attempts: 1, status: 429, retry_after: 3s}
  - name: limited # takes half of what it is offered
    weight: 2
    rules:
      - {above: 25/s, status: 429, retry_after: 1s}
service: {max_attempts: 20}
expect:
  - asks-to-wait.delivered == 100%
  - asks-to-wait.attempts == 200%
needs: [retry_after, attempts >= 2]
