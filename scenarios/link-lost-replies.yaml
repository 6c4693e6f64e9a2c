description: The sender's dependencies do as it asks, but some of their replies never arrive; nothing is lost.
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
  - {at: 2s, link: all, fault: lose-replies, for: 3s}
expect:
  - delivered == 100%
needs: [attempts >= 4]
