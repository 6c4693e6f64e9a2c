package check

import (
	"fmt"
	"slices"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/totals"
	"github.com/hookforge/hookforge/internal/units"
)

func verifiesTLS(v *view) finding {
	if wrong := v.run.Header.Groups[v.Event.Group].Certificate; wrong != "" && len(v.Attempts) > 0 {
		return violation("it was sent at %v, although its endpoint's certificate should have been refused (%s)", v.Attempts[0].Arrived, wrong)
	}
	return finding{}
}

func hasBadCertificate(j *Judge, _ *account) bool {
	return slices.ContainsFunc(j.Header.Groups, func(g history.Group) bool { return g.Certificate != "" })
}

func neverConnected(j *Judge, _ *account, _ *totals.Metrics) (Verdict, string) {
	for i, g := range j.Header.Groups {
		if g.Certificate != "" && (j.End == nil || i >= len(j.End.Handshakes) || j.End.Handshakes[i] == 0) {
			return Inconclusive, fmt.Sprintf("the sender never connected to group %s, so it never saw the certificate", g.Name)
		}
	}
	return Pass, ""
}

func followsChanges(v *view) finding {
	for i := range v.Attempts {
		a := &v.Attempts[i]
		if a.Ignores == 0 {
			continue
		}
		step := v.run.Step(a.Ignores - 1)
		if step != nil && step.Error == "" && v.run.Undisturbed(evidence.Span{From: step.To, To: v.reading.SetOut(a)}) > v.promises.ChangesWithin {
			how := "still had only the former secret or URL"
			if step.Releases {
				how = "still went to the endpoint"
			}
			return violation("attempt %d %s, %v after %s", i+1, how, a.Arrived-step.To, nameOf(step))
		}
	}
	return finding{}
}

func isChange(step *evidence.Step) bool { return step.Group != "" }

func hasChanges(j *Judge, _ *account) bool { return slices.ContainsFunc(j.Steps, isChange) }

func endedTooSoon(j *Judge, _ *account, _ *totals.Metrics) (Verdict, string) {
	within := j.Header.Promises.ChangesWithin
	for _, step := range j.Steps {
		if isChange(step) && j.LastSent()-step.To <= within {
			return Inconclusive, fmt.Sprintf("the load ended within %v of %s, which is the time that the sender has to follow it (promises.changes_within)", units.Duration(within), nameOf(step))
		}
	}
	return Pass, ""
}
