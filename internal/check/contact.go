package check

import (
	"fmt"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/units"
)

// contact is what a chaos step met. One that met nothing has tested nothing.
type contact uint8

const (
	underWay    contact = 1 << iota // an event that was being published or delivered
	requestOpen                     // at the moment that it struck
	troubled                        // an event that was refused, late or cut off
)

func (a *account) noteSteps(v *view) {
	e := v.Event
	span := evidence.Span{From: e.Sent, To: max(e.Answered, v.LastSign())}
	if v.Unsettled() {
		span.To = units.Forever
	}
	if !e.Published {
		return
	}
	for _, step := range v.run.During(span) {
		met := underWay
		for _, attempt := range v.Delivery.Attempts {
			if attempt.Arrived <= step.From && step.From <= attempt.Ended {
				met |= requestOpen
			}
		}
		if v.troubled() {
			met |= troubled
		}
		a.steps[step.Step] |= met
	}
}

func (v *view) troubled() bool {
	e, attempts, patience := v.Event, v.Delivery.Attempts, v.run.Patience()
	if e.Outcome != history.Accepted || e.Answered-e.Sent > patience || v.Unsettled() {
		return true
	}
	for _, a := range attempts {
		if a.HungUp && a.Fault == "" {
			return true
		}
	}
	return len(attempts) > 0 && attempts[0].Arrived-e.Answered > patience
}

// unfeltSteps names the user's own commands that left no trace.
func (j *Judge) unfeltSteps(all *account) (names []string) {
	for _, step := range j.Steps {
		if step.Opaque && step.Recovered && step.Error == "" && all.steps[step.Step]&troubled == 0 {
			names = append(names, nameOf(step))
		}
	}
	return names
}

func nameOf(step *evidence.Step) string {
	return fmt.Sprintf("chaos step %d (%s)", step.Step+1, step.Label())
}
