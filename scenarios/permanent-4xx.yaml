description: A refusal is final; it is not retried, and does not stop the endpoint's other events.
load:
  - {rate: 100/s, for: 4s}
endpoints:
  - name: picky
    count: 3
    rules:
      - {events: 10%, status: 400}
      - {events: 10%, status: 404}
      - {events: 10%, status: 422}
  - name: forbidden
    rules:
      - {status: 403}
expect:
  - picky.rejected == 30%
  - picky.delivered == 70%
  - forbidden.rejected == 100%
  - redeliveries == 0
needs: [permanent 400, permanent 403, permanent 404, permanent 422]
