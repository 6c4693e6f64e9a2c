package main

import (
	"context"
	"os"

	"github.com/hookforge/hookforge/internal/export"
	"github.com/hookforge/hookforge/internal/report"
)

type exportCommand struct {
	Folder     string `arg:"" name:"run" help:"A run's folder."`
	Format     string `enum:"vegeta" default:"vegeta" help:"The only one is vegeta: its results, as JSON Lines."`
	Deliveries bool   `help:"Write the end-to-end time of each delivery, in place of each publish's."`
}

func (c *exportCommand) Help() string {
	return `Times count from each event's scheduled time, as they do in the report.

Examples:

  hookforge export results/nightly/outage --format vegeta | vegeta report
  hookforge export results/nightly/outage --format vegeta --deliveries | vegeta plot > outage.html`
}

func (c *exportCommand) Run(context.Context) error {
	path, err := report.FindHistory(c.Folder)
	if err != nil {
		return err
	}
	return export.Vegeta(os.Stdout, path, c.Deliveries)
}
