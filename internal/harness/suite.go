package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/units"
)

// Suite runs scenarios side by side, and shows each as it goes and as it ends.
type Suite struct {
	Runs      []Options
	Parallel  int
	Results   io.Writer
	Progress  *report.Progress
	Dashboard *report.Dashboard // optional
}

// Run returns the summaries of the runs that were judged, in order.
// No further run starts after an interruption, or once the target is plainly not set up right.
func (s Suite) Run(ctx context.Context) ([]summary.Summary, error) {
	summaries, errs := make([]*summary.Summary, len(s.Runs)), make([]error, len(s.Runs))
	var setUps setUps
	var runs errgroup.Group
	runs.SetLimit(s.Parallel)
	for i, options := range s.Runs {
		runs.Go(func() error {
			if i == 0 || !Interrupted(ctx, options.Stop) && setUps.allowAnother() {
				summaries[i], errs[i] = s.runOne(ctx, options, &setUps)
			}
			return nil
		})
	}
	_ = runs.Wait()

	var judged []summary.Summary
	for _, summary := range summaries {
		if summary != nil {
			judged = append(judged, *summary)
		}
	}
	if n := int(setUps.withheld.Load()); n > 0 {
		errs = append(errs, fmt.Errorf("%s not run, since every set-up so far has failed", units.Plural(n, "scenario was", "scenarios were")))
	}
	return judged, errors.Join(errs...)
}

// setUps spares a suite from waiting for the same mistake in each of its scenarios.
type setUps struct {
	failed, withheld atomic.Int32
	worked           atomic.Bool
}

// allowAnother takes one failure to be its scenario's own, and two to be the target's.
func (s *setUps) allowAnother() bool {
	if s.worked.Load() || s.failed.Load() < 2 {
		return true
	}
	s.withheld.Add(1)
	return false
}

func (s Suite) runOne(ctx context.Context, options Options, setUps *setUps) (*summary.Summary, error) {
	name := options.Scenario.Name
	options.Shared = s.Parallel > 1 && len(s.Runs) > 1
	options.Progress = func(stage string, now time.Duration, counts ledger.Counts) {
		s.Progress.Update(name, stage, now, counts)
	}
	options.Watch = func(snapshot func(func(*check.Judge))) {
		setUps.worked.Store(true)
		if s.Dashboard != nil {
			s.Dashboard.Watch(name, snapshot)
		}
	}

	outcome, err := Run(ctx, options)
	if s.Dashboard != nil {
		s.Dashboard.Finish(name, options.Dir, outcome.Result)
	}
	s.Progress.Done(name)
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	if outcome.Ledger == nil {
		return nil, err
	}
	if outcome.Summary.Ending == history.SetupFailed {
		setUps.failed.Add(1)
	}
	s.Progress.Above(func() {
		if outcome.Untidy != nil {
			fmt.Fprintf(s.Results, "%s: cleaning up failed: %v\n", name, outcome.Untidy)
		}
		if len(s.Runs) == 1 {
			report.Print(s.Results, outcome.Summary)
		} else {
			report.PrintLine(s.Results, outcome.Summary)
		}
	})
	return &outcome.Summary, err
}
