description: An attempt that is never answered is given up in time, and counts as a failure.
load:
  - {rate: 40/s, for: 3s}
endpoints:
  - {name: healthy, count: 3}
  - name: hangs-once
    count: 20
    weight: 2
    rules:
      - {attempts: 1, fault: timeout}
  - name: hangs-twice # which is every attempt, for a sender that follows the service block
    count: 20
    weight: 1
    rules:
      - {attempts: 1..2, fault: timeout}
service: {max_attempts: 2}
expect:
  - healthy.delivered == 100%
  - hangs-once.delivered == 100%
needs: [timeout, attempts >= 2]
