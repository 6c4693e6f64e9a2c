description: Endpoints that fail in every common way; each delivery must end where it belongs.
load:
  - {rate: 200/s, for: 5s}
endpoints:
  - {name: healthy, count: 5}
  - name: flaky
    count: 20
    weight: 2
    rules:
      - {attempts: 1, status: 500}
      - {attempts: 2, events: 25%, status: 503}
  - name: busy
    count: 10
    weight: 1
    rules:
      - {attempts: 1, events: 50%, status: 429, retry_after: 2s}
      - {attempts: 1, status: 408}
  - name: slow
    count: 5
    weight: 1
    rules:
      - {attempts: 1, events: 10%, fault: timeout}
  - name: broken
    count: 5
    weight: 1
    rules:
      - {events: 20%, status: 400}
      - {events: 10%, status: 502} # on every attempt, so these reach the DLQ
expect:
  - lost == 0
  - healthy.delivered == 100%
  - flaky.delivered == 100%
  - busy.delivered == 100%
  - slow.delivered == 100%
  - broken.rejected == 20
  - broken.exhausted == 10 # dlq-correct sees to it that exactly these reach the DLQ
needs: [permanent 400, max_attempts, attempts >= 3]
