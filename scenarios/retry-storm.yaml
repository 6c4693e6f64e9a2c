description: Deliveries that fail at the same moment do not all come back at the same moment.
load:
  - {burst: 150}
endpoints:
  - name: hiccup
    count: 150
    rules:
      - {attempts: 1, status: 503}
service: {backoff: [5s]} # so long that no machine's own delays pass for jitter
expect:
  - delivered == 100%
needs: [jitter, attempts >= 2]
