description: A 410 disables its endpoint, and no other.
load:
  - {rate: 100/s, for: 5s}
endpoints:
  - {name: healthy, count: 4}
  - name: gone
    rules:
      - {status: 410}
expect:
  - healthy.delivered == 100%
  - gone.rejected == 100%
  - gone.attempts < 100% # only those under way when the first answer came
needs: [gone_disables]
