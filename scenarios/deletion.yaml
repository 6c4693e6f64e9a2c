description: Endpoints are deleted, with retries waiting; soon they get nothing more, and the others go on.
load:
  - {rate: 20/s, for: 9s}
endpoints:
  - {name: untouched, count: 2, weight: 1}
  - name: removed
    count: 5
    weight: 1
    rules: # these retries are waiting at the change, and go on until well after it
      - {during: 0s.., status: 503, retry_after: 7s, delay: 900ms}
service: {max_attempts: 20}
chaos:
  - {at: 1s, endpoints: removed, change: delete}
expect:
  - untouched.delivered == 100%
needs: [attempts >= 4, retrying <= 45s, changes <= 5s]
