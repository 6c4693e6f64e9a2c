package capacity

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/sizing"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/loadgen"
)

// Question is what is asked of a sender.
type Question struct {
	Scenario *scenario.Scenario
	Profile  *target.Profile
	Sweep    Sweep
	// WithSet loads the scenario's file with one more --set. A sweep changes the file, not
	// the value, so that defaults follow it: a group's weight grows with its count.
	WithSet  func(set string) (*scenario.Scenario, error)
	Window   time.Duration // the judged part of a step, at least
	MaxRate  units.Rate    // 0 for no limit
	Need     units.Rate    // 0 for no count of replicas
	Headroom units.Share
	Price    sizing.Price
}

// Options say where a study runs, and who hears of it.
type Options struct {
	Queues *queues.Server
	Dir    string // for the report and the steps' run folders; it must not exist yet
	Origin harness.Origin
	// StepOrigin is that of the run in dir.
	StepOrigin func(dir string) harness.Origin
	// Stop ends the step under way, which then drains, and starts no other. Ending Run's context skips the drain.
	Stop     <-chan struct{}
	Progress *report.Progress
	// OnStep hears of each step as it ends, with the sweep's KEY=VALUE if there is one.
	OnStep func(setting string, step Step)
}

// Study is a question whose every variant has been checked.
type Study struct {
	Question
	variants []variant
}

// NewStudy starts nothing.
func NewStudy(q Question) (*Study, error) {
	if q.Window < time.Second || q.Window > time.Hour {
		return nil, errors.New("--step must be from 1s to 1h")
	}
	variants, err := q.newVariants()
	return &Study{q, variants}, err
}

// Run searches each variant in turn. With an error, the report is nil unless some step was judged.
func (s *Study) Run(ctx context.Context, o Options) (*Report, error) {
	if err := os.Mkdir(o.Dir, 0o755); err != nil {
		return nil, err
	}
	header := harness.NewHeader(s.Scenario, s.variants[0].plan, o.Origin)
	if header.SQS = o.Queues.Backend().Label(s.variants[0].scenario.Queue.Like); !s.variants[0].plan.UsesQueues {
		header.SQS = noQueues
	}

	var results []Result
	var err error
	for _, v := range s.variants {
		r := &runner{Options: o, variant: v, profile: s.Profile}
		search := search{
			first: firstRate(v.scenario), most: float64(cmp.Or(s.MaxRate, loadgen.MaxRate)),
			warmup: time.Duration(v.scenario.Warmup), window: s.Window,
			try: func(t trial) (Step, error) { return r.try(ctx, t) },
		}
		// What ends one search also holds for the next.
		if err == nil {
			err = search.run()
		}
		results = append(results, s.conclude(search.steps, err, s.setting(v, header)))
	}
	switch _, unanswered := errors.AsType[noAnswer](err); {
	case unanswered:
		err = nil
	case err != nil && len(results[0].Steps) == 0:
		return nil, err
	}
	return s.newReport(header, results), err
}
