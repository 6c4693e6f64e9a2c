# 90 million events. See it in virtual time with: hookforge forecast black-friday
# To count replicas, add --capacity with the capacity.json of: hookforge capacity black-friday
description: Five hours at 5,000 events a second, with 2% of the endpoints down for four of them.
load:
  - {rate: 5000/s, for: 5h}
endpoints:
  - name: healthy
    count: 980
    rules:
      - {delay: {p50: 40ms, p99: 400ms}}
  - name: down
    count: 20
    rules:
      - {during: 30m..4h30m, status: 503}
      - {delay: {p50: 40ms, p99: 400ms}}
service:
  timeout: 15s
  max_attempts: 8
  backoff: [5s, 1m, 5m, 30m, 2h, 5h, 10h]
drain: 24h
expect:
  - lost == 0
  - exhausted == 0
  - healthy.latency.p99 < 5s
