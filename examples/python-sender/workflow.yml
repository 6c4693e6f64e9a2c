# A GitHub Actions job for a sender in a container. Copy it to .github/workflows/.
# It expects HookForge's source in tools/hookforge, as a submodule or a copy.
name: webhooks
on: [pull_request]
permissions:
  contents: read
jobs:
  delivery:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with: {submodules: true}
      - uses: actions/setup-go@v5
        with: {go-version-file: tools/hookforge/go.mod, cache-dependency-path: tools/hookforge/go.sum}
      - run: go -C tools/hookforge install ./cmd/hookforge
      - run: docker compose up --detach --wait
      - run: hookforge run steady flaky-5xx permanent-4xx kill --target container.yaml --out results
      - if: always()
        run: cat results/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: failure()
        uses: actions/upload-artifact@v4
        with: {name: hookforge, path: results}
