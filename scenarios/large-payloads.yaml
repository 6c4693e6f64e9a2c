description: Payloads just under 256 KB arrive whole, on a retry too.
load:
  - {rate: 25/s, for: 4s}
payload: {size: 250KB}
endpoints:
  - name: flaky
    count: 4
    rules:
      - {attempts: 1, events: 20%, status: 500}
expect:
  - delivered == 100%
needs: [attempts >= 2]
