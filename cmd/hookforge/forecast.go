package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hookforge/hookforge/internal/forecast"
	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/sizing"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
)

type forecastCommand struct {
	Scenario string `arg:"" help:"A file or a built-in name."`
	scenarioFlags
	Capacity   string          `placeholder:"FILE" help:"A capacity.json with the sender's measured speed. Without one, the speed is unlimited."`
	Headroom   units.Share     `default:"30%" placeholder:"SHARE" help:"Spare capacity when counting replicas; 30% by default."`
	Price      sizing.Price    `default:"0.40" placeholder:"DOLLARS" help:"For a million SQS requests; 0.40 by default."`
	SQSLatency *units.Duration `name:"sqs-latency" placeholder:"TIME" help:"Of one SQS call, which also decides how full batches get; 10ms by default, or 20ms with queue.like=aws."`
	Sample     int             `placeholder:"N" help:"The most deliveries to record; a larger load is sampled. By default, up to a million."`
}

func (c *forecastCommand) Help() string {
	return `Nothing is sent, and nothing is measured: the scenario plays on the rules, queue and retry policy of a real run.

Examples:

	hookforge forecast black-friday
	hookforge forecast black-friday --capacity capacity.json --set service.replicas=3
	hookforge forecast long-outage.yaml --target my-sender.yaml`
}

func (c *forecastCommand) Run(ctx context.Context) error {
	source, err := scenario.FindOne(c.Scenario, "a forecast")
	if err != nil {
		return err
	}
	profile, err := target.Load(c.Target)
	if err != nil {
		return err
	}
	options, err := c.options(source, profile)
	if err != nil {
		return err
	}
	s := options.Scenario
	out, err := c.outputFolder(s.Name)
	if err != nil {
		return err
	}
	dir := filepath.Join(out, s.Name)
	if err := harness.CreateFolder(dir, s, profile); err != nil {
		return err
	}

	header := harness.NewHeader(s, options.Plan, c.origin("forecast", source, s, c.words()...))
	progress := report.NewProgress(os.Stderr)
	options.Progress = func(played time.Duration) {
		progress.Update(s.Name, format.Duration(played)+" played", played, ledger.Counts{})
	}
	result, err := forecast.Run(ctx, options, header, dir)
	progress.Close()
	if err != nil {
		return err
	}
	predicted, err := report.WriteRun(dir, result)
	report.Print(os.Stdout, predicted)
	summaries := []summary.Summary{predicted}
	if err := errors.Join(err, report.WriteSuite(out, withEarlierRuns(out, summaries), nil)); err != nil {
		return err
	}
	fmt.Println("\nReport:", filepath.Join(dir, report.PageFile))
	return exitCode(report.Total(summaries).ExitCode())
}

// options loads and checks everything before a folder is made.
func (c *forecastCommand) options(source scenario.Source, profile *target.Profile) (o forecast.Options, err error) {
	o = forecast.Options{Headroom: c.Headroom, Price: c.Price, Sample: c.Sample}
	if o.Scenario, err = c.load(source); err != nil {
		return o, err
	}
	o.SQSLatency = cmp.Or(o.Scenario.Queue.Like.RoundTrip(), 10*time.Millisecond)
	if c.SQSLatency != nil {
		o.SQSLatency = time.Duration(*c.SQSLatency)
	}
	if o.Plan, err = profile.Resolve(o.Scenario.Service); err != nil {
		return o, fmt.Errorf("%s: %w", o.Scenario.Name, err)
	}
	if c.Capacity != "" {
		if o.Capacity, err = forecast.ReadCapacity(c.Capacity); err != nil {
			return o, fmt.Errorf("--capacity: %w", err)
		}
	}
	return o, o.Validate()
}

// words gives the flags again, for a rerun.
func (c *forecastCommand) words() []string {
	words := []string{"--price", fmt.Sprint(c.Price)}
	if c.SQSLatency != nil {
		words = append(words, "--sqs-latency", c.SQSLatency.String())
	}
	if c.Capacity != "" {
		words = append(words, "--capacity", c.Capacity, "--headroom", c.Headroom.String())
	}
	if c.Sample != 0 {
		words = append(words, "--sample", fmt.Sprint(c.Sample))
	}
	return words
}
