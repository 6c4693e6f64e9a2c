description: The receiver takes an event but its answer is lost; the repeat must carry the same ID.
load:
  - {rate: 100/s, for: 3s}
endpoints:
  - name: forgetful
    count: 30
    rules:
      - {attempts: 1, events: 50%, fault: lost-ack}
expect:
  - delivered == 100%
  - duplicates == 50%
needs: [attempts >= 2]
