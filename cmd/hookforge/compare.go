package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hookforge/hookforge/internal/gate"
	"github.com/hookforge/hookforge/internal/report"
)

type compareCommand struct {
	Base      string           `arg:"" help:"The baseline: a run's folder, or a suite's."`
	New       string           `arg:"" help:"The run or suite to hold against it."`
	Tolerance []gate.Tolerance `sep:"none" placeholder:"METRIC=SLACK" help:"Also gate on a metric, as in latency.p99=25%+20ms. Repeatable."`
	Out       string           `placeholder:"DIR" help:"Write comparison.html and comparison.md there."`
	Markdown  bool             `help:"Print Markdown, for a pull request."`
}

func (c *compareCommand) Help() string {
	return `A regression is a verdict or check that got worse, or an outcome count that rose by more than
chance and timing explain. Times gate only with --tolerance. It exits 3 if a new run is
inconclusive for a cause that may not be the sender's.

Example:

  hookforge compare results/baseline results/nightly --tolerance 'latency.p99=25%+20ms' --out results/nightly`
}

func (c *compareCommand) Run(context.Context) error {
	base, err := report.ReadSuite(c.Base)
	if err != nil {
		return err
	}
	next, err := report.ReadSuite(c.New)
	if err != nil {
		return err
	}
	comparison := report.Comparison{Comparison: gate.Compare(base, next, c.Tolerance)}
	if err := comparison.Err(); err != nil && !comparison.Regressed() {
		return err
	}
	if c.Markdown {
		fmt.Print(comparison.Markdown())
	} else {
		comparison.Print(os.Stdout)
	}
	if c.Out != "" {
		if err := comparison.Write(c.Out); err != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, "Page:", filepath.Join(c.Out, report.ComparisonFile))
	}
	if comparison.Regressed() {
		return exitFail
	}
	if len(comparison.Undecided()) > 0 {
		return exitInconclusive
	}
	return nil
}
