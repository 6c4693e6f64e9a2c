description: The queue goes down, throttles, slows and fails parts of batches; the sender recovers by itself.
load:
  - {rate: 100/s, for: 8s}
  - {rate: 10/s, for: 7s} # long enough to tell a sender that is recovering from one that never will
endpoints:
  - name: flaky
    count: 20
    rules:
      - {attempts: 1, events: 20%, status: 500}
service: {max_attempts: 6}
chaos:
  - {at: 1s, queue: throttle, for: 1500ms, chance: 50%}
  - {at: 2500ms, queue: partial-batch, for: 1500ms}
  - {at: 4s, queue: slow, for: 1500ms}
  - {at: 5500ms, queue: down, for: 2s}
expect:
  - delivered == 100%
needs: [attempts >= 3]
