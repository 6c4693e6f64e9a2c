package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/units"
)

// Step is one chaos step, from when it was done until the sender was ready again.
type Step struct {
	Span
	history.Chaos
	// back is when the first publish was sent that the sender accepted afterwards, or units.Forever.
	back time.Duration
}

// Label names it as its scenario does.
func (s *Step) Label() string {
	label := fmt.Sprintf("%s: %s", s.Subject, s.Action)
	if s.Replica > 0 {
		label += fmt.Sprintf(" (replica %d)", s.Replica)
	}
	if only := s.Process + s.Link + s.Group; only != "" {
		label += " (" + only + ")"
	}
	return label
}

// Idle is true of a step that is known to have touched nothing.
func (s *Step) Idle() bool { return s.Counted && s.Recovered && s.Affected == 0 && s.Error == "" }

// reach is when it can strike.
func (s *Step) reach() Span {
	if s.Lingers {
		return Span{s.From, units.Forever}
	}
	return s.Span
}

func (s *Step) excuses() bool { return s.Interrupts && !s.Idle() }

// Step returns the one that has a number in its scenario, or nil if it has not begun.
func (r *Run) Step(number int) *Step {
	if i := slices.IndexFunc(r.Steps, func(s *Step) bool { return s.Step == number }); i >= 0 {
		return r.Steps[i]
	}
	return nil
}

func (r *Run) addChaos(c *history.Chaos) {
	s := r.Step(c.Step)
	if s == nil {
		s = &Step{Span{c.At, units.Forever}, *c, units.Forever}
		r.Steps = append(r.Steps, s)
	}
	s.From, s.Error = min(s.From, c.At), max(s.Error, c.Error)
	if c.Recovered {
		s.To, s.Recovered, s.Affected = c.At, true, c.Affected
	}
	slices.SortFunc(r.Steps, func(a, b *Step) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Step, b.Step)) })
	r.steps = stepIndex{}
}

// stepIndex is built when it is first needed.
type stepIndex struct {
	all, excusing, recurring spans
	inForce                  cover
	byEnd                    []*Step
	over                     time.Duration // when silence begins to count again
	lingers                  time.Duration // what a step that lingers adds to any later silence
}

func (r *Run) indexed() *stepIndex {
	x := &r.steps
	if len(x.byEnd) == len(r.Steps) {
		return x
	}
	for _, s := range r.Steps {
		x.over = max(x.over, min(s.To, history.LongestTime)+r.recovery(s)-r.Header.Promises.RetryWithin)
		if s.Lingers && s.excuses() {
			x.lingers = r.recovery(s) - r.Header.Promises.RetryWithin
		}
		x.all.add(s.Span)
		x.inForce.add(Span{s.From, min(s.To, history.LongestTime)})
		if s.excuses() {
			x.excusing.add(s.reach())
		}
		if s.excuses() && s.Recurs {
			x.recurring.add(r.atItsWorst(s))
		}
	}
	x.byEnd = slices.SortedStableFunc(slices.Values(r.Steps), func(a, b *Step) int { return cmp.Compare(a.To, b.To) })
	return x
}

// recovery is how long after a step the sender may take to be back at work.
func (r *Run) recovery(s *Step) time.Duration {
	promised := r.Header.Promises
	if s.Upsets() {
		return max(promised.RetryWithin, min(promised.RecoversWithin, history.LongestTime))
	}
	return promised.RetryWithin
}

// atItsWorst is when a step can strike one delivery again and again. One that lingers can until the sender has had its time to recover.
func (r *Run) atItsWorst(s *Step) Span {
	if s.Lingers && s.Recovered {
		return Span{s.From, s.To + r.recovery(s)}
	}
	return s.Span
}

// During lists the steps that were in force at some point of a span.
func (r *Run) During(span Span) (steps []*Step) {
	for i, wanted := 0, r.indexed().all.overlapping(span); i < len(r.Steps) && len(steps) < wanted; i++ {
		if r.Steps[i].Overlaps(span) {
			steps = append(steps, r.Steps[i])
		}
	}
	return steps
}

// SawAccepted takes note that the sender was up when a publish was sent. Call it once the steps that had ended by then are known.
func (r *Run) SawAccepted(sent time.Duration) {
	r.lastAccepted = max(r.lastAccepted, sent)
	byEnd := r.indexed().byEnd
	for i := sort.Search(len(byEnd), func(i int) bool { return byEnd[i].To > sent }) - 1; i >= 0 && byEnd[i].back >= sent; i-- {
		byEnd[i].back = sent
	}
}

// Recovering tells whether a chaos step accounts for a refused publish, and which. A sender may refuse
// from a step's start until a grace after it accepts again, but for no longer than its recovery.
// A step that lingers can begin such a stretch again, at any later time.
func (r *Run) Recovering(p *history.Publish) (step *Step, recovering Certainty) {
	for _, s := range r.indexed().byEnd {
		late, overdue, back := p.Sent-s.To, p.Sent-s.To > r.recovery(s), s.back
		if s.Lingers && s.excuses() {
			overdue, back = overdue && p.Sent-r.refusingSince(p) > r.recovery(s), units.Forever
			if r.lastAccepted > p.Sent {
				back = r.lastAccepted
			}
		}
		switch {
		case p.Answered < s.From:
		case late <= 0, back < p.Sent && p.Sent <= back+r.Grace():
			return s, Yes
		case back < p.Sent:
		case !overdue && (late <= r.Grace() || back != units.Forever):
			return s, Yes
		case !overdue || r.Header.Promises.Assumed:
			step, recovering = s, Maybe
		}
	}
	return step, recovering
}

// refusingSince is when the stretch of refusals began that a refused publish is in.
// A stretch ends with a grace that has no refusal, if the sender then accepts again.
func (r *Run) refusingSince(p *history.Publish) time.Duration {
	if first, end := r.refusals.reaching(Span{min(r.lastAccepted, p.Sent), p.Sent}); first < end {
		return r.refusals.parts[first].From
	}
	return p.Sent
}

// stuck reports whether, since a step, the sender has neither accepted nor attempted anything for
// longer than it may take to recover, and never did again. One that is only slow gets something done.
func (r *Run) stuck(p *history.Publish) bool {
	return !r.Header.Promises.Assumed && slices.ContainsFunc(r.Steps, func(s *Step) bool {
		return p.Sent-max(s.To, r.refusingSince(p), r.lastAccepted, r.lastAttempt) > r.recovery(s)
	})
}

// FollowingChange reports whether the sender may still go by what some endpoint was before a change.
func (r *Run) FollowingChange(now time.Duration) bool {
	return slices.ContainsFunc(r.Steps, func(s *Step) bool {
		return s.Group != "" && r.Undisturbed(Span{s.To, now}) <= r.Header.Promises.ChangesWithin
	})
}

// FaultsEnded is when the last chaos step or timed rule that has ended did so.
func (r *Run) FaultsEnded() (end time.Duration) {
	note := func(s Span) {
		if s.To <= r.Now {
			end = max(end, s.To)
		}
	}
	for _, s := range r.Steps {
		note(s.Span)
	}
	for _, group := range r.Header.Groups {
		for _, w := range group.Windows {
			note(WindowSpan(w))
		}
	}
	return end
}
