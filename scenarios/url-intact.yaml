description: An endpoint's query string, which often holds its token, arrives unchanged, on a retry too.
load:
  - {rate: 30/s, for: 2s}
endpoints:
  - name: token
    count: 5
    query: token=a%2Fb%3D%3D
    rules:
      - &once {attempts: 1, events: 50%, status: 500}
  - name: several
    count: 5
    query: z=1&a=x%20y&a=b+c&flag
    rules: [*once]
expect:
  - delivered == 100%
needs: [attempts >= 2]
