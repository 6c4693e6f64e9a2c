description: Waves of concurrent deliveries reuse the connections of the wave before.
load:
  - &wave {burst: 40}
  - &lull {pause: 500ms}
  - *wave
  - *lull
  - *wave
  - *lull
  - *wave
  - *lull
  - *wave
  - *lull
  - *wave
  - *lull
  - *wave
  - *lull
  - *wave
endpoints:
  - name: healthy
    rules:
      - {delay: 100ms}
expect:
  - delivered == 100%
  - connections <= 50%
