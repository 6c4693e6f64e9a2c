description: An attempt that is never answered is given up, and counts as a failure.
load:
  - {rate: 40/s, for: 3s}
endpoints:
  - {name: healthy, count: 3}
  - name: hangs-once
    count: 2
    rules:
      - {attempts: 1, fault: timeout}
  - name: hangs-always
    rules:
      - {fault: timeout}
service: {max_attempts: 2}
expect:
  - pending == 0 # a sender without a timeout is still waiting at the drain limit
  - healthy.delivered == 100%
  - hangs-once.delivered == 100%
  - hangs-always.exhausted == 100%
needs: [max_attempts, timeout]
