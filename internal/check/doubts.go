package check

import (
	"slices"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/units"
)

// doubts lists why the run as a whole proves less than its scenario set out to.
func (j *Judge) doubts(r *Result, all *account) (reasons []string) {
	doubt := func(format string, args ...any) { reasons = append(reasons, words(format, args...)()) }
	if j.End == nil {
		doubt("the history ends early, at %v: the harness was killed or could not write it", j.Now)
	} else if j.End.Ending == history.Interrupted {
		doubt("the run was interrupted")
	}
	for _, note := range j.Notes {
		if note.Inconclusive {
			doubt("%s", note.Text)
		}
	}
	if starved := j.Starved(all.sent, all.late); starved != "" {
		doubt("%s", starved)
	}
	if r.All.Unsent > 0 {
		doubt("%s never sent", units.Plural(r.All.Unsent, "event was", "events were"))
	}
	if pending := r.All.Pending - r.All.Waiting; pending > 0 {
		noLoss := slices.Index(Names(), noLossName)
		doubt("%s still pending when the run ended: %s", units.Plural(pending, "delivery was", "deliveries were"), all.checks[noLoss].doubts.first[0].Detail)
	}
	if r.All.Planned == 0 {
		doubt("the load has no events")
	}
	for _, step := range j.Steps {
		if step.Error != "" {
			doubt("%s failed: %s", nameOf(step), step.Error)
		} else if step.Recovered && !isChange(step) && (step.Idle() || !step.Counted && all.steps[step.Step]&underWay == 0) {
			doubt("%s affected nothing", nameOf(step))
			r.IdleSteps++
		}
	}
	if missed := j.Header.ChaosSteps - len(j.Steps); missed > 0 {
		doubt("%s never ran", units.Plural(missed, "chaos step", "chaos steps"))
	}
	return reasons
}

// missedRequests are the slightest of doubts: steps that ended the sender between requests,
// which shows little, unless they were meant to, or met another step.
func (j *Judge) missedRequests(all *account) (reasons []string) {
	for _, step := range j.Steps {
		aimed := step.Aimed || len(j.During(step.Span)) > 1
		if step.Ends && !aimed && step.Recovered && step.Error == "" && all.steps[step.Step]&(underWay|requestOpen) == underWay {
			reasons = append(reasons, nameOf(step)+" met no open request, so it shows little (meeting one takes a rule with a delay, and when: request-open)")
		}
	}
	return reasons
}
