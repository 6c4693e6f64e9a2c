description: Waves of concurrent deliveries reuse the connections of the wave before.
load:
  - &wave {burst: 40}
  - &lull {pause: 900ms}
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
      - {delay: 400ms} # a whole wave is open at once, even from a slow sender
expect:
  - delivered == 100%
  - connections <= 50%
needs: [parallel]
