description: Ten thousand events, of which a few meet the answers of planted.yaml.
load:
  - {rate: 200/s, for: 50s}
payload: {inline: ['{"id": 9007199254740993, "html": "<b>"}']}
endpoints:
  - {name: hay, count: 5, weight: 195}
  - name: healthy
    rules:
      - &wait {attempts: 1, status: 503}
  - {name: failing, rules: [*wait, {status: 500}]}
  - {name: refusing, rules: [*wait, {status: 400}]}
  - {name: busy, rules: [*wait, {attempts: 2, status: 429, retry_after: 4s}]}
  - {name: moved, rules: [*wait, {attempts: 2, status: 307, fault: redirect}]}
service: {max_attempts: 5, timeout: 8s}
