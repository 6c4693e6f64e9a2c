package main

import (
	"context"
	"os"

	"github.com/hookforge/hookforge/internal/scenario"
)

type schemaCommand struct {
	Kind string `arg:"" enum:"scenario,target" help:"scenario or target."`
}

func (c *schemaCommand) Help() string {
	return `An editor completes and checks a file whose first line names its schema:

    hookforge schema scenario > scenario.schema.json
    # yaml-language-server: $schema=scenario.schema.json`
}

func (c *schemaCommand) Run(context.Context) error {
	text, err := scenario.Schemas[c.Kind]()
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}
