// Package hunt looks for failures that no scenario was written for. It plays random ones,
// and shrinks each that fails to the few parts that matter. To follow it, read explore.
package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/target"
)

// overtime is how long after its time is up a hunt may still shrink what it found.
const overtime = 5 * time.Minute

// triesToDecide is how often shrinking plays a recipe that leaves its check undecided, before it takes that for a pass.
const triesToDecide = 3

// Options describe one hunt.
type Options struct {
	For      time.Duration
	Seed     uint64
	Parallel int
	Dir      string
	Queues   *queues.Server
	Origin   harness.Origin
	Progress io.Writer
	// Rerun gives the command that plays a scenario's file.
	Rerun func(path string) string
	// Executable is the reference service's program. By default it is this one.
	Executable string
}

// Hunt is for one sender, and is run once.
type Hunt struct {
	Options
	*subject
	began time.Time
	slots chan struct{}
	// The first run is set up alone, so that only a mistake in the profile, and not a crowd, can end the hunt.
	setUp     chan struct{}
	noteSetUp func()
	// shrinking is held for one failure at a time. No new scenario begins meanwhile, so it has every slot.
	shrinking sync.Mutex

	mu        sync.Mutex
	generator *generator
	played    int
	report    Report
	seen      map[string]bool
	judged    map[string]bool // the checks that some run decided
	found     known           // what findings explain, beside the profile's own
}

// New checks the settings, as KEY=VALUE, and starts nothing.
func New(profile *target.Profile, backend queues.Backend, sets []string) (*Hunt, error) {
	s, err := newSubject(profile, backend, sets)
	return &Hunt{subject: s, seen: map[string]bool{}, judged: map[string]bool{}}, err
}

// Plan is the target under those settings.
func (h *Hunt) Plan() target.Plan { return h.plan }

// Run hunts until its time is up or ctx ends, and writes what it tried and found.
func (h *Hunt) Run(ctx context.Context, options Options) (*Report, error) {
	h.Options, h.began, h.slots, h.generator = options, time.Now(), make(chan struct{}, options.Parallel), newGenerator(h.subject, options.Seed)
	h.sayKnown()
	hunting, stop := context.WithTimeout(ctx, h.For+overtime)
	defer stop()
	explorers, hunting := errgroup.WithContext(hunting)
	h.setUp = make(chan struct{})
	h.noteSetUp = sync.OnceFunc(func() { close(h.setUp) })
	explorers.Go(func() error {
		defer h.noteSetUp()
		err := h.explore(hunting)
		if err != nil {
			stop()
		}
		return err
	})
	for range h.Parallel - 1 {
		explorers.Go(func() error {
			<-h.setUp
			return h.explore(hunting)
		})
	}
	err := errors.Join(explorers.Wait(), os.RemoveAll(filepath.Join(h.Dir, scratchDir)))
	if errors.Is(err, errSetUp) {
		return nil, err
	}
	h.conclude(ctx.Err() != nil, err)
	return &h.report, errors.Join(err, h.report.write(h.Dir))
}

func (h *Hunt) explore(ctx context.Context) error {
	for {
		r, name, more := h.next(ctx)
		if !more {
			return nil
		}
		played, again, err := h.try(ctx, r, name)
		if again {
			played, _, err = h.try(ctx, r, name)
		}
		if err == nil {
			err = h.pursue(ctx, played)
		}
		if err != nil {
			return err
		}
	}
}

func (h *Hunt) hasTime(ctx context.Context) bool {
	return ctx.Err() == nil && time.Since(h.began) < h.For
}

func (h *Hunt) next(ctx context.Context) (r recipe, name string, more bool) {
	h.shrinking.Lock()
	defer h.shrinking.Unlock()
	if !h.hasTime(ctx) {
		return r, "", false
	}
	r = h.generator.next()
	return r, fmt.Sprintf("%04d", h.generator.made), true
}

// try plays a new scenario. It is worth another run if most of what was new in it did not happen.
func (h *Hunt) try(ctx context.Context, r recipe, name string) (played *run, again bool, err error) {
	file := filepath.Join(h.Dir, TriedDir, name+".yaml")
	if played, err = h.play(ctx, r, name, file); err == nil {
		err = save(file, "", played.scenario)
	}
	if err != nil || ctx.Err() != nil {
		return nil, false, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	unseen := func() int {
		return len(slices.DeleteFunc(r.combinations(), func(c combination) bool { return h.seen[c.name] }))
	}
	before := unseen()
	if played.Verdict != check.Inconclusive {
		maps.Copy(h.seen, r.happened(played.draft, played.Ledger))
	}
	for _, c := range played.Checks {
		h.judged[c.Name] = h.judged[c.Name] || c.Verdict == check.Pass || c.Verdict == check.Fail
	}
	h.noteTried(played)
	return played, played.Verdict != check.Fail && unseen() > before/2 && h.hasTime(ctx), nil
}

// news lists the checks that a run failed, and that nothing known explains. It needs the lock.
func (h *Hunt) news(played *run) (checks []check.Check) {
	for _, c := range played.failures() {
		if !slices.Concat(h.known, h.found).explains(c.Name, played.scenario) {
			checks = append(checks, c)
		}
	}
	return checks
}

// pursue shrinks each of a run's failures that is news.
func (h *Hunt) pursue(ctx context.Context, played *run) error {
	if played == nil || played.Verdict != check.Fail {
		return nil
	}
	h.shrinking.Lock()
	defer h.shrinking.Unlock()
	defer played.discard()
	for {
		h.mu.Lock()
		news := h.news(played)
		h.mu.Unlock()
		if len(news) == 0 {
			return nil
		}
		if err := h.shrink(ctx, played, news[0].Name); err != nil {
			return err
		}
	}
}

func (h *Hunt) shrink(ctx context.Context, first *run, name string) error {
	foundAfter, file := time.Since(h.began), filepath.Join(h.Dir, FoundDir, name+".yaml")
	s := &shrinker{width: h.Parallel, best: *first.failure(name)}
	var runs []*run
	var errs []error
	s.fails = func(ctx context.Context, r recipe) *failure {
		if h.known.explains(name, &h.cook(r).Scenario) { // as a plain 500 might, in place of another failure
			return nil
		}
		for range triesToDecide {
			played, err := h.play(ctx, r, name, file)
			h.mu.Lock()
			runs, errs = append(runs, played), append(errs, err)
			h.mu.Unlock()
			if err != nil || ctx.Err() != nil {
				break
			} else if played.decided(name) {
				return played.failure(name)
			}
		}
		return nil
	}
	s.onRound = func() { h.say("Shrinking %s, after %d runs: %s", name, len(runs), s.best.run.size()) }
	h.say("Found that %s fails. Shrinking %s", name, first.size())
	s.shrink(ctx)

	h.mu.Lock()
	defer h.mu.Unlock()
	// Other checks that the same small scenario fails are likely to have the same cause.
	h.found = append(h.found, knownFailure{check: name})
	for _, c := range s.best.run.failures() {
		h.found = append(h.found, knownFailure{c.Name, about(s.best.run.scenario)})
	}
	err := h.keep(s, name, file, foundAfter, ctx.Err() != nil)
	for _, played := range runs {
		played.discard()
	}
	return cmp.Or(err, cmp.Or(errs...))
}
