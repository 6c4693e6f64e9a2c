description: Secrets are rotated twice, with retries waiting; soon every attempt is signed with the newest.
load:
  - {rate: 20/s, for: 10s}
endpoints:
  - {name: untouched, count: 2, weight: 1}
  - name: rotated
    count: 5
    weight: 1
    rules: # these retries are waiting at the change, and go on until well after it
      - {during: 0s..9s, status: 503, retry_after: 7s, delay: 900ms}
service: {max_attempts: 20}
chaos:
  - {at: 1s, endpoints: rotated, change: rotate}
  - {at: 2s, endpoints: rotated, change: rotate}
expect:
  - untouched.delivered == 100%
needs: [attempts >= 4, retrying <= 45s, changes <= 5s]
