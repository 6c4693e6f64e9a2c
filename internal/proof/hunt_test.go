package proof

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/hunt"
	"github.com/hookforge/hookforge/internal/proof/testdata/bug"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/scenarios"
)

// Each hunt takes minutes, so by default there is one.
var everyCoincidence = os.Getenv("TEST_EVERY_COINCIDENCE") != ""

// untilWritten ends a hunt at its first finding.
type untilWritten struct {
	t    *testing.T
	stop func()
}

func (w untilWritten) Write(line []byte) (int, error) {
	if w.t.Logf("%s", line); bytes.Contains(line, []byte("Wrote")) {
		w.stop()
	}
	return len(line), nil
}

func TestE2EAHuntFindsAndShrinksACoincidence(t *testing.T) {
	b := newBench(t)
	for _, c := range coincidences {
		if everyCoincidence || c.bug == bug.CancelsSiblings {
			t.Run(string(c.bug), func(t *testing.T) { c.hunt(t, b) })
		}
	}
}

func (c coincidence) hunt(t *testing.T, b bench) {
	h, err := hunt.New(b.profile(t, nil, plants{{Bug: c.bug, Event: bug.EveryEvent}}), queues.Embedded, nil)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	dir := t.ArtifactDir()
	report, err := h.Run(ctx, hunt.Options{
		For: 3 * time.Minute, Seed: 1, Parallel: 6, Dir: dir, Queues: b.queues, Progress: untilWritten{t, stop}, Rerun: func(path string) string { return path },
	})
	if err != nil {
		t.Fatal(err)
	}
	i := slices.IndexFunc(report.Found, func(f hunt.Finding) bool { return !f.CutShort })
	if i < 0 || !slices.Contains(c.by, report.Found[i].Check) || report.Found[i].Failed == 0 {
		t.Fatalf("%s: %+v", report.Reason, report.Found)
	}
	found := load(t, filepath.Join(dir, hunt.FoundDir, report.Found[i].Check+".yaml"))
	if found.Schedule().Count() > 50 || len(found.Endpoints) > 1 || len(found.Chaos) > c.needs+1 {
		t.Errorf("it was shrunk only to:\n%s", found.YAML())
	}
	trial{scenario: found, judge: passes}.hold(t, b)
}

func TestE2ETheSuiteMissesTheCoincidences(t *testing.T) {
	if !everyCoincidence {
		t.Skip("it only shows that the hunts are needed: set TEST_EVERY_COINCIDENCE")
	}
	var all plants
	for _, c := range coincidences {
		all = append(all, bug.Plant{Bug: c.bug, Event: bug.EveryEvent})
	}
	var trials []trial
	for _, name := range scenarios.Suite.Names() {
		trials = append(trials, trial{name: name, scenario: load(t, name), plants: all, judge: func(outcome harness.Outcome) (m mistakes) {
			if outcome.Verdict == check.Fail {
				m.err("the suite does catch one")
			}
			return m
		}})
	}
	newBench(t).holdAll(t, trials)
}
