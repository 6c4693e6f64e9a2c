description: A kill while many retries are waiting costs each delivery at most one attempt too many. A hunt found it in Outpost.
seed: 2
load:
  - {rate: 15/m, for: 1s}
  - {burst: 50}
  - {rate: 15/m, for: 3s}
endpoints:
  - name: failing
    rules:
      - {status: 500, fault: flood}
chaos:
  - {at: 2s, when: retry-waiting, service: kill, for: 500ms}
