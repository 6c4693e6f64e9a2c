package report

import (
	"sync"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/totals"
)

// A live page is drawn under the run's lock, so it may take only one part in lookShare of the time.
const lookShare = 40

// watched is one run on the dashboard.
type watched struct {
	scenario string

	mu       sync.Mutex
	snapshot func(use func(*check.Judge)) // nil once it has finished
	dir      string
	document *runDocument
	nextLook time.Time
}

func (run *watched) look(use func(*check.Judge)) {
	if run.snapshot != nil {
		run.snapshot(use)
	}
}

func (run *watched) folder() string {
	run.mu.Lock()
	defer run.mu.Unlock()
	return run.dir
}

// current is the run's document, which takes a pass over its open deliveries and so may be a little old.
func (run *watched) current() runDocument {
	run.mu.Lock()
	defer run.mu.Unlock()
	if began := time.Now(); !began.Before(run.nextLook) {
		run.look(func(j *check.Judge) {
			result := j.Result()
			run.document = new(newRunDocument(result, soFar(summary.New(result))))
		})
		run.nextLook = began.Add(max(time.Since(began)*lookShare, pollEvery/2))
	}
	if run.document == nil {
		s := run.waiting()
		return runDocument{headline: runHeadline(s), Summary: s}
	}
	return *run.document
}

// summary has only the counts that cost nothing, until the run has finished.
func (run *watched) summary() summary.Summary {
	run.mu.Lock()
	defer run.mu.Unlock()
	if run.snapshot == nil && run.document != nil {
		return run.document.Summary
	}
	s := run.waiting()
	run.look(func(j *check.Judge) {
		h := j.Header
		s = summary.Summary{
			Scenario: h.Scenario, Description: h.Description, Seed: h.Seed, Target: h.Target, SQS: h.SQS, Verdict: running,
			Version: h.Version, Started: h.Started, Duration: totals.InSeconds(j.Now), Host: h.Host, Labels: h.Labels,
			Metrics: totals.Metrics{Counts: j.Live()},
		}
	})
	return s
}

func (run *watched) waiting() summary.Summary {
	if run.dir != "" {
		return summary.Summary{Scenario: run.scenario, Verdict: check.Inconclusive, Reasons: []string{"its report could not be written"}}
	}
	return summary.Summary{Scenario: run.scenario, Verdict: running, Reasons: []string{"Setting up"}}
}

// soFar withdraws what only the end of a run can decide. Violations that have been seen stand.
func soFar(s summary.Summary) summary.Summary {
	s.Verdict, s.Known, s.Reasons = running, false, []string{}
	for i := range s.Checks {
		switch c := &s.Checks[i]; {
		case c.Verdict == check.Fail && !c.MustFail:
			s.Reasons = append(s.Reasons, c.Name+" is failing, with "+findings(*c)+" so far")
		case c.Verdict == check.Pass || c.Verdict == check.Inconclusive:
			c.Verdict, c.Reason = running, ""
		}
	}
	for i := range s.Expectations {
		s.Expectations[i].Verdict, s.Expectations[i].Reason = running, ""
	}
	return s
}
