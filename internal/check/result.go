// Package check turns a history into verdicts, as a stream. To follow one, read examine in judge.go.
//
// A check fails only on evidence that no correct at-least-once sender could
// have produced. Where the evidence cannot tell, the verdict is inconclusive.
package check

import (
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/totals"
)

// Verdict is the judgement of a check, an expectation or a run.
type Verdict string

const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
	Skipped      Verdict = "skipped"
)

// Result is the judgement of a run.
type Result struct {
	Verdict Verdict
	// Reasons explain any verdict but a plain pass, the weightiest first.
	Reasons []string
	// Known is set on a failure that the target's profile lists in full. It does not fail a suite.
	Known        bool
	Checks       []Check
	Expectations []Observation
	// Unfelt names the chaos commands that had no visible effect.
	Unfelt []string
	// IdleSteps counts the chaos steps that met too little for a pass.
	IdleSteps int

	All     totals.Metrics
	Groups  []totals.Metrics // as in the header
	Margins []totals.Margin  // likewise
	Series  totals.Series

	// These two go on changing while a run does.
	Ledger  *ledger.Ledger
	Stories []Story
}

// Story is a delivery that is worth telling.
type Story struct {
	*ledger.Delivery
	Title  string // why
	Check  string // the check or expectation that it broke, if any
	Detail string // how it did
}

// Check is the outcome of one named rule.
type Check struct {
	Name       string    `json:"name"`
	Verdict    Verdict   `json:"verdict"`
	Violations int       `json:"violations"` // events or deliveries, each counted once
	Excused    int       `json:"excused"`
	Examples   []Example `json:"examples"`
	// ExcusedExamples name the fault behind the first excused cases.
	ExcusedExamples []Example `json:"excused_examples,omitempty"`
	Reason          string    `json:"reason,omitempty"`    // why it is skipped or inconclusive
	MustFail        bool      `json:"must_fail,omitempty"` // the scenario exists to see it fail
	Known           bool      `json:"known,omitempty"`     // it failed, as the target's profile says it does
}

// Example points to one case in the history.
type Example struct {
	Event    int    `json:"event"`
	Marker   string `json:"marker"`
	Endpoint int    `json:"endpoint"`
	Group    string `json:"group"`
	Detail   string `json:"detail"`
}

// Observation is the outcome of one expectation.
type Observation struct {
	Expect   string  `json:"expect"`
	Observed string  `json:"observed"`
	Verdict  Verdict `json:"verdict"`
	Reason   string  `json:"reason,omitempty"` // why it is inconclusive or skipped
}
