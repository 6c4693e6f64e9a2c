package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/capacity"
	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/redact"
	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/sizing"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
)

type capacityCommand struct {
	Scenario string `arg:"" help:"A file or a built-in name. Its load is replaced by steady steps, from its first rate."`
	scenarioFlags
	queueFlags
	MaxRate *units.Rate    `placeholder:"RATE" help:"Never offer more than this, such as 2000/s."`
	Step    units.Duration `default:"7s" placeholder:"DURATION" help:"How long each rate is judged for; 7s by default. The confirming step takes five times that."`
	Sweep   capacity.Sweep `placeholder:"KEY=A,B,C" help:"Search once for each value of a setting: service.replicas=1,2,4."`

	Need     units.Rate   `placeholder:"RATE" help:"The rate of events to count replicas for, such as 5000/s."`
	Headroom units.Share  `default:"30%" placeholder:"SHARE" help:"Capacity to provide on top of the need; 30% by default."`
	Price    sizing.Price `default:"0.40" placeholder:"DOLLARS" help:"The price of a million SQS requests; 0.40 by default."`
}

func (c *capacityCommand) Help() string {
	return `Examples:

	hookforge capacity steady --need 5000/s --headroom 30%
	hookforge capacity slots --sweep service.concurrency=10,20,40
	hookforge capacity steady --target staging.yaml --max-rate 2000/s --step 30s`
}

func (c *capacityCommand) Run(context.Context) error {
	ctx, stop, release := harness.Interrupts(os.Stderr)
	defer release()

	source, err := scenario.FindOne(c.Scenario, "capacity")
	if err != nil {
		return err
	}
	study, err := c.plan(source)
	if err != nil {
		return err
	}
	server, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer func() { warn(server.Close()) }()
	out, err := c.outputFolder(study.Scenario.Name)
	if err != nil {
		return err
	}

	dir, progress := filepath.Join(out, study.Scenario.Name), report.NewProgress(os.Stderr)
	result, err := study.Run(ctx, capacity.Options{
		Queues: server, Dir: dir, Stop: stop, Progress: progress,
		Origin: c.origin("capacity", source, study.Scenario, c.rerunWords()...),
		StepOrigin: func(dir string) harness.Origin {
			flags := c.scenarioFlags
			flags.Set, flags.Scale = nil, 0 // the step's own scenario has them applied
			return flags.origin("run", scenario.Source{Path: filepath.Join(dir, report.ScenarioFile)}, study.Scenario, c.words()...)
		},
		OnStep: func(setting string, step capacity.Step) {
			progress.Above(func() { capacity.PrintStep(os.Stderr, setting, step) })
		},
	})
	progress.Close()
	if result == nil {
		return err
	}
	fmt.Fprintln(os.Stderr)
	result.Print(os.Stdout)
	if writeErr := result.Write(dir); writeErr != nil {
		return errors.Join(err, writeErr)
	}
	fmt.Println("\nReport:", filepath.Join(dir, capacity.PageFile))
	switch {
	case result.Verdict == check.Fail:
		warn(err)
		return exitFail
	case err == nil && result.Verdict == check.Inconclusive:
		return exitInconclusive
	}
	return err
}

// plan loads and checks everything before anything starts.
func (c *capacityCommand) plan(source scenario.Source) (*capacity.Study, error) {
	q := capacity.Question{Sweep: c.Sweep, Window: time.Duration(c.Step), Need: c.Need, Headroom: c.Headroom, Price: c.Price}
	if c.MaxRate != nil {
		q.MaxRate = *c.MaxRate
		if q.MaxRate < 1 {
			return nil, errors.New("--max-rate must be at least 1/s")
		}
	}
	file, err := source.Parse()
	if err != nil {
		return nil, err
	}
	q.WithSet = func(set string) (*scenario.Scenario, error) { return c.decode(source, file, set) }
	if q.Scenario, err = c.decode(source, file); err != nil {
		return nil, err
	}
	if q.Profile, err = target.Load(c.Target); err != nil {
		return nil, err
	}
	return capacity.NewStudy(q)
}

func (c *capacityCommand) rerunWords() []string {
	words := append(c.words(), "--step", c.Step.String(), "--price", fmt.Sprint(c.Price))
	if c.MaxRate != nil {
		words = append(words, "--max-rate", c.MaxRate.String())
	}
	if c.Sweep.Key != "" {
		values := make([]string, len(c.Sweep.Values))
		for i, value := range c.Sweep.Values {
			values[i] = redact.New().Value(c.Sweep.Key, value)
		}
		words = append(words, "--sweep", c.Sweep.Key+"="+strings.Join(values, ","))
	}
	if c.Need > 0 {
		words = append(words, "--need", c.Need.String(), "--headroom", c.Headroom.String())
	}
	return words
}
