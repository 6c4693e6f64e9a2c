description: Only the final status counts, whatever comes before it, beside it and after it.
load:
  - {rate: 70/s, for: 2s}
endpoints:
  - name: hints-then-takes
    count: 5
    rules:
      - {status: 200, interim: 103}
  - name: hints-then-fails
    count: 5
    rules:
      - {attempts: 1, status: 500, interim: 103}
  - name: accents
    count: 5
    rules:
      - {status: 200, headers: {X-Note: "café 你好"}}
  - name: page
    count: 5
    rules:
      - {status: 200, headers: {Content-Type: text/html}, body: "<html><p>Thanks</html>"}
  - name: broken-json
    count: 5
    rules:
      - {status: 200, headers: {Content-Type: application/json}, body: '{"ok": tru'}
  - name: empty
    count: 5
    rules:
      - {status: 200, headers: {Content-Type: application/json}, body: ""}
  - name: nul # which a text column refuses
    count: 5
    rules:
      - {attempts: 1, status: 500, body: "bad\0input"}
      - {status: 200, body: "ok\0"}
expect:
  - delivered == 100%
  - duplicates == 0
needs: [attempts >= 2]
