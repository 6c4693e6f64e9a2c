package main

import (
	"context"
	"os"

	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/scenarios"
)

type showCommand struct {
	Name string `arg:"" help:"A name from the list command."`
}

func (c *showCommand) Help() string {
	return `Example:

    hookforge show mixed-faults > my-faults.yaml`
}

func (c *showCommand) Run(context.Context) error {
	var names []string
	for _, folder := range []scenarios.Folder{scenarios.Suite, scenarios.Examples, scenarios.Targets} {
		if text, found := folder.Read(c.Name); found {
			_, err := os.Stdout.Write(text)
			return err
		}
		names = append(names, folder.Names()...)
	}
	return units.Unknown("scenario or target", c.Name, names)
}
