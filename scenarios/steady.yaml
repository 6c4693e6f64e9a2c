description: Healthy endpoints at an even rate; every event arrives exactly once.
load:
  - {rate: 200/s, for: 5s}
endpoints:
  - {name: healthy, count: 10}
expect:
  - delivered == 100%
  - redeliveries == 0
