// Package chaos performs a scenario's timed faults on the sender and its queue.
package chaos

import (
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
)

// Step is one timed fault. It has exactly one of Service, Queue and Run.
type Step struct {
	At      units.Duration `yaml:"at" help:"When, since the load began."`
	For     units.Duration `yaml:"for,omitempty" help:"How long until it is undone."`
	Service string         `yaml:"service,omitempty" help:"kill, stop (SIGTERM) or pause (SIGSTOP)."`
	Replica int            `yaml:"replica,omitempty" help:"Which replica, from 1. By default, all."`
	Queue   string         `yaml:"queue,omitempty" help:"down, throttle, slow, duplicate, drop-deletes, partial-batch or wipe."`
	Chance  *units.Share   `yaml:"chance,omitempty" help:"The share of requests or messages that a queue fault touches."`
	Delay   units.Duration `yaml:"delay,omitempty" help:"What a slow queue adds to each request."`
	Run     []string       `yaml:"run,omitempty" help:"A command of your own, as a list of arguments."`
	Undo    []string       `yaml:"undo,omitempty" help:"The command that reverses run."`
}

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
	return needs
}
