description: With its store in memory, a killed service forgets what it accepted; this is the loss that the outbox prevents.
load:
  - {rate: 100/s, for: 1s}
endpoints:
  - name: down # until after the kill, so that every delivery is still owed then
    count: 2
    rules:
      - {during: 0s..6s, status: 503, delay: 300ms}
service: {store: memory, max_attempts: 20}
chaos:
  - {at: 4s, when: request-open, service: kill}
expect:
  - lost == 100%
must_fail: [no-loss]
needs: [reference]
