package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/hunt"
	"github.com/hookforge/hookforge/internal/redact"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
)

type huntCommand struct {
	Target   string            `placeholder:"FILE|NAME" help:"The sender to test: a profile, or a built-in one's name. By default, the reference service."`
	For      units.Duration    `default:"10m" placeholder:"TIME" help:"How long to begin new scenarios; 10m by default. Shrinking may take five minutes more."`
	Seed     *uint64           `placeholder:"N" help:"Decides the scenarios. By default, a random one."`
	Out      string            `placeholder:"DIR" help:"Where results go. By default, results/<UTC time>."`
	Parallel int               `placeholder:"N" help:"Runs at a time. By default four for each CPU, or one if the target allows no more."`
	Set      []string          `sep:"none" placeholder:"KEY=VALUE" help:"Fixes a service or queue setting of every scenario: service.store='$PG_URL'. May be repeated."`
	Label    map[string]string `mapsep:"none" placeholder:"K=V" help:"Kept with the results, such as commit=1a2b3c. May be repeated."`
	queueFlags
}

func (c *huntCommand) Help() string {
	return `Each failure is shrunk, and written as a scenario to DIR/found/CHECK.yaml. It then exits 1.

	hookforge hunt --target my-sender.yaml --for 10m --out results/hunt`
}

func (c *huntCommand) Run(context.Context) error {
	// A run that was cut short is of no use here, so the first Ctrl-C ends them all.
	ctx, release := harness.UntilInterrupted()
	defer release()

	if c.For <= 0 {
		return errors.New("--for must be above 0s")
	}
	profile, err := target.Load(c.Target)
	if err != nil {
		return err
	}
	h, err := hunt.New(profile, c.SQS, c.Set)
	if err != nil {
		return err
	}
	options := c.options()
	if options.Parallel, err = sideBySide(c.Parallel, 4*runtime.GOMAXPROCS(0), h.Plan()); err != nil {
		return err
	}
	if options.Dir, err = (scenarioFlags{Out: c.Out}).outputFolder(hunt.Files...); err != nil {
		return err
	}
	if options.Queues, err = c.open(ctx); err != nil {
		return err
	}
	defer func() { warn(options.Queues.Close()) }()

	fmt.Fprintf(os.Stderr, "Hunting in %s for %v with seed %d, %d at a time.\n", profile.Name, c.For, options.Seed, options.Parallel)
	found, err := h.Run(ctx, options)
	if found == nil {
		return err
	}
	fmt.Println()
	found.Print(os.Stdout)
	fmt.Println("\nReport:", filepath.Join(options.Dir, hunt.PageFile))
	switch failed := warn(err); {
	case found.Verdict == check.Fail:
		return exitFail
	case failed || found.Verdict != check.Pass:
		return exitInconclusive
	}
	return nil
}

func (c *huntCommand) options() hunt.Options {
	seed, where := *cmp.Or(c.Seed, new(rand.Uint64N(1e9))), c.words()
	if c.Target != "" {
		where = append(where, "--target", c.Target)
	}
	again := slices.Concat([]string{"hookforge", "hunt", "--for", c.For.String(), "--seed", fmt.Sprint(seed)}, where)
	for _, set := range c.Set {
		key, value, _ := strings.Cut(set, "=")
		again = append(again, "--set", key+"="+redact.New().Value(key, value))
	}
	return hunt.Options{
		For: time.Duration(c.For), Seed: seed, Progress: os.Stderr,
		Origin: harness.Origin{Version: programVersion(), Labels: c.Label, Rerun: commandLine(again)},
		Rerun:  func(path string) string { return commandLine(append([]string{"hookforge", "run", path}, where...)) },
	}
}
