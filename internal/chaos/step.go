// Package chaos performs a scenario's timed faults on the sender, its queue, its links and its endpoints.
package chaos

import (
	"errors"
	"slices"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/link"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// Step is one timed fault. It has exactly one of Service, Queue, Fault, Change and Run.
type Step struct {
	At      units.Duration `yaml:"at" help:"When, since the load began."`
	When    Moment         `yaml:"when,omitempty" help:"From at, wait until the receiver holds a request, a retry is waiting, or it holds a last attempt."`
	For     units.Duration `yaml:"for,omitempty" help:"How long until it is undone."`
	Service target.Fault   `yaml:"service,omitempty" help:"A fault of the sender's process."`
	Replica int            `yaml:"replica,omitempty" help:"Which replica, from 1. By default, all."`
	Process string         `yaml:"process,omitempty" help:"Which of the profile's processes. By default, all."`
	Queue   queues.Fault   `yaml:"queue,omitempty" help:"A fault of the run's queue."`
	Link    string         `yaml:"link,omitempty" help:"Which of the profile's links. By default, all."`
	Fault   link.Fault     `yaml:"fault,omitempty" help:"A fault of that link."`
	Chance  *units.Share   `yaml:"chance,omitempty" help:"The share of requests, messages or replies that a fault of the queue or a link touches."`
	Delay   units.Duration `yaml:"delay,omitempty" help:"What a slow queue or link adds to each request."`
	Run     []string       `yaml:"run,omitempty" help:"A command of your own, as a list of arguments."`
	Undo    []string       `yaml:"undo,omitempty" help:"The command that reverses run."`

	Endpoints string        `yaml:"endpoints,omitempty" help:"The group whose endpoints are changed."`
	Change    target.Change `yaml:"change,omitempty" help:"What is done to each of them."`
}

// Subject is what the step acts on.
func (s Step) Subject() history.Subject {
	switch {
	case s.Service != "":
		return history.Service
	case s.Queue != "":
		return history.Queue
	case s.Fault != "":
		return history.Link
	case s.Change != "":
		return history.Endpoints
	}
	return history.Command
}

// Action names the fault. A command is named by its program alone, since arguments may hold secrets.
func (s Step) Action() string {
	if len(s.Run) > 0 {
		return s.Run[0]
	}
	return string(s.Service) + string(s.Queue) + string(s.Fault) + string(s.Change)
}

// Traits say what the step can do to a correct sender. A command can do anything.
func (s Step) Traits() history.StepTraits {
	switch s.Subject() {
	case history.Service:
		return s.Service.Traits()
	case history.Queue:
		return s.Queue.Kind().Traits
	case history.Link:
		return s.Fault.Kind().Traits
	case history.Endpoints:
		return history.StepTraits{Releases: s.Change == target.Delete}
	}
	return history.StepTraits{Interrupts: true, Recurs: true, Freezes: true, Opaque: true}
}

// Validate refuses a step that would do nothing, or has a key that means nothing to it.
func (s Step) Validate() error {
	given := slices.DeleteFunc([]bool{s.Service != "", s.Queue != "", s.Link != "" || s.Fault != "", s.Change != "", len(s.Run) > 0}, func(given bool) bool { return !given })
	if len(given) != 1 {
		return errors.New("a chaos step has exactly one of service, queue, link, change and run")
	}
	queue, broken := s.Queue.Kind(), s.Fault.Kind()
	lasting := s.Service != "" && !s.Service.Traits().Ends || s.Queue != "" && !queue.Instant() || s.Fault != "" && !broken.Traits.Lingers
	switch {
	case s.Link != "" && s.Fault == "":
		return problem("link", "give the link's name and its fault, as in {link: all, fault: cut}")
	case s.Fault != "" && !slices.Contains(s.Fault.Choices(), s.Action()):
		return yamlfile.At("fault", units.Unknown("link fault", s.Action(), s.Fault.Choices()))
	case s.Service != "" && !slices.Contains(s.Service.Choices(), s.Action()):
		return yamlfile.At("service", units.Unknown("action", s.Action(), s.Service.Choices()))
	case s.Queue != "" && !slices.Contains(s.Queue.Choices(), s.Action()):
		return yamlfile.At("queue", units.Unknown("queue fault", s.Action(), s.Queue.Choices()))
	case s.Change != "" && !slices.Contains(s.Change.Choices(), s.Action()):
		return yamlfile.At("change", units.Unknown("change", s.Action(), s.Change.Choices()))
	case s.Change != "" && s.Endpoints == "":
		return problem("change", "say which group it is for, as in endpoints: customers")
	case s.Change == "" && s.Endpoints != "":
		return problem("endpoints", "only a change step has endpoints")
	case s.Process != "" && s.Service == "":
		return problem("process", "only a service step has a process")
	case s.When != "" && !slices.Contains(s.When.Choices(), string(s.When)):
		return yamlfile.At("when", units.Unknown("condition", string(s.When), s.When.Choices()))
	case len(s.Run) > 0 && s.Run[0] == "":
		return problem("run", "a command starts with a program")
	case len(s.Undo) > 0 && len(s.Run) == 0:
		return problem("undo", "only a run step has an undo")
	case s.Replica != 0 && s.Service == "":
		return problem("replica", "only a service step has a replica")
	case s.Replica < 0:
		return problem("replica", "replicas are numbered from 1")
	case s.Chance != nil && queue.Defaults.Chance+broken.Defaults.Chance == 0:
		return problem("chance", s.Action()+" takes no chance")
	case s.Chance != nil && *s.Chance == 0:
		return problem("chance", "at 0% the step would do nothing")
	case s.Delay != 0 && queue.Defaults.Delay+broken.Defaults.Delay == 0:
		return problem("delay", s.Action()+" takes no delay")
	case (queue.Instant() || s.Change != "") && s.For != 0:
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
		if step.Fault != "" {
			needs = append(needs, target.NeedLinks)
		}
		if step.When == LastAttempt {
			needs = append(needs, "max_attempts")
		}
		if step.Change != "" {
			needs = append(needs, target.Need(step.Change))
		}
		if step.Replica > 1 {
			needs = append(needs, target.NeedReplicas)
		}
	}
	slices.Sort(needs)
	return slices.Compact(needs)
}
