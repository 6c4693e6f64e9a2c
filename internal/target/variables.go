package target

import (
	"maps"
	"slices"
	"strings"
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
	varEndpoints                           = "endpoints"            // unless the profile captures one of its own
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

// isQualified is true of a variable such as port:admin, which needs braces, and which no shell could read.
func isQualified(name string) bool { return strings.Contains(name, ":") }

func written(name string) string {
	if isQualified(name) {
		return "${" + name + "}"
	}
	return "$" + name
}

func isNamedPort(name string) bool { return strings.HasPrefix(name, varPort+":") }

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
	secretMade    level
	endpointsFile bool // $endpoints is used
}

func (u usage) mentions(section string, names ...string) bool {
	return slices.ContainsFunc(u.sections[section], func(name string) bool { return slices.Contains(names, name) })
}

func (u usage) all() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(u.sections))...))))
}

func (u usage) namedPorts() []string {
	return slices.DeleteFunc(u.all(), func(name string) bool { return !isNamedPort(name) })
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

// subscribes says whether the sender learns of endpoints apart from events.
func (p *Profile) subscribes() bool { return len(p.Endpoint) > 0 || p.uses.endpointsFile }

// fansOut says whether a topic can have several endpoints.
func (p *Profile) fansOut() bool {
	return p.subscribes() && p.uses.narrowest("publish") < endpointLevel
}

// worksFromQueue says whether the sender is told of the run's queue, and so would feel a fault in it.
func (p *Profile) worksFromQueue() bool {
	return slices.ContainsFunc([]string{"before", "command", "processes", "env", "setup", "topic"}, func(section string) bool {
		return p.uses.mentions(section, varSQS, varQueue)
	})
}
