package target

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// The variables that the harness sets or gives a meaning to.
const (
	varPort, varDir, varRun, varCA         = "port", "dir", "run", "ca"
	varSQS, varQueue, varDLQ, varForwarded = "sqs", "queue", "dlq", "forwarded"
	varMaxAttempts, varTimeout, varBackoff = "max_attempts", "timeout_seconds", "backoff_seconds"
	varTopic, varURL, varSecret            = "topic", "url", "secret"
	varID, varNow                          = "id", "now"
	varPayload, varPayloadString           = "payload", "payload_string"
	varEventID, varEndpointID              = "event_id", "endpoint_id"
	varExecutable, varAPIKey               = "hookforge", "api_key" // the reference service's
)

var (
	queueVariables = []string{varSQS, varQueue, varDLQ, varForwarded}
	runVariables   = append([]string{varPort, varDir, varRun, varCA, varMaxAttempts, varTimeout, varBackoff, varID, varNow}, queueVariables...)
)

func isReserved(name string) bool {
	return slices.Contains(runVariables, name) || slices.Contains([]string{varTopic, varURL, varPayload, varPayloadString}, name)
}

func fromEnvironment(name string) bool { return name == strings.ToUpper(name) }

// level says what a variable has one value for.
type level int

const (
	runLevel level = iota
	topicLevel
	endpointLevel
)

// usage is which variables a profile's sections use.
type usage struct {
	sections map[string][]string // by top-level key
	levels   map[string]level
	// secretMade is what the harness makes a secret for, until a step captures one.
	secretMade level
}

func (u usage) mentions(section string, names ...string) bool {
	return slices.ContainsFunc(u.sections[section], func(name string) bool { return slices.Contains(names, name) })
}

func (u usage) all() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(u.sections))...))))
}

func (u usage) defined(name string) bool {
	_, defined := u.levels[name]
	return defined
}

func (u usage) narrowest(section string) level {
	narrowest := runLevel
	for _, name := range u.sections[section] {
		narrowest = max(narrowest, u.levels[name])
	}
	return narrowest
}

// Variables lists the environment variables that the profile needs.
func (p *Profile) Variables() []string {
	return slices.DeleteFunc(p.uses.all(), func(name string) bool { return !fromEnvironment(name) })
}

// fansOut says whether a topic can have several endpoints.
func (p *Profile) fansOut() bool {
	return len(p.Endpoint) > 0 && p.uses.narrowest("publish") < endpointLevel
}

// worksFromQueue says whether the sender is told of the run's queue, and so would feel a fault in it.
func (p *Profile) worksFromQueue() bool {
	return slices.ContainsFunc([]string{"command", "env", "setup", "topic"}, func(section string) bool {
		return p.uses.mentions(section, varSQS, varQueue)
	})
}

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
	c.command("command", p.Command)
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
	}
	c.use("publish.queue", p.Publish.Queue.template())
	afterSetup := len(c.known)

	c.level = topicLevel
	c.define(varTopic)
	c.steps("topic", p.Topic)
	c.level = endpointLevel
	c.define(varURL)
	c.steps("endpoint", p.Endpoint)
	c.defineSecret()

	c.level = runLevel // an event's own variables say nothing of where it goes
	afterEndpoint := len(c.known)
	c.define(varPayload, varPayloadString)
	c.call("publish", ".request", p.Publish.Call)
	c.known = c.known[:afterEndpoint]
	if p.Status != nil {
		c.define(varEventID)
		c.call("status", ".request", Call{Request: p.Status.Request})
		c.use("status.path", p.Status.Path.template())
	}
	c.known = c.known[:afterSetup]
	c.steps("teardown", p.Teardown)
	return c.usage, c.err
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
	case name == varCA && (tls == nil || !tls.Auto):
		return fmt.Errorf("$%s needs receiver: {tls: auto}", name)
	case fromEnvironment(name) || slices.Contains(c.known, name):
		return nil
	case isReserved(name) || c.defined(name):
		return fmt.Errorf("$%s has no value here", name)
	}
	known := []string{"$" + varSecret}
	for _, name := range c.known {
		known = append(known, "$"+name)
	}
	return units.Unknown("variable", "$"+name, slices.Compact(slices.Sorted(slices.Values(known))))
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
		at := fmt.Sprintf("%s.%d", key, i)
		c.call(at, ".request", step.Call)
		c.command(at+".run", step.Run)
		c.define(slices.Sorted(maps.Keys(step.Capture))...)
	}
}
