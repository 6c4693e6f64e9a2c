description: More work than the slots can carry, with endpoints that hang for a while.
load:
  - {rate: 200/s, for: 15s}
endpoints:
  - name: slow
    count: 8
    rules:
      - {delay: {p50: 400ms, p99: 900ms}}
  - name: hanging
    count: 2
    rules:
      - {during: 2s..10s, fault: timeout}
service: {concurrency: 50, max_attempts: 6}
