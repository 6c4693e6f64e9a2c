description: Answers take longer than a job's lease, but not than the timeout; none may be sent twice.
load:
  - {rate: 20/s, for: 2s}
endpoints:
  - name: slow
    count: 20
    rules:
      - {delay: 5s}
service: {timeout: 12s, lease: 3s}
expect:
  - delivered == 100%
  - redeliveries == 0
needs: [timeout >= 10s]
