package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/report"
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
// After an interruption no further run starts.
func (s Suite) Run(ctx context.Context) ([]report.Summary, error) {
	summaries, errs := make([]*report.Summary, len(s.Runs)), make([]error, len(s.Runs))
	var runs errgroup.Group
	runs.SetLimit(s.Parallel)
	for i, options := range s.Runs {
		runs.Go(func() error {
			if i == 0 || !options.interrupted(ctx) {
				summaries[i], errs[i] = s.runOne(ctx, options)
			}
			return nil
		})
	}
	_ = runs.Wait()

	var judged []report.Summary
	for _, summary := range summaries {
		if summary != nil {
			judged = append(judged, *summary)
		}
	}
	return judged, errors.Join(errs...)
}

func (s Suite) runOne(ctx context.Context, options Options) (*report.Summary, error) {
	name := options.Scenario.Name
	options.Shared = s.Parallel > 1 && len(s.Runs) > 1
	options.Progress = func(stage string, now time.Duration, counts ledger.Counts) {
		s.Progress.Update(name, stage, now, counts)
	}
	if s.Dashboard != nil {
		options.Watch = func(snapshot func(func(*ledger.Ledger))) { s.Dashboard.Watch(name, snapshot) }
		defer s.Dashboard.Finish(name, options.Dir)
	}

	outcome, err := Run(ctx, options)
	s.Progress.Done(name)
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	if outcome.Ledger == nil {
		return nil, err
	}
	s.Progress.Above(func() {
		if len(s.Runs) == 1 {
			report.Print(s.Results, outcome.Summary)
		} else {
			report.PrintLine(s.Results, outcome.Summary)
		}
	})
	return &outcome.Summary, err
}
