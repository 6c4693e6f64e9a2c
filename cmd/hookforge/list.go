package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/scenarios"
)

type listCommand struct{}

func (c *listCommand) Help() string {
	return `Example:

    hookforge list`
}

func (c *listCommand) Run(context.Context) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, section := range []struct {
		heading  string
		folder   scenarios.Folder
		describe func(name string) (string, error)
	}{
		{"Scenarios (hookforge run NAME, or all):", scenarios.Suite, scenarioDescription},
		{"\nExamples, left out of all:", scenarios.Examples, scenarioDescription},
		{"\nTargets (hookforge run --target NAME):", scenarios.Targets, targetDescription},
	} {
		fmt.Fprintln(table, section.heading)
		for _, name := range section.folder.Names() {
			description, err := section.describe(name)
			if err != nil {
				return err
			}
			fmt.Fprintf(table, "  %s\t%s\n", name, strings.Join(strings.Fields(description), " "))
		}
	}
	return table.Flush()
}

func scenarioDescription(name string) (string, error) {
	s, err := scenario.Load(scenario.Source{Name: name}, nil)
	if err != nil {
		return "", err
	}
	return s.Description, nil
}

// targetDescription is the first line of the profile's opening comment.
func targetDescription(name string) (string, error) {
	text, _ := scenarios.Targets.Read(name)
	first, _, _ := strings.Cut(string(text), "\n")
	if comment, found := strings.CutPrefix(first, "#"); found {
		return comment, nil
	}
	return "", nil
}
