description: Deliveries that use up their attempts reach the DLQ; one that succeeds on its last does not.
load:
  - {rate: 100/s, for: 3s}
endpoints:
  - name: dead
    count: 25
    rules:
      - {status: 500}
  - name: last-chance
    count: 25
    rules:
      - {attempts: 1..3, status: 500}
  - name: poisoned # a few events always fail, and must not hold up the rest
    count: 25
    rules:
      - {events: 10%, status: 500}
service: {max_attempts: 4}
expect:
  - dead.dlq == 100%
  - last-chance.delivered == 100%
  - poisoned.dlq == 10%
  - poisoned.delivered == 90%
needs: [dead, max_attempts, attempts >= 4, retrying <= 45s]
