package target

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// Request is a method and a path, such as "POST /events". A whole URL may stand for the path.
type Request string

var methods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}

func (r Request) split() (method, address string) {
	method, address, _ = strings.Cut(strings.Join(strings.Fields(string(r)), " "), " ")
	return strings.ToUpper(method), address
}

// Validate checks the form.
func (r Request) Validate() error {
	method, address := r.split()
	switch {
	case !strings.HasPrefix(address, "/") && !isAbsolute(address):
		return errors.New("write a method and a path, as in POST /events")
	case strings.Contains(address, " "):
		return errors.New("a path cannot hold a space: write %20")
	case !slices.Contains(methods, method):
		return units.Unknown("method", method, methods)
	}
	_, err := parseURL(address)
	return err
}

// isAbsolute trusts a variable at the start to hold a URL.
func isAbsolute(address string) bool {
	return strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "$")
}

// Command is a program and its arguments. No shell reads it.
type Command []Text

// Validate needs a program.
func (c Command) Validate() error {
	if len(c) == 0 || c[0] == "" {
		return errors.New("a command starts with a program, as in [./my-sender, --port, $port]")
	}
	return nil
}

func (c Command) expand(in *inputs) []string {
	arguments := make([]string, len(c))
	for i, argument := range c {
		arguments[i] = argument.expand(in)
	}
	return arguments
}

// String gives the command as it was written, with its variables unexpanded.
func (c Command) String() string { return strings.Trim(fmt.Sprint([]Text(c)), "[]") }

// Headers are HTTP headers by name.
type Headers map[string]Text

// Validate checks the names.
func (h Headers) Validate() error {
	for _, name := range slices.Sorted(maps.Keys(h)) {
		if !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("%.60q is not the name of a header", name)
		}
	}
	return nil
}

// Captures name values in an answer: by a JSON path, as header:NAME, or as "." for all of its text.
type Captures map[string]string

var captureName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// Validate keeps captures apart from the environment's variables and the harness's.
func (c Captures) Validate() error {
	for _, name := range slices.Sorted(maps.Keys(c)) {
		switch {
		case !captureName.MatchString(name):
			return problem(name, "a captured variable's name has only lower-case letters, digits and underscores")
		case isReserved(name):
			return problem(name, "$%s is set by the harness: choose another name", name)
		case c[name] == "" || strings.HasPrefix(c[name], "$"):
			return problem(name, "give a JSON path without a $, such as data.id")
		}
	}
	return nil
}

// Call is the part that a step and a publish share.
type Call struct {
	Request Request       `yaml:"request" help:"A method and a path, such as POST /events."`
	Headers Headers       `yaml:"headers" help:"Sent with this request, over the profile's."`
	Body    yamlfile.JSON `yaml:"body" help:"Any structure; it is sent as JSON."`
	Capture Captures      `yaml:"capture" help:"Variables to take from the answer: a JSON path, header:NAME, or . for all of it."`
}

// Validate checks the body's variables.
func (c Call) Validate() error {
	if strings.HasPrefix(string(c.Body), `"{`) {
		return problem("body", "this would be sent as one JSON string: leave out the quotes around it")
	}
	_, err := parseJSON(string(c.Body))
	return yamlfile.At("body", err)
}

// Step is one request or one command.
type Step struct {
	Call `yaml:",inline"`
	Run  Command `yaml:"run" help:"A command, instead of a request. Captures read what it prints."`
	Save Text    `yaml:"save" help:"A file in $dir for what the command printed, or the request was answered."`
}

// Steps are done in order.
type Steps []Step

// Validate needs a request or a command.
func (s Step) Validate() error {
	switch {
	case (s.Request == "") == (len(s.Run) == 0):
		return errors.New("a step has either request or run")
	case len(s.Run) > 0 && (s.Body != nil || s.Headers != nil):
		return errors.New("body and headers belong to a request, not to run")
	case s.Save != "" && (!inDir.MatchString(string(s.Save)) || strings.Contains(string(s.Save), "/../")):
		return problem("save", "name a file in the run's own folder, as in $dir/config.json")
	}
	return nil
}

var inDir = regexp.MustCompile(`^\$(dir|\{dir\})/.`)

// variables lists those that the step itself names.
func (s Step) variables() (names []string) {
	texts := slices.Concat([]Text{Text(s.Request), Text(s.Body), s.Save}, s.Run, slices.Collect(maps.Values(s.Headers)))
	for _, text := range texts {
		for _, part := range text.template() {
			if part.variable != "" {
				names = append(names, part.variable)
			}
		}
	}
	return names
}

func (s Steps) mention(name string) bool {
	return slices.ContainsFunc(s, func(step Step) bool { return slices.Contains(step.variables(), name) })
}

func (s Steps) capture(name string) bool {
	return slices.ContainsFunc(s, func(step Step) bool { return step.Capture[name] != "" })
}

func (s Step) String() string { return cmp.Or(string(s.Request), s.Run.String()) }

// Publish gives one event to the sender, by a request or on a queue.
type Publish struct {
	Call  `yaml:",inline"`
	Queue Text `yaml:"queue" help:"The name or URL of an SQS queue to send the body to, instead of a request."`
}

// Validate needs a request or a queue. The body is the payload unless it is given.
func (p *Publish) Validate() error {
	if p.Body == nil {
		p.Body = yamlfile.JSON(`"$payload"`)
	}
	for name := range p.Capture {
		if name != varEventID {
			return problem("capture."+name, "a publish captures only event_id")
		}
	}
	switch {
	case (p.Request == "") == (p.Queue == ""):
		return errors.New("publish has either request or queue")
	case p.Queue != "" && (p.Capture != nil || p.Headers != nil):
		return errors.New("capture and headers belong to a request, not to queue: put $id in the body to name the event")
	}
	return nil
}

func (p Publish) String() string { return cmp.Or(string(p.Request), "queue "+string(p.Queue)) }
