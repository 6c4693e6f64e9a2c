package capacity

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/sizing"
	"github.com/hookforge/hookforge/internal/totals"
)

// Ceiling is the highest rate that held, and what follows from it. Its rates are 0 if none did.
type Ceiling struct {
	MaxRate         float64 `json:"max_rate"` // events a second
	MaxDeliveryRate float64 `json:"max_delivery_rate"`
	MaxAttemptRate  float64 `json:"max_attempt_rate"`
	Replicas        int     `json:"replicas"`  // that it was measured on
	Confirmed       bool    `json:"confirmed"` // by a longer step
	LowerBound      bool    `json:"lower_bound"`
	Limit           *Limit  `json:"limit,omitempty"`
	Knee            float64 `json:"knee,omitempty"`

	RequestsPerDelivery *float64 `json:"requests_per_delivery,omitempty"`
	DollarsPerMillion   *float64 `json:"dollars_per_million,omitempty"` // deliveries
	ReplicasNeeded      int      `json:"replicas_needed,omitempty"`
}

// Result is one search.
type Result struct {
	Value   string        `json:"value,omitempty"` // of the sweep
	Verdict check.Verdict `json:"verdict"`
	Answer  string        `json:"answer"`
	Ceiling
	Figures  []Figure `json:"figures,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Steps    []Step   `json:"steps"`

	best *Step
}

// conclude reads a search's steps. err is what ended it early, if anything did.
func (q Question) conclude(steps []Step, err error, in setting) Result {
	r := Result{Value: in.value, Verdict: check.Inconclusive, Steps: append([]Step{}, steps...), Ceiling: Ceiling{Replicas: in.replicas}}
	curve := r.curve()
	held := slices.IndexFunc(curve, func(s Step) bool { return s.Outcome != Held })
	if held < 0 {
		held = len(curve)
	}
	switch {
	case held == 0 && err != nil:
		r.Answer = fmt.Sprintf("No rate is known to hold: %v.", err)
	case held == 0 && len(curve[0].FailedChecks) > 0:
		r.Verdict = check.Fail
		r.Answer = fmt.Sprintf("The sender is broken, not overloaded: even at %s, %s. See %s.", format.Rate(curve[0].Rate), curve[0].failures(), curve[0].Dir)
		return r
	case held == 0:
		r.Answer = fmt.Sprintf("No rate held: even at %s, %s. See %s.", format.Rate(curve[0].Rate), curve[0].Reason, curve[0].Dir)
	case err == nil && held < len(curve) && passedByLuck(curve[held-1], curve[held:]):
		r.Verdict = check.Fail
		r.Answer = fmt.Sprintf("The sender is broken, not overloaded: at %s, %s, and the slower steps sent too few events to meet so rare a fault. See %s.",
			format.Rate(curve[held].Rate), curve[held].failures(), curve[held].Dir)
		return r
	default:
		r.best = &curve[held-1]
		r.Ceiling = q.ceiling(curve, held-1, err, in)
		r.Figures = q.figures(r, in)
		if r.Answer = q.answer(r.Ceiling, err, in); err == nil {
			r.Verdict = check.Pass
		}
	}
	if i := slices.IndexFunc(steps, func(s Step) bool { return s.violations() > 0 }); i >= 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("At %s, %s. Load is no excuse for that: see %s.", format.Rate(steps[i].Rate), steps[i].failures(), steps[i].Dir))
	}
	return r
}

// curve is the last step at each rate, from the lowest rate up. A short step
// that held is left out once the longer ones have had to go below it.
func (r Result) curve() []Step {
	steps := slices.Clone(r.Steps)
	slices.Reverse(steps)
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Compare(a.Rate, b.Rate) })
	steps = slices.CompactFunc(steps, func(a, b Step) bool { return a.Rate == b.Rate })
	return slices.DeleteFunc(steps, func(s Step) bool {
		return s.Outcome == Held && !s.Confirms && slices.ContainsFunc(r.Steps, func(long Step) bool { return long.Confirms && long.Rate < s.Rate })
	})
}

// passedByLuck tells a rare fault from one that load brings on. A sender that loses one event
// in 500 passes any step that is small enough, and would otherwise be given a low ceiling.
func passedByLuck(best Step, above []Step) bool {
	const convincing = 7 // violations to expect; a chance of one in a thousand that there are none
	violations, deliveries := 0, 0
	for _, s := range above {
		violations, deliveries = violations+s.violations(), deliveries+s.Counts.Deliveries
	}
	return above[0].violations() > 0 && ratio(violations, deliveries)*float64(best.Counts.Deliveries) < convincing
}

func (q Question) ceiling(curve []Step, best int, err error, in setting) Ceiling {
	s := curve[best]
	c := Ceiling{
		MaxRate: s.Rate, MaxDeliveryRate: s.OfferedRate, MaxAttemptRate: s.OfferedRate * ratio(s.Counts.Attempts, s.Counts.Deliveries),
		Replicas: in.replicas, Confirmed: s.Confirms, Knee: min(knee(curve), s.Rate),
	}
	switch {
	case best+1 < len(curve):
		c.Limit = limitOf(curve[best+1], in)
	case err == nil:
		c.Limit = &Limit{Cause: ByMaxRate, Name: causeNames[ByMaxRate], Evidence: "Every rate that was tried held.", lowerBound: true}
	}
	c.LowerBound = c.Limit == nil || c.Limit.lowerBound || curve[best+1].Rate > s.Rate*precision
	if s.SQSRequests != nil && *s.SQSRequests > 0 {
		requests := ratio(*s.SQSRequests, s.Counts.Deliveries)
		c.RequestsPerDelivery, c.DollarsPerMillion = new(rounded(requests)), new(rounded(q.Price.Of(requests*1e6)))
	}
	if q.Need > 0 {
		c.ReplicasNeeded = sizing.Replicas(float64(q.Need), q.Headroom, s.Rate, in.replicas)
	}
	return c
}

// knee is the last rate before p90 latency leaves twice its best for good, or 0 if it never does.
func knee(curve []Step) float64 {
	const jitter = 0.01 // seconds
	curve = slices.DeleteFunc(slices.Clone(curve), func(s Step) bool { return s.Latency == nil })
	if len(curve) == 0 {
		return 0
	}
	p90 := func(s Step) totals.Seconds { return s.Latency.P90 }
	best := p90(slices.MinFunc(curve, func(a, b Step) int { return cmp.Compare(p90(a), p90(b)) }))
	last := len(curve) - 1
	for p90(curve[last]) > max(2*best, best+jitter) {
		last--
	}
	if last == len(curve)-1 {
		return 0
	}
	return curve[last].Rate
}

func (q Question) answer(c Ceiling, err error, in setting) string {
	rate := format.Number(c.MaxRate) + " events a second"
	if c.LowerBound {
		rate = "at least " + rate
	}
	if c.MaxDeliveryRate != c.MaxRate {
		rate += fmt.Sprintf(" (%s deliveries)", format.Number(c.MaxDeliveryRate))
	}
	if !in.external {
		rate += " on " + in.count(c.Replicas)
	}
	answer := fmt.Sprintf("The sender holds %s", rate)
	if in.label != "" {
		answer = fmt.Sprintf("With %s, the sender holds %s", in.label, rate)
	}
	switch {
	case err != nil && !c.Confirmed:
		answer += fmt.Sprintf(", but that is unconfirmed: %v.", err)
	case err != nil:
		answer += fmt.Sprintf(", but %v.", err)
	default:
		answer += ", limited by " + c.Limit.Name + "."
	}
	if c.ReplicasNeeded > 0 {
		about := "about"
		if c.LowerBound {
			about = "at most"
		}
		answer += fmt.Sprintf(" %s with %v headroom takes %s %s.", format.Rate(float64(q.Need)), q.Headroom, about, in.count(c.ReplicasNeeded))
	}
	return answer
}

// count names replicas. Of an external sender, the harness cannot know how many it measured.
func (in setting) count(replicas int) string {
	if in.external {
		return format.Plural(replicas, "deployment like this one", "deployments like this one")
	}
	return format.Plural(replicas, "replica", "replicas")
}
