description: A Retry-After that is a date is honoured like one in seconds.
load:
  - {rate: 30/s, for: 2s}
endpoints:
  - name: asks-to-wait
    count: 20
    rules:
      - {attempts: 1, status: 429, retry_after: 4s, as_date: true}
expect:
  - delivered == 100%
needs: [retry_after, attempts >= 2]
