description: Answers left to chance, with a fan-out.
load:
  - {rate: 100/s, for: 5s}
arrivals: poisson
endpoints:
  - name: flaky
    count: 4
    rules:
      - {events: 5%, status: 422}
      - {chance: 45%, status: 500}
      - {chance: 10%, fault: lost-ack}
  - name: subscribers
    count: 3
    fanout: true
    rules:
      - {chance: 50%, fault: reset}
service: {max_attempts: 3}
