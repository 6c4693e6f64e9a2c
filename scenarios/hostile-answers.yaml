description: Answers that trickle or never end neither hang the sender nor make it loop.
load:
  - {rate: 25/s, for: 2s}
endpoints:
  - {name: healthy}
  - name: floods
    count: 5
    weight: 1
    rules:
      - {status: 200, fault: flood}
  - name: drips
    count: 5
    weight: 1
    rules:
      - {status: 200, fault: drip}
  - name: fails-and-floods
    count: 5
    weight: 1
    rules:
      - {attempts: 1..2, status: 500, fault: flood}
  - name: fails-and-drips
    count: 5
    weight: 1
    rules:
      - {attempts: 1, status: 500, fault: drip}
service: {max_attempts: 2}
expect:
  - healthy.delivered == 100%
  - floods.delivered == 100%
  - drips.delivered == 100%
  - fails-and-drips.delivered == 100%
needs: [timeout, attempts >= 2]
