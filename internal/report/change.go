package report

import (
	"math"
	"slices"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/report/format"
)

// shownMetrics are in every comparison. Others appear when they regress or have a tolerance.
var shownMetrics = []string{
	"accepted", "declined", "unknown", "delivered", "rejected", "exhausted", "lost", "pending", "dlq", "redeliveries", "duplicates",
	"latency.p50", "latency.p99", "latency.max", "accept.p99", "throughput", "drain_time", "recovery_time", "max_backlog", "sqs_requests",
}

var moreIsBetter = []string{"throughput", "accepted", "deliveries", "delivered"}

func nameOf(subject check.Subject) string {
	if subject.Group == "" {
		return subject.Metric()
	}
	return subject.Group + "." + subject.Metric()
}

func subjectOf(group, metric string) check.Subject {
	subject, _ := check.ParseSubject(metric) // the names are this file's own
	subject.Group = group
	return subject
}

func (p *Pair) compareMetrics(tolerances []Tolerance) {
	seen := map[string]bool{}
	add := func(subject check.Subject, always bool) {
		name := nameOf(subject)
		change, ok := p.change(subject, tolerances)
		if seen[name] || !ok || !always && !change.Regressed {
			return
		}
		seen[name], p.Changes = true, append(p.Changes, change)
		if change.Regressed {
			p.regress("metric %s went from %s to %s, past its limit of %s", name, change.Base, change.New, change.Limit)
		}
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
func (p *Pair) change(subject check.Subject, tolerances []Tolerance) (c Change, ok bool) {
	was, had := read(subject, p.Base)
	now, has := read(subject, p.New)
	c = Change{Metric: nameOf(subject), Base: show(subject, was, had), New: show(subject, now, has)}
	if had && has {
		c.Change = difference(subject, was, now)
	}
	if !had {
		return c, has
	}

	own := slices.IndexFunc(tolerances, func(t Tolerance) bool { return nameOf(t.Subject) == c.Metric })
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
		c.Limit, c.Regressed = show(subject, limit, true), !has || sign*(now-limit) > 1e-9
	case has && !covered && slices.Contains(outcomeCounts, subject.Metric()):
		if limit, gated := countLimit(subject, p.Base, p.New); gated {
			c.Limit, c.Regressed = show(subject, limit, true), now > limit
		}
	}
	return c, true
}

func show(subject check.Subject, value float64, sampled bool) string {
	switch {
	case !sampled:
		return "none"
	case subject.IsTime():
		return format.Seconds(value)
	case subject.Metric() == "throughput":
		return format.Rate(value)
	default:
		return format.Count(int(value))
	}
}

func difference(subject check.Subject, was, now float64) string {
	sign := "+"
	if now < was {
		sign = "-"
	}
	switch by := math.Abs(now - was); {
	case by == 0:
		return ""
	case was > 0 && (subject.IsTime() || subject.Metric() == "throughput"):
		return sign + format.Number(math.Round(1000*by/was)/10) + "%"
	default:
		return sign + show(subject, by, true)
	}
}
