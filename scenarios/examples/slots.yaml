# By Little's law, 20 slots that are each held for 100ms carry at most 200 events a second.
# See how close a search comes with: hookforge capacity slots
description: Twenty delivery slots and receivers that take 100ms, so the ceiling is known in advance.
load:
  - {rate: 60/s, for: 5s}
endpoints:
  - name: slow
    count: 10
    rules:
      - {delay: 100ms}
service:
  concurrency: 20
expect:
  - delivered == 100%
