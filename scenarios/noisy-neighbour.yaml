description: Half of the events are for endpoints that hang; the others must not wait behind them.
load:
  - {rate: 200/s, for: 5s}
endpoints:
  - {name: healthy, count: 8, weight: 1}
  - name: hanging
    count: 2
    weight: 1
    rules:
      - {during: 0s..6s, fault: timeout}
service: {timeout: 8s}
expect:
  - delivered == 100%
  # This is no speed test. Behind a hanging attempt the wait is most of the timeout, on any machine.
  - healthy.latency.p99 < 4s
needs: [timeout]
