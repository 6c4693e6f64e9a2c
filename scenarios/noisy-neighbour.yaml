description: Half of the events are for endpoints that hang; the others must not wait behind them.
load:
  - &load {rate: 200/s, for: 5s} # first with nothing hanging, to show that the sender can carry it
  - {pause: 2s}
  - *load
endpoints:
  - {name: healthy, count: 8, weight: 1}
  - name: hanging
    count: 2
    weight: 1
    rules:
      - {during: 7s..13s, fault: timeout}
service: {timeout: 8s}
assume:
  - latency.p99 < 2s scheduled ..5s
expect:
  - delivered == 100%
  - healthy.latency.p99 < 4s # behind a hanging attempt the wait is most of the timeout, on any machine
needs: [timeout >= 6s, attempts >= 2]
