package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/hookforge/hookforge/internal/redact"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/scenarios"
)

type validateCommand struct {
	Files []string       `arg:"" name:"file" help:"Scenarios and target profiles: files, folders, built-in names, or all."`
	Set   []string       `sep:"none" placeholder:"KEY=VALUE" help:"Change a value of each scenario first, as run does."`
	Scale scenario.Scale `placeholder:"FACTOR" help:"Then multiply its load, as run does."`
}

func (c *validateCommand) Help() string {
	return `Nothing is started. Every file is checked, and the exit code is 2 if any is invalid.

Example:

    hookforge validate outage.yaml my-sender.yaml --set load.0.rate=2000/s`
}

func (c *validateCommand) Run(context.Context) (failed error) {
	report := func(err error) {
		if err != nil {
			fmt.Fprintln(os.Stderr, withoutSecrets(err))
			failed = exitBadInput
		}
	}
	for _, arg := range c.Files {
		if slices.Contains(scenarios.Targets.Names(), arg) {
			report(validateProfile(arg))
			continue
		}
		sources, err := scenario.FindWithProfiles(arg)
		report(err)
		for _, source := range sources {
			report(c.validate(source))
		}
	}
	return failed
}

func (c *validateCommand) validate(source scenario.Source) error {
	s, err := scenarioFlags{Set: c.Set, Scale: c.Scale}.load(source)
	if errors.Is(err, scenario.ErrProfile) {
		return validateProfile(source.Path)
	} else if err != nil {
		return err
	}
	facts, err := s.Describe()
	if err == nil {
		printFacts(source.String()+" is a valid scenario.", facts, s.Resolved())
	}
	return err
}

func validateProfile(nameOrPath string) error {
	profile, err := target.Load(nameOrPath)
	if err != nil {
		return err
	}
	facts, err := scenario.DescribeTarget(profile)
	if err == nil {
		printFacts(nameOrPath+" is a valid target profile.", facts, profile.Document())
	}
	return err
}

func printFacts(heading string, facts []scenario.Fact, about redact.Document) {
	secrets := redact.New(about)
	fmt.Println(heading)
	for _, fact := range facts {
		fmt.Printf("  %-12s %s\n", fact.Topic, secrets.Hide(fact.Text))
	}
}
