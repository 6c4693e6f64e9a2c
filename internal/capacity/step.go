package capacity

import (
	"fmt"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/totals"
	"github.com/hookforge/hookforge/receiver"
)

// Outcome is Held, or the first reason why a rate did not hold.
type Outcome string

const (
	Held        Outcome = "held"
	Lagged      Outcome = "generator-behind"
	Stopped     Outcome = "stopped-early"
	FailedCheck Outcome = "check-failed"
	Growing     Outcome = "backlog-growing"
	Missed      Outcome = "expectation-missed"
	Undecided   Outcome = "inconclusive"
)

const (
	acceptsCheck = "accepts"
	// mostLateShare of the events may leave late while the generator still counts as keeping up.
	mostLateShare = 0.1
	// A step in which the harness stood still for longer than disturbingStall may have failed for that alone.
	disturbingStall = 500 * time.Millisecond
)

// Step is one run at a steady rate.
type Step struct {
	Rate     float64        `json:"rate"` // events a second
	Lead     totals.Seconds `json:"lead"`
	Window   totals.Seconds `json:"window"`
	Confirms bool           `json:"confirms,omitempty"`
	Dir      string         `json:"dir"` // its run folder, from the report's
	Outcome  Outcome        `json:"outcome"`
	Reason   string         `json:"reason,omitempty"`

	OfferedRate  float64             `json:"offered_rate"` // deliveries a second
	SettledRate  float64             `json:"settled_rate"` // deliveries a second, within the window
	Counts       ledger.Counts       `json:"counts"`
	Latency      *totals.Percentiles `json:"latency,omitempty"`
	SQSRequests  *int                `json:"sqs_requests,omitempty"`
	MaxInFlight  *int                `json:"max_in_flight,omitempty"`
	Sender       *Usage              `json:"sender,omitempty"`
	Harness      *Usage              `json:"harness,omitempty"`
	MachineBusy  float64             `json:"machine_busy"`            // the share of all its cores, whoever used them
	FailedChecks map[string]int      `json:"failed_checks,omitempty"` // violations by name
	Evidence     Evidence            `json:"evidence"`

	pace      pace
	disturbed bool
	// startedLate is true of a sender that began late but worked as fast as the load came, as one that polls does.
	startedLate bool
}

// Usage is what a process, or all replicas together, used during a step's load.
type Usage struct {
	Cores      float64 `json:"cores"`
	PeakMemory int64   `json:"peak_memory"`
}

// newStep judges a run. stoppedBy says why its load was ended early, if it was.
func newStep(t trial, result check.Result, events replay, rules [][]receiver.Rule, stoppedBy string) (Step, error) {
	l := result.Ledger
	m, err := measure(l, events, t, rules)
	usage := func(u *history.Usage) *Usage {
		if u == nil {
			return nil
		}
		return &Usage{m.cores(u.CPU), u.PeakMemory}
	}
	offered := t.rate * ratio(l.Layout.Deliveries(l.Header.Planned), l.Header.Planned)
	s := Step{
		Rate: t.rate, Lead: totals.InSeconds(t.lead), Window: totals.InSeconds(t.window), Confirms: t.confirms,
		OfferedRate: offered, SettledRate: rounded(m.window.perSecond(float64(m.settled))),
		Counts: result.All.Counts, Latency: result.All.Latency, SQSRequests: result.All.SQSRequests, MaxInFlight: result.All.MaxInFlight,
		Sender: usage(l.End.Sender), Harness: usage(l.End.Harness), FailedChecks: map[string]int{},
		Evidence: m.evidence(l.Header.Groups, offered), pace: m.pace(), startedLate: m.startedLate(),
	}
	for _, c := range result.Checks {
		if c.Verdict == check.Fail && !c.Known {
			s.FailedChecks[c.Name] = c.Violations
		}
	}
	s.Outcome, s.Reason = s.judge(l, result, stoppedBy)
	s.disturbed = len(s.FailedChecks) == 0 && result.All.Pending == 0 &&
		(s.Outcome == Lagged || s.Outcome == Undecided || l.Stalled(0, t.length()) > disturbingStall)
	return s, err
}

func (s Step) judge(l *ledger.Ledger, result check.Result, stoppedBy string) (Outcome, string) {
	e := s.Evidence
	switch {
	case e.LateShare > mostLateShare:
		return Lagged, fmt.Sprintf("the generator sent %s of the events over %v late", percent(e.LateShare), lateSend)
	case e.GeneratorGrowth > e.BacklogGrowth/2:
		return Lagged, "the generator fell behind by " + format.Rate(e.GeneratorGrowth)
	case stoppedBy != "":
		return Stopped, stoppedBy
	case len(s.FailedChecks) > 0:
		return FailedCheck, s.failures()
	case e.BacklogGrowth > 0:
		return Growing, "the backlog grew by " + format.Rate(e.BacklogGrowth)
	}
	if slices.ContainsFunc(result.Margins, func(m totals.Margin) bool { return m.Unaccepted > 0 }) {
		return Missed, "some publishes were not accepted in time"
	}
	knownToMiss := slices.Contains(l.Header.KnownFailures, check.KnownExpectations)
	for _, o := range result.Expectations {
		if o.Verdict == check.Fail && !knownToMiss {
			return Missed, fmt.Sprintf("expected %s, but observed %s", o.Expect, o.Observed)
		}
	}
	// A known failure hides the run's doubts behind its verdict. The one that bears on capacity is work left over.
	if result.Verdict == check.Inconclusive || result.All.Pending+result.All.Unsent > 0 {
		return Undecided, result.Reasons[len(result.Reasons)-1]
	}
	return Held, ""
}

func (s Step) failures() string {
	var failures []string
	for _, name := range check.Names() {
		if n := s.FailedChecks[name]; n > 0 {
			failures = append(failures, fmt.Sprintf("%s failed (%s)", name, format.Plural(n, "violation", "violations")))
		}
	}
	return format.Some(failures, 3)
}

// violations leaves out refused publishes, which are a fair answer to overload.
func (s Step) violations() (total int) {
	for name, n := range s.FailedChecks {
		if name != acceptsCheck {
			total += n
		}
	}
	return total
}

// Result says in a few words how it went.
func (s Step) Result() string {
	switch {
	case s.Outcome != Held:
		return s.Reason
	case s.Confirms:
		return "held, confirmed"
	default:
		return "held"
	}
}

func percent(share float64) string { return format.Number(100*share) + "%" }
