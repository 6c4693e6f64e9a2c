package target

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// scopeChecker follows a profile in the order in which a run does, so that each
// variable is known to be set before it is used.
type scopeChecker struct {
	usage
	profile *Profile
	known   []string
	level   level
	err     error
}

func (p *Profile) checkVariables() (usage, error) {
	c := &scopeChecker{usage: usage{sections: map[string][]string{}, levels: map[string]level{}}, profile: p}
	c.use("secret", p.Secret.template())
	c.define(runVariables...)
	if p.Reference {
		c.define(varExecutable, varAPIKey)
	}
	if p.Secret != "" {
		c.define(varSecret)
	}
	var ofLinks []string
	for _, name := range slices.Sorted(maps.Keys(p.Links)) {
		c.use("links."+name, p.Links[name].To.template())
		ofLinks = append(ofLinks, linkVariables(name)...)
	}
	c.define(ofLinks...)
	c.stepsWithoutSender("before", p.Before)
	c.command("command", p.Command)
	for _, name := range p.ProcessNames() {
		c.command("processes."+name, p.Processes[name])
	}
	c.texts("env", p.Env)
	c.use("url", p.URL.template())
	if p.Ready != "" {
		c.call("ready", "", Call{Request: p.Ready})
	}
	c.steps("setup", p.Setup)
	c.texts("headers", p.Headers)
	for _, kind := range p.Control.faults() {
		c.command("control."+string(kind.name)+".run", kind.Run)
		c.command("control."+string(kind.name)+".undo", kind.Undo)
	}
	c.command("control.logs", p.Control.Logs)
	if p.Dead != nil {
		c.use("dead.queue", p.Dead.Queue.template())
		c.use("dead.forward_to", p.Dead.ForwardTo.template())
		c.step("dead", p.Dead.step())
	}
	c.use("publish.queue", p.Publish.Queue.template())
	ofRun := slices.Clone(c.known)

	c.level = topicLevel
	c.define(varTopic)
	c.steps("topic", p.Topic)
	c.level = endpointLevel
	c.define(varURL)
	c.steps("endpoint", p.Endpoint)
	c.defineSecret()

	ofEndpoint := c.known[len(ofRun):]

	c.known, c.level = ofRun, runLevel // also for an event's own variables, which say nothing of where it goes
	c.steps("after_endpoints", p.AfterEndpoints)
	c.aside(func() { c.steps("hurry", p.Hurry) })
	c.aside(func() { c.steps("teardown", p.Teardown) })
	c.aside(func() { c.stepsWithoutSender("after", p.After) })

	c.known = append(c.known, ofEndpoint...)
	for _, change := range Change("").Choices() {
		c.aside(func() { c.steps("changes."+change, p.Changes.steps(Change(change))) })
	}
	afterEndpoint := len(c.known)
	c.define(varPayload, varPayloadString)
	c.call("publish", ".request", p.Publish.Call)
	c.known = c.known[:afterEndpoint]
	if p.Status != nil {
		c.define(varEventID)
		c.call("status", ".request", Call{Request: p.Status.Request})
		c.use("status.path", p.Status.Path.template())
	}
	return c.usage, c.err
}

// aside checks a section whose captures no other sees.
func (c *scopeChecker) aside(check func()) {
	known, levels := slices.Clone(c.known), maps.Clone(c.levels)
	check()
	c.known, c.levels = known, levels
}

func (c *scopeChecker) define(names ...string) {
	c.known = append(c.known, names...)
	for _, name := range names {
		c.levels[name] = max(c.levels[name], c.level)
	}
}

// defineSecret gives $secret the level of its first use: one for the run, each topic or each endpoint.
func (c *scopeChecker) defineSecret() {
	if !c.defined(varSecret) {
		c.define(varSecret)
		c.secretMade = c.level
	}
}

func (c *scopeChecker) use(key string, t template) {
	section, _, _ := strings.Cut(key, ".")
	for _, part := range t {
		name := part.variable
		if name == "" {
			continue
		}
		if name == varSecret && section != "secret" {
			c.defineSecret()
		}
		c.sections[section] = append(c.sections[section], name)
		c.fail(key, c.check(name))
	}
}

func (c *scopeChecker) check(name string) error {
	switch tls := c.profile.Receiver.TLS; {
	case name == varCA && tls != nil && !tls.Auto:
		return fmt.Errorf("$%s has not signed the certificate that receiver.tls names", name)
	case name == varEndpoints && !c.defined(name):
		c.endpointsFile = true
		return nil
	case fromEnvironment(name) || isNamedPort(name) || slices.Contains(c.known, name):
		return nil
	case isReserved(name) || c.defined(name):
		return fmt.Errorf("$%s has no value here", name)
	}
	known := []string{"$" + varSecret, "$" + varEndpoints}
	for _, name := range c.known {
		known = append(known, written(name))
	}
	return units.Unknown("variable", written(name), slices.Compact(slices.Sorted(slices.Values(known))))
}

func (c *scopeChecker) fail(key string, err error) { c.err = cmp.Or(c.err, yamlfile.At(key, err)) }

func (c *scopeChecker) texts(key string, texts map[string]Text) {
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		c.use(key+"."+name, texts[name].template())
	}
}

func (c *scopeChecker) command(key string, command Command) {
	for i, argument := range command {
		c.use(fmt.Sprintf("%s.%d", key, i), argument.template())
	}
}

func (c *scopeChecker) call(key, requestKey string, call Call) {
	_, address := call.Request.split()
	if strings.HasPrefix(address, "/") && c.profile.URL == "" {
		c.fail(key+requestKey, fmt.Errorf("the profile has no url to put before %.60s", address))
	}
	c.use(key+requestKey, must(parseURL(address)))
	c.texts(key+".headers", call.Headers)
	c.use(key+".body", must(parseJSON(string(call.Body))))
}

func (c *scopeChecker) steps(key string, steps Steps) {
	for i, step := range steps {
		c.step(fmt.Sprintf("%s.%d", key, i), step)
	}
}

func (c *scopeChecker) step(key string, step Step) {
	c.call(key, ".request", step.Call)
	c.command(key+".run", step.Run)
	c.define(slices.Sorted(maps.Keys(step.Capture))...)
	c.use(key+".save", step.Save.template())
}

func (c *scopeChecker) stepsWithoutSender(key string, steps Steps) {
	for i, step := range steps {
		if _, address := step.Request.split(); strings.HasPrefix(address, "/") {
			c.fail(fmt.Sprintf("%s.%d.request", key, i), errors.New("the sender is not up here: give a whole URL, or move the step to setup or teardown"))
		}
	}
	c.steps(key, steps)
}
