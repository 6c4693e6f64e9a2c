description: Every 2xx is a success, not only 200.
load:
  - {rate: 50/s, for: 2s}
endpoints:
  - {name: created, count: 5, rules: [{status: 201}]}
  - {name: queued, count: 5, rules: [{status: 202}]}
  - {name: no-content, count: 5, rules: [{status: 204}]}
  - {name: unassigned, count: 5, rules: [{status: 299}]}
expect:
  - delivered == 100%
  - redeliveries == 0
