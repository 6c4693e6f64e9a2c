description: One endpoint gets 1,000 deliveries a second through short batches, 20 ms away, and no backlog grows.
load: [{rate: 1000/s, for: 20s}]
endpoints: [{name: busy}]
queue: {like: aws}
expect:
  - delivered == 100%
  - duplicates == 0
  - latency.p50 < 1s scheduled 15s..20s # at 900 a second, these would be 2 s late
