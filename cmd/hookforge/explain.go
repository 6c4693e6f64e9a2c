package main

import (
	"context"
	"os"

	"github.com/hookforge/hookforge/internal/report"
)

type explainCommand struct {
	Folder string `arg:"" name:"run" help:"A run's folder."`
	Event  string `arg:"" optional:"" help:"The event's marker, the sender's ID for it, or its number. By default, the first failure."`
}

func (c *explainCommand) Help() string {
	return `It lists the publish, every attempt, any dead letter, and the faults that the event met.

Example:

  hookforge explain results/nightly/outage
  hookforge explain results/nightly/outage 1042`
}

func (c *explainCommand) Run(context.Context) error {
	path, err := report.FindHistory(c.Folder)
	if err != nil {
		return err
	}
	return report.Explain(os.Stdout, path, c.Event)
}
