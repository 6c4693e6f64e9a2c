package main

import (
	"context"
	"fmt"
	"os"

	"github.com/hookforge/hookforge/internal/report"
)

type viewCommand struct {
	Dir    string  `arg:"" optional:"" default:"results" type:"existingdir" help:"A folder of suites, a suite's or a run's. By default, results."`
	Listen address `default:"127.0.0.1:8089" placeholder:"ADDR" help:"Address to listen on. There is no log-in."`
}

func (c *viewCommand) Help() string {
	return `It serves the runs' own files, and nothing else in the folder.

Example:

  hookforge view results --listen 127.0.0.1:8089`
}

func (c *viewCommand) Run(ctx context.Context) error {
	failed := make(chan error, 1)
	server, err := serveHTTP(string(c.Listen), report.NewViewer(c.Dir), failed)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer server.Close()
	fmt.Fprintf(os.Stderr, "The runs in %s are at http://%s/\n", c.Dir, server.Addr)
	return untilEnded(ctx, failed)
}
