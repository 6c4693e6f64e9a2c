package hunt

import (
	"slices"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/units"
)

// A combination is two things that one delivery meets. Most bugs that a suite misses need no more.
type combination struct {
	name string
	a, b *part
}

// combinationsOf lists those that a group's own parts bring, or with nil, those that every group has.
func (r recipe) combinationsOf(of *part) (all []combination) {
	add := func(a *part, relation string, b *part) {
		all = append(all, combination{a.name + relation + b.name, a, b})
	}
	own, shared := r.all(of, trait, step), r.all(nil, trait, step)
	if of == nil {
		shared = nil
	}
	for i, p := range own {
		if p.timing.When != "" {
			all = append(all, combination{p.name + " when " + string(p.timing.When), p, p})
		}
		for _, other := range slices.Concat(shared, own[:i]) {
			first, then := other, p
			if then.timing.At < first.timing.At {
				first, then = then, first
			}
			switch {
			case first.kind == trait:
				add(then, " with ", first)
			case overlap(first.timing, then.timing):
				add(then, " during ", first)
			default:
				add(then, " after ", first)
			}
		}
	}
	answers := r.all(of, answer)
	for i, p := range answers {
		if i > 0 {
			add(answers[i-1], ", then ", p)
		}
		if p.isLast {
			all = append(all, combination{p.name + " to the last attempt", p, p})
		}
		for _, other := range slices.Concat(shared, own) {
			add(other, " with ", p)
		}
	}
	return all
}

func (r recipe) combinations() []combination {
	all := r.combinationsOf(nil)
	for _, g := range r.all(nil, group) {
		all = append(all, r.combinationsOf(g)...)
	}
	return all
}

// happened names the combinations that some delivery of a run did meet.
func (r recipe) happened(d *draft, l *ledger.Ledger) map[string]bool {
	seen, planned := map[string]bool{}, r.combinations()
	for _, e := range l.Open() {
		for i := range e.Deliveries {
			met := r.metBy(&e.Deliveries[i], d, l)
			for _, c := range planned {
				a, hasA := met[c.a]
				b, hasB := met[c.b]
				if hasA && hasB && (c.a.kind == c.b.kind || a.Overlaps(b)) {
					seen[c.name] = true
				}
			}
		}
	}
	return seen
}

// metBy says which parts a delivery met, and when. An answer lasts until the next attempt.
func (r recipe) metBy(delivery *ledger.Delivery, d *draft, l *ledger.Ledger) map[*part]evidence.Span {
	met, of := map[*part]evidence.Span{}, d.groups[delivery.Event.Group]
	life := evidence.Span{From: delivery.Event.Sent, To: delivery.LastSign()}
	for _, p := range slices.Concat(r.all(nil, trait), r.all(of, trait)) {
		met[p] = evidence.Span{To: units.Forever}
	}
	for _, s := range l.During(life) {
		if p := d.steps[s.Step]; !s.Idle() && s.Error == "" && (p.of == nil || p.of == of) {
			met[p] = s.Span
		}
	}
	answers, until := r.all(of, answer), life.To
	for i, a := range slices.Backward(delivery.Attempts) {
		if i < len(answers) {
			met[answers[i]] = evidence.Span{From: a.Arrived, To: until}
		}
		until = a.Arrived
	}
	return met
}
