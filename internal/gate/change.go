package gate

import (
	"math"
	"slices"

	"github.com/hookforge/hookforge/internal/check"
)

// Change is one metric in both runs. A value is nil if its run had no samples, and the limit if it is not gated.
type Change struct {
	check.Subject
	Base, New, Limit *float64
	Regressed        bool
}

// shownMetrics are in every comparison. Others appear when they regress or have a tolerance.
var shownMetrics = []string{
	"accepted", "declined", "unknown", "delivered", "rejected", "exhausted", "lost", "pending", "dlq", "redeliveries", "duplicates",
	"latency.p50", "latency.p99", "latency.max", "accept.p99", "throughput", "drain_time", "recovery_time", "max_backlog", "sqs_requests",
}

var moreIsBetter = []string{"throughput", "accepted", "deliveries", "delivered"}

func subjectOf(group, metric string) check.Subject {
	subject, _ := check.ParseSubject(metric) // the names are this file's own
	subject.Group = group
	return subject
}

func (p *Pair) compareMetrics(tolerances []Tolerance) {
	seen := map[string]bool{}
	add := func(subject check.Subject, always bool) {
		name := subject.Name()
		change, ok := p.change(subject, tolerances)
		if seen[name] || !ok || !always && !change.Regressed {
			return
		}
		seen[name], p.Changes = true, append(p.Changes, change)
	}
	for _, metric := range shownMetrics {
		add(subjectOf("", metric), true)
	}
	for _, t := range tolerances {
		add(t.Subject, true)
	}
	// A group whose rules ignore the clock is held exactly, whatever the noise of its neighbours.
	if groups := p.New.GroupNames(math.MaxInt); len(groups) > 1 {
		for _, group := range groups {
			for _, metric := range outcomeCounts {
				add(subjectOf(group, metric), false)
			}
		}
	}
}

// change is not ok if there is nothing to compare.
func (p Pair) change(subject check.Subject, tolerances []Tolerance) (c Change, ok bool) {
	was, had := read(subject, p.Base)
	now, has := read(subject, p.New)
	c.Subject = subject
	if has {
		c.New = &now
	}
	if !had {
		return c, has
	}
	c.Base = &was

	own := slices.IndexFunc(tolerances, func(t Tolerance) bool { return t.Name() == subject.Name() })
	// A tolerance on the run's count frees its groups' counts, and one on a group's frees the run's. They would gate it still.
	covered := slices.ContainsFunc(tolerances, func(t Tolerance) bool {
		_, applies := read(t.Subject, p.Base)
		return applies && t.Metric() == subject.Metric() && (t.Group == "" || subject.Group == "")
	})
	switch {
	case own >= 0:
		slack := was*tolerances[own].share + tolerances[own].amount
		limit, sign := was+slack, 1.0
		if slices.Contains(moreIsBetter, subject.Metric()) {
			limit, sign = max(was-slack, 0), -1
		}
		c.Limit, c.Regressed = &limit, !has || sign*(now-limit) > 1e-9
	case has && !covered && slices.Contains(outcomeCounts, subject.Metric()):
		if limit, gated := p.countLimit(subject); gated {
			c.Limit, c.Regressed = &limit, now > limit
		}
	}
	return c, true
}
