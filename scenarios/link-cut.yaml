description: The connections to all that the sender depends on are reset, and refused for a while; it recovers by itself.
load:
  - {rate: 50/s, for: 6s}
  - {rate: 10/s, for: 15s} # long enough to tell a sender that is recovering from one that never will
endpoints:
  - name: flaky
    count: 20
    rules:
      - {attempts: 1, events: 20%, status: 500}
      - {delay: 100ms}
service: {max_attempts: 8}
chaos:
  - {at: 2s, when: request-open, link: all, fault: cut, for: 2s}
expect:
  - delivered == 100%
needs: [attempts >= 4]
