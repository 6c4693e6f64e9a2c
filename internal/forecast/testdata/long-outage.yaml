description: An outage that outlasts some deliveries' attempts, and fills its endpoints' share of the queue.
load:
  - {rate: 500/s, for: 30s}
endpoints:
  - {name: healthy, count: 6}
  - name: down
    count: 2
    rules:
      - {during: 3s..25s, status: 503}
service: {max_attempts: 4, backoff: [1s, 4s, 12s]}
