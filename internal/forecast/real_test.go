package forecast_test

import (
	"flag"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/hookforge/hookforge/internal/forecast"
	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/target"
)

var timing = flag.Bool("timing", false, "also compare what depends on time with real runs, which needs a quiet machine")

// runner builds the service, and returns a function that runs a scenario on it for real.
func runner(t *testing.T) func(*testing.T, forecast.Options) summary.Summary {
	t.Helper()
	program := filepath.Join(t.TempDir(), "hookforge")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "../../cmd/hookforge").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	server := must(queues.Open(t.Context(), queues.Embedded, queues.Options{}))
	t.Cleanup(func() { _ = server.Close() })
	return func(t *testing.T, o forecast.Options) summary.Summary {
		t.Helper()
		outcome, err := harness.Run(t.Context(), harness.Options{
			Scenario: o.Scenario, Profile: must(target.Load("")), Queues: server,
			Dir: filepath.Join(t.TempDir(), "run"), Executable: program, Shared: true,
		})
		if err != nil {
			t.Fatal(err)
		}
		return outcome.Summary
	}
}

func TestE2ECountsEqualThoseOfARealRun(t *testing.T) {
	run := runner(t)
	for _, name := range []string{"dead-letter", "connection-faults", "permanent-4xx", "fanout", "testdata/chance.yaml"} {
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			// On a busy machine, a short timeout or lease would add attempts that no rule asked for.
			o := load(t, name, "service.timeout=30s", "service.lease=30s")
			predicted, measured := predict(t, o), run(t, o)
			equal(t, "verdict", predicted.Verdict, measured.Verdict)
			for group, want := range measured.Groups {
				got := predicted.Groups[group]
				equal(t, group, got.Counts, want.Counts)
				equal(t, group+".duplicates", got.Duplicates, want.Duplicates)
				equal(t, group+".by_attempts", got.ByAttempts, want.ByAttempts)
			}
		})
	}
}

// With -v this prints the comparison that docs/forecast.md shows.
func TestTimesAgreeWithThoseOfARealRun(t *testing.T) {
	if !*timing {
		t.Skip("pass -timing on a quiet machine")
	}
	run := runner(t)
	for _, name := range []string{"mixed-faults", "testdata/chance.yaml", "outage", "in-flight-limit", "testdata/long-outage.yaml", "testdata/throttled.yaml", "testdata/few-slots.yaml"} {
		t.Run(filepath.Base(name), func(t *testing.T) {
			o := load(t, name)
			predicted, measured := predict(t, o), run(t, o)
			agree(t, predicted, measured)
			p, m := predicted.Metrics, measured.Metrics
			t.Logf("max_backlog: %d against %d", p.MaxBacklog, m.MaxBacklog)
			t.Logf("max_in_flight: %d against %d", *p.MaxInFlight, *m.MaxInFlight)
			t.Logf("sqs_requests: %d against %d", *p.SQSRequests, *m.SQSRequests)
		})
	}
}
