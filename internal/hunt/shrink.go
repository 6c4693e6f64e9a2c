package hunt

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
)

const (
	// confirmations is how often the smallest recipe is played again, to say how well it reproduces.
	confirmations = 5
	// A part matters once a recipe without it has passed so often that a bug which was still there
	// would have been missed one time in missRisk. That takes from leastTries to mostTries.
	missRisk, leastTries, mostTries = 10, 2, 6
)

// failure is a run that failed the check in hand.
type failure struct {
	recipe recipe
	group  *part // whose delivery it names first
	run    *run
}

// shrinker leaves parts out of a failing recipe for as long as the same check still fails.
// Runs mostly wait, so it tries many cuts at once, and then those that worked together.
type shrinker struct {
	fails   func(context.Context, recipe) *failure // nil if that run did not
	width   int                                    // runs at a time
	onRound func()

	best         failure
	runs, failed int // of the best recipe, since it became that
	misses       map[string]int
	worked       []*part // cuts that did on an earlier best, and are yet to be made on this one
}

// cut is some parts to leave out.
type cut []*part

func (c cut) key() string { return fmt.Sprint([]*part(c)) }

// Fewer events make a bug rarer rather than impossible, so such a cut must work twice running.
func (c cut) thins() bool { return len(c) > 0 && c[0].kind == doubler }

func (s *shrinker) shrink(ctx context.Context) {
	s.misses = map[string]int{}
	for round := s.nextRound(); len(round) > 0 && ctx.Err() == nil; round = s.nextRound() {
		failures := make([]*failure, len(round))
		var all sync.WaitGroup
		for i, c := range round {
			all.Go(func() {
				failures[i] = s.fails(ctx, s.best.recipe.without(c...))
				if failures[i] != nil && c.thins() {
					failures[i] = s.fails(ctx, failures[i].recipe)
				}
			})
		}
		if all.Wait(); ctx.Err() == nil {
			s.learn(round, failures)
			s.onRound()
		}
	}
}

// nextRound has the cuts that were tried least. An empty one plays the best recipe again.
func (s *shrinker) nextRound() []cut {
	round := slices.DeleteFunc(s.cuts(), func(c cut) bool { return s.misses[c.key()] >= s.tries() })
	slices.SortStableFunc(round, func(a, b cut) int { return s.misses[a.key()] - s.misses[b.key()] })
	if slices.ContainsFunc(round, func(c cut) bool { return !c.thins() && s.misses[c.key()] == 0 }) {
		round = slices.DeleteFunc(round, cut.thins)
	} else {
		round = append(round, make([]cut, max(confirmations-s.runs, 0))...)
	}
	if len(s.best.recipe.without(s.worked...).parts) < len(s.best.recipe.parts) {
		round = slices.Insert(round, 0, s.worked)
	}
	return round[:min(len(round), s.width)]
}

func (s *shrinker) tries() int {
	rate := float64(s.failed+1) / float64(s.runs+1) // the run that made it the best failed too
	return int(min(max(math.Ceil(-math.Log(missRisk)/math.Log(1-rate)), leastTries), mostTries))
}

// cuts lists what could be left out, the most promising first.
func (s *shrinker) cuts() (cuts []cut) {
	r, suspect := s.best.recipe, s.best.group
	others := slices.DeleteFunc(r.all(nil, group), func(g *part) bool { return g == suspect })
	cuts = appendIf(cuts, len(others) > 0, others)
	if half := len(others) / 2; half > 0 && s.misses[cut(others).key()] > 0 {
		cuts = append(cuts, others[:half], others[half:])
	}
	cuts = appendIf(cuts, len(r.all(nil, step)) > 1, r.all(nil, step))
	for _, k := range []kind{step, trait, answer, detail} {
		for _, p := range r.parts {
			cuts = appendIf(cuts, p.kind == k && (p.group() == nil || p.group() == suspect || len(others) == 1), cut{p})
		}
	}
	for _, of := range append(r.all(nil, trait), nil) {
		for doublers := r.all(of, doubler); len(doublers) > 0; doublers = doublers[1:] {
			cuts = append(cuts, doublers)
		}
	}
	return cuts
}

func (s *shrinker) learn(round []cut, failures []*failure) {
	smallest, worked := s.best, cut{}
	for i, c := range round {
		switch f := failures[i]; {
		case len(c) == 0 && f != nil:
			s.runs, s.failed = s.runs+1, s.failed+1
		case len(c) == 0:
			s.runs++
		case f == nil, f.run.IdleSteps > s.best.run.IdleSteps: // as a regression test, that could never pass
			s.misses[c.key()]++
		default:
			if len(f.recipe.parts) < len(smallest.recipe.parts) {
				smallest = *f
			}
			if !c.thins() && c[0].kind != group { // two cuts of groups could leave none
				worked = append(worked, c...)
			}
		}
	}
	if s.worked = worked; smallest.run != s.best.run {
		s.best, s.runs, s.failed = smallest, 0, 0
	}
}
