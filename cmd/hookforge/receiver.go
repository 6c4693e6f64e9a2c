package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/report/page"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/yamlfile"
	"github.com/hookforge/hookforge/receiver"
)

type receiverCommand struct {
	Scenario  string   `arg:"" optional:"" help:"A scenario's file or built-in name, for its groups' rules. Without one, every answer is 200."`
	Listen    address  `default:"127.0.0.1:9000" placeholder:"ADDR" help:"Address for the sender's requests."`
	Control   address  `default:"127.0.0.1:0" placeholder:"ADDR" help:"Address of the control API, which checks no credentials; a free port by default."`
	Secret    string   `env:"HOOKFORGE_SECRET" help:"Verify each request's signature with this secret."`
	Signature string   `placeholder:"SCHEME" help:"hookforge (the default), standard-webhooks, svix, stripe, github, shopify, slack, or a scheme spelled out in YAML."`
	IDHeader  string   `placeholder:"NAME" help:"The header with the event's ID, if no preset's sender uses it."`
	IDPath    string   `placeholder:"PATH" help:"The JSON path of the event's ID in the body."`
	Set       []string `sep:"none" placeholder:"KEY=VALUE" help:"Change a value of the scenario."`
}

func (c *receiverCommand) Help() string {
	return `Each of the scenario's groups gets a path, and each request a line on stdout.

Example:

  hookforge receiver mixed-faults --secret "$SECRET" --signature stripe --control 127.0.0.1:9001
  curl http://127.0.0.1:9001/groups`
}

func (c *receiverCommand) Run(ctx context.Context) error {
	options, err := c.options()
	if err != nil {
		return err
	}
	plan, err := c.load()
	if err != nil {
		return err
	}
	groups := receiver.Groups{}
	for _, group := range plan.Endpoints {
		options.Seed, options.Rules = plan.Seed, group.Rules
		options.OnArrival = func(attempt receiver.Attempt, answer receiver.Answer) { fmt.Printf("%v  -> %v\n", attempt, answer) }
		if groups[group.Name], err = receiver.New(options); err != nil {
			return err
		}
	}

	failed := make(chan error, 2)
	hooks, err := serveHTTP(string(c.Listen), groups, failed)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer hooks.Close()
	control, err := serveHTTP(string(c.Control), page.Guard(groups.Control()), failed)
	if err != nil {
		return fmt.Errorf("--control: %w", err)
	}
	defer control.Close()
	for _, group := range plan.Endpoints {
		defer groups[group.Name].Close()
		fmt.Fprintf(os.Stderr, "Receiving on http://%s/%s\n", hooks.Addr, url.PathEscape(group.Name))
	}
	fmt.Fprintf(os.Stderr, "Control API on http://%s/groups\n", control.Addr)
	return untilEnded(ctx, failed)
}

func (c *receiverCommand) options() (receiver.Options, error) {
	options := receiver.Options{Secret: c.Secret, IDHeader: c.IDHeader, IDPath: c.IDPath}
	if c.Secret == "" {
		if c.Signature != "" {
			return options, errors.New("--signature needs --secret")
		}
		return options, nil
	}
	options.Signature = &receiver.Signature{}
	if !strings.Contains(c.Signature, ":") {
		return options, options.Signature.UnmarshalText([]byte(cmp.Or(c.Signature, "hookforge")))
	}
	file, err := yamlfile.Parse("--signature", []byte(c.Signature))
	if err != nil {
		return options, err
	}
	return options, file.Decode(options.Signature)
}

func (c *receiverCommand) load() (*scenario.Scenario, error) {
	if c.Scenario == "" {
		if len(c.Set) > 0 {
			return nil, errors.New("--set needs a scenario to change")
		}
		return &scenario.Scenario{Seed: 1, Endpoints: []scenario.Group{{Name: "default"}}}, nil
	}
	source, err := scenario.FindOne(c.Scenario, "the receiver")
	if err != nil {
		return nil, err
	}
	file, err := source.Parse()
	if err != nil {
		return nil, err
	}
	sets := c.Set
	if !slices.Contains(file.Keys(), "load") {
		// Nothing is generated here, so a file may leave the load out.
		sets = append([]string{"load=[{rate: 1/h, for: 720h}]"}, sets...)
	}
	return source.Decode(file, sets)
}
