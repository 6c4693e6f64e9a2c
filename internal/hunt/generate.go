package hunt

import (
	"math"
	"math/rand/v2"
	"net/http"
	"slices"

	"github.com/hookforge/hookforge/internal/chaos"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/receiver"
)

const (
	groups = 24 // and so many sequences of answers in one run
	// candidates is how many random choices are made, for each that is kept for being the most novel.
	candidates = 6
	// longestSequence bounds the answers that are chosen one by one. The last may go on to the sender's limit.
	longestSequence = 4
)

// generator makes a seed's recipes. Nothing that a run shows goes into it, or the seed would not repeat them.
type generator struct {
	*rand.Rand
	subject *subject
	planned map[string]int // how often each combination has been
	made    int
}

func newGenerator(s *subject, seed uint64) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 0)), subject: s, planned: map[string]int{}}
}

func pick[T any](g *generator, options ...T) T { return options[g.IntN(len(options))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) next() recipe {
	g.made++
	m := g.subject.menu
	if g.made%4 != 0 { // what is known to fail a check would hide any other cause of that
		m = m.without(g.subject.known.ingredients())
	}
	r := recipe{seed: uint64(g.made), attempts: pick(g, 2, 3, 3, 4, 4)}
	if g.subject.fixed["service.max_attempts"] {
		r.attempts = g.subject.base.Service.MaxAttempts
	}
	for range 3 {
		r = r.with(&part{kind: doubler, add: func(d *draft) { d.eachGroup *= 2 }})
	}
	plan, faults := g.subject.planFor(r), pick(g, 0, 1, 1, 2, 2, 3)
	r = g.novel(r, func() []*part { return g.weather(m, plan, faults) })
	if !g.oneIn(3) {
		m.changes = nil
	} else if len(m.changes) > 0 && plan.Lacks([]target.Need{"retry_after"}) == "" { // a retry that outlasts the time to follow one
		m.answers = append(slices.Clip(m.answers), receiver.Rule{Status: 503, RetryAfter: units.Duration(plan.Promises.ChangesWithin) + 2*second})
	}
	hasLinkFault := slices.Contains(chaos.Needs(g.subject.cook(r.with(&part{kind: group})).Chaos), target.NeedLinks)
	for range groups {
		r = g.novel(r, func() []*part { return g.group(m, plan, hasLinkFault) })
	}
	return r
}

// novel adds the candidate whose combinations have been planned least.
func (g *generator) novel(r recipe, candidate func() []*part) recipe {
	var best []*part
	var brings []combination
	highest := -1.0
	for range candidates {
		parts, score := candidate(), 0.0
		var of *part
		if len(parts) > 0 {
			of = parts[0].group()
		}
		combinations := r.with(parts...).combinationsOf(of)
		for _, c := range combinations {
			score += 1 / float64(1+g.planned[c.name]) / float64(len(combinations))
		}
		if score > highest {
			best, brings, highest = parts, combinations, score
		}
	}
	for _, c := range brings {
		g.planned[c.name]++
	}
	return r.with(best...)
}

// weather is what befalls every group: the scenario's traits, and faults that overlap or follow each other.
func (g *generator) weather(m menu, plan target.Plan, faults int) (parts []*part) {
	hasReplicas := plan.Replicas > 1
	if len(m.ofScenario) > 0 && g.oneIn(2) {
		p := pick(g, m.ofScenario...)
		p.kind, hasReplicas = trait, hasReplicas || p.name == replicas
		parts = append(parts, &p)
		for i := 0; p.name == burst && i < 4; i++ {
			parts = append(parts, &part{kind: doubler, of: &p, add: func(d *draft) { d.burst *= 2 }})
		}
	}
	var before chaos.Step
	for i := 0; i < faults && len(m.faults) > 0; i++ {
		s := g.fault(m, plan, before)
		p := &part{kind: step, name: nameOfStep(s), timing: s, add: func(d *draft) { d.Chaos = append(d.Chaos, s) }}
		parts, before = append(parts, p), s
		if process := pick(g, append(g.subject.profile.ProcessNames(), "")...); s.Service != "" && process != "" {
			parts = append(parts, &part{kind: detail, of: p, add: func(d *draft) { d.step().Process = process }})
		} else if s.Service != "" && hasReplicas && !g.oneIn(3) {
			parts = append(parts, &part{kind: detail, of: p, add: func(d *draft) { d.step().Replica = 1 }})
		}
	}
	return parts
}

// fault gives each subject the same chance, however many faults it has.
func (g *generator) fault(m menu, plan target.Plan, before chaos.Step) chaos.Step {
	var subjects []history.Subject
	for _, s := range m.faults {
		subjects = append(subjects, s.Subject())
	}
	subject := pick(g, slices.Compact(subjects)...)
	s := pick(g, slices.DeleteFunc(slices.Clone(m.faults), func(s chaos.Step) bool { return s.Subject() != subject })...)
	if !s.Queue.Kind().Instant() {
		s.For = pick(g, second/2, second, second, 2*second, 4*second)
	}
	if before.For > 0 && g.oneIn(2) {
		s.At = before.At + before.For/2 // with the sender perhaps down, no moment can be waited for
		return s
	}
	s.At, s.When = max(before.At+before.For+pick(g, second/2, second), 2*second), chaos.Moment(pick(g, s.When.Choices()...))
	if limit := plan.Promises.MaxAttempts; s.When == chaos.LastAttempt && reachesItsLimit(plan) {
		s.At = max(s.At, units.Duration(limit)*second)
	} else if s.When == chaos.LastAttempt {
		s.When = chaos.RequestOpen
	}
	return s
}

func reachesItsLimit(plan target.Plan) bool {
	return plan.Lacks([]target.Need{"max_attempts", "retrying <= 10s"}) == ""
}

func (g *generator) group(m menu, plan target.Plan, hasLinkFault bool) []*part {
	head := &part{kind: group}
	parts := []*part{head}
	if len(m.ofGroup) > 0 && g.oneIn(2) {
		p := pick(g, m.ofGroup...)
		p.kind, p.of = trait, head
		parts = append(parts, &p)
	}
	parts = append(parts, g.sequence(head, m, plan)...)

	at := pick(g, second, 2*second, 3*second)
	if hasLinkFault {
		at = second // after one, a sender may fairly refuse a change
	}
	for changed := len(m.changes) == 0; !changed && g.oneIn(3); at += second / 2 {
		s := pick(g, m.changes...)
		s.At, changed = at, s.Change == target.Delete || hasLinkFault
		parts = append(parts, &part{kind: step, name: nameOfStep(s), of: head, timing: s, add: func(d *draft) {
			d.Chaos = append(d.Chaos, s)
			d.step().Endpoints = d.group().Name
		}})
	}
	return parts
}

// sequence is the answers to one delivery's attempts: some that are retried, and then any.
// A run lasts as long as its slowest, so no more than two of them may take long.
func (g *generator) sequence(of *part, m menu, plan target.Plan) (parts []*part) {
	promises, slow := plan.Promises, 0
	length := 1 + g.IntN(longestSequence)
	if promises.MaxAttempts > 0 {
		length = min(length, promises.MaxAttempts)
	}
	for n := 1; n <= length; n++ {
		isSlow := func(r receiver.Rule) bool {
			return r.RetryAfter > 0 || r.Fault == receiver.Timeout || r.Fault == receiver.Drip
		}
		options := slices.DeleteFunc(slices.Clone(m.answers), func(r receiver.Rule) bool {
			return n < length && !isRetried(r, promises) || slow == 2 && isSlow(r)
		})
		if len(options) == 0 {
			break
		}
		rule := pick(g, options...)
		answered := answerParts(of, rule, promises)
		p := answered[0]
		if parts = append(parts, answered...); isSlow(rule) {
			slow++
		}
		if n == promises.MaxAttempts {
			p.isLast = true
		} else if n == length && isRetried(rule, promises) && !isSlow(rule) && reachesItsLimit(plan) && g.oneIn(2) {
			p.isLast = true
			parts = append(parts, &part{kind: detail, of: p, add: func(d *draft) { d.rule().Attempts.To = math.MaxInt }})
		}
		if !receiver.TraitsOf(rule.Fault).Endless && g.oneIn(2) {
			parts = append(parts, &part{kind: detail, of: p, add: func(d *draft) { d.rule().Delay = receiver.FixedDelay(hold) }})
		}
	}
	return parts
}

// answerParts makes a failure a plain 500 and a detail, so that shrinking can tell whether any failure would do.
func answerParts(of *part, rule receiver.Rule, promises history.Promises) []*part {
	p := &part{kind: answer, name: nameOfAnswer(rule), of: of, add: func(d *draft) { d.answer(rule) }}
	plain := receiver.Rule{Status: http.StatusInternalServerError}
	if !isRetried(rule, promises) || !isRetried(plain, promises) || p.name == nameOfAnswer(plain) {
		return []*part{p}
	}
	p.add = func(d *draft) { d.answer(plain) }
	return []*part{p, {kind: detail, of: p, add: func(d *draft) {
		exact := rule
		exact.Attempts = d.rule().Attempts
		*d.rule() = exact
	}}}
}
