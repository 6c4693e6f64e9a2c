name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: Lint, tests and suite
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
      - name: Show the suite's summary
        if: always()
        run: find results -maxdepth 2 -name summary.md -exec cat {} + >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: suite
          path: results

  localstack:
    name: LocalStack
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go test -run LocalStack ./...
        env:
          TEST_LOCALSTACK: "1"
      - run: make build
      - run: bin/hookforge run mixed-faults dead-letter kill queue-outage --sqs localstack --parallel 1 --out results/localstack
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: localstack
          path: results/localstack
