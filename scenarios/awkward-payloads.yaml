description: Big integers, other scripts, markup and odd JSON arrive unchanged, with valid signatures.
load:
  - {rate: 50/s, for: 2s}
payload:
  inline:
    - '{"id": 9007199254740993, "huge": 123456789012345678901234567890, "price": 0.1000000000000000055}'
    - '{"names": ["Zoë", "Привет", "你好", "مرحبا", "🚚"], "escaped": "\u00e9\ud83d\ude9a\u2028"}'
    - '{"html": "<script>alert(1)</script> & </b>", "sql": "''; DROP TABLE events; --", "shell": "$(id) `id` $HOME"}'
    - '{"empty": {}, "list": [], "null": null, "": "no key", "deep": [[[[{"a": [true, false]}]]]]}'
    - '{"quotes": "\"\\\/", "controls": "\t\r\n\u0001", "nul": "a\u0000b", "percent": "%s %00 {{x}}"}'
endpoints:
  - name: flaky
    count: 10
    rules:
      - {attempts: 1, events: 50%, status: 500}
expect:
  - delivered == 100%
needs: [attempts >= 2]
