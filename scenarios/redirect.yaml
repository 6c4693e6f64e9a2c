description: A redirect is no success; a sender that follows a 302 with a GET drops the payload.
load:
  - {rate: 50/s, for: 2s}
endpoints:
  - name: found
    count: 5
    rules:
      - {attempts: 1, status: 302, fault: redirect}
  - name: temporary
    count: 5
    rules:
      - {attempts: 1, status: 307, fault: redirect}
expect:
  - exhausted == 0
needs: [attempts >= 2]
