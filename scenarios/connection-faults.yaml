description: Resets, closed connections and answers that are not HTTP are each one failed attempt.
load:
  - {rate: 100/s, for: 3s}
endpoints:
  - name: resets
    count: 10
    rules:
      - {attempts: 1, events: 50%, fault: reset}
  - name: closes # on a reused connection, this tempts HTTP libraries to repeat the request at once
    count: 10
    rules:
      - {attempts: 1, events: 50%, fault: close}
  - name: babbles
    count: 10
    rules:
      - {attempts: 1, events: 50%, fault: garbage}
expect:
  - delivered == 100%
  - attempts == 150%
needs: [attempts >= 2]
