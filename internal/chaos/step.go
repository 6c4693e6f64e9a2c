// Package chaos performs a scenario's timed faults on the sender and its queue.
package chaos

import (
	"errors"
	"slices"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// Step is one timed fault. It has exactly one of Service, Queue and Run.
type Step struct {
	At      units.Duration `yaml:"at" help:"When, since the load began."`
	When    string         `yaml:"when,omitempty" enum:"request-open" help:"From at, wait until the receiver begins to hold a request."`
	For     units.Duration `yaml:"for,omitempty" help:"How long until it is undone."`
	Service target.Fault   `yaml:"service,omitempty" help:"A fault of the sender's process."`
	Replica int            `yaml:"replica,omitempty" help:"Which replica, from 1. By default, all."`
	Queue   queues.Fault   `yaml:"queue,omitempty" help:"A fault of the run's queue."`
	Chance  *units.Share   `yaml:"chance,omitempty" help:"The share of requests or messages that a queue fault touches."`
	Delay   units.Duration `yaml:"delay,omitempty" help:"What a slow queue adds to each request."`
	Run     []string       `yaml:"run,omitempty" help:"A command of your own, as a list of arguments."`
	Undo    []string       `yaml:"undo,omitempty" help:"The command that reverses run."`
}

// RequestOpen is the one value of When.
const RequestOpen = "request-open"

// Subject is what the step acts on.
func (s Step) Subject() history.Subject {
	switch {
	case s.Service != "":
		return history.Service
	case s.Queue != "":
		return history.Queue
	}
	return history.Command
}

// Action names the fault. A command is named by its program alone, since arguments may hold secrets.
func (s Step) Action() string {
	if len(s.Run) > 0 {
		return s.Run[0]
	}
	return string(s.Service) + string(s.Queue)
}

// Traits say what the step can do to a correct sender. A command can do anything.
func (s Step) Traits() history.StepTraits {
	switch s.Subject() {
	case history.Service:
		return s.Service.Traits()
	case history.Queue:
		return s.Queue.Kind().Traits
	}
	return history.StepTraits{Interrupts: true, Recurs: true, Freezes: true, Opaque: true}
}

// Validate refuses a step that would do nothing, or has a key that means nothing to it.
func (s Step) Validate() error {
	given := slices.DeleteFunc([]bool{s.Service != "", s.Queue != "", len(s.Run) > 0}, func(given bool) bool { return !given })
	if len(given) != 1 {
		return errors.New("a chaos step has exactly one of service, queue and run")
	}
	queue := s.Queue.Kind()
	lasting := s.Service != "" && !s.Service.Traits().Ends || s.Queue != "" && !queue.Instant()
	switch {
	case s.Service != "" && !slices.Contains(s.Service.Choices(), s.Action()):
		return yamlfile.At("service", units.Unknown("action", s.Action(), s.Service.Choices()))
	case s.Queue != "" && !slices.Contains(s.Queue.Choices(), s.Action()):
		return yamlfile.At("queue", units.Unknown("queue fault", s.Action(), s.Queue.Choices()))
	case s.When != "" && s.When != RequestOpen:
		return yamlfile.At("when", units.Unknown("condition", s.When, []string{RequestOpen}))
	case len(s.Run) > 0 && s.Run[0] == "":
		return problem("run", "a command starts with a program")
	case len(s.Undo) > 0 && len(s.Run) == 0:
		return problem("undo", "only a run step has an undo")
	case s.Replica != 0 && s.Service == "":
		return problem("replica", "only a service step has a replica")
	case s.Replica < 0:
		return problem("replica", "replicas are numbered from 1")
	case s.Chance != nil && queue.Defaults.Chance == 0:
		return problem("chance", s.Action()+" takes no chance")
	case s.Chance != nil && *s.Chance == 0:
		return problem("chance", "at 0% the step would do nothing")
	case s.Delay != 0 && queue.Defaults.Delay == 0:
		return problem("delay", s.Action()+" takes no delay")
	case queue.Instant() && s.For != 0:
		return problem("for", "a "+s.Action()+" happens once, and is not undone")
	case lasting && s.For == 0:
		return problem("for", "say how long "+s.Action()+" lasts, as in for: 2s")
	}
	return nil
}

func problem(key, text string) error { return yamlfile.At(key, errors.New(text)) }

// Needs lists what a target must offer for the steps.
func Needs(steps []Step) []target.Need {
	var needs []target.Need
	for _, step := range steps {
		if step.Service != "" {
			needs = append(needs, target.Need(step.Service))
		}
		if step.Queue != "" {
			needs = append(needs, target.NeedQueue)
		}
		if step.Replica > 1 {
			needs = append(needs, target.NeedReplicas)
		}
	}
	slices.Sort(needs)
	return slices.Compact(needs)
}
