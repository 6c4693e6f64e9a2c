package target

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hookforge/hookforge/receiver"
)

// Change names one thing that can be done to an endpoint in mid-run.
type Change string

// The changes.
const (
	Rotate Change = "rotate"
	Delete Change = "delete"
	Move   Change = "move"
)

// Choices lists every change.
func (Change) Choices() []string { return []string{string(Rotate), string(Delete), string(Move)} }

// Changes are steps for one endpoint, which see its captures.
type Changes struct {
	Rotate Steps `yaml:"rotate" help:"Replaces its secret with a fresh $secret, or with one that is captured as secret."`
	Delete Steps `yaml:"delete" help:"Deletes it."`
	Move   Steps `yaml:"move" help:"Gives it the new $url."`
}

func (c Changes) steps(name Change) Steps {
	return map[Change]Steps{Rotate: c.Rotate, Delete: c.Delete, Move: c.Move}[name]
}

func (p *Profile) changes(name Change) bool { return len(p.Changes.steps(name)) > 0 }

// withChanges adds a need for each change, by its name.
func withChanges(needs map[Need]need) map[Need]need {
	needs[Need(Rotate)] = need{
		"a way to rotate a signing secret (changes.rotate and delivery.signature)",
		func(p Plan) bool { return p.profile.changes(Rotate) && p.Sees.Signature },
	}
	for _, name := range []Change{Delete, Move} {
		needs[Need(name)] = need{fmt.Sprintf("a way to %s an endpoint (changes.%[1]s)", name), func(p Plan) bool { return p.profile.changes(name) }}
	}
	return needs
}

// checkChanges refuses steps that would leave the harness and the sender at odds, and so fail a correct one.
func (p *Profile) checkChanges() error {
	c := p.Changes
	tells := func(steps Steps, name string) bool {
		return len(steps) == 0 || steps.mention(name) || steps.capture(name) || p.uses.endpointsFile || p.uses.mentions("publish", name)
	}
	switch {
	case !tells(c.Rotate, varSecret):
		return problem("changes.rotate", "give the sender the new $secret, or capture the one that it makes as secret")
	case !tells(c.Move, varURL):
		return problem("changes.move", "give the sender the new $url")
	case c.Move.capture(varSecret) || slices.Concat(c.Rotate, c.Move).capture(varEndpointID):
		return problem("changes", "an endpoint keeps its endpoint_id, and only rotate may capture a new secret")
	}
	return nil
}

// Change performs a chaos step, counted from 1, on each of the endpoints, both at the sender
// and at the receiver. One endpoint's changes must not overlap.
func (s *Sender) Change(ctx context.Context, change Change, step int, endpoints []int, at *receiver.Server) error {
	if reason := s.plan.Lacks([]Need{Need(change)}); reason != "" {
		return errors.New(reason)
	}
	if err := s.AwaitReady(ctx); err != nil { // another step may have it down
		return err
	}
	defer s.log.hold()()
	// A failure begins no further change, but must not cut off those under way.
	return inParallel(ctx, len(endpoints), func(_ context.Context, i int) error {
		number := endpoints[i]
		next := &endpoint{scope: s.endpoint(number).child(), deleted: change == Delete}
		switch change {
		case Rotate:
			former := next.lookup(varSecret).text
			next.values[varSecret] = s.keep(newSecret())
			return at.Rotate(step, number, func() (string, error) {
				err := s.tell(ctx, change, number, next)
				if err == nil && next.lookup(varSecret).text == former {
					err = errors.New("changes.rotate captured the same secret as before")
				}
				return next.lookup(varSecret).text, err
			})
		case Move:
			next.values[varURL] = text(at.Move(step, number))
		case Delete:
			at.Delete(step, number)
		}
		return s.tell(ctx, change, number, next)
	})
}

// tell performs a change's steps. Publishes see the new values from its start, and its captures from its end.
func (s *Sender) tell(ctx context.Context, change Change, number int, next *endpoint) error {
	if s.profile.uses.endpointsFile {
		s.fileInUse.Lock()
		defer s.fileInUse.Unlock()
	}
	s.slot(number).Store(&endpoint{scope: &scope{next.parent, maps.Clone(next.values)}, deleted: next.deleted})
	defer s.slot(number).Store(next)
	if err := s.writeEndpoints(); err != nil {
		return err
	}
	return s.steps(ctx, "changes."+string(change), s.profile.Changes.steps(change), next.scope)
}
