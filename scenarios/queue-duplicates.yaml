description: The queue hands jobs out twice and forgets deletes; an event is repeated at most once for each fault.
load:
  - {rate: 100/s, for: 6s}
endpoints:
  - name: flaky
    count: 15
    rules:
      - {attempts: 1, events: 20%, status: 500}
      - {delay: 20ms}
chaos:
  - {at: 1s, queue: duplicate, for: 2s}
  - {at: 3s, queue: drop-deletes, for: 2s}
expect:
  - delivered == 100%
needs: [attempts >= 3]
