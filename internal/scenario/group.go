package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/yamlfile"
	"github.com/hookforge/hookforge/loadgen"
	"github.com/hookforge/hookforge/receiver"
)

// The limits of a scenario's endpoints. Those of its load and payloads are loadgen's.
const (
	MaxGroups     = 1_000
	MaxEndpoints  = 100_000
	MaxWeight     = 1_000_000 // of all groups together
	MaxNameLength = 200
)

// Group is a set of endpoints that answer alike.
type Group struct {
	Name        string               `yaml:"name,omitempty" help:"Its name in expectations and reports."`
	Count       int                  `yaml:"count,omitempty" min:"1" help:"How many endpoints; 1 by default."`
	Weight      int                  `yaml:"weight,omitempty" min:"1" help:"Its part of the events; by default its number of topics."`
	Fanout      bool                 `yaml:"fanout,omitempty" help:"Its endpoints share one topic, so each event goes to all of them."`
	Query       string               `yaml:"query,omitempty" help:"Part of each endpoint's URL, which must arrive unchanged, such as token=a%2Fb."`
	Certificate receiver.Certificate `yaml:"certificate,omitempty" help:"Serve it over TLS with a certificate that is untrusted, expired or wrong-name. No event may be sent to it."`
	Payload     *loadgen.Payload     `yaml:"payload" help:"What its events carry, in place of the scenario's payload."`
	Rules       []receiver.Rule      `yaml:"rules,omitempty" help:"The first rule whose conditions all hold gives the answer. With none, it is 200."`
}

// Validate checks what does not depend on other groups.
func (g Group) Validate() error {
	return cmp.Or(yamlfile.At("name", checkName(g.Name)), yamlfile.At("query", checkQuery(g.Query)), yamlfile.At("rules", receiver.ValidateRules(g.Rules)))
}

var queryForm = regexp.MustCompile(`^([\w.~!$&'()*+,;=:@/?-]|%[0-9A-Fa-f]{2})*$`)

func checkQuery(query string) error {
	if !queryForm.MatchString(query) || strings.HasPrefix(query, "?") {
		return errors.New("write it as it stands in a URL, without the first ?, and with a space as %20")
	}
	return nil
}

func checkName(name string) error {
	var probe check.Expectation
	switch {
	case name == "":
	case utf8.RuneCountInString(name) > MaxNameLength:
		return fmt.Errorf("a name has at most %d characters", MaxNameLength)
	case name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("%q has a space at one end, or a control character", name)
	case check.IsMetric(strings.ToLower(name)):
		return fmt.Errorf("%q is a metric, so it cannot name a group: add a word, as in %q", name, name+"-group")
	case probe.UnmarshalText([]byte(name+".lost == 0")) != nil || probe.Group != name:
		return fmt.Errorf("%q could not be told from the rest of an expectation", name)
	}
	return nil
}

func (s *Scenario) fillGroups() {
	if len(s.Endpoints) == 0 {
		s.Endpoints = []Group{{}}
	}
	for i := range s.Endpoints {
		g := &s.Endpoints[i]
		if len(s.Endpoints) == 1 {
			g.Name = cmp.Or(g.Name, "default")
		}
		g.Name = cmp.Or(g.Name, fmt.Sprint("group-", i+1))
		g.Count = cmp.Or(g.Count, 1)
		if g.Fanout {
			g.Weight = cmp.Or(g.Weight, 1)
		}
		g.Weight = cmp.Or(g.Weight, g.Count)
	}
}

func (s *Scenario) checkGroups() error {
	names, endpoints, weight := map[string]bool{}, 0, 0
	for i, g := range s.Endpoints {
		key := item("endpoints", i)
		switch {
		case i == MaxGroups:
			return yamlfile.At(key, fmt.Errorf("a scenario has at most %d groups", MaxGroups))
		case names[g.Name]:
			return yamlfile.At(key+".name", errors.New("an earlier group has this name"))
		case g.Count > MaxEndpoints-endpoints:
			return yamlfile.At(key+".count", fmt.Errorf("a scenario has at most %d endpoints", MaxEndpoints))
		case g.Weight > MaxWeight-weight:
			return yamlfile.At(key+".weight", fmt.Errorf("the weights add up to at most %d: only their proportions matter", MaxWeight))
		}
		names[g.Name], endpoints, weight = true, endpoints+g.Count, weight+g.Weight
	}
	return nil
}

func (s *Scenario) groupNames() (names []string) {
	for _, g := range s.Endpoints {
		names = append(names, g.Name)
	}
	return names
}

// EndpointsOf lists a group's endpoints by their numbers.
func (s *Scenario) EndpointsOf(group string) (endpoints []int) {
	for i := range s.layout.Endpoints() {
		if s.Endpoints[s.layout.TopicOf(i).Group].Name == group {
			endpoints = append(endpoints, i)
		}
	}
	return endpoints
}

// Groups describes the endpoints for a history.
func (s *Scenario) Groups() []history.Group {
	groups := make([]history.Group, len(s.Endpoints))
	for i, g := range s.Endpoints {
		groups[i] = history.Group{
			Name: g.Name, Count: g.Count, Fanout: g.Fanout, Weight: g.Weight,
			Varies: receiver.Varies(g.Rules), Windows: receiver.Windows(g.Rules), Certificate: string(g.Certificate),
		}
	}
	return groups
}

// ReceiverGroups describes the endpoints for a receiver.
func (s *Scenario) ReceiverGroups() (groups []receiver.Group) {
	for _, g := range s.Endpoints {
		groups = append(groups, receiver.Group{Rules: g.Rules, Query: g.Query, Certificate: g.Certificate})
	}
	return groups
}

// Rules lists each group's rules, for a receiver.Decider.
func (s *Scenario) Rules() [][]receiver.Rule {
	rules := make([][]receiver.Rule, len(s.Endpoints))
	for i, g := range s.Endpoints {
		rules[i] = g.Rules
	}
	return rules
}

// payloadSections yields every payload that the file gives, with its key.
func (s *Scenario) payloadSections() iter.Seq2[string, *loadgen.Payload] {
	return func(yield func(string, *loadgen.Payload) bool) {
		for i, g := range s.Endpoints {
			if g.Payload != nil && !yield(item("endpoints", i)+".payload", g.Payload) {
				return
			}
		}
		yield("payload", &s.Payload)
	}
}
