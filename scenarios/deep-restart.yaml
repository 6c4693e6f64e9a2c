description: The sender is restarted with SIGTERM over a backlog of thousands; nothing is lost, and nothing is sent twice.
load:
  - {rate: 1000/s, for: 6s}
payload: {size: 100B}
endpoints:
  - name: down # until after the stop, and slow to say so
    count: 4
    rules:
      - {during: 0s..9s, status: 503, delay: 900ms}
service: {max_attempts: 20}
chaos:
  - {at: 7s, when: request-open, service: stop, for: 500ms}
assume:
  - max_backlog >= 5000
expect:
  - duplicates == 0
needs: [attempts >= 4]
