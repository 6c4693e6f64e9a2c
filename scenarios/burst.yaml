description: Five thousand events at once, amid a trickle; all are accepted and arrive.
load:
  - {rate: 20/s, for: 1s}
  - {burst: 5000}
  - {rate: 20/s, for: 2s}
endpoints:
  - {name: healthy, count: 10}
expect:
  - delivered == 100%
