description: Every delivery waits out a fault after its first attempt, and then meets its group's answer.
load:
  - {rate: 60/s, for: 1s}
  - {rate: 9/s, for: 8s}
  - {rate: 60/s, for: 1s}
payload: {inline: ['{"id": 9007199254740993, "html": "<b>"}']}
endpoints:
  - name: healthy
    rules:
      - &wait {attempts: 1, status: 503, retry_after: 4s, delay: 200ms}
  - {name: failing, rules: [*wait, {status: 500}]}
  - {name: refusing, rules: [*wait, {status: 400}]}
  - {name: busy, rules: [*wait, {attempts: 2..3, status: 429, retry_after: 4s}]}
  - {name: moved, rules: [*wait, {attempts: 2, status: 307, fault: redirect}]}
service: {max_attempts: 5, timeout: 4s}
