description: Retries in backoff fill the queue's in-flight limit, so polls return nothing; that is a delay, not a loss.
load:
  - {rate: 100/s, for: 3s}
endpoints:
  - {name: healthy, count: 2}
  - name: flaky
    count: 4
    rules:
      - {attempts: 1, status: 500}
queue: {in_flight_limit: 40}
expect:
  - delivered == 100%
  - duplicates == 0
assume:
  - max_in_flight == 40 # the limit was really reached
needs: [reference] # other senders may keep their retries out of flight
