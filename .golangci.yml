version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, intrange, misspell, nilerr, nolintlint, rowserrcheck, unconvert, unparam, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    # Imports run one way, in the order of the table in docs/architecture.md.
    depguard:
      rules:
        foundations:
          list-mode: lax
          files: ["${base-path}/internal/units/**", "${base-path}/internal/yamlfile/**", "${base-path}/internal/history/**", "${base-path}/internal/sizing/**", "${base-path}/internal/redact/**", "!$test"]
          deny: [{pkg: github.com/hookforge/hookforge}]
          allow:
            - github.com/hookforge/hookforge/internal/units
        traffic:
          list-mode: lax
          files: ["${base-path}/loadgen/**", "${base-path}/receiver/**", "!$test"]
          deny: [{pkg: github.com/hookforge/hookforge}]
          allow:
            - github.com/hookforge/hookforge/internal/units
            - github.com/hookforge/hookforge/internal/yamlfile
            - github.com/hookforge/hookforge/internal/history
            - github.com/hookforge/hookforge/internal/redact
        service-cores:
          list-mode: lax
          files: ["${base-path}/service/policy/**", "${base-path}/service/queue/**", "${base-path}/service/socket/**", "${base-path}/service/pgurl/**", "!$test"]
          deny: [{pkg: github.com/hookforge/hookforge}]
        service:
          list-mode: lax
          files: ["${base-path}/service/**", "!$test"]
          deny: [{pkg: github.com/hookforge/hookforge}]
          allow:
            - github.com/hookforge/hookforge/service
        ledger:
          list-mode: lax
          files: ["${base-path}/internal/evidence/**", "${base-path}/internal/ledger/**", "${base-path}/internal/totals/**", "!$test"]
          deny: [{pkg: github.com/hookforge/hookforge}]
          allow:
            - github.com/hookforge/hookforge/internal/units
            - github.com/hookforge/hookforge/internal/history
            - github.com/hookforge/hookforge/internal/evidence
            - github.com/hookforge/hookforge/internal/ledger
        check:
          list-mode: lax
          files: ["${base-path}/internal/check/**", "${base-path}/internal/export/**", "!$test"]
          deny: [{pkg: github.com/hookforge/hookforge}]
          allow:
            - github.com/hookforge/hookforge/internal/units
            - github.com/hookforge/hookforge/internal/history
            - github.com/hookforge/hookforge/internal/evidence
            - github.com/hookforge/hookforge/internal/ledger
            - github.com/hookforge/hookforge/internal/totals
        gate:
          list-mode: lax
          files: ["${base-path}/internal/summary/**", "${base-path}/internal/gate/**", "!$test"]
          deny: [{pkg: github.com/hookforge/hookforge}]
          allow:
            - github.com/hookforge/hookforge/internal/units
            - github.com/hookforge/hookforge/internal/history
            - github.com/hookforge/hookforge/internal/totals
            - github.com/hookforge/hookforge/internal/check
            - github.com/hookforge/hookforge/internal/summary
        report:
          list-mode: lax
          files: ["${base-path}/internal/report/**", "!$test"]
          deny: [{pkg: github.com/hookforge/hookforge}]
          allow:
            - github.com/hookforge/hookforge/internal/units
            - github.com/hookforge/hookforge/internal/history
            - github.com/hookforge/hookforge/internal/sizing
            - github.com/hookforge/hookforge/internal/evidence
            - github.com/hookforge/hookforge/internal/ledger
            - github.com/hookforge/hookforge/internal/totals
            - github.com/hookforge/hookforge/internal/check
            - github.com/hookforge/hookforge/internal/summary
            - github.com/hookforge/hookforge/internal/gate
            - github.com/hookforge/hookforge/internal/report
        queues:
          list-mode: lax
          files: ["${base-path}/internal/sqsserver/**", "${base-path}/internal/queues/**", "${base-path}/internal/link/**", "!$test"]
          deny: [{pkg: github.com/hookforge/hookforge}]
          allow:
            - github.com/hookforge/hookforge/service/queue
            - github.com/hookforge/hookforge/internal/history
            - github.com/hookforge/hookforge/internal/sqsserver
        target:
          list-mode: lax
          files: ["${base-path}/internal/target/**", "!$test"]
          deny:
            - pkg: github.com/hookforge/hookforge/internal/chaos
        drivers:
          list-mode: lax
          files: ["${base-path}/internal/target/**", "${base-path}/internal/chaos/**", "!$test"]
          deny:
            - pkg: github.com/hookforge/hookforge/internal/scenario
        inputs:
          list-mode: lax
          files: ["${base-path}/internal/target/**", "${base-path}/internal/chaos/**", "${base-path}/internal/scenario/**", "!$test"]
          deny:
            - pkg: github.com/hookforge/hookforge/internal/harness
            - pkg: github.com/hookforge/hookforge/internal/forecast
        runs:
          list-mode: lax
          files: ["${base-path}/internal/target/**", "${base-path}/internal/chaos/**", "${base-path}/internal/scenario/**", "${base-path}/internal/harness/**", "${base-path}/internal/forecast/**", "!$test"]
          deny:
            - pkg: github.com/hookforge/hookforge/internal/capacity
            - pkg: github.com/hookforge/hookforge/internal/probe
            - pkg: github.com/hookforge/hookforge/internal/hunt
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
