description: A 408 is a 4xx that must be retried.
load:
  - {rate: 100/s, for: 3s}
endpoints:
  - name: impatient
    count: 50
    rules:
      - {attempts: 1, status: 408}
expect:
  - delivered == 100%
  - attempts == 200%
needs: [attempts >= 2]
