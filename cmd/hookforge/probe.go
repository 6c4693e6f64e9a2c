package main

import (
	"context"
	"fmt"
	"os"

	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/probe"
	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/report/format"
)

type probeCommand struct {
	Profile string `arg:"" help:"A profile that says how to start the sender, subscribe and publish."`
	Out     string `placeholder:"DIR" help:"Keep the probe's runs here. By default they are removed."`
	queueFlags
}

func (c *probeCommand) Help() string {
	return `It takes about a minute, and prints the profile with the delivery and promises that were seen.
Write that to another file in the same folder:

	hookforge probe start.yaml > profile.yaml`
}

func (c *probeCommand) Run(context.Context) error {
	// Half a probe is of no use, so the first Ctrl-C ends it.
	ctx, release := harness.UntilInterrupted()
	defer release()

	p, err := probe.New(c.Profile)
	if err != nil {
		return err
	}
	options := probe.Options{Origin: harness.Origin{Version: programVersion(), Rerun: "hookforge probe " + c.Profile}}
	if c.Out != "" {
		options.Dir, err = scenarioFlags{Out: c.Out}.outputFolder(p.Runs()...)
	} else if options.Dir, err = os.MkdirTemp("", "hookforge-probe-"); err == nil {
		defer func() { warn(os.RemoveAll(options.Dir)) }()
	}
	if err != nil {
		return err
	}
	if options.Queues, err = c.open(ctx); err != nil {
		return err
	}
	defer func() { warn(options.Queues.Close()) }()

	fmt.Fprintln(os.Stderr, "Probing the sender. This takes about a minute.")
	options.Progress = report.NewProgress(os.Stderr)
	result, err := p.Run(ctx, options)
	options.Progress.Close()
	switch {
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "Interrupted, so there is no profile.")
		return exitInconclusive
	case err != nil && c.Out == "":
		return fmt.Errorf("%w\nWith --out DIR, each run's %s is kept", err, report.LogFile)
	case err != nil:
		return err
	}
	for _, warning := range result.Warnings {
		fmt.Fprintln(os.Stderr, "warning:", format.Plain(warning))
	}
	_, err = fmt.Print(result.Profile)
	return err
}
