description: Endpoints that take less than they are offered.
load:
  - {rate: 200/s, for: 15s}
arrivals: poisson
endpoints:
  - name: limited
    count: 4
    rules:
      - {above: 30/s, status: 429, retry_after: 2s}
service: {max_attempts: 5}
