package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/hookforge/hookforge/internal/report"
)

func init() { register("view", "Browse runs in a browser.", &viewCommand{}) }

type viewCommand struct {
	Dir    string `arg:"" optional:"" default:"results" type:"existingdir" help:"A folder of suites, a suite's or a run's. By default, results."`
	Listen string `default:"127.0.0.1:8089" placeholder:"ADDR" help:"Address to listen on. There is no log-in."`
}

func (c *viewCommand) Help() string {
	return `It serves the runs' own files, and nothing else in the folder.

Example:

  hookforge view results --listen 127.0.0.1:8089`
}

func (c *viewCommand) Run(ctx context.Context) error {
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	server := &http.Server{Handler: report.NewViewer(c.Dir), ReadHeaderTimeout: 10 * time.Second}
	defer server.Close()
	fmt.Fprintf(os.Stderr, "The runs in %s are at http://%s/\n", c.Dir, listener.Addr())
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}
